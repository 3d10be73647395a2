// Package codec turns bytes into records and records into bytes: the line
// format, JSON, and the framings of a stream. It knows nothing of HTTP or Kafka.
package codec

import (
	"bytes"
	"slices"

	"nullgate/internal/memory"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// Limits on one record, apart from its size, which the topic sets.
const (
	MaxHeaders = 1000
	MaxNesting = 200
)

// What a record and a header cost beyond their bytes, here and in the producer.
const (
	RecordCost = 384
	HeaderCost = 96
)

// The units in which a batch counts places.
const (
	ByLine  = "line"
	ByIndex = "index"
)

// Batch collects the records of a body. They point into the decoded text
// wherever they can, so the text must outlive them.
type Batch struct {
	MaxRecords int
	Charset    Charset // that the text was decoded from
	Lease      *memory.Lease

	Records    []record.Record
	Unit       string // what a record's Place counts
	Lines      int    // read without a fault so far
	EmptyLines int
}

// LineDecoder reads a format with one record on each line.
type LineDecoder interface {
	// Blank reports whether the line holds no record.
	Blank(line []byte) bool
	DecodeLine(line []byte, into *record.Record) *problem.Problem
}

// AddLines decodes text line by line. After an error the batch holds the lines
// before the bad one.
func (b *Batch) AddLines(text []byte, format LineDecoder) error {
	b.Unit = ByLine
	suspect := b.Charset.check(text) != nil
	for lines := scanLines(text); len(lines.rest) > 0; b.Lines++ {
		line := lines.next()
		if suspect {
			if fault := b.Charset.check(line); fault != nil {
				return fault.At(ByLine, b.Lines+1)
			}
		}
		if format.Blank(line) {
			b.EmptyLines++
			continue
		}
		if err := b.Commit(format.DecodeLine(line, b.Begin(b.Lines+1))); err != nil {
			return err
		}
	}
	return nil
}

// Begin adds a record for a decoder to fill in, and then Commit.
func (b *Batch) Begin(place int) *record.Record {
	b.Records = append(b.Records, record.Record{})
	r := &b.Records[len(b.Records)-1]
	if n := len(b.Records); n > 1 && len(b.Records[n-2].Headers) > 0 {
		r.Headers = slices.Clone(b.Records[n-2].Headers)[:0] // for addHeader
	}
	r.Partition, r.Timestamp, r.Place = record.AnyPartition, record.NoTimestamp, place
	return r
}

// Commit keeps the record begun last, unless it has a fault or is over a limit.
func (b *Batch) Commit(fault *problem.Problem) (err error) {
	last := len(b.Records) - 1
	r := &b.Records[last]
	switch {
	case fault != nil:
		err = fault.At(b.Unit, r.Place)
	case last >= b.MaxRecords:
		err = problem.TooManyRecords.New("a request may hold %d records; split it, or POST it to /stream, which has no limit", b.MaxRecords).At(b.Unit, r.Place)
	default:
		err = b.Lease.Take(RecordCost + HeaderCost*cap(r.Headers))
	}
	if err != nil {
		*r, b.Records = record.Record{}, b.Records[:last]
	}
	return err
}

// CheckText refuses a whole document that is not valid text, naming the line.
func (b *Batch) CheckText(text []byte) error {
	if b.Charset.check(text) == nil {
		return nil
	}
	for lines, n := scanLines(text), 1; ; n++ {
		if fault := b.Charset.check(lines.next()); fault != nil {
			return fault.At(ByLine, n)
		}
	}
}

func addHeader(r *record.Record, key, value []byte) *problem.Problem {
	if len(r.Headers) == MaxHeaders {
		return problem.RecordTooLarge.New("a record may have %d headers", MaxHeaders)
	}
	// Records mostly have the headers of the one before, whose names need no copy.
	if n := len(r.Headers); n < cap(r.Headers) && r.Headers[:n+1][n].Key == string(key) {
		r.Headers = r.Headers[:n+1]
		r.Headers[n].Value = value
	} else {
		r.Headers = append(r.Headers, record.Header{Key: string(key), Value: value})
	}
	return nil
}

// Marker is the text that stands for null (KIP-810). Nil means that none does;
// the empty text is a marker like any other.
type Marker []byte

func (m Marker) matches(text []byte) bool { return m != nil && bytes.Equal(m, text) }

func (m Marker) orNull(text []byte) []byte {
	if m.matches(text) {
		return nil
	}
	return text
}

func (m Marker) checkHeaderKey(key []byte) *problem.Problem {
	if m.matches(key) {
		return problem.InvalidRecord.New("a header key equals null.marker %q, but header keys cannot be null; rename the header or choose another marker", excerpt(key))
	}
	return nil
}
