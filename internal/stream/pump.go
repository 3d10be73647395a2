package stream

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"nullgate/internal/codec"
	"nullgate/internal/memory"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/tombstone"
)

const (
	// writeBytes is how much is rendered before it is written.
	writeBytes = 56 << 10
	// A buffer that large records have stretched past largeBuffer is charged for.
	bufferBytes = 64 << 10
	largeBuffer = 2 * bufferBytes
	// stride is the most records between looks at the heartbeat and the caller. A
	// filter may be slow, and may pass nothing that would need writing.
	stride = 256
)

// Idle streams hold no buffer.
var buffers = sync.Pool{New: func() any { return new(make([]byte, 0, bufferBytes)) }}

// ErrEnough is what a Sink returns to end the stream as if at its limit.
var ErrEnough = errors.New("the sink has enough")

// errNoRoom gets no event, whose cursor would pass records that were never sent.
var errNoRoom = problem.Overloaded.New("the gateway has no memory to hold a large record for this reader; try again shortly")

// Sink takes a stream's bytes. Flush says that no more are coming just now.
type Sink func(p []byte, flush bool) error

// Pump carries records from a source through the chain and an encoder to a
// sink. It owns the limit, the counts, the heartbeat and the events.
type Pump struct {
	Source    Source
	Decode    Decode // may be nil
	Chain     *tombstone.Chain
	Encoder   codec.Encoder
	Sink      Sink
	Budget    *memory.Budget
	Limit     int64 // of records to deliver; 0 is none
	Heartbeat time.Duration
	// Report is told how the counts have grown, before each write.
	Report func(growth codec.Counts)

	Counts codec.Counts
	// Exhausted says that the source ended, and not the limit or the sink.
	Exhausted bool

	reported  codec.Counts
	buffer    *[]byte // nil once all is flushed
	opened    bool    // the caller has been sent something, or is owed it
	heartbeat *time.Timer
	beatDue   atomic.Bool
}

// Run pumps until the stream ends, and writes its last event. If ctx ends with
// a problem as its cause, that is the stream's failure.
//
// A source that fails before anything has been delivered or written gets no
// event: the sink is never called, so the caller can still answer with a status.
func (p *Pump) Run(ctx context.Context) error {
	// One channel wakes it for everything, which is far cheaper than a select with a timer.
	wake := p.Source.Wake()
	defer context.AfterFunc(ctx, wake.send)()
	p.heartbeat = time.AfterFunc(p.Heartbeat, func() {
		p.beatDue.Store(true)
		wake.send()
	})
	defer p.heartbeat.Stop()
	p.event(codec.Ready, nil)
	err := p.pump(ctx)
	failure, told := errors.AsType[*problem.Problem](err)
	switch {
	case err == nil || errors.Is(err, ErrEnough):
		p.event(codec.End, nil)
		if err = p.write(true); errors.Is(err, ErrEnough) {
			return nil
		}
		return err
	case !told || !p.opened || errors.Is(err, errNoRoom):
		p.report()
		return err
	case errors.Is(err, problem.Draining):
		p.event(codec.Checkpoint, failure)
	default:
		p.event(codec.Failure, failure)
	}
	if refusal, ok := errors.AsType[*problem.Problem](p.write(true)); ok {
		return refusal // the failure's cursors would pass the records that were refused
	}
	return err
}

func (p *Pump) pump(ctx context.Context) error {
	for {
		batch, err := p.Source.Next()
		if p.Exhausted = errors.Is(err, io.EOF); p.Exhausted || p.full() {
			return nil
		}
		if err == nil {
			err = p.deliver(batch)
		}
		wait, idle := batch.Wait, batch.Idle // and let go of the records
		if err == nil {
			err = p.send(wait && (idle || p.opened))
		}
		if err == nil {
			err = p.rest(ctx, wait)
		}
		if err != nil {
			return err
		}
	}
}

func (p *Pump) full() bool { return p.Limit > 0 && p.Counts.Delivered >= p.Limit }

// deliver renders records until the batch is done or the buffer is full.
func (p *Pump) deliver(batch Batch) (err error) {
	if batch.Event != "" {
		p.event(batch.Event, nil)
	}
	if len(batch.Records) == 0 {
		return nil
	}
	buffer := p.borrow()
	for i := 0; i < min(len(batch.Records), stride) && len(*buffer) < writeBytes && !p.full(); i++ {
		stored := &batch.Records[i]
		r := stored
		if p.Decode != nil {
			if r, err = p.Decode(stored); err != nil {
				return err
			}
		}
		r, verdict := batch.Judge(p.Chain, r)
		if verdict == tombstone.Failed {
			p.opened = true
			return p.tombstoneFailure(r)
		}
		p.Source.Advance(stored)
		if err := p.dispose(r, verdict, buffer); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pump) dispose(r *record.Record, verdict tombstone.Verdict, buffer *[]byte) (err error) {
	switch verdict {
	case tombstone.Filtered:
		p.Counts.Filtered++
	case tombstone.FilterError:
		p.Counts.FilterErrors++
	case tombstone.Dropped:
		p.Counts.TombstonesDropped++
	default:
		if *buffer, err = p.Encoder.Record(*buffer, r, p.Source.Cursor()); err == nil {
			p.Counts.Delivered++
			p.opened = true
		}
	}
	return err
}

func (p *Pump) tombstoneFailure(r *record.Record) error {
	skip, name := p.Source.Cursor().Clone(), "skip_cursor"
	*skip.Find(r.Partition) = record.Position{Partition: r.Partition, Epoch: r.Epoch, Offset: r.Offset + 1}
	advice := "resume from skip_cursor to pass over it"
	if skip.Member != nil {
		name, advice = "skip_ack", "send skip_ack as an ack to pass over it"
	}
	failure := problem.Tombstone.New("the record at partition %d, offset %d is a tombstone, and the behaviour is fail; %s", r.Partition, r.Offset, advice).
		With("partition", r.Partition).With("offset", r.Offset).With(name, skip.String())
	switch {
	case p.Chain.Hides(r):
		return failure
	case r.Key == nil:
		return failure.With("key", nil)
	case utf8.Valid(r.Key):
		return failure.With("key", string(r.Key))
	}
	return failure.With("key_base64", base64.StdEncoding.EncodeToString(r.Key))
}

// rest waits for the source, if it asked for that, and sees to the heartbeat.
func (p *Pump) rest(ctx context.Context, wait bool) error {
	if wait {
		<-p.Source.Wake()
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !p.beatDue.Load() {
		return nil
	}
	p.beatDue.Store(false)
	p.heartbeat.Reset(p.Heartbeat)
	p.event(codec.Checkpoint, nil)
	return p.write(true)
}

func (p *Pump) event(name string, failure *problem.Problem) {
	buffer := p.borrow()
	*buffer = p.Encoder.Event(*buffer, codec.Event{Name: name, Counts: p.Counts, Problem: failure}, p.Source.Cursor())
}

func (p *Pump) borrow() *[]byte {
	if p.buffer == nil {
		p.buffer = buffers.Get().(*[]byte)
	}
	return p.buffer
}

// send writes the buffer if it is full, or if the stream is about to wait.
func (p *Pump) send(waiting bool) error {
	if p.buffer != nil && (waiting || len(*p.buffer) >= writeBytes) {
		return p.write(waiting)
	}
	return nil
}

func (p *Pump) write(flush bool) error {
	p.report()
	buffer := p.buffer
	large := cap(*buffer) > largeBuffer
	if large {
		lease := p.Budget.Lease()
		defer lease.Release()
		if lease.Take(cap(*buffer)) != nil {
			return errNoRoom
		}
	}
	err := p.Sink(*buffer, flush)
	if *buffer, p.opened = (*buffer)[:0], true; flush {
		if p.buffer = nil; !large {
			buffers.Put(buffer)
		}
	}
	return err
}

func (p *Pump) report() {
	now, then := p.Counts, p.reported
	if p.reported = now; now != then {
		p.Report(codec.Counts{
			Delivered: now.Delivered - then.Delivered, TombstonesDropped: now.TombstonesDropped - then.TombstonesDropped,
			Filtered: now.Filtered - then.Filtered, FilterErrors: now.FilterErrors - then.FilterErrors,
		})
	}
}
