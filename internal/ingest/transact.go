package ingest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"nullgate/internal/idempotency"
	"nullgate/internal/kafka"
	"nullgate/internal/problem"
	"nullgate/internal/table"
)

// Idempotency is a request's Idempotency-Key.
type Idempotency struct {
	Key string
	// Request is all that says what the request means, apart from its body.
	Request string
	// Boundary is that of a multipart body, which a client picks anew for each attempt.
	Boundary string
	// Delivery says that the key is a webhook's delivery id. A repeat may then have another
	// body, and since its sender may never retry, it is stored even if the id cannot be.
	Delivery bool
}

func (i *Idempotency) hashWith(body []byte) idempotency.ID {
	if i.Delivery {
		body = nil
	} else if i.Boundary != "" {
		body = bytes.ReplaceAll(body, []byte(i.Boundary), nil)
	}
	return idempotency.Hash([]byte(i.Request), body)
}

// mayStoreAnyway reports whether a delivery has failed with nothing stored, and with no rival about to store it.
func (i *Idempotency) mayStoreAnyway(err error) bool {
	if i == nil || !i.Delivery || err == nil || errors.Is(err, problem.InProgress) {
		return false
	}
	failure, sent := errors.AsType[*kafka.ProduceError](err)
	return !sent || failure.Outcome == kafka.NotWritten
}

func (w *write) receipts() *idempotency.Store {
	if w.Idempotency != nil && w.Idempotency.Delivery {
		return w.HookReceipts
	}
	return w.Receipts
}

// receiptBody is what the receipts topic holds of a write: this as JSON, a line
// break, and then the Result's Reply. It is a stored format.
type receiptBody struct {
	Progress
	// An upload has stored this much of its text, as UTF-8, which had this hash.
	TextBytes int64  `json:"text_bytes,omitempty"`
	TextHash  []byte `json:"text_hash,omitempty"`
	Complete  bool   `json:"complete,omitempty"`

	reply []byte
}

func (body *receiptBody) receipt(request idempotency.ID) *idempotency.Receipt {
	text, _ := json.Marshal(body) // of plain values, which cannot fail
	return &idempotency.Receipt{Request: request, Body: slices.Concat(text, []byte("\n"), body.reply)}
}

// notResumed is the error of a request that has the receipt's key, but not its meaning or its text.
func (body *receiptBody) notResumed() error {
	if body.TextHash == nil || body.Complete {
		return problem.IdempotencyKeyReused.New("this Idempotency-Key has been used for another body or other parameters, and nothing was written; give each new request a new key")
	}
	return problem.IdempotencyKeyReused.New("an upload with this Idempotency-Key has stored its first %d lines, and goes on only with the same type, parameters and text up to there, "+
		"line breaks included. Nothing more was written. Send it as before, or send only the later lines with a new key", body.AckedLine).With("acked_line", body.AckedLine)
}

// bodyOf returns the body of a receipt, if it is this request's.
func (w *write) bodyOf(receipt *idempotency.Receipt) (*receiptBody, error) {
	text, reply, _ := bytes.Cut(receipt.Body, []byte("\n"))
	body := &receiptBody{reply: reply}
	err := json.Unmarshal(text, body)
	if receipt.Request != w.request {
		return nil, body.notResumed()
	}
	return body, err
}

// replay makes the result that of the first attempt.
func (w *write) replay(ctx context.Context, topic *kafka.Topic, receipt *idempotency.Receipt) error {
	body, err := w.bodyOf(receipt)
	changed := w.checkSameTopic(ctx, topic)
	if w.Idempotency.Delivery && errors.Is(changed, problem.KafkaUnavailable) && !errors.Is(changed, kafka.ErrTopicChanged) {
		changed = nil // or it would be stored again
	}
	if err = cmp.Or(changed, err); err != nil {
		return err
	}
	w.Result.Progress, w.Result.Reply, w.Result.TopicID = body.Progress, body.reply, topic.ID
	w.Result.Sent, w.Result.Replayed = true, true
	return nil
}

// checkSameTopic keeps a receipt from vouching for records that have gone with their topic.
func (w *write) checkSameTopic(ctx context.Context, topic *kafka.Topic) error {
	now, err := w.Cluster.Refresh(ctx, w.Topic)
	if err == nil && now.ID != topic.ID {
		return kafka.ErrTopicChanged
	}
	return err
}

// findReceipt returns the receipt of an earlier attempt, or nil.
func (w *write) findReceipt(ctx context.Context, topic *kafka.Topic) (*idempotency.Receipt, error) {
	if w.Idempotency == nil || !topic.Exists() {
		return nil, nil
	}
	return w.receipts().Find(ctx, w.keyOn(topic))
}

func (w *write) keyOn(topic *kafka.Topic) *idempotency.Key {
	if w.Idempotency == nil {
		return nil
	}
	return idempotency.NewKey(w.Caller.NameOn(w.Topic), w.Caller.IsAnonymous(), topic, w.Idempotency.Key)
}

// replayOr answers a repeat that would now be refused, as after a change of schema, with its first reply.
func (w *write) replayOr(ctx context.Context, topic *kafka.Topic, refusal error) error {
	if problem.From(refusal).Retryable() {
		return refusal
	}
	receipt, err := w.findReceipt(ctx, topic)
	if receipt != nil {
		return w.replay(ctx, topic, receipt)
	} else if errors.Is(err, problem.InProgress) || err != nil && problem.From(err).Retryable() {
		return err // a 4xx would say that nothing is stored
	}
	return refusal
}

// workOf describes the storing of some batches, which have one topic, and fixes their records' partitions.
func (w *write) workOf(topic *kafka.Topic, batches ...*batch) kafka.Work {
	work, seen := kafka.Work{Topic: topic}, make([]bool, len(topic.Partitions))
	for _, b := range batches {
		router := b.topic.Router(w.Partitioner)
		for i := range b.placed {
			r := &b.placed[i]
			r.Partition, work.Largest = router.Route(r), max(work.Largest, kafka.StoredSize(r))
			if int(r.Partition) < len(seen) && !seen[r.Partition] {
				seen[r.Partition], work.Partitions = true, append(work.Partitions, r.Partition)
			}
		}
		work.Records += len(b.placed)
	}
	return work
}

// storeOnce stores a whole request in one transaction, under its key, its condition or both.
func (w *write) storeOnce(ctx context.Context, b *batch) error {
	if !b.topic.Exists() {
		if len(b.placed) == 0 {
			return w.Result.add(b, nil)
		}
		if err := w.testCondition(ctx, table.Row{Topic: b.topic}); err != nil {
			return err
		}
		if err := b.moveTo(ctx, w.createTopic); err != nil {
			return err
		}
	}
	if w.Condition != nil {
		return w.storeIf(ctx, b)
	}
	return w.commit(ctx, b, idempotency.Claim{}, w.workOf(b.topic, b), func(tx *kafka.Transaction) (bool, error) {
		return true, tx.Produce(b.topic, b.placed, w.Partitioner)
	})
}

// commit runs produce under a claim, and stores the receipt of b if that says that it wrote.
func (w *write) commit(ctx context.Context, b *batch, claim idempotency.Claim, work kafka.Work, produce func(*kafka.Transaction) (wrote bool, _ error)) error {
	wrote, changed := false, error(nil)
	claim.Key = w.keyOn(b.topic)
	earlier, err := w.receipts().Write(ctx, claim, work, func(tx *kafka.Transaction) (_ *idempotency.Receipt, err error) {
		wrote, changed = false, tx.CheckTopic()
		if changed == nil {
			wrote, err = produce(tx)
		}
		if err != nil || !wrote || claim.Key == nil {
			return nil, err
		}
		// It is worked out before the commit, and so apart from the result.
		would := Result{Progress: Progress{Receipt: Receipt{Topic: w.Topic}}}
		would.take(b)
		w.Result.Reply = would.Reply
		return (&receiptBody{Progress: would.Progress, reply: would.Reply}).receipt(w.request), nil
	})
	switch {
	case earlier != nil:
		return w.replay(ctx, b.topic, earlier)
	case err == nil && !wrote:
		return changed
	}
	return w.Result.add(b, w.adviseRepeat(err))
}

// adviseRepeat replaces the advice of a failed write that has a key.
func (w *write) adviseRepeat(err error) error {
	if failure, ok := errors.AsType[*kafka.ProduceError](err); ok && w.Idempotency != nil && failure.Kind != problem.KafkaDenied {
		advised := *failure
		advised.Problem = failure.New("Kafka did not confirm the write: %s. Send the same request again, with the same Idempotency-Key", failure.Reason)
		return &advised
	}
	return err
}
