package idempotency

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"nullgate/internal/kafka"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/wait"
)

// maxRivalWait is how long a request waits for a rival's claim to be decided.
const maxRivalWait = 5 * time.Second

// Claim is what a write must have to itself. One or both of Key and Lock are set.
type Claim struct {
	Key *Key
	// After is the key's receipt that the write goes on from, as an upload does, or nil.
	After *Receipt
	Lock  *ID
}

func (c *Claim) ids() (ids []ID) {
	if c.Key != nil {
		ids = append(ids, c.Key.id)
	}
	if c.Lock != nil {
		ids = append(ids, *c.Lock)
	}
	return ids
}

var (
	errKeyInProgress  = inProgress("another request with this Idempotency-Key is still undecided; send this one again, and it will get that one's reply or be stored")
	errLockInProgress = inProgress("another write of this key is still undecided, so the condition cannot be tested; nothing was written, so send the request again")
)

func inProgress(detail string) error {
	p := problem.InProgress.New("%s", detail)
	p.RetryAfter = 1
	return p
}

// InProgress is the error of a claim that a rival keeps from being decided.
func (c *Claim) InProgress() error {
	if c.Lock != nil {
		return errLockInProgress
	}
	return errKeyInProgress
}

// Find returns a key's latest receipt, or nil, once no attempt with it is undecided.
func (s *Store) Find(ctx context.Context, key *Key) (*Receipt, error) {
	l, err := s.loadedLog(ctx)
	if err != nil {
		return nil, err
	}
	if err := l.catchUp(ctx, math.MaxInt64); err != nil {
		return nil, err
	}
	// An upload has many, and the marker of its last may still be on its way.
	for claim, deadline := (&Claim{Key: key}), s.rivalDeadline(); ; {
		later, err := l.awaitRivals(ctx, claim, deadline)
		if later == nil && claim.After != nil && errors.Is(err, problem.InProgress) {
			return claim.After, nil
		} else if later == nil {
			return claim.After, err
		}
		claim.After = later
	}
}

func (s *Store) rivalDeadline() time.Time {
	return time.Now().Add(min(maxRivalWait, s.Cluster.ProduceTimeout/2))
}

// Write runs write in a transaction that holds the claim, and commits the receipt
// that it returns, if any, with it. If the key has a receipt already, later than
// claim.After, it returns that one in place of calling write.
//
// Of the claims for an ID, the first that is undecided wins. The others may commit
// with no receipt, since they cannot abort a transaction that they share.
func (s *Store) Write(ctx context.Context, claim Claim, work kafka.Work, write func(*kafka.Transaction) (*Receipt, error)) (earlier *Receipt, _ error) {
	l, err := s.loadedLog(ctx)
	if err != nil {
		return nil, err
	}
	deadline := s.rivalDeadline()
	for _, id := range claim.ids() {
		if !s.takeTurn(id, deadline) {
			return nil, claim.InProgress()
		}
		defer s.endTurn(id)
	}
	won := false
	work.CheckTopic = true
	work.Run = func(tx *kafka.Transaction) (err error) {
		// A caller who leaves must not abort what others share.
		if won, err = l.claim(context.WithoutCancel(ctx), tx, &claim); err != nil || !won {
			return err
		}
		receipt, err := write(tx)
		if err != nil || receipt == nil {
			return err
		}
		return l.append(tx, &claim, receipt)
	}
	for !won && earlier == nil && err == nil {
		if earlier, err = l.awaitRivals(ctx, &claim, deadline); earlier == nil && err == nil {
			err = l.admit(ctx, &claim)
		}
		if earlier == nil && err == nil {
			err = s.Cluster.Transact(&work)
		}
	}
	return earlier, err
}

func (s *Store) takeTurn(id ID, deadline time.Time) bool {
	for {
		s.mu.Lock()
		other := s.claiming[id]
		if other == nil {
			s.claiming[id] = make(chan struct{})
		}
		s.mu.Unlock()
		if other == nil {
			return true
		}
		select {
		case <-other:
		case <-time.After(time.Until(deadline)):
			return false
		}
	}
}

func (s *Store) endTurn(id ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.claiming[id])
	delete(s.claiming, id)
}

// look returns the undecided claims for each of a claim's IDs, and where the key's
// receipt may be. Claims below claim.After are left out: they have lost to its writer,
// or are that writer's own, with a marker still to come.
func (l *receiptLog) look(claim *Claim) (open [][]int64, candidates []int64) {
	l.follower.RLock()
	defer l.follower.RUnlock()
	from := claim.After.offsetOrNone() + 1
	for _, id := range claim.ids() {
		open = append(open, l.openClaims(id, from))
	}
	if claim.Key != nil {
		candidates = l.remembered.offsets.find(claim.Key.id, max(from, l.remembered.from))
	}
	return open, candidates
}

func (l *receiptLog) receiptAmong(ctx context.Context, claim *Claim, candidates []int64) (*Receipt, error) {
	if len(candidates) == 0 {
		return nil, nil
	}
	return l.fetch(ctx, claim.Key.id, candidates)
}

// awaitRivals waits, outside any transaction, until the key has a receipt or no claim is known to be open.
func (l *receiptLog) awaitRivals(ctx context.Context, claim *Claim, deadline time.Time) (*Receipt, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		open, candidates := l.look(claim)
		if receipt, err := l.receiptAmong(ctx, claim, candidates); receipt != nil || err != nil || len(slices.Concat(open...)) == 0 {
			return receipt, err
		}
		if time.Now().After(deadline) {
			return nil, claim.InProgress()
		}
		wait.For(ctx, rand.N(pause)) // at random, or two replicas could go on meeting
		if err := l.catchUp(ctx, math.MaxInt64); err != nil {
			return nil, err
		}
	}
}

// admit refuses a claim that could not be kept.
func (l *receiptLog) admit(ctx context.Context, claim *Claim) error {
	if _, err := l.topic(); err != nil || claim.Key == nil || claim.After != nil {
		return err
	}
	hasRoom := func() (bool, time.Duration) {
		l.follower.RLock()
		defer l.follower.RUnlock()
		return l.remembered.hasRoom(claim.Key, l.store.Budget.Limit()/4), l.remembered.nextExpiry()
	}
	ok, retry := hasRoom()
	if ok {
		return nil
	}
	// A repeat must get its reply all the same, and its receipt may only now have come.
	if err := l.catchUp(ctx, math.MaxInt64); err != nil {
		return err
	}
	if open, candidates := l.look(claim); len(open[0])+len(candidates) > 0 {
		return nil
	}
	p := problem.TooManyKeys.New("the caller's share of the room for idempotency keys is used up, and none is forgotten before %v has passed; "+
		"wait, send more records with each key, or have an operator raise --memory-budget or shorten --idempotency-window", l.store.Window)
	p.RetryAfter = min(max(int(retry.Seconds()), 0)+1, 60) // which clients obey, and an operator may mend it sooner
	return p
}

// claim appends the claims, reads the log up to them, and reports whether they have won.
func (l *receiptLog) claim(ctx context.Context, tx *kafka.Transaction, claim *Claim) (won bool, _ error) {
	var claims []record.Record
	for _, id := range claim.ids() {
		claims = append(claims, newRecord(claimPrefix, id, []byte{}))
	}
	topic, _ := l.topic()
	if err := tx.Produce(topic, claims, kafka.Murmur2); err != nil {
		return false, err
	}
	if err := l.catchUp(ctx, claims[len(claims)-1].Offset); err != nil {
		return false, err
	}
	if _, err := l.topic(); err != nil {
		return false, err
	}
	open, candidates := l.look(claim)
	for i, offsets := range open {
		if len(offsets) == 0 || offsets[0] != claims[i].Offset { // a rival's is first, or the broker has timed ours out
			return false, nil
		}
	}
	receipt, err := l.receiptAmong(ctx, claim, candidates)
	return receipt == nil, err
}

func (l *receiptLog) append(tx *kafka.Transaction, claim *Claim, receipt *Receipt) error {
	topic, _ := l.topic()
	records := []record.Record{receipt.record(claim.Key, claim.After.offsetOrNone())}
	if _, fault := topic.Check(records); fault != nil {
		return problem.TooManyRecords.New("the reply to so many records is too large for topic %s to remember; split the request", topic.Name)
	}
	err := tx.Produce(topic, records, kafka.Murmur2)
	receipt.offset = records[0].Offset
	return err
}
