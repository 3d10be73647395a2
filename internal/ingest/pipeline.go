package ingest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/dustin/go-humanize"

	"nullgate/internal/codec"
	"nullgate/internal/kafka"
	"nullgate/internal/memory"
	"nullgate/internal/problem"
	"nullgate/internal/wait"
)

const (
	// One batch of a pipeline has at most about this much.
	batchBytes   = 512 << 10
	batchRecords = 8192
	// overloadPause spaces out a pipeline's attempts to get memory.
	overloadPause = 50 * time.Millisecond
)

// pipeline stores a body of any length, in order and in constant memory. A batch
// is whatever has arrived, so a file goes in large ones and a log line by line.
type pipeline struct {
	*write
	splitter codec.Splitter
	text     *readAhead
	sender   sender

	partitions int   // of the topic, at the start
	stopped    error // why a batch in flight ended the pipeline
	// Where the next batch begins, with no regard to a byte-order mark.
	line int
	byte int64
}

// sender stores a pipeline's batches, and has each finished in order.
type sender interface {
	// skip returns what is left of some text without the part that is stored already.
	skip(ctx context.Context, text []byte) ([]byte, error)
	// send takes a batch over. Last says that the body is known to end with it.
	send(ctx context.Context, b *batch, last bool) error
	waitForAll() error
	// end is waitForAll after a body that has ended well.
	end(ctx context.Context) error
}

func (p *pipeline) run(ctx context.Context) error {
	if err := p.open(ctx); err != nil {
		return err
	}
	p.Result.Sent, p.waitForEarlier = true, p.waitForAll
	var err error
	for err == nil {
		err = p.sendNext(ctx)
	}
	if errors.Is(err, io.EOF) {
		if err = codec.CheckEnd(p.splitter); err == nil {
			err = p.sender.end(ctx)
		}
	}
	return cmp.Or(p.waitForAll(), err) // a batch in flight is the earlier one
}

func (p *pipeline) open(ctx context.Context) (err error) {
	var ok bool
	if p.splitter, ok = p.Decoder.(codec.Splitter); !ok {
		return problem.UnsupportedMediaType.New("an upload has one record on each line; send it as application/x-ndjson or text/plain, or POST any other body to /records")
	}
	topic, err := p.lookUp(ctx) // before the body is asked for
	if err != nil {
		return err
	}
	p.partitions, p.sender = len(topic.Partitions), &plainSender{pipeline: p}
	if p.DryRun {
		p.sender = checkSender{p}
	} else if p.Idempotency != nil {
		if p.sender, err = p.newKeyedSender(ctx, topic); err != nil {
			return err
		}
	}
	if !p.Body.Endless {
		b, text, err := p.readWhole(ctx)
		if err == nil {
			p.text = &readAhead{text: text, maxRecord: len(text), charset: b.Charset, err: io.EOF}
		}
		return err
	}
	if p.text, err = p.newReadAhead(); err == nil {
		p.Result.holds = p.text
	}
	return err
}

// sendNext sends the records that have arrived. At a bad one, it stores those
// before it, and then reports it.
func (p *pipeline) sendNext(ctx context.Context) error {
	text, err := p.text.next(ctx, p.splitter, p.recordsAtOnce(), p.waitForAll)
	if errors.Is(err, errLongRecord) {
		return problem.RecordTooLarge.New("the text of one record may have %s", humanize.IBytes(uint64(p.MaxBodyBytes))).At(codec.ByLine, p.line+1)
	}
	if err == nil && p.Body.Endless {
		err = p.Caller.PaceBytes(ctx, len(text))
	}
	if err == nil {
		text, err = p.sender.skip(ctx, text)
	}
	if err != nil || len(text) == 0 {
		return err
	}
	b, refusal := p.decode(ctx, text, true)
	if p.stopped != nil { // by an earlier batch, which this one had to wait for
		if b != nil {
			b.Close()
		}
		return p.stopped
	}
	if b != nil {
		err = p.sender.send(ctx, b, refusal == nil && p.text.ended() && codec.CheckEnd(p.splitter) == nil)
	}
	if err == nil && refusal != nil {
		if err = p.waitForAll(); err == nil {
			err = p.report(refusal)
		}
	}
	return err
}

// recordsAtOnce leaves room in a batch for the copies of tombstones.
func (p *pipeline) recordsAtOnce() int {
	if p.Placement.Tombstones == All {
		return max(batchRecords/p.partitions, 1)
	}
	return batchRecords
}

// decode returns a batch of the good records at the start of text, or nil, and
// why the rest is refused. An upload that is under way waits out a busy moment.
func (p *pipeline) decode(ctx context.Context, text []byte, check bool) (*batch, error) {
	deadline := time.Now().Add(p.Cluster.ProduceTimeout)
	for {
		b, err := p.tryDecode(ctx, text, check)
		if b != nil || !errors.Is(err, problem.Overloaded) || time.Now().After(deadline) {
			return b, err
		}
		if err := p.waitForAll(); err != nil {
			return nil, err
		}
		if !wait.For(ctx, overloadPause) {
			return nil, context.Cause(ctx)
		}
	}
}

func (p *pipeline) tryDecode(ctx context.Context, text []byte, check bool) (*batch, error) {
	b, err := p.newBatch(ctx)
	if err != nil {
		return nil, err
	}
	b.Charset, b.Lines, b.MaxRecords = p.text.charset, p.line, batchRecords
	if err = b.lease.Take(len(text)); err == nil {
		b.text = append(b.text, text...)
		err = p.splitter.Decode(b.text, &b.Batch)
	}
	if !memory.IsRefusal(err) {
		err = cmp.Or(p.checkMerge(b), err) // whose record comes before any that the decoder refused
	}
	if check && !memory.IsRefusal(err) {
		err = cmp.Or(b.check(ctx), err)
	}
	if b.Bytes == 0 || memory.IsRefusal(err) {
		b.Close()
		return nil, err
	}
	p.line = b.Lines
	p.byte += int64(b.Charset.SourceLen(text[:b.Bytes]))
	b.endByte = p.byte + int64(p.text.mark)
	return b, err
}

// waitForAll waits for the batches that are on their way.
func (p *pipeline) waitForAll() error {
	p.stopped = cmp.Or(p.stopped, p.sender.waitForAll())
	return p.stopped
}

func (p *pipeline) finish(b *batch, outcome error) error {
	defer b.Close()
	if errors.Is(outcome, kafka.ErrTopicChanged) { // what was stored has gone with the topic
		p.Result.Progress = Progress{Receipt: Receipt{Topic: p.Topic}}
		return outcome
	}
	if p.Result.add(b, outcome) == nil {
		p.Result.AckedLine, p.Result.AckedBytes = b.Lines, b.endByte
	}
	err := p.report(outcome)
	p.Result.Records = nil
	return err
}

// report tells the request of a batch's outcome, and returns the error that ends the pipeline.
func (p *pipeline) report(outcome error) error {
	if p.Report(&p.Result, outcome) {
		return nil
	}
	return outcome
}
