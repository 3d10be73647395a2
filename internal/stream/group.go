package stream

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"nullgate/internal/codec"
	"nullgate/internal/kafka"
	"nullgate/internal/memory"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/tombstone"
	"nullgate/internal/wait"
)

const (
	// joinTimeout outlasts a rebalance that waits for a dead member.
	joinTimeout = 30 * time.Second
	// memberCost is what a member's own Kafka client takes.
	memberCost = 256 << 10
	// lookupBackoff is the pause between attempts to find where an assignment starts.
	lookupBackoff = 500 * time.Millisecond
)

// Group is a Source of one member's share of a topic. Its cursors are ack
// tokens, and it commits nothing but the place where a new group starts.
type Group struct {
	hub        *Hub
	query      *Query
	topic      atomic.Pointer[kafka.Topic] // with the partitions of its assignment
	initial    *record.Cursor              // for partitions in which the group has no offset
	membership *kafka.Membership
	wake       Signal
	lease      memory.Lease
	ctx        context.Context // ends at Close
	cancel     context.CancelFunc
	tasks      sync.WaitGroup

	acks       acks
	delivering bool // under MaxUnacked, the record just judged is to be sent

	assignment *kafka.Assignment // nil while the group rebalances
	changed    time.Time         // when the assignment last did
	lookup     *lookup           // of that assignment's start, until it is found
	reader     *Reader           // of that assignment; until its start is found, the last one's
}

// lookup finds where an assignment starts. It has a goroutine of its own, so
// that the stream's heartbeat does not wait for the brokers.
type lookup struct {
	cancel context.CancelFunc
	done   chan struct{} // closed once the fields below are set
	bounds *kafka.Bounds
	cursor *record.Cursor
	err    error
}

// join joins a group, and waits for its first assignment.
func (h *Hub) join(ctx context.Context, q *Query, topic *kafka.Topic, initial *record.Cursor) (_ *Group, err error) {
	g := &Group{hub: h, query: q, initial: initial, wake: NewSignal(), lease: h.Budget.LastingLeaseFor(q.Account)}
	if err := g.lease.Take(memberCost + unackedCost*q.MaxUnacked); err != nil {
		return nil, err
	}
	g.ctx, g.cancel = context.WithCancel(ctx)
	g.topic.Store(topic)
	g.acks.last = time.Now()
	g.membership = h.Cluster.Join(q.Group, q.Topic, g.wake.Send)
	h.mu.Lock()
	h.members[g.key()] = append(h.members[g.key()], g)
	h.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, joinTimeout, g.stillRebalancing())
	defer cancel()
	for err == nil && g.reader == nil {
		select {
		case <-g.wake:
			err = g.reassign(ctx)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	if err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

func (g *Group) stillRebalancing() error {
	return problem.KafkaUnavailable.New("group %q did not finish rebalancing in %v; try again", g.query.Group, joinTimeout)
}

// Poll implements Source.
func (g *Group) Poll(ctx context.Context) (Poll, error) {
	before := g.reader
	if err := g.reassign(ctx); err != nil {
		return Poll{}, err
	}
	if g.reader != before { // a worker may skip to here, since the records before it come again
		return Poll{Event: codec.Rebalanced}, nil
	}
	if g.assignment == nil && !g.query.Follow && time.Since(g.changed) > joinTimeout {
		return Poll{}, g.stillRebalancing()
	}
	if g.assignment == nil || g.lookup != nil {
		return Poll{Wait: true, Idle: true}, nil
	}
	poll, err := g.reader.Poll(ctx)
	if g.query.MaxUnacked == 0 || len(poll.Records) == 0 {
		return poll, err
	}
	room := g.room()
	if room <= 0 {
		return Poll{Wait: true, Idle: true}, nil
	}
	return Poll{Records: poll.Records[:min(room, len(poll.Records))], Judge: g.judge}, nil
}

func (g *Group) judge(chain *tombstone.Chain, r *record.Record) (*record.Record, tombstone.Verdict) {
	r, verdict := asLog(chain, r)
	g.delivering = verdict == tombstone.Deliver
	return r, verdict
}

func (g *Group) key() groupKey { return groupKey{g.query.Topic, g.query.Group} }

// reassign follows the membership to its current assignment, without waiting.
func (g *Group) reassign(ctx context.Context) error {
	if current := g.membership.Assignment(); current != g.assignment {
		if current != nil && current.Err != nil {
			return current.Err
		}
		g.cancelLookup()
		g.assignment, g.changed = current, time.Now()
		if current != nil {
			g.startLookup(ctx, current)
		}
	}
	found := g.lookup
	if found == nil {
		return nil
	}
	select {
	case <-found.done:
	default:
		return nil
	}
	if found.err != nil {
		return found.err
	}
	g.cancelLookup()
	old := g.reader
	g.reader = g.query.prepare(g.hub.Read(found.bounds, found.cursor, g.query.Follow, g.wake))
	g.topic.Store(found.bounds.Topic)
	g.acks.start(found.cursor)
	if old != nil {
		old.Close()
	}
	return nil
}

// startLookup retries while Kafka is unavailable: to leave would make the whole
// group rebalance again. It gives up only for a caller who waits for a status or an end.
func (g *Group) startLookup(ctx context.Context, a *kafka.Assignment) {
	ctx, cancel := context.WithCancel(ctx)
	l := &lookup{cancel: cancel, done: make(chan struct{})}
	g.lookup = l
	endless, began := g.query.Follow && g.reader != nil, time.Now()
	g.tasks.Go(func() {
		defer g.wake.Send()
		defer close(l.done)
		for {
			l.bounds, l.cursor, l.err = g.resume(ctx, a)
			// A stale member has another rebalance coming, which cancels this lookup.
			passing := errors.Is(l.err, problem.KafkaUnavailable) || errors.Is(l.err, problem.StaleAck)
			if !passing || !endless && time.Since(began) > brokerTimeout {
				return
			}
			if !wait.For(ctx, lookupBackoff) {
				l.err = context.Cause(ctx)
				return
			}
		}
	})
}

func (g *Group) cancelLookup() {
	if g.lookup != nil {
		g.lookup.cancel()
		g.lookup = nil
	}
}

// resume finds where an assignment starts, and commits that where nothing is committed.
func (g *Group) resume(ctx context.Context, a *kafka.Assignment) (*kafka.Bounds, *record.Cursor, error) {
	cluster := g.hub.Cluster
	bounds, err := cluster.BoundsOf(ctx, g.query.Topic, append([]int32{}, a.Partitions...))
	if err != nil {
		return nil, nil, err
	}
	if bounds.Topic.ID == g.initial.TopicID && slices.ContainsFunc(a.Partitions, func(p int32) bool { return !bounds.Has(p) }) {
		return nil, nil, problem.KafkaUnavailable.New("a broker has not yet heard of the partitions that were added to topic %s; try again", g.query.Topic)
	}
	committed, err := cluster.Committed(ctx, a.Member.Group, bounds.Topic)
	if err != nil {
		return nil, nil, err
	}
	cursor := &record.Cursor{TopicID: g.initial.TopicID, Member: &a.Member}
	for _, partition := range a.Partitions {
		cursor.Positions = append(cursor.Positions, *cmp.Or(committed.Find(partition), g.initial.Find(partition), new(beginning(partition))))
	}
	if err := cluster.Verify(ctx, bounds, cursor); errors.Is(err, problem.CursorGone) {
		gone := *problem.From(err)
		gone.Detail += ". A group starts from its committed offsets: reset them with a PUT to its offsets, or use a new group"
		return nil, nil, &gone
	} else if err != nil {
		return nil, nil, err
	}
	return bounds, cursor, cluster.Start(ctx, bounds.Topic, committed, cursor)
}

// Advance implements Source.
func (g *Group) Advance(past *record.Record) {
	if g.delivering {
		g.acks.sent(past)
	}
	g.reader.Advance(past)
}

// Wake implements Source.
func (g *Group) Wake() Signal { return g.wake }

// Cursor implements Source.
func (g *Group) Cursor() *record.Cursor { return g.reader.cursor }

// Close leaves the group.
func (g *Group) Close() {
	h := g.hub
	h.mu.Lock()
	if h.members[g.key()] = slices.DeleteFunc(h.members[g.key()], func(other *Group) bool { return other == g }); len(h.members[g.key()]) == 0 {
		delete(h.members, g.key())
	}
	h.mu.Unlock()
	g.cancel()
	g.cancelLookup()
	g.tasks.Wait()
	if g.reader != nil {
		g.reader.Close()
	}
	g.membership.Leave()
	g.lease.Release()
}
