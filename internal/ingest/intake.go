package ingest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"nullgate/internal/memory"
)

const (
	blockBytes  = 64 << 10
	blocksAhead = 16
)

var blocks = sync.Pool{New: func() any { return new([blockBytes]byte) }}

var errLongLine = errors.New("the line is over the limit")

// Intake reads ahead of an upload, which can then take all the lines that have
// arrived without waiting for more.
type Intake struct {
	maxLine int
	lease   memory.Lease
	blocks  chan []byte
	quit    chan struct{}
	err     error // why blocks was closed

	text  []byte
	given int // of text, by the last call of Lines
}

// NewIntake starts reading r. The Intake must be closed.
func (s *Service) NewIntake(r io.Reader) (*Intake, error) {
	in := &Intake{maxLine: s.MaxBodyBytes, lease: s.Budget.Lease(), blocks: make(chan []byte, blocksAhead), quit: make(chan struct{})}
	if err := in.lease.Take(blockBytes * (blocksAhead + 1)); err != nil {
		return nil, err
	}
	go in.read(r)
	return in, nil
}

func (in *Intake) read(r io.Reader) {
	defer close(in.blocks)
	for in.err == nil {
		block := blocks.Get().(*[blockBytes]byte)
		var n int
		n, in.err = r.Read(block[:])
		select {
		case in.blocks <- block[:n]:
		case <-in.quit:
			return
		}
		select {
		case <-in.quit:
			return
		default:
		}
	}
}

// Close waits for the read that is under way, which the caller must bring to an end.
func (in *Intake) Close() {
	close(in.quit)
	for range in.blocks { // until the reader has left
	}
	in.lease.Release()
}

// Lines waits for a whole line, and returns it with those that have come since,
// up to about limit bytes. They last until the next call. A last line needs no
// break, but only if the text ended well: a cut-off line is never returned.
// If the wait is more than a moment, it first calls idle.
func (in *Intake) Lines(ctx context.Context, limit int, idle func() error) ([]byte, error) {
	moment := time.After(time.Millisecond)
	in.text, in.given = in.text[:copy(in.text, in.text[in.given:])], 0
	for in.given == 0 || len(in.text) < limit && len(in.blocks) > 0 {
		var block []byte
		var open bool
		select {
		case block, open = <-in.blocks:
		case <-ctx.Done():
		case <-moment:
			if err := idle(); err != nil {
				return nil, err
			}
			continue
		}
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case !open && errors.Is(in.err, io.EOF) && len(in.text) > 0:
			in.given = len(in.text)
			return in.text, nil
		case !open:
			return nil, in.err
		}
		if err := in.add(block); err != nil {
			return nil, err
		}
	}
	return in.text[:in.given], nil
}

func (in *Intake) add(block []byte) error {
	if need := len(in.text) + len(block); need > cap(in.text) {
		room := min(max(2*cap(in.text), need), max(in.maxLine, batchBytes)+2*blockBytes)
		if err := in.lease.Take(room); err != nil { // the old buffer lasts until it is collected
			return err
		}
		in.text = append(make([]byte, 0, room), in.text...)
	}
	seen := max(len(in.text)-1, 0)
	in.text = append(in.text, block...)
	blocks.Put((*[blockBytes]byte)(block[:blockBytes]))
	if in.given = max(in.given, wholeLines(in.text, seen)); in.given == 0 && len(in.text) > in.maxLine {
		return errLongLine
	}
	return nil
}

// wholeLines returns the length of the complete lines of text, none of which
// ends before from. A CR at the very end may be half of a CRLF.
func wholeLines(text []byte, from int) int {
	fresh := bytes.TrimSuffix(text[from:], []byte("\r"))
	if i := bytes.LastIndexAny(fresh, "\r\n"); i >= 0 {
		return from + i + 1
	}
	return 0
}
