// Package ingest is the write path. Every way in decodes a body into a Write,
// which checks all of its records before it sends the first.
package ingest

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"

	"nullgate/internal/auth"
	"nullgate/internal/codec"
	"nullgate/internal/kafka"
	"nullgate/internal/memory"
	"nullgate/internal/metrics"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/schema"
)

// Service is what all writes share.
type Service struct {
	Cluster      *kafka.Cluster
	Registry     *schema.Registry
	Budget       *memory.Budget
	Metrics      *metrics.Metrics
	CreateTopics bool
	MaxBodyBytes int
	MaxRecords   int
}

// Options says where and how a request's records are written.
type Options struct {
	Topic       string
	Caller      *auth.Caller
	Placement   Placement
	Partitioner kafka.Partitioner
	Atomic      bool
	// MustExist keeps the write from creating its topic.
	MustExist bool
	// KeySchema and ValueSchema, if set, encode that part, which must be JSON.
	KeySchema, ValueSchema *SchemaChoice
	// Trace is added to the headers of records that do not have its first key.
	Trace []record.Header
}

// Write is one batch of records on its way to a topic. A decoder fills the
// Batch; then come Check, Send and Wait, or Store for all three.
type Write struct {
	codec.Batch
	Options

	service *Service
	topic   *kafka.Topic
	lease   memory.Lease
	body    []byte
	placed  []record.Record // the Batch's, in the partitions asked for
	flight  kafka.Flight
	sendErr error
}

var writes = sync.Pool{New: func() any { return new(Write) }}

// Past these sizes a Write is not kept for reuse.
const (
	pooledBytes   = 2 << 20
	pooledRecords = 16384
)

// Begin returns an empty Write, which must be closed. A missing topic is
// refused here, before a body is read.
func (s *Service) Begin(options Options) (*Write, error) {
	topic, err := s.lookUp(&options)
	if err != nil {
		return nil, err
	}
	w := writes.Get().(*Write)
	w.service, w.Options, w.topic, w.lease = s, options, topic, s.Budget.Lease()
	w.Batch = codec.Batch{MaxRecords: s.MaxRecords, Lease: &w.lease, Records: w.Records, Unit: codec.ByIndex}
	return w, nil
}

func (s *Service) lookUp(options *Options) (*kafka.Topic, error) {
	topic, err := s.Cluster.Topic(options.Topic)
	if err != nil && s.CreateTopics && !options.MustExist && errors.Is(err, problem.TopicNotFound) {
		return kafka.Planned(options.Topic), nil
	}
	return topic, err
}

// Close frees the Write's memory, as soon as the Kafka client has done with it.
func (w *Write) Close() {
	if w.flight.Landed() {
		w.free()
	} else {
		go w.free()
	}
}

func (w *Write) free() {
	w.flight.Land()
	w.lease.Release()
	if cap(w.body) <= pooledBytes && cap(w.Records) <= pooledRecords && len(w.placed) <= pooledRecords {
		clear(w.Records)
		w.Records, w.body, w.placed, w.Options = w.Records[:0], w.body[:0], nil, Options{}
		writes.Put(w)
	}
}

// ReadBody reads all of r into the Write's memory, in place of any earlier
// body. The size is the caller's promise, or -1; memory is taken only as bytes
// come, so a promise alone holds little.
func (w *Write) ReadBody(r io.Reader, size int64) ([]byte, error) {
	limit := w.service.MaxBodyBytes
	if size > int64(limit) {
		return nil, w.service.tooLarge()
	}
	most := limit + 1 // one more, to see the end or the excess
	if size >= 0 {
		most = int(size) + 1
	}
	body := w.body[:0:0]
	for {
		if len(body) == cap(body) {
			room := min(max(4*len(body), 128<<10), most)
			if err := w.lease.Take(room - len(body)); err != nil {
				return nil, err
			}
			if room > cap(w.body) {
				w.body = append(make([]byte, 0, room), body...)
			}
			body = w.body[:len(body):room]
		}
		n, err := r.Read(body[len(body):cap(body)])
		switch body = body[:len(body)+n]; {
		case len(body) == most:
			return nil, w.service.tooLarge()
		case errors.Is(err, io.EOF):
			return body, nil
		case err != nil:
			return nil, err
		}
	}
}

func (s *Service) tooLarge() error {
	return problem.BodyTooLarge.New("a body may have %s after decompression; split it, or POST it to /stream, which has no limit", humanize.IBytes(uint64(s.MaxBodyBytes)))
}

// Store checks the records, writes them and waits for the acknowledgements.
func (w *Write) Store(ctx context.Context) error {
	if err := w.Check(ctx); err != nil {
		return err
	}
	w.Send()
	return w.Wait()
}

// Check makes the records ready to send, or refuses them. It is called once.
func (w *Write) Check(ctx context.Context) error {
	if err := w.authorize(); err != nil {
		return err
	}
	if err := w.encode(ctx); err != nil {
		return err
	}
	if err := w.trace(); err != nil {
		return err
	}
	err := w.place()
	if err != nil && w.topic.Exists() { // the topic may have just been given more partitions
		if now, _ := w.service.Cluster.Refresh(w.Topic); now != nil {
			w.topic = now
			return w.place()
		}
	}
	return err
}

// authorize is the one place that tells writing from deleting, for every route.
func (w *Write) authorize() error {
	values, tombstones := w.Caller.Can(auth.Produce, w.Topic), w.Caller.Can(auth.Delete, w.Topic)
	for i := 0; i < len(w.Records) && (!values || !tombstones); i++ {
		switch r := &w.Records[i]; {
		case r.IsTombstone() && !tombstones:
			return problem.From(w.Caller.Require(auth.Delete, w.Topic)).At(w.Unit, r.Place)
		case !r.IsTombstone() && !values:
			return problem.From(w.Caller.Require(auth.Produce, w.Topic)).At(w.Unit, r.Place)
		}
	}
	return nil
}

func (w *Write) trace() error {
	if len(w.Trace) == 0 {
		return nil
	}
	for i := range w.Records {
		r := &w.Records[i]
		if len(r.Headers) == 0 {
			r.Headers = w.Trace
		} else if !slices.ContainsFunc(r.Headers, func(h record.Header) bool { return h.Key == w.Trace[0].Key }) {
			r.Headers = append(r.Headers, w.Trace...)
		}
	}
	return w.lease.Take(len(w.Records) * len(w.Trace) * codec.HeaderCost)
}

// Send starts writing the checked records.
func (w *Write) Send() {
	cluster := w.service.Cluster
	if w.sendErr = nil; !w.topic.Exists() && len(w.placed) > 0 {
		var created *kafka.Topic
		if created, _, w.sendErr = cluster.CreateTopic(w.Topic, kafka.TopicSpec{}); w.sendErr == nil {
			w.topic = created
			w.sendErr = w.place()
		}
	}
	switch {
	case w.sendErr != nil || len(w.placed) == 0:
	case w.Atomic:
		w.sendErr = cluster.ProduceAtomic(&w.flight, w.topic, w.placed, w.Partitioner)
	default:
		cluster.Produce(&w.flight, w.topic, w.placed, w.Partitioner)
	}
}

// sendBehind is Send while an earlier Write is in flight, if their order can be kept.
func (w *Write) sendBehind(ahead *Write) bool {
	w.sendErr = nil
	return w.topic.Exists() && len(w.placed) > 0 && w.service.Cluster.ProduceBehind(&ahead.flight, &w.flight, w.topic, w.placed, w.Partitioner)
}

// Wait waits for what Send began. A *kafka.ProduceError says what became of
// each of the Placed records; after any other error, none was written.
func (w *Write) Wait() error {
	err := w.outcome()
	if errors.Is(err, kafka.ErrTopicChanged) { // what was known of the topic was a moment old
		if w.topic, err = w.service.lookUp(&w.Options); err != nil {
			return err
		}
		if err := w.place(); err != nil {
			return err
		}
		w.Send()
		err = w.outcome()
	}
	w.count(err)
	return err
}

func (w *Write) outcome() error {
	if w.sendErr != nil || w.Atomic || len(w.placed) == 0 {
		return w.sendErr
	}
	return w.flight.Wait()
}

// Placed returns the records as they are written: in the order of the input,
// and with a copy for each partition of a tombstone that goes to all.
func (w *Write) Placed() []record.Record { return w.placed }

// Preview gives each checked record the partition that its key chooses, and no offset.
func (w *Write) Preview() {
	router := w.topic.Router(w.Partitioner)
	for i := range w.placed {
		r := &w.placed[i]
		if r.Offset, r.Decoded = -1, nil; r.Key != nil && w.topic.Exists() {
			r.Partition = router.Route(r)
		}
	}
}
