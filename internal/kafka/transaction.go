package kafka

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// maxHoldUp is how long a request waits for another's records in a transaction that they share.
const maxHoldUp = time.Second

var errAborted = errors.New("the transaction has been aborted")

// sharedTransaction is one Kafka transaction. Its members write in step: what they
// produce is sent once each has something to send or has finished, so every step
// takes one request to each broker.
type sharedTransaction struct {
	transactor *transactor
	sharing    sharing
	created    time.Time

	// These are fixed when it starts.
	members, records int
	deadline         time.Time
	fresh            bool // it needs a new client
	batchBytes       int  // if that client needs a limit of its own
	topics           map[string]func() (*Topic, error)
	client           *kgo.Client
	startErr         error
	started          chan struct{}

	mu       sync.Mutex
	active   int // members that have not finished
	unsent   []*PendingWrite
	inFlight map[*PendingWrite]bool
	aborting bool
	decided  chan struct{} // closed when all have finished, or one has failed

	// These are fixed when it has ended.
	committed, commitSent bool
	abandoned             bool // its client was closed with the transaction open
	cause                 error
	ended                 chan struct{}
}

func newSharedTransaction(t *transactor, sharing sharing, deadline time.Time) *sharedTransaction {
	return &sharedTransaction{
		transactor: t, sharing: sharing, created: time.Now(), deadline: deadline,
		topics: map[string]func() (*Topic, error){}, inFlight: map[*PendingWrite]bool{},
		started: make(chan struct{}), decided: make(chan struct{}), ended: make(chan struct{}),
	}
}

func (s *sharedTransaction) full() bool { return s.sharing == withNone || s.records >= sharedRecords }

func (s *sharedTransaction) add(work *Work, deadline time.Time, fresh bool) {
	s.members++
	s.records += work.Records
	s.batchBytes = work.batchBytes()
	s.fresh = s.fresh || fresh || s.batchBytes > 0
	if deadline.Before(s.deadline) {
		s.deadline = deadline
	}
	if c, name := s.transactor.cluster, work.Topic.Name; work.CheckTopic && s.topics[name] == nil {
		s.topics[name] = sync.OnceValues(func() (*Topic, error) { return c.Refresh(c.ctx, name) })
	}
}

func (s *sharedTransaction) start(err error) {
	s.active, s.startErr = s.members, err
	close(s.started)
}

func (s *sharedTransaction) awaitStart() error {
	<-s.started
	return s.startErr
}

// run begins the transaction, waits for its members, and ends it.
func (s *sharedTransaction) run(id *transactionalID) {
	defer close(s.ended)
	c := s.transactor.cluster
	if s.fresh {
		id.discard()
	}
	var own []kgo.Opt
	if s.batchBytes > 0 {
		own = append(own, kgo.ProducerBatchMaxBytes(int32(s.batchBytes)))
		defer id.discard()
	}
	err := c.connect(id, own...)
	if err == nil {
		err = id.client.BeginTransaction()
	}
	if err != nil {
		id.discard()
		s.start(noTransactions(err))
		return
	}
	s.client = id.client
	for _, lookUp := range s.topics {
		go lookUp() //nolint:errcheck // the members get the answer
	}
	s.start(nil)

	commit, quiet := s.awaitMembers()
	timeout := time.Second // for an abort, which is only sooner than the broker's would be
	if commit {
		timeout = requestTimeout
	}
	if quiet {
		ctx, cancel := context.WithTimeout(c.ctx, timeout)
		defer cancel()
		s.cause = s.client.EndTransaction(ctx, kgo.TransactionEndTry(commit))
		s.commitSent, s.committed = commit, commit && s.cause == nil
	}
	if !s.committed {
		s.abandoned = !quiet || s.cause != nil
		id.discard() // which fails the records that are in flight
	}
}

// awaitMembers reports whether to commit, and whether nothing is in flight. It gives
// up at the deadline, or when one member's records have held another up for too long.
func (s *sharedTransaction) awaitMembers() (commit, quiet bool) {
	check := time.NewTicker(maxHoldUp / 4)
	defer check.Stop()
	for began, waiting := time.Now(), true; waiting; {
		select {
		case <-s.decided:
			waiting = false
		case <-s.transactor.cluster.ctx.Done():
			waiting = false
		case now := <-check.C:
			waiting = now.Before(s.deadline) && (now.Sub(began) < maxHoldUp || !s.markHoldUp())
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	commit = s.active == 0 && !s.aborting
	s.aborting = !commit
	for _, w := range s.unsent {
		w.fail(errAborted)
	}
	s.unsent = nil
	return commit, len(s.inFlight) == 0
}

// markHoldUp reports whether some members wait for others' records, whose partitions it marks as slow.
func (s *sharedTransaction) markHoldUp() bool {
	s.mu.Lock()
	var slow []topicPartition
	for w := range s.inFlight {
		if s.sharing.gathers() && len(s.inFlight) < s.members {
			slow = append(slow, w.unanswered()...)
		}
	}
	s.mu.Unlock()
	s.transactor.markSlow(slow)
	return len(slow) > 0
}

// sendIfAllWait hands the step's writes to the client. The lock is held, so none is sent after an abort.
func (s *sharedTransaction) sendIfAllWait() {
	if len(s.unsent) < s.active || s.aborting {
		return
	}
	for _, w := range s.unsent {
		s.inFlight[w] = true
		w.send(0)
	}
	s.unsent = s.unsent[:0]
}

// Transaction is one request's part of a transaction, which others may share.
type Transaction struct {
	*sharedTransaction
	work    *Work
	failure error // of its own records
}

// run does the request's work, and waits for the end of the transaction.
func (tx *Transaction) run() (err error) {
	err = errAborted // if Run panics
	defer func() {
		tx.mu.Lock()
		tx.active--
		if !tx.aborting && (err != nil || tx.active == 0) {
			close(tx.decided)
		}
		tx.aborting = tx.aborting || err != nil
		tx.sendIfAllWait()
		tx.mu.Unlock()
		<-tx.ended
	}()
	return tx.work.Run(tx)
}

var pendingWrites = sync.Pool{New: func() any { return new(PendingWrite) }}

// Produce writes records and waits for them, as Cluster.Produce and Wait do.
func (tx *Transaction) Produce(topic *Topic, records []record.Record, p Partitioner) error {
	if len(records) == 0 {
		return nil
	}
	w := pendingWrites.Get().(*PendingWrite)
	defer pendingWrites.Put(w)
	defer w.Release()
	w.prepare(tx.transactor.cluster, tx.client, topic, records, p)
	w.part, w.unsent, w.inFlight = w.unsent, nil, true
	tx.mu.Lock()
	if tx.aborting {
		w.fail(errAborted)
	} else {
		tx.unsent = append(tx.unsent, w)
		tx.sendIfAllWait()
	}
	tx.mu.Unlock()

	err := w.awaitAnswers() // the transaction sees to the timeout
	tx.mu.Lock()
	delete(tx.inFlight, w)
	tx.mu.Unlock()
	if err == nil {
		w.copyAllOffsets()
	} else if !errors.Is(err, errAborted) {
		tx.failure = err
	}
	return err
}

// IsShared reports whether other requests wait for this one.
func (tx *Transaction) IsShared() bool { return tx.members > 1 }

// CheckTopic returns ErrTopicChanged unless the work's topic existed when the transaction began.
func (tx *Transaction) CheckTopic() error {
	now, err := tx.topics[tx.work.Topic.Name]()
	if errors.Is(err, problem.TopicNotFound) || err == nil && now.ID != tx.work.Topic.ID {
		return ErrTopicChanged
	}
	return err
}
