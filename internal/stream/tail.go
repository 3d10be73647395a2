package stream

import (
	"container/list"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"nullgate/internal/kafka"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// tail follows the end of a topic for all of its live readers, however many they
// are, through the hub's pollers. It never waits for them.
type tail struct {
	shared *topicReaders
	state  atomic.Pointer[tailState]

	mu       sync.Mutex // for changing the state, and for what follows
	watchers list.List  // of *Reader; woken in the order they came, which is how they lie in memory
	router   *keyRouter // for the readers that are not among the watchers, or nil
	topic    *kafka.Topic
	stopped  bool
}

// tailState is replaced whole, so that readers need no lock.
type tailState struct {
	ends []tailEnd // by partition
	// truncations counts the times that the log did not go on where the tail stood.
	// Readers then check their own positions.
	truncations int
	err         error
}

// tailEnd is the tail's position in a partition.
type tailEnd struct {
	record.Position
	logStart int64
	// known is false until a reader has needed the partition.
	known bool
	// caughtUp says that the poller's last word was that this is the end. It was so at current.
	caughtUp    bool
	current     time.Time
	poller      *poller // nil while it has none
	leaderEpoch int32   // that the poller has
}

// currentAt is the latest time at which the position is known to have been the end.
func (e *tailEnd) currentAt() time.Time {
	if e.poller != nil && e.caughtUp {
		if polled := time.UnixMilli(e.poller.currentAt.Load()); polled.After(e.current) {
			return polled
		}
	}
	return e.current
}

func newTail(f *topicReaders) *tail {
	t := &tail{shared: f}
	t.state.Store(new(tailState))
	return t
}

// subscribe adds a reader, and has the partitions of its bounds followed from their ends.
func (t *tail) subscribe(r *Reader, bounds *kafka.Bounds) {
	t.mu.Lock()
	r.watching = t.watchers.PushBack(r)
	t.mu.Unlock()
	// A reader of the whole topic also takes up the partitions that were added after its bounds.
	isNeeded := func(e tailEnd) bool {
		return !e.known && (bounds.Has(e.Partition) || r.cursor.Whole && int(e.Partition) >= len(bounds.Ends))
	}
	if ends := t.state.Load().ends; len(ends) >= len(bounds.Ends) && !slices.ContainsFunc(ends, isNeeded) {
		return
	}
	t.update(func(s *tailState) bool {
		had := len(s.ends)
		for i, end := range bounds.Ends {
			if i == len(s.ends) {
				s.ends = append(s.ends, tailEnd{Position: beginning(end.Partition), known: had > 0, current: time.Now()})
			}
			if e := &s.ends[i]; !e.known && bounds.Has(end.Partition) {
				*e = tailEnd{Position: end, logStart: bounds.Starts[i].Offset, known: true, current: bounds.At}
			}
		}
		for i := len(bounds.Ends); i < len(s.ends); i++ {
			if isNeeded(s.ends[i]) {
				s.ends[i] = tailEnd{Position: beginning(int32(i)), known: true, current: bounds.At}
			}
		}
		t.assign(s, bounds.Topic)
		return had > 0
	})
}

// unsubscribe removes a reader, and stops the tail if that was the last.
func (t *tail) unsubscribe(r *Reader) (stopped bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !r.routed.Load() {
		t.watchers.Remove(r.watching)
	} else if t.router.remove(r); len(t.router.readers) == 0 {
		t.router = nil
	}
	if t.stopped = t.watchers.Len() == 0 && t.router == nil; t.stopped {
		for _, e := range t.state.Load().ends {
			t.unassign(&e)
		}
	}
	return t.stopped
}

// update changes a copy of the state, and wakes the readers if change says so.
func (t *tail) update(change func(*tailState) (news bool)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stopped {
		return
	}
	state := *t.state.Load()
	state.ends = slices.Clone(state.ends)
	news := change(&state)
	t.checkRouting(t.state.Swap(&state), &state)
	if news {
		for e := t.watchers.Front(); e != nil; e = e.Next() {
			e.Value.(*Reader).wake.Send()
		}
	}
}

func beginning(partition int32) record.Position {
	return record.Position{Partition: partition, Epoch: record.NoEpoch}
}

// isAssigned reports whether a partition is polled as the topic would have it.
func (e *tailEnd) isAssigned(topic *kafka.Topic) bool {
	if !e.known || topic.Leader(e.Partition) < 0 {
		return true
	}
	return e.poller != nil && (kafka.Partition{Leader: e.poller.leader, Epoch: e.leaderEpoch}) == topic.Partitions[e.Partition] &&
		e.poller.Has(topic, e.Partition)
}

// assign gives each partition to its leader's poller.
func (t *tail) assign(s *tailState, topic *kafka.Topic) {
	t.topic = topic
	for i := range s.ends {
		if e := &s.ends[i]; !e.isAssigned(topic) {
			t.unassign(e)
			e.poller, e.leaderEpoch = t.shared.hub.pollers.of(topic.Leader(e.Partition)), topic.Partitions[i].Epoch
			e.poller.Add(topic, e.Position)
		}
	}
}

func (t *tail) unassign(e *tailEnd) {
	if e.poller != nil {
		e.poller.Remove(t.topic, e.Partition)
	}
	e.current, e.poller, e.caughtUp = e.currentAt(), nil, false
}

// adopt takes in what the brokers now say of the topic: new partitions, new leaders, or its end.
func (t *tail) adopt(described kafka.Description) {
	topic, err := described.Topic, described.Err
	if err == nil && topic.ID != t.shared.key.id {
		err = kafka.Recreated(topic.Name)
	}
	switch now := t.state.Load(); {
	case permanent(err):
		t.update(func(s *tailState) bool { s.err = err; return true })
	case err != nil:
	case now.err != nil || len(now.ends) < len(topic.Partitions) || slices.ContainsFunc(now.ends, func(e tailEnd) bool { return !e.isAssigned(topic) }):
		t.update(func(s *tailState) bool {
			grown := len(s.ends) < len(topic.Partitions)
			for len(s.ends) < len(topic.Partitions) {
				s.ends = append(s.ends, tailEnd{Position: beginning(int32(len(s.ends))), known: true, current: time.Now()})
			}
			s.err = nil
			t.assign(s, topic)
			return grown
		})
	}
}

// publish hands a poller's chunks to the readers. A partition that has failed leaves
// the poll, which it would end at once each time, until the topic is next described.
func (t *tail) publish(from *poller, chunks []kafka.PolledChunk, asked time.Time) {
	t.update(func(s *tailState) (news bool) {
		for _, ch := range chunks {
			if int(ch.From.Partition) >= len(s.ends) { // polled for an earlier tail, which knew of more partitions
				continue
			}
			e := &s.ends[ch.From.Partition]
			switch {
			case e.poller != from || e.Position != ch.From: // the partition has moved since
				continue
			case isBroken(ch.Err):
				t.unassign(e)
				e.known = false
				t.shared.hub.tasks.Go(func() { t.jumpToEnd(ch.From) })
				continue
			case ch.Err != nil:
				if t.unassign(e); permanent(ch.Err) {
					s.err, news = ch.Err, true
				}
				t.shared.hub.pollers.describeSoon.Send()
				continue
			case ch.Next != ch.From:
				t.shared.share(ch.Chunk, t.shared.embedding.Load() > 0)
				if t.router != nil {
					t.router.route(&ch.Chunk)
				}
				e.Position, news = ch.Next, true
				from.Advance(ch.Topic, ch.Next)
			}
			if ch.Start > e.logStart {
				e.logStart, news = ch.Start, true
			}
			if e.current, e.caughtUp = e.currentAt(), ch.Next.Offset >= ch.End; e.caughtUp && !asked.IsZero() {
				e.current = asked
			}
		}
		return news
	})
}

func isBroken(err error) bool {
	return errors.Is(err, problem.CursorGone) || errors.Is(err, problem.UnreadableBatch)
}

// jumpToEnd is for a log that does not go on from the tail's position. Each reader
// finds out by itself whether it can follow.
func (t *tail) jumpToEnd(from record.Position) {
	hub, key := t.shared.hub, t.shared.key
	bounds, err := hub.Cluster.ReachableBounds(hub.ctx, key.name)
	t.update(func(s *tailState) bool {
		e := &s.ends[from.Partition]
		e.known = true // if need be, to fail and come here again
		if err != nil || bounds.Topic.ID != key.id || !bounds.Has(from.Partition) {
			hub.pollers.describeSoon.Send()
			return false
		}
		hub.cache.forget(key, from.Partition)
		t.unassign(e)
		e.Position = bounds.Ends[from.Partition]
		s.truncations++
		t.assign(s, bounds.Topic)
		return true
	})
}
