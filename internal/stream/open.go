package stream

import (
	"context"
	"slices"
	"sync"
	"time"

	"nullgate/internal/codec"
	"nullgate/internal/filter"
	"nullgate/internal/kafka"
	"nullgate/internal/memory"
	"nullgate/internal/record"
	"nullgate/internal/schema"
	"nullgate/internal/tombstone"
)

// Query is what a caller asks of a topic.
type Query struct {
	Topic   string
	Account string // whose share of the memory budget it uses
	Start   Start
	Until   *Start // where it ends, or nil
	Group   string // to join, if any
	// MaxUnacked is the most records that a group's member is sent past its last ack; 0 is any number.
	MaxUnacked int
	// Scope is the keys that exist for the caller.
	Scope  record.KeyScope
	Follow bool
	Limit  int64 // of records to deliver; 0 is none
	// Heartbeat, if set and shorter than the gateway's, is the time between checkpoints.
	Heartbeat time.Duration

	Conditions filter.Conditions
	// Behavior is empty to leave it to the gateway's default.
	Behavior   tombstone.Behavior
	Key, Value Format
	AsJSON     bool // and not as lines
}

// Format says how keys, or values, are shown.
type Format struct {
	codec.Format
	// Enforced says that the operator has put the topic under a schema.
	Enforced bool
	Choice   schema.Choice
}

// Stream is a read that has found its start. It must be closed.
type Stream struct {
	Views    []*View // one for each topic
	Source   Source
	Follows  bool         // it may wait for records that are still to be written
	heldBack int64        // in its partitions, when it was opened
	lease    memory.Lease // for its state in each partition
	hub      *Hub
	ctx      context.Context
	cancel   context.CancelCauseFunc
}

// What a read holds for each partition: its position, also as text; and until it has caught up, its bounds and fetches.
const (
	positionCost = 48
	catchUpCost  = 160
)

// Open is the read path's entry: it opens a topic's log, or a group's share of it.
// The stream ends with ctx, or when the operator's policy for its topic changes.
func (h *Hub) Open(ctx context.Context, q *Query) (*Stream, error) {
	return h.open(ctx, q, NewSignal(), 1)
}

// open opens one of a stream's topics.
func (h *Hub) open(ctx context.Context, q *Query, wake Signal, topics int) (*Stream, error) {
	var r *Reader
	var atOpening *kafka.Bounds
	s, err := h.OpenSource(ctx, q, func(ctx context.Context, view *View, bounds *kafka.Bounds) (Source, error) {
		start := q.Start
		start.scope = q.Scope
		cursor, err := h.Locate(ctx, bounds, start)
		switch {
		case err != nil:
			return nil, err
		case q.Group != "":
			return h.join(ctx, q, bounds.Topic, cursor)
		}
		r, atOpening = q.prepare(h.Read(bounds, cursor, q.Follow, wake)), bounds
		r.ahead /= topics
		if q.Until == nil { // a routed reader would skip past its end
			r.Want(view)
		}
		source, err := h.readUntil(ctx, q, bounds, r)
		if err != nil {
			r.Close()
		}
		return source, err
	})
	if err != nil {
		return nil, err
	}
	if r != nil {
		s.Follows = s.Follows && !r.endsWithin(atOpening)
		charged := catchUpCost * len(r.cursor.Positions)
		r.rested = sync.OnceFunc(func() {
			_ = s.lease.Take(-charged) // giving back cannot fail
			s.lease.Trim()
		})
	}
	return s, nil
}

// OpenSource is Open for a source that another package builds on readers.
func (h *Hub) OpenSource(ctx context.Context, q *Query, open func(context.Context, *View, *kafka.Bounds) (Source, error)) (*Stream, error) {
	bounds, err := h.Cluster.BoundsOf(ctx, q.Topic, q.Start.needs())
	if err != nil {
		return nil, err
	}
	s := &Stream{Follows: q.Follow, hub: h, lease: h.Budget.LastingLeaseFor(q.Account)}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	view, err := h.view(q, h.policies.watch(s, q.Topic))
	if s.Views = []*View{view}; err == nil && len(bounds.Ends) > widePartitions { // less is within what any request is charged
		err = s.lease.Take((positionCost + catchUpCost) * len(bounds.Ends))
	}
	if err == nil {
		s.Source, err = open(s.ctx, view, bounds)
	}
	if err != nil {
		s.release()
		return nil, err
	}
	cursor := s.Source.Cursor() // which a snapshot does not have yet
	for _, end := range bounds.Ends {
		p := end.Partition
		if cursor.Find(p) != nil || cursor.TopicID != bounds.Topic.ID && (q.Start.Partitions == nil || slices.Contains(q.Start.Partitions, p)) {
			s.heldBack += bounds.HeldBack(p)
		}
	}
	return s, nil
}

// Close ends the stream.
func (s *Stream) Close() {
	s.Source.Close()
	s.release()
}

func (s *Stream) release() {
	s.hub.policies.forget(s)
	s.lease.Release()
	s.cancel(nil)
}
