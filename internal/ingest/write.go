// Package ingest is the write path. Service.Write is its one entry: it decodes a
// body into batches, and checks all of a batch's records before it sends the first.
package ingest

import (
	"cmp"
	"context"
	"errors"

	"nullgate/internal/auth"
	"nullgate/internal/codec"
	"nullgate/internal/idempotency"
	"nullgate/internal/kafka"
	"nullgate/internal/memory"
	"nullgate/internal/metrics"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/schema"
)

// Service is what all writes share.
type Service struct {
	Cluster                *kafka.Cluster
	Registry               *schema.Registry
	Budget                 *memory.Budget
	Metrics                *metrics.Metrics
	Keys                   Keys
	Receipts, HookReceipts *idempotency.Store
	CreateTopics           bool
	MaxBodyBytes           int
	MaxRecords             int
}

// Request is a body of records, and where and how to write them.
type Request struct {
	Topic  string
	Caller *auth.Caller
	// Account names the share of the memory budget that the write uses.
	Account string

	Body    Body
	Decoder codec.Decoder
	// Report, if set, has the records stored batch by batch, as a codec.Splitter
	// cuts them. It is told of each batch in order, on Write's goroutine, and says
	// whether to go on after an error, with the next batch: the rest of that one is dropped.
	Report func(*Result, error) (goOn bool)

	Key, Value Part
	// Headers are lists, each of which is added to the records that do not have its first key.
	Headers     [][]record.Header
	Placement   Placement
	Partitioner kafka.Partitioner
	Atomic      bool
	DryRun      bool
	// MustExist keeps the write from creating its topic.
	MustExist bool
	// OneKey says that the write is about one key: a value replaces the key's row
	// wherever that is, and a tombstone always looks for it.
	OneKey bool

	// Verify, if set, says whether the body is its caller's, before any of it counts against
	// the caller's limits. What it returns becomes the Idempotency.
	Verify func(body []byte) (*Idempotency, error)
	// Idempotency, if set, has a repeat of the request store nothing, and get the first result.
	Idempotency *Idempotency
	// Condition, if set, must hold for a write of OneKey.
	Condition Condition
	// Reply, if set, renders what a reply needs beyond the counts, once all is stored.
	// A receipt keeps it for repeats, which have no Records.
	Reply func(*Result) []byte
}

// Write stores a request's records. The Result is never nil, says what was stored
// even after an error, and must be closed. Once records are sent, the end of ctx
// does not call them back.
func (s *Service) Write(ctx context.Context, req *Request) (*Result, error) {
	w := s.newWrite(req)
	defer func() { w.merge.close() }()
	if req.Report != nil {
		return &w.Result, (&pipeline{write: w}).run(ctx)
	}
	return &w.Result, w.storeWhole(ctx)
}

// write is the state of one call of Write.
type write struct {
	*Service
	*Request
	Result       Result
	keys, values partEncoder
	request      idempotency.ID // a hash of it, if it has a key
	// tellsOfKeys says that its reply shows what the topic holds of its keys.
	tellsOfKeys bool
	// offHash says that it has put a value elsewhere than the hash does.
	offHash bool
	// waitForEarlier, in a pipeline, waits for the batches in flight.
	waitForEarlier func() error
	merge          *merge // once it has set a partition aside
}

func (s *Service) newWrite(req *Request) *write {
	w := &write{Service: s, Request: req, tellsOfKeys: req.Condition != nil}
	w.Result.Topic = req.Topic
	w.keys = partEncoder{write: w, name: "key", headerKey: record.KeySchemaHeader, Part: req.Key}
	w.values = partEncoder{write: w, name: "value", headerKey: record.ValueSchemaHeader, Part: req.Value}
	w.keys.use(req.Key.Encoding)
	w.values.use(req.Value.Encoding)
	return w
}

// storeWhole makes one batch of the body, so any refusal leaves nothing stored.
func (w *write) storeWhole(ctx context.Context) error {
	b, text, err := w.readWhole(ctx)
	if err != nil {
		return err
	}
	if err = w.decode(text, b); err == nil {
		err = b.check(ctx)
	}
	switch {
	case w.DryRun:
		if err == nil {
			w.Result.preview(b)
		}
		return err
	case err != nil:
		return w.replayOr(ctx, b.topic, err)
	case w.Idempotency != nil || w.Condition != nil:
		if err = w.storeOnce(ctx, b); !w.Idempotency.mayStoreAnyway(err) {
			return err
		}
		w.Result.Unremembered = err
	}
	return w.Result.add(b, b.store(ctx))
}

var errEmptyBody = problem.InvalidBody.New("the body is empty; with curl, send a file by --data-binary @FILE")

func (w *write) decode(text []byte, b *batch) error {
	if w.Body.Text && len(text) == 0 {
		return errEmptyBody
	}
	return cmp.Or(w.Decoder.Decode(text, &b.Batch), codec.CheckEnd(w.Decoder), w.checkMerge(b))
}

// readWhole reads the body into a batch, which the result holds until it is closed.
func (w *write) readWhole(ctx context.Context) (*batch, []byte, error) {
	b, err := w.newBatch(ctx) // a missing topic is refused before the body is asked for
	if err != nil {
		return nil, nil, err
	}
	w.Result.holds = b
	text, err := b.readBody()
	if w.Idempotency != nil {
		w.request = w.Idempotency.hashWith(text)
	}
	return b, text, err
}

// lookUp returns the topic, or a planned one if the write may create it.
func (w *write) lookUp(ctx context.Context) (*kafka.Topic, error) {
	topic, err := w.Cluster.Topic(ctx, w.Topic)
	if err != nil && w.CreateTopics && !w.MustExist && errors.Is(err, problem.TopicNotFound) {
		return kafka.Planned(w.Topic), nil
	}
	return topic, err
}
