package ingest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"hash"

	"nullgate/internal/idempotency"
	"nullgate/internal/kafka"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// A transaction of an upload has all that arrived during the last one, up to about this much.
const (
	transactionBytes   = 4 << 20
	transactionRecords = 32768
)

// keyedSender stores an upload that has an Idempotency-Key. Each of its transactions
// commits, with its records, how far the text has come and the hash of it. An attempt
// that finds such a receipt checks that much of the text against it, and goes on from there.
type keyedSender struct {
	*pipeline
	topic   *kafka.Topic
	receipt *idempotency.Receipt // the latest, or nil
	earlier *receiptBody         // an earlier attempt's, until its text has been skipped

	hash      hash.Hash // of the text so far
	textBytes int64
	complete  bool // a receipt says that the body has ended

	gathered, committing []*batch
	committed            chan error // nil unless a transaction runs
	ctx                  context.Context
}

func (p *pipeline) newKeyedSender(ctx context.Context, topic *kafka.Topic) (s *keyedSender, err error) {
	// What has been decoded is committed even if the upload is told to stop.
	s = &keyedSender{pipeline: p, topic: topic, hash: sha256.New(), ctx: context.WithoutCancel(ctx)}
	p.request, p.Result.SkippedLines = idempotency.Hash([]byte(p.Idempotency.Request)), new(int)
	if s.receipt, err = p.findReceipt(ctx, topic); s.receipt != nil {
		s.earlier, err = p.bodyOf(s.receipt)
		err = cmp.Or(p.checkSameTopic(ctx, topic), err)
	}
	return s, err
}

func (s *keyedSender) skip(ctx context.Context, text []byte) ([]byte, error) {
	if s.earlier == nil {
		return text, nil
	}
	stored := text[:min(int64(len(text)), s.earlier.TextBytes-s.textBytes)]
	rest := text[len(stored):]
	s.advance(stored)
	if len(rest) > 0 && (s.earlier.Complete || !s.matchesEarlier()) {
		return nil, s.earlier.notResumed()
	}
	if len(stored) > 0 { // the decoder must see it all the same, for its lines and a table's header
		b, err := s.decode(ctx, stored, false)
		if b != nil {
			b.Close()
		}
		if err != nil && !problem.From(err).Retryable() {
			return nil, s.earlier.notResumed()
		} else if err != nil {
			return nil, err
		}
	}
	if len(rest) > 0 {
		s.resume()
	}
	return rest, nil
}

func (s *keyedSender) advance(text []byte) {
	s.hash.Write(text)
	s.textBytes += int64(len(text))
}

func (s *keyedSender) matchesEarlier() bool {
	return s.textBytes == s.earlier.TextBytes && bytes.Equal(s.hash.Sum(nil), s.earlier.TextHash)
}

func (s *keyedSender) resume() {
	s.Result.Progress = s.earlier.Progress
	s.Result.SkippedLines, s.earlier = new(s.earlier.AckedLine), nil
}

func (s *keyedSender) send(_ context.Context, b *batch, last bool) error {
	s.advance(b.text[:b.Bytes])
	s.gathered, s.complete = append(s.gathered, b), last
	records, size := 0, 0
	for _, b := range s.gathered {
		records, size = records+len(b.placed), size+len(b.text)
	}
	if s.committed != nil && len(s.committed) == 0 && records < transactionRecords && size < transactionBytes {
		return nil
	}
	return s.commitGathered()
}

func (s *keyedSender) waitForAll() error {
	if len(s.gathered) > 0 {
		if err := s.commitGathered(); err != nil {
			return err
		}
	}
	return s.awaitCommit()
}

func (s *keyedSender) end(ctx context.Context) error {
	switch {
	case s.earlier != nil && !s.matchesEarlier():
		return s.earlier.notResumed()
	case s.earlier != nil && s.earlier.Complete:
		return s.replay(ctx, s.topic, s.receipt)
	case s.earlier != nil:
		s.resume()
	case s.textBytes == 0: // more likely a failed download than what the key was meant for
		return errEmptyBody
	}
	if !s.complete {
		s.complete = true
		if err := s.commitGathered(); err != nil {
			return err
		}
	}
	return s.waitForAll()
}

// commitGathered starts the next transaction, after the last.
func (s *keyedSender) commitGathered() error {
	err := s.awaitCommit()
	batches := s.gathered
	s.gathered = nil
	for _, b := range batches {
		if err == nil {
			err = s.bind(b)
		}
	}
	if err != nil || !s.topic.Exists() { // with no records for it so far, there is nothing to remember
		for _, b := range batches {
			if err == nil {
				err = s.finish(b, nil)
			} else {
				b.Close()
			}
		}
		return err
	}
	body := receiptBody{Progress: *s.Result.Clone(), TextBytes: s.textBytes, TextHash: s.hash.Sum(nil), Complete: s.complete}
	committed := make(chan error, 1)
	s.committing, s.committed = batches, committed
	go func() { committed <- s.commit(batches, body) }()
	return nil
}

// bind has a batch go to the topic that the upload began with, which it creates if need be.
func (s *keyedSender) bind(b *batch) error {
	if !b.topic.Exists() && len(b.placed) > 0 {
		if err := b.moveTo(s.ctx, s.createTopic); err != nil {
			return err
		}
	}
	switch {
	case !b.topic.Exists():
	case s.topic.Exists() && b.topic.ID != s.topic.ID:
		return kafka.ErrTopicChanged
	case len(b.topic.Partitions) >= len(s.topic.Partitions):
		s.topic = b.topic
	}
	return nil
}

// commit runs on a goroutine of its own, and has the batches and s.receipt to itself meanwhile.
func (s *keyedSender) commit(batches []*batch, before receiptBody) error {
	work := s.workOf(s.topic, batches...)
	records := make([]record.Record, 0, work.Records) // as one write, which takes one request to each broker
	for _, b := range batches {
		records = append(records, b.placed...)
	}
	var receipt *idempotency.Receipt
	var changed error
	claim := idempotency.Claim{Key: s.keyOn(s.topic), After: s.receipt}
	rival, err := s.Receipts.Write(s.ctx, claim, work, func(tx *kafka.Transaction) (*idempotency.Receipt, error) {
		if changed = tx.CheckTopic(); changed != nil {
			return nil, nil //nolint:nilerr // it is no reason to abort what others share
		}
		if err := tx.Produce(s.topic, records, s.Partitioner); err != nil {
			return nil, err
		}
		body, would, rest := before, Result{Progress: *before.Clone()}, records
		for _, b := range batches {
			rest = rest[copy(b.placed, rest):]
			would.take(b)
			would.AckedLine, would.AckedBytes = b.Lines, b.endByte
		}
		body.Progress = would.Progress
		receipt = body.receipt(s.request)
		return receipt, nil
	})
	if rival != nil {
		_, err := s.bodyOf(rival)
		return cmp.Or(err, claim.InProgress())
	}
	s.receipt = receipt
	return cmp.Or(s.adviseRepeat(err), changed)
}

func (s *keyedSender) awaitCommit() (err error) {
	if s.committed == nil {
		return nil
	}
	outcome := <-s.committed
	for _, b := range s.committing {
		if err == nil {
			err = s.finish(b, outcome)
		} else {
			b.Close()
		}
	}
	s.committing, s.committed = nil, nil
	return cmp.Or(err, outcome)
}
