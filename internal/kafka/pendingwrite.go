package kafka

import (
	"context"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// partBytes is the most of one write that is in flight. The client would send it all
// at once, and under a quota every other write would wait for that.
const partBytes = 2 << 20

// PendingWrite is one request's records on their way to the brokers. The zero
// value is ready, and it may be used again once it is Done.
type PendingWrite struct {
	cluster *Cluster
	client  *kgo.Client
	plain   *plainClient // the same, and nil in a transaction
	topic   *Topic
	records []record.Record
	sent    []kgo.Record // the client's until each one's promise has run
	all     []*kgo.Record
	// It goes part by part, and each waits for the answers to the one before.
	part, unsent []*kgo.Record
	partBytes    int
	alone        bool                    // its parts share no batch with another write
	own          *aloneClient            // for that, while a part is in flight
	taken        map[topicPartition]bool // in that client
	inSeries     bool                    // later writes may have been sent behind it
	awaited      awaited
	batcher      *batcher // if it went through one
	round        int      // the batcher's
	// These are the client's count of Produce requests, and the producer's of parts, when the part was sent.
	requestsBefore, finishedBefore int64

	promise  func(*kgo.Record, error)
	timer    *time.Timer
	deadline time.Time     // the timer's
	done     chan struct{} // gets a token when the part's last promise has run
	inFlight bool          // that token has not been taken

	mu      sync.Mutex
	answers []answer
	failure error
}

type answer struct {
	record *kgo.Record
	err    error
	resent bool // perhaps
}

// Produce writes records that topic has checked, and waits as Wait does. Their bytes
// are in use until the write is Done.
func (c *Cluster) Produce(w *PendingWrite, topic *Topic, records []record.Record, p Partitioner) error {
	w.prepare(c, nil, topic, records, p)
	w.alone = topic.mayReject(records)
	return w.Wait()
}

// ProduceAfter starts one of a series of writes that must be stored in order. Ahead
// is the last of them that has not been waited for, or nil. If this one cannot be
// kept behind that, or has to wait, it sends nothing and returns false.
func (c *Cluster) ProduceAfter(ahead, w *PendingWrite, topic *Topic, records []record.Record, p Partitioner) bool {
	client := c.producer.current()
	if ahead != nil && ahead.plain != client || topic.mayReject(records) || client.loading(topic.Name) != nil {
		return false
	}
	w.prepare(c, client.Client, topic, records, p)
	w.plain, w.part, w.unsent, w.inSeries = client, w.unsent, nil, true
	if _, err := w.enter(); err != nil {
		return false
	}
	w.inFlight = true
	w.send(0)
	return true
}

// prepare readies a write of one record or more.
func (w *PendingWrite) prepare(c *Cluster, client *kgo.Client, topic *Topic, records []record.Record, p Partitioner) {
	if w.promise == nil {
		w.promise, w.done, w.timer = w.onAnswer, make(chan struct{}, 1), time.NewTimer(c.ProduceTimeout)
	}
	w.timer.Reset(c.ProduceTimeout)
	w.cluster, w.client, w.plain, w.batcher, w.topic, w.records = c, client, nil, nil, topic, records
	w.sent, w.all = slices.Grow(w.sent[:0], len(records))[:len(records)], slices.Grow(w.all[:0], len(records))[:len(records)]
	w.answers, w.failure, w.unsent, w.alone, w.inSeries = slices.Grow(w.answers[:0], len(records)), nil, w.all, false, false
	const held = int(unsafe.Sizeof(kgo.Record{}) + unsafe.Sizeof(record.Record{}) + unsafe.Sizeof(answer{}))
	w.awaited.bytes = held * len(records)
	router, now := topic.Router(p), time.Now()
	w.deadline = now.Add(c.ProduceTimeout)
	for i := range records {
		r := &records[i]
		w.sent[i] = kgo.Record{Topic: topic.Name, Partition: router.Route(r), Key: r.Key, Value: r.Value, Headers: r.Headers, Timestamp: now}
		if r.Timestamp != record.NoTimestamp {
			w.sent[i].Timestamp = time.UnixMilli(r.Timestamp)
		}
		w.all[i], w.awaited.bytes = &w.sent[i], w.awaited.bytes+r.Size()
	}
}

// cutPart takes the next part off the unsent records: one at least, and no more than most bytes.
func (w *PendingWrite) cutPart(most int) {
	n := len(w.unsent)
	if w.alone || w.awaited.bytes > most {
		const recordFraming = 32
		for n, w.partBytes = 0, batchFraming; n < len(w.unsent); n++ {
			r := w.unsent[n]
			size := recordFraming + StoredSize(&record.Record{Key: r.Key, Value: r.Value, Headers: r.Headers})
			if n > 0 && w.partBytes+size > most {
				break
			}
			w.partBytes += size
		}
	}
	w.part = w.unsent[:n]
}

// sendPart sends the next part, or fails with it unsent.
func (w *PendingWrite) sendPart() error {
	producer := w.cluster.producer
	if len(w.answers) > 0 && time.Now().After(w.deadline) {
		return errNoAnswer
	}
	var client *plainClient
	if w.alone {
		w.cutPart(w.topic.batchBytes())
		for busy := producer.takeAlone(w); busy != nil; busy = producer.takeAlone(w) {
			if !w.waitFor(busy) {
				return problem.KafkaUnavailable.New("the write waited too long behind others that Kafka might reject, and was not sent; try again")
			}
		}
		client = w.own.plainClient
		defer w.own.flush(w.cluster.ctx)
	} else {
		w.cutPart(partBytes)
		client = producer.current()
	}
	if loaded := client.loading(w.topic.Name); loaded != nil && !w.waitFor(loaded) {
		producer.giveBack(w)
		return problem.KafkaUnavailable.New("no broker described topic %s in time, so the write was not sent; try again", w.topic.Name)
	}
	stalled, err := w.enter()
	if err != nil {
		producer.giveBack(w)
		return err
	}
	w.client, w.plain, w.batcher, w.unsent, w.inFlight = client.Client, client, nil, w.unsent[len(w.part):], true
	if len(w.part) > smallWriteRecords || w.alone || stalled {
		w.send(0)
	} else {
		w.batcher = &producer.batcher
		w.batcher.add(w)
	}
	return nil
}

// waitFor reports whether done was closed before the produce timeout.
func (w *PendingWrite) waitFor(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-w.timer.C:
		return false
	}
}

func (w *PendingWrite) send(round int) {
	if producer := w.cluster.producer; w.plain != nil {
		w.round, w.requestsBefore, w.finishedBefore = round, w.plain.retries.requests.Load(), producer.finished.Load()
		producer.started.Add(1)
	}
	client, part, promise := w.client, w.part, w.promise // w is its owner's again once the last promise has run
	for _, r := range part {
		client.Produce(context.Background(), r, promise)
	}
}

func (w *PendingWrite) onAnswer(r *kgo.Record, err error) {
	producer, plain := w.cluster.producer, w.plain != nil // a transaction's is not in the backlog
	w.mu.Lock()
	w.answers = append(w.answers, answer{r, err, err != nil && plain && w.plain.retries.mayHaveResent(w.requestsBefore)})
	if w.failure == nil {
		w.failure = err
	}
	if plain {
		w.leave(r.Partition)
	}
	last := len(w.answers)+len(w.unsent) == len(w.sent)
	w.mu.Unlock()
	if !last {
		return
	}
	if plain {
		producer.finished.Add(1)
	}
	if w.batcher != nil {
		w.batcher.acknowledged(w.round)
	}
	producer.giveBack(w)
	w.done <- struct{}{}
}

// Wait waits for the acknowledgements, at most until the produce timeout, and
// gives each acknowledged record its partition, offset and timestamp. After any
// error but a *ProduceError, nothing was written.
func (w *PendingWrite) Wait() error {
	defer w.timer.Stop()
	for w.await() || !w.inSeries && w.resendAlone() {
		if len(w.unsent) == 0 {
			if w.alone {
				w.topic.history.noteAccepted(w.records)
			}
			w.copyAllOffsets()
			return nil
		}
		if err := w.sendPart(); err != nil && len(w.answers) == 0 {
			return err
		} else if err != nil {
			w.failure = err
		}
	}
	return w.report()
}

// await reports whether every record that was sent was acknowledged in time.
func (w *PendingWrite) await() bool {
	if w.inFlight {
		select {
		case <-w.done:
		case <-w.timer.C:
			if len(w.done) == 0 { // else they came in time, and only the waiter is late
				return false
			}
			<-w.done
			w.timer.Reset(0) // for the next part
		}
		w.inFlight = false
	}
	return w.failure == nil
}

// awaitAnswers is await with no timeout, and returns the first failure.
func (w *PendingWrite) awaitAnswers() error {
	w.timer.Stop()
	<-w.done
	w.inFlight = false
	return w.failure
}

// fail answers a write that has not been sent.
func (w *PendingWrite) fail(err error) {
	w.failure = err
	w.done <- struct{}{}
}

// unanswered returns the partitions whose records are still in flight.
func (w *PendingWrite) unanswered() (partitions []topicPartition) {
	w.mu.Lock()
	defer w.mu.Unlock()
	waiting := map[int32]int{}
	for i := range w.records {
		waiting[w.records[i].Partition]++
	}
	for _, a := range w.answers {
		waiting[a.record.Partition]--
	}
	for partition, n := range waiting {
		if n > 0 {
			partitions = append(partitions, topicPartition{w.topic.Name, partition})
		}
	}
	return partitions
}

func (w *PendingWrite) copyAllOffsets() {
	for i := range w.records {
		w.copyOffset(i)
	}
}

func (w *PendingWrite) copyOffset(i int) {
	r, sent := &w.records[i], &w.sent[i]
	r.Partition, r.Offset, r.Timestamp = sent.Partition, sent.Offset, record.NoTimestamp
	if w.topic.ConfigKnown() && !w.topic.brokerTime { // the client does not pass on a broker's own
		r.Timestamp = sent.Timestamp.UnixMilli()
	}
}

// Done reports whether the client has let go of the records. After a timeout it
// may not have: call Release.
func (w *PendingWrite) Done() bool { return !w.inFlight }

// Release waits until the client has let go of the records, and lets go of them too.
func (w *PendingWrite) Release() {
	if w.inFlight {
		<-w.done
	}
	clear(w.sent)
	w.sent, w.records, w.part, w.unsent, w.inFlight = w.sent[:0], nil, nil, nil, false
}
