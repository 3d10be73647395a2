package idempotency

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"nullgate/internal/kafka"
	"nullgate/internal/memory"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/wait"
)

// followEvery is how often a replica reads the receipts topic when no request makes it.
const followEvery = time.Second

// receiptLog follows the receipts topic. Only its first partition is used: one
// order decides everything, and partitions that are added change nothing.
type receiptLog struct {
	store  *Store
	ctx    context.Context // ends when it is of no more use, with the reason
	cancel context.CancelCauseFunc
	loaded chan struct{}
	// turn is held by whoever catches up, and caughtUp is when the last to succeed began.
	turn     chan struct{}
	caughtUp time.Time
	next     atomic.Int64 // the first offset that has not been read

	// The follower's lock guards the rest.
	follower   kafka.Follower[ID, entry]
	remembered remembered
	stable     int64 // claims below this offset had been decided when loading began
	lease      memory.Lease
	charged    int
}

func (s *Store) newLog() *receiptLog {
	l := &receiptLog{store: s, loaded: make(chan struct{}), turn: make(chan struct{}, 1), lease: s.Budget.Lease()}
	l.ctx, l.cancel = context.WithCancelCause(s.ctx)
	// The slack is for clocks that differ: a key must never be forgotten early.
	l.remembered = remembered{keep: s.Window + min(s.Window/8, 5*time.Minute), callers: map[uint64]int{}}
	f := &l.follower
	f.Cluster, f.Name, f.Note, f.Decide, f.Applied = s.Cluster, s.Topic, l.note, l.decide, l.applied
	return l
}

// run loads the receipts that have not expired, and follows the topic until that fails for good.
func (l *receiptLog) run() {
	if err := l.load(); err != nil {
		l.cancel(err)
	} else {
		close(l.loaded)
	}
	for wait.For(l.ctx, followEvery) {
		_ = l.catchUp(l.ctx, math.MaxInt64) // a lasting error ends the context
		l.follower.Lock()
		l.remembered.expire()
		_ = l.charge() // which can only shrink
		l.follower.Unlock()
	}
	l.turn <- struct{}{} // for good
	l.follower.Lock()
	defer l.follower.Unlock()
	l.lease.Release()
	l.charged = 0
}

func (l *receiptLog) load() error {
	cluster := l.store.Cluster
	if err := l.store.prepareTopic(l.ctx); err != nil {
		return err
	}
	bounds, err := cluster.Bounds(l.ctx, l.store.Topic)
	if err != nil {
		return err
	}
	l.stable = bounds.Ends[0].Offset
	// That is never past an open claim, since it stops at the last stable offset.
	if l.follower.From, err = cluster.OffsetsAt(l.ctx, bounds, time.Now().Add(-l.remembered.keep)); err != nil {
		return err
	}
	// A key takes two offsets or more. Growing step by step would leave several tables' worth of garbage.
	end := max(bounds.HighWatermarks[0].Offset, l.stable) // either may be the later answer
	most := min((end-l.follower.From[0].Offset)/2, l.store.Budget.Limit()/4/maxBytesPerKey)
	l.follower.Lock()
	l.remembered.offsets.slots = make([]uint64, most*4/3)
	l.follower.Unlock()
	return l.catchUp(l.ctx, math.MaxInt64)
}

// catchUp returns once the log has been read through an offset, or else through all
// that was written before the call. Those who wait share one round of requests.
func (l *receiptLog) catchUp(ctx context.Context, through int64) error {
	called := time.Now()
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-l.ctx.Done():
		return errReload
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if l.next.Load() > through || l.caughtUp.After(called) {
		return nil
	}
	if through != math.MaxInt64 && l.follower.FetchOnce(l.ctx) == nil && l.next.Load() > through {
		return nil
	}
	began := time.Now()
	err := l.follower.CatchUp(l.ctx)
	switch {
	case err == nil:
		l.caughtUp = began
	case errors.Is(err, problem.KafkaDenied): // which trying again would not mend
		l.cancel(err)
		return l.store.explain(err)
	case !errors.Is(err, problem.KafkaUnavailable):
		l.cancel(err)
		return errReload
	}
	return err
}

func (l *receiptLog) note(r *record.Record) (ID, entry, bool) {
	id, e, _, ok := parse(r)
	return id, e, ok && r.Partition == 0 && (e.isReceipt || e.offset >= l.stable)
}

func (l *receiptLog) decide(id ID, e entry, committed bool) {
	if committed && e.isReceipt {
		l.remembered.add(id, e)
	}
}

func (l *receiptLog) applied(chunk *kafka.Chunk) error {
	if chunk.From.Partition == 0 {
		l.next.Store(chunk.Next.Offset)
	}
	return l.charge()
}

func (l *receiptLog) charge() error {
	size := l.remembered.bytes() + l.follower.OpenBytes()
	err := l.lease.Take(size - l.charged)
	if err == nil {
		l.charged = size
	}
	return err
}

// topic returns the receipts topic, if its settings are safe now.
func (l *receiptLog) topic() (*kafka.Topic, error) {
	l.follower.RLock()
	defer l.follower.RUnlock()
	return l.follower.Topic(), l.store.checkTopic(l.follower.Topic())
}

// openClaims returns the offsets of an ID's claims that are undecided, from a given one on.
func (l *receiptLog) openClaims(id ID, from int64) (offsets []int64) {
	for _, r := range l.follower.Open(id) {
		if !r.Value.isReceipt && r.Value.offset >= from {
			offsets = append(offsets, r.Value.offset)
		}
	}
	return offsets
}

// fetch returns the first of some candidates that is an ID's receipt and has not expired, or nil.
func (l *receiptLog) fetch(ctx context.Context, id ID, candidates []int64) (*Receipt, error) {
	topic, _ := l.topic()
	for _, offset := range candidates {
		r, err := l.store.Cluster.FetchRecord(ctx, topic, 0, offset)
		if errors.Is(err, kafka.ErrRemoved) || err == nil && l.remembered.expired(r.Timestamp) {
			continue
		} else if err != nil {
			return nil, err
		}
		if receipt, err := readReceipt(r, id); receipt != nil || err != nil {
			return receipt, err
		}
	}
	return nil, nil
}
