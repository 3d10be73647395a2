package stream

import (
	"bytes"
	"errors"
	"sync"
	"time"

	"nullgate/internal/codec"
	"nullgate/internal/problem"
)

// A page ends at its limit, or at whichever of these comes first.
const (
	maxPageBytes = 8 << 20
	maxPageTime  = 10 * time.Second
)

const (
	// largePage is the limit from which a page gets a whole buffer at once, and reads ahead for the next.
	largePage       = 100
	pageBufferBytes = 512 << 10
)

var pageBuffers = sync.Pool{New: func() any { return new([pageBufferBytes]byte) }}

// Page is one part of a read.
type Page struct {
	Cursor string `json:"cursor"`
	More   bool   `json:"more"`
	codec.Counts
	HeldBack int64 `json:"held_back"`

	// Records are the elements of a JSON array, with their commas.
	Records []byte `json:"-"`
	// Tombstone is set if one ended the page, under the behaviour fail.
	Tombstone error `json:"-"`
}

// Page reads one page and gives it to reply, after which its memory is free again.
func (s *Stream) Page(reply func(*Page)) error {
	p := s.newPump(codec.Page{JSON: s.Views[0].JSON()})
	defer p.lease.Release()
	p.pageBytes, p.heartbeat = int(min(maxPageBytes, s.hub.Budget.Limit()/16)), maxPageTime
	if s.Views[0].Limit >= largePage && p.lease.TakeIfFree(pageBufferBytes) { // which spares it growing step by step
		buffer := pageBuffers.Get().(*[pageBufferBytes]byte)
		defer pageBuffers.Put(buffer)
		p.buffer, p.output, p.charged = new(buffer[:0]), pageBufferBytes, pageBufferBytes
	}
	err := p.run(s.ctx)
	if err != nil && !errors.Is(err, problem.Tombstone) {
		return err
	}
	reply(&Page{s.Source.Cursor().String(), !p.exhausted, p.counts, s.heldBack, bytes.TrimPrefix(*p.buffer, []byte(",")), err})
	p.recycle()
	return nil
}
