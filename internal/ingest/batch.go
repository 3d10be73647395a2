package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"nullgate/internal/auth"
	"nullgate/internal/codec"
	"nullgate/internal/kafka"
	"nullgate/internal/memory"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// batch is records on their way to a topic, with the memory that they point into.
// A decoder fills it; then come check, and store or else sendAfter and wait.
type batch struct {
	codec.Batch
	write *write
	topic *kafka.Topic
	lease memory.Lease
	text  []byte

	// placed has the records in their partitions. If a tombstone has copies there,
	// origins has the index in Records of each.
	placed  []record.Record
	origins []int

	otherForms map[int][][]byte // of keys under a schema, by their index in Records
	formerRows []formerRow

	key, value Encoded
	endByte    int64 // in an upload's body
	pending    kafka.PendingWrite
}

var batches = sync.Pool{New: func() any { return new(batch) }}

// Past these sizes a text, or a whole batch, is not kept for reuse.
const (
	pooledBytes   = 2 << 20
	pooledRecords = 16384
)

// newBatch returns an empty batch, which must be closed.
func (w *write) newBatch(ctx context.Context) (*batch, error) {
	topic, err := w.lookUp(ctx)
	if err != nil {
		return nil, err
	}
	b := batches.Get().(*batch)
	b.write, b.topic, b.lease = w, topic, w.Budget.LeaseFor(w.Account)
	b.Batch = codec.Batch{MaxRecords: w.MaxRecords, Lease: &b.lease, Records: b.Records, Places: b.Places, Unit: codec.ByIndex}
	return b, nil
}

// Close frees the batch's memory, as soon as the Kafka client has done with it.
func (b *batch) Close() {
	if b.pending.Done() {
		b.free()
	} else {
		go b.free()
	}
}

func (b *batch) free() {
	b.pending.Release()
	b.lease.Release()
	if cap(b.text) > pooledBytes {
		b.text = nil
	}
	if cap(b.Records) <= pooledRecords && len(b.placed) <= pooledRecords {
		clear(b.Records)
		b.Records, b.Places, b.text = b.Records[:0], b.Places[:0], b.text[:0]
		b.write, b.placed, b.origins, b.key, b.value = nil, nil, nil, Encoded{}, Encoded{}
		b.otherForms, b.formerRows = nil, nil
		batches.Put(b)
	}
}

// check makes the decoded records ready to send. In a pipeline, a refused record
// leaves those before it ready, and the error is that of the earliest. Headers come
// before schemas, since one may name the schema.
func (b *batch) check(ctx context.Context) (refusal error) {
	for _, step := range [...]func(*batch, context.Context) error{(*batch).authorize, (*batch).addHeaders, (*batch).encode, (*batch).confine, (*batch).fit, (*batch).place} {
		before := len(b.Records)
		err := step(b, ctx)
		if err != nil && (len(b.Records) == before || b.write.Report == nil) {
			b.placed, b.Progress = nil, codec.Progress{}
			return err
		}
		refusal = cmp.Or(err, refusal)
	}
	return refusal
}

// authorize is the one place that tells writing from deleting, for every route.
// It goes by the grants of now, which in an upload may not be those of its start.
func (b *batch) authorize(context.Context) error {
	topic := b.write.Topic
	caller, err := b.write.Caller.Current()
	if err != nil {
		return err
	}
	if b.write.Key.Schema && len(caller.Scope(topic, auth.Produce))+len(caller.Scope(topic, auth.Delete)) > 0 {
		return record.ErrSchemaKeys
	}
	values, tombstones := caller.Can(auth.Produce, topic), caller.Can(auth.Delete, topic)
	for i := 0; i < len(b.Records) && (!values || !tombstones); i++ {
		switch r := &b.Records[i]; {
		case r.IsTombstone() && !tombstones:
			return b.Refuse(i, problem.From(caller.Require(auth.Delete, topic)))
		case !r.IsTombstone() && !values:
			return b.Refuse(i, problem.From(caller.Require(auth.Produce, topic)))
		}
	}
	return nil
}

// confine is the one place that keeps a write to its caller's keys. It follows encode, and so sees the bytes that are stored.
func (b *batch) confine(context.Context) error {
	w := b.write
	caller, err := w.Caller.Current()
	if err != nil || caller.IsAnonymous() {
		return err
	}
	values, tombstones := caller.Scope(w.Topic, auth.Produce), caller.Scope(w.Topic, auth.Delete)
	var readable record.KeyScope
	if w.tellsOfKeys {
		readable = caller.Scope(w.Topic, auth.Consume)
	}
	for i := range b.Records {
		r, action, scope := &b.Records[i], auth.Produce, values
		if r.IsTombstone() {
			action, scope = auth.Delete, tombstones
		}
		switch {
		case !scope.Has(r.Key):
			return b.Refuse(i, caller.OutOfScope(action, w.Topic))
		case !readable.Has(r.Key):
			return b.Refuse(i, caller.OutOfScope(auth.Consume, w.Topic))
		}
	}
	return nil
}

func (b *batch) addHeaders(context.Context) error {
	for _, added := range b.write.Headers {
		if err := b.lease.Take(len(b.Records) * ((&record.Record{Headers: added}).Size() + len(added)*codec.HeaderCost)); err != nil {
			return err
		}
		for i := range b.Records {
			r := &b.Records[i]
			if len(r.Headers) == 0 {
				r.Headers = slices.Clip(added)
			} else if !slices.ContainsFunc(r.Headers, func(h record.Header) bool { return h.Key == added[0].Key }) {
				r.Headers = append(r.Headers, added...)
			}
		}
	}
	return nil
}

// fit refuses what the topic cannot take.
func (b *batch) fit(ctx context.Context) error {
	if len(b.Records) == 0 {
		return nil
	}
	b.write.Placement.override(b.Records)
	i, fault := b.topic.Check(b.Records)
	if fault != nil && fault.Kind == problem.RecordRejected && b.topic.Exists() { // it may have just been given more partitions
		if now, _ := b.write.Cluster.Refresh(ctx, b.topic.Name); now != nil {
			b.topic = now
			i, fault = now.Check(b.Records)
		}
	}
	if fault != nil {
		return b.Refuse(i, fault)
	}
	return nil
}

// store sends the checked records and waits for them. A *kafka.ProduceError says
// what became of each of those placed; after any other error, none was written.
func (b *batch) store(ctx context.Context) error {
	err := b.produce(ctx)
	if errors.Is(err, kafka.ErrTopicChanged) { // what was known of the topic was a moment old
		if err = b.moveTo(ctx, b.write.lookUp); err == nil {
			err = b.produce(ctx)
		}
	}
	return err
}

func (b *batch) produce(ctx context.Context) error {
	w := b.write
	if len(b.placed) == 0 {
		return nil
	}
	if !b.topic.Exists() {
		if err := b.moveTo(ctx, w.createTopic); err != nil {
			return err
		}
	}
	if w.Atomic {
		b.placed = slices.Clone(b.placed) // whose partitions are about to be fixed, which moveTo must not see
		work := w.workOf(b.topic, b)
		work.Run = func(tx *kafka.Transaction) error { return tx.Produce(b.topic, b.placed, w.Partitioner) }
		return w.Cluster.Transact(&work)
	}
	return w.Cluster.Produce(&b.pending, b.topic, b.placed, w.Partitioner)
}

func (w *write) createTopic(ctx context.Context) (*kafka.Topic, error) {
	topic, _, err := w.Cluster.CreateTopic(ctx, w.Topic, kafka.TopicSpec{})
	return topic, err
}

// moveTo checks the records again, for another topic of the same name.
func (b *batch) moveTo(ctx context.Context, find func(context.Context) (*kafka.Topic, error)) (err error) {
	if b.topic, err = find(ctx); err != nil {
		return err
	}
	if err := b.fit(ctx); err != nil {
		return err
	}
	return b.place(ctx)
}
