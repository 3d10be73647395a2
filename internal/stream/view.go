package stream

import (
	"cmp"
	"context"
	"slices"

	"nullgate/internal/codec"
	"nullgate/internal/memory"
	"nullgate/internal/metrics"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/schema"
	"nullgate/internal/tombstone"
)

// View is what one read may see of a topic, and wants to. It is for one goroutine.
type View struct {
	*Query
	Chain    *tombstone.Chain
	Steps    []tombstone.Step // the operator's
	behavior tombstone.Behavior
	Counters *metrics.Topic
	registry *schema.Registry
}

// View returns the view of a query on a topic that exists, under the policy of now.
func (h *Hub) View(q *Query) (*View, error) { return h.view(q, h.Policy()) }

func (h *Hub) view(q *Query, policy *tombstone.Policy) (v *View, err error) {
	v = &View{Query: q, Steps: policy.Steps(q.Topic), behavior: h.behavior(q, policy), Counters: h.Metrics.Topic(q.Topic), registry: h.Registry}
	for part, format := range [...]Format{q.Key, q.Value} {
		// Decoding changes what the operator's expressions see, which could loosen them.
		if (format.Format == codec.Schema) != format.Enforced && slices.ContainsFunc(v.Steps, tombstone.Step.HasExpression) {
			name := [...]string{"key", "value"}[part]
			if format.Enforced {
				return nil, problem.Forbidden.New("the operator's policy reads this topic through its schema, so it cannot be read as bytes; leave %s.format out", name)
			}
			return nil, problem.Forbidden.New("the operator's policy reads this topic's bytes as they are stored, so only the operator can set %s.format=schema on it", name)
		}
	}
	if q.Scope != nil && q.Key.Format == codec.Schema {
		return nil, record.ErrSchemaKeys
	}
	conditions := q.Conditions
	if q.Key.Format == codec.Schema {
		for _, key := range q.Conditions.Keys { // decoded, a string has quotes
			conditions.Keys = append(conditions.Keys, codec.AppendString(nil, key))
		}
	}
	v.Chain, err = tombstone.NewChain(tombstone.Options{
		Topic: q.Topic, Steps: v.Steps, Filters: conditions, Behavior: v.behavior, Counters: v.Counters, Log: h.Log,
	})
	return v, err
}

// behavior is the query's, else the gateway's. With neither, an operator's chain
// has the only word, as it would in Kafka Connect.
func (h *Hub) behavior(q *Query, policy *tombstone.Policy) tombstone.Behavior {
	if policy.Covers(q.Topic) {
		return cmp.Or(q.Behavior, h.DefaultBehavior, tombstone.Pass)
	}
	return cmp.Or(q.Behavior, h.DefaultBehavior, tombstone.Warn)
}

// Behaviors returns what will become of tombstones: one behaviour, or several if that depends on the record.
func (v *View) Behaviors() []tombstone.Behavior { return tombstone.Outcomes(v.Steps, v.behavior) }

// Behaviors is that of the view that a query would have under a policy.
func (h *Hub) Behaviors(q *Query, policy *tombstone.Policy) []tombstone.Behavior {
	return tombstone.Outcomes(policy.Steps(q.Topic), h.behavior(q, policy))
}

// IsForeign reports whether a stored record lies outside the caller's keys. Every read asks
// this before all else, so such a record meets no policy or filter, and is in no count or error.
func (v *View) IsForeign(stored *record.Record) bool { return !v.Scope.Has(stored.Key) }

func (v *View) newDecoder(reserve schema.Reserve) *Decoder {
	return NewDecoder(v.registry, v.Topic, v.Key, v.Value, reserve)
}

// Decode returns a lone record as read through the query's schemas. Unless they are
// small, it charges a lease for the record, its decoded form, and what the chain will build.
func (v *View) Decode(ctx context.Context, stored *record.Record, lease *memory.Lease) (*record.Record, error) {
	reserve := lease.AtLeast()
	decoder := v.newDecoder(func(n int) error { return reserve(stored.Size() + n) })
	r, err := decoder.Decode(ctx, stored)
	if err == nil {
		if need := stored.Size() + decoder.size() + v.Chain.Memory(r); need > smallDecoded {
			err = reserve(need)
		}
	}
	return r, overBudget(err, stored.Partition, stored.Offset)
}

// MayWant reports whether a stored record's key may pass the query's conditions.
// It cannot tell of keys that are still to be decoded. Nor does it judge before the
// operator's steps, where the count of filtered records would tell whether a
// hidden key exists.
func (v *View) MayWant(r *record.Record) bool {
	return !v.IsForeign(r) && (v.Key.Format == codec.Schema || len(v.Steps) > 0 || v.Chain.Concerns(r))
}

// prepare tells a reader of the whole log what will be done with its records.
func (q *Query) prepare(r *Reader) *Reader {
	c := &q.Conditions
	if q.AsJSON && q.Value.Format == codec.Auto && q.Scope == nil && c.Keys == nil && c.KeyPrefix == nil && c.Headers == nil && c.Expression == "" {
		r.embeds = true
		r.shared.embedding.Add(1)
	}
	if q.Start.Cursor != nil && q.Limit >= largePage { // who has come for a second page will come for a third
		r.fetchBytes = fullFetchBytes
	}
	return r
}

// JSON returns a writer of records in the query's formats.
func (q *Query) JSON() *codec.RecordJSON {
	return codec.NewRecordJSON(q.Topic, q.Key.Format, q.Value.Format)
}
