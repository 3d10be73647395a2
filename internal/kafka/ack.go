package kafka

import (
	"context"
	"errors"
	"slices"
	"sync"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// ackLocks has the acks of one member take turns. Each reads the offsets
// before it commits, and so could otherwise undo a later one.
type ackLocks struct {
	mu   sync.Mutex
	held map[record.Member]*ackLock
}

type ackLock struct {
	sync.Mutex
	users int
}

func (a *ackLocks) lock(key record.Member) (unlock func()) {
	a.mu.Lock()
	l := a.held[key]
	if l == nil {
		l = new(ackLock)
		a.held[key] = l
	}
	l.users++
	a.mu.Unlock()
	l.Lock()
	return func() {
		l.Unlock()
		a.mu.Lock()
		defer a.mu.Unlock()
		if l.users--; l.users == 0 {
			delete(a.held, key)
		}
	}
}

// Ack commits the positions of a token, which may be forged, wherever they are
// ahead of the group's. It returns the group's positions afterwards.
func (c *Cluster) Ack(ctx context.Context, name string, token *record.Cursor) ([]record.Position, error) {
	topic, err := c.Topic(ctx, name)
	if err != nil || topic.ID != token.TopicID || topic.CheckID("") != nil || !topic.history.hasReached(token.Positions) {
		topic, err = c.checkToken(ctx, name, token)
	}
	if err != nil {
		return nil, err
	}
	positions, err := c.commitAhead(ctx, topic, token, *token.Member)
	if !errors.Is(err, problem.StaleAck) {
		return positions, err
	}
	// The stream may have closed. While the group is empty, no one else has these records.
	if topic, err = c.checkToken(ctx, name, token); err != nil {
		return nil, err
	}
	return c.commitAhead(ctx, topic, token, nobodyIn(token.Member.Group))
}

func (c *Cluster) commitAhead(ctx context.Context, topic *Topic, token *record.Cursor, as record.Member) ([]record.Position, error) {
	defer c.acks.lock(as)()
	current, err := c.Committed(ctx, as.Group, topic)
	if err != nil {
		return nil, err
	}
	positions := append([]record.Position{}, token.Positions...)
	for i, p := range positions {
		if token.Member.Generation < current.resets[p.Partition] {
			return nil, problem.StaleAck.New("the offsets of group %q have been reset since this token was made, so nothing was committed", as.Group)
		}
		at := current.Find(p.Partition)
		if at == nil && as == nobodyIn(as.Group) { // the token's stream had committed its start
			return nil, problem.StaleAck.New("the offsets of group %q have been deleted since this token was made, so nothing was committed", as.Group)
		}
		if at != nil && at.Offset > p.Offset {
			positions[i] = *at
		}
	}
	return positions, c.commit(context.WithoutCancel(ctx), topic, as, positions, current.resets) // which must not outlast its turn
}

// checkToken asks the brokers whether a token is of the topic as it is now, and within its log.
func (c *Cluster) checkToken(ctx context.Context, name string, token *record.Cursor) (*Topic, error) {
	topic, err := c.Refresh(ctx, name)
	if err == nil {
		err = topic.CheckID("take an ack token")
	}
	if err != nil {
		return nil, err
	}
	if token.TopicID != topic.ID {
		return nil, problem.InvalidAck.New("the token is for another topic, or for %s before it was deleted", name)
	}
	if i := slices.IndexFunc(token.Positions, func(p record.Position) bool { return int(p.Partition) >= len(topic.Partitions) }); i >= 0 {
		return nil, beyondTheEnd(token.Positions[i])
	}
	ends, err := c.listOffsets(ctx, topic, PartitionsOf(token.Positions), listLatest, committed)
	if err != nil {
		return nil, err
	}
	topic.NoteReached(ends)
	for _, p := range token.Positions {
		if end := ends[p.Partition]; p.Offset > end.Offset {
			return nil, unlessDeposed(end.Epoch, p, beyondTheEnd(p))
		}
	}
	return topic, nil
}

func beyondTheEnd(p record.Position) error {
	return problem.InvalidAck.New("the token lies beyond the end of partition %d; send it exactly as the stream gave it", p.Partition)
}

// NoteReached remembers that the log has come as far as some positions, so that acks up to there need no check.
func (t *Topic) NoteReached(positions []record.Position) {
	h := t.history
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, at := range positions {
		if short := int(at.Partition) + 1 - len(h.reached); short > 0 {
			h.reached = append(h.reached, make([]int64, short)...)
		}
		h.reached[at.Partition] = max(h.reached[at.Partition], at.Offset)
	}
}

func (h *history) hasReached(positions []record.Position) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !slices.ContainsFunc(positions, func(at record.Position) bool {
		return int(at.Partition) >= len(h.reached) || at.Offset > h.reached[at.Partition]
	})
}
