package ingest

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"nullgate/internal/codec"
	"nullgate/internal/problem"
)

// One batch of an upload has at most about this much.
const (
	batchBytes = 512 << 10
	batchLines = 8192
)

// Upload stores lines of any total length in constant memory. Each batch is
// sent before the last is waited for, and a batch is whatever has arrived: a file
// goes in large ones, and a log line by line.
type Upload struct {
	Service *Service
	Options Options
	// Format returns the decoder of the lines, given the first of them.
	Format  func(start []byte) (codec.LineDecoder, error)
	Charset codec.Charset // that the text was decoded from

	progress atomic.Pointer[Progress]
	decoder  codec.LineDecoder
	flying   *Write
	// Where the batch in flight ends, and the next begins.
	line int
	byte int64
}

// Progress says how far an upload has come: all up to that line and byte is stored.
type Progress struct {
	Receipt
	AckedLine  int   `json:"acked_line"`
	AckedBytes int64 `json:"acked_bytes"`
}

// Progress may be called while Run is running, once Start has been.
func (u *Upload) Progress() Progress { return *u.progress.Load() }

// Start begins an upload whose text starts after skipped bytes of the body.
func (u *Upload) Start(skipped int) {
	u.byte = int64(skipped)
	u.progress.Store(&Progress{Receipt: NewReceipt(u.Options.Topic)})
}

// Run stores the lines of text. It stops at the first bad one, after storing
// those before it. Its error is a problem that says how far it came.
func (u *Upload) Run(ctx context.Context, text *Intake) error {
	err := u.run(ctx, text)
	if landing := u.land(); landing != nil {
		err = landing // it is the earlier one
	}
	if err == nil {
		return nil
	}
	done := u.Progress()
	return done.Attach(problem.From(err)).With("acked_line", done.AckedLine).With("acked_bytes", done.AckedBytes)
}

func (u *Upload) run(ctx context.Context, text *Intake) error {
	for {
		lines, err := text.Lines(ctx, batchBytes, u.land)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errLongLine):
			return problem.RecordTooLarge.New("a line may have %s", humanize.IBytes(uint64(u.Service.MaxBodyBytes))).At(codec.ByLine, u.line+1)
		case err != nil:
			return err
		}
		if err := u.storeAll(ctx, lines); err != nil {
			return err
		}
	}
}

func (u *Upload) storeAll(ctx context.Context, lines []byte) (err error) {
	if u.decoder == nil {
		u.decoder, err = u.Format(lines)
	}
	if err == nil {
		err = u.Options.Caller.PaceBytes(ctx, len(lines))
	}
	for used := 0; err == nil && len(lines) > 0; lines = lines[used:] {
		used, err = u.store(ctx, lines[:codec.SkipLines(lines, batchLines)])
	}
	return err
}

// store sends as many of the lines as it can in one batch, and says how many bytes that was.
func (u *Upload) store(ctx context.Context, lines []byte) (int, error) {
	for waited := time.Duration(0); ; {
		w, err := u.decode(ctx, lines)
		if err == nil {
			return len(lines), u.launch(w, lines)
		}
		// Store what precedes a bad line. The next round meets it again, first in line.
		if bad, _ := problem.From(err).Members[codec.ByLine].(int); bad > u.line+1 {
			lines = lines[:codec.SkipLines(lines, bad-1-u.line)]
			continue
		}
		// An upload that is under way waits out a busy moment.
		const breath = 50 * time.Millisecond
		if waited += breath; !errors.Is(err, problem.Overloaded) || waited > u.Service.Cluster.ProduceTimeout || ctx.Err() != nil {
			return 0, err
		}
		if err := u.land(); err != nil {
			return 0, err
		}
		time.Sleep(breath)
	}
}

func (u *Upload) decode(ctx context.Context, lines []byte) (*Write, error) {
	w, err := u.Service.Begin(u.Options)
	if err != nil {
		return nil, err
	}
	w.Charset, w.Lines, w.MaxRecords = u.Charset, u.line, batchLines
	if err = w.lease.Take(len(lines)); err == nil {
		w.body = append(w.body, lines...)
		err = w.AddLines(w.body, u.decoder)
	}
	if err == nil {
		err = w.Check(ctx)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// launch sends w, and lands the batch before it.
func (u *Upload) launch(w *Write, lines []byte) error {
	sent := u.flying != nil && w.sendBehind(u.flying)
	if err := u.land(); err != nil {
		if sent {
			_ = w.Wait() // it lies beyond the failure, stored or not
		}
		w.Close()
		return err
	}
	if !sent {
		w.Send()
	}
	u.flying, u.line = w, w.Lines
	u.byte += int64(u.Charset.SourceLen(lines))
	return nil
}

func (u *Upload) land() error {
	w := u.flying
	if w == nil {
		return nil
	}
	defer w.Close()
	u.flying = nil
	done := u.Progress()
	done.Partitions = append([]Range{}, done.Partitions...) // the old ones may be being read
	err := done.Add(w, w.Wait())
	if err == nil {
		done.AckedLine, done.AckedBytes = u.line, u.byte
	}
	u.progress.Store(&done)
	return err
}
