package kafka

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"nullgate/internal/problem"
)

const (
	// While this many transactions run, new requests gather for the next one, for
	// maxGathering at most.
	usualTransactions = 2
	maxGathering      = 20 * time.Millisecond
	// sharedRecords is about the most that the requests of one transaction have together.
	sharedRecords = 16384
	// slowFor is how long a partition that held a transaction up is kept away from others.
	slowFor = 10 * time.Second
)

// Work is one request's part of a transaction.
type Work struct {
	// Run writes through tx. It is called again if the transaction is aborted for
	// another request's sake. Its error aborts the transaction.
	Run func(tx *Transaction) error
	// Topic and Partitions are where most of it goes, and Records how many they are.
	Topic      *Topic
	Partitions []int32
	Records    int
	Largest    int // the most that StoredSize says of one
	// Conditional work may abort its transaction at will. It shares one only with its like
	// on the same topic, and only at its first attempt, so others pay for it once at most.
	Conditional bool
	// Alone asks for a transaction of its own.
	Alone bool
	// CheckTopic lets Run ask whether Topic still exists.
	CheckTopic bool
}

// batchBytes is the size of batch that the work needs, if only the broker can say whether that is allowed, or else 0.
func (w *Work) batchBytes() int {
	if size := w.Largest + batchFraming; !w.Topic.ConfigKnown() && size > w.Topic.batchBytes() {
		return size
	}
	return 0
}

// sharing says whom a request may share a transaction with.
type sharing struct {
	slow, alone   bool
	conditionalOn string // a topic
}

var (
	withAny  = sharing{}
	withSlow = sharing{slow: true}
	withNone = sharing{alone: true}
)

// gathers reports whether its requests wait for each other, and for running transactions of their kind.
func (s sharing) gathers() bool { return !s.slow && !s.alone }

// transactor starts transactions, and lets concurrent requests share them: a commit
// costs the brokers several writes, however few records it has.
type transactor struct {
	cluster *Cluster

	mu      sync.Mutex
	idle    idPool
	waiting []*sharedTransaction // oldest first
	running map[sharing]int      // of those that gather
	timer   *time.Timer
	slow    map[topicPartition]time.Time // until when
}

type topicPartition struct {
	topic     string
	partition int32
}

// Transact commits some work, or none of it. A *ProduceError has one Outcome for all.
func (c *Cluster) Transact(work *Work) error {
	deadline, fresh := time.Now().Add(c.ProduceTimeout), false
	for {
		if i := slices.IndexFunc(work.Partitions, func(p int32) bool { return c.isSilent(work.Topic.Leader(p)) }); i >= 0 {
			return problem.KafkaUnavailable.New("the leader of partition %d has stopped answering, so nothing was sent; try again shortly", work.Partitions[i])
		}
		shared := c.transactor.join(work, deadline, fresh)
		if err := shared.awaitStart(); errors.Is(err, problem.KafkaUnavailable) && c.anySilent() && time.Now().Before(deadline) {
			continue // under another id, whose coordinator may answer
		} else if err != nil {
			return err
		}
		tx := &Transaction{sharedTransaction: shared, work: work}
		err := tx.run()
		work.Alone = work.Alone || work.Conditional
		switch {
		case shared.committed:
			return nil
		case shared.commitSent:
			return c.produceError(work.Topic, shared.cause, nil, Unknown)
		case err != nil && tx.failure == nil && !errors.Is(err, errAborted):
			return err
		case c.topicChanged(work.Topic, tx.failure):
			return ErrTopicChanged
		case time.Now().After(deadline) || c.ctx.Err() != nil:
		case tx.failure == nil || errors.Is(tx.failure, kgo.ErrClientClosed):
			continue
		case shared.members > 1 && isAny(tx.failure, rejections): // the batch may have held another request's records
			work.Alone = true
			continue
		case !fresh && !isAny(tx.failure, rejections): // as when the id has expired at the broker
			fresh = true
			continue
		}
		if tx.failure == nil || errors.Is(tx.failure, kgo.ErrClientClosed) {
			tx.failure = errNoAnswer
		}
		// No commit was sent, so whatever becomes of the abort, committed reads will never see the records.
		return c.produceError(work.Topic, tx.failure, nil, NotWritten)
	}
}

// join adds work to a transaction that has not started.
func (t *transactor) join(work *Work, deadline time.Time, fresh bool) *sharedTransaction {
	t.mu.Lock()
	defer t.mu.Unlock()
	sharing := t.sharingOf(work)
	i := slices.IndexFunc(t.waiting, func(s *sharedTransaction) bool { return s.sharing == sharing && !s.full() })
	if i < 0 {
		i, t.waiting = len(t.waiting), append(t.waiting, newSharedTransaction(t, sharing, deadline))
	}
	s := t.waiting[i]
	s.add(work, deadline, fresh)
	t.startDue()
	return s
}

func (t *transactor) sharingOf(work *Work) sharing {
	switch slow := len(t.slow) > 0 && t.anySlow(work); {
	case work.Alone || work.Records >= sharedRecords || work.batchBytes() > 0 || work.Conditional && slow:
		return withNone
	case work.Conditional:
		return sharing{conditionalOn: work.Topic.Name}
	case slow:
		return withSlow
	}
	return withAny
}

func (t *transactor) anySlow(work *Work) bool {
	maps.DeleteFunc(t.slow, func(_ topicPartition, until time.Time) bool { return time.Now().After(until) })
	return slices.ContainsFunc(work.Partitions, func(p int32) bool { return !t.slow[topicPartition{work.Topic.Name, p}].IsZero() })
}

func (t *transactor) markSlow(partitions []topicPartition) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range partitions {
		t.slow[p] = time.Now().Add(slowFor)
	}
}

// startDue starts what need wait no longer, and refuses what has waited too long.
func (t *transactor) startDue() {
	t.waiting = slices.DeleteFunc(t.waiting, func(s *sharedTransaction) bool {
		waited := time.Since(s.created)
		due := !s.sharing.gathers() || t.running[s.sharing] < usualTransactions || waited >= maxGathering
		switch {
		case t.cluster.ctx.Err() != nil || waited > requestTimeout:
			s.start(problem.Overloaded.New("all %d of the gateway's transactions are in use; try again shortly", maxTransactions))
		case due && (len(t.idle) > reservedIDs || len(t.idle) > 0 && s.sharing == withAny):
			if s.sharing.gathers() {
				t.running[s.sharing]++
			}
			id := t.idle.take()
			t.cluster.tasks.Go(func() { t.run(s, id) })
		default:
			return false
		}
		return true
	})
	if len(t.waiting) > 0 && t.timer == nil {
		t.timer = time.AfterFunc(maxGathering, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.timer = nil
			t.startDue()
		})
	}
}

func (t *transactor) run(s *sharedTransaction, id *transactionalID) {
	s.run(id)
	if s.sharing.gathers() {
		t.mu.Lock()
		t.running[s.sharing]--
		if t.running[s.sharing] == 0 {
			delete(t.running, s.sharing)
		}
		t.startDue()
		t.mu.Unlock()
	}
	if s.abandoned { // so that its other partitions need not wait for the broker's timeout
		_ = t.cluster.connect(id)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	id.endedAt = time.Now()
	t.idle = append(t.idle, id)
	t.startDue()
}

// close is for when no transaction runs.
func (t *transactor) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range t.idle {
		id.discard()
	}
}
