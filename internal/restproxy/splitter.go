package restproxy

import (
	"encoding/json"
	"errors"
	"io"

	"nullgate/internal/memory"
	"nullgate/internal/problem"
)

// Splitter cuts the body of a v3 stream into JSON values of a bounded size.
type Splitter struct {
	decoder *json.Decoder
	text    io.Reader
	lease   *memory.Lease

	limit, read, largest int64
}

// NewSplitter returns a Splitter that charges its buffer to lease.
func NewSplitter(text io.Reader, lease *memory.Lease, limit int64) *Splitter {
	s := &Splitter{text: text, lease: lease, limit: limit}
	s.decoder = json.NewDecoder(metered{s})
	return s
}

// Next returns the next value, or io.EOF, or a problem.
func (s *Splitter) Next() ([]byte, error) {
	var value json.RawMessage
	err := s.decoder.Decode(&value)
	if _, told := errors.AsType[*problem.Problem](err); err != nil && !told && !errors.Is(err, io.EOF) {
		return nil, problem.InvalidBody.New("the JSON is not valid after byte %d: %v", s.decoder.InputOffset(), err)
	}
	return value, err
}

// metered is the text as the decoder reads it.
type metered struct{ *Splitter }

func (m metered) Read(p []byte) (int, error) {
	n, err := m.text.Read(p)
	m.read += int64(n)
	size := m.read - m.decoder.InputOffset()
	if size > m.limit {
		return 0, problem.RecordTooLarge.New("a record may have %d bytes of JSON", m.limit)
	}
	growth := max(size-m.largest, 0)
	m.largest += growth
	if refusal := m.lease.Take(3 * int(growth)); refusal != nil { // the buffer, with its spare room, and a copy
		return 0, refusal
	}
	return n, err
}
