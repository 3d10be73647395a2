package codec

import (
	"bytes"
	"slices"
	"strconv"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// Printer writes records as kafka-console-consumer does. With a marker in
// Format, it writes only what Format reads back as the same record.
type Printer struct {
	// Format's ParseKey and ParseHeaders say whether to print those parts.
	Format                       LineFormat
	Timestamp, Partition, Offset bool
	NullLiteral, LineSeparator   []byte
}

// Event implements Encoder. Lines have no room for events.
func (*Printer) Event(dst []byte, _ Event, _ *record.Cursor) []byte { return dst }

// Record implements Encoder.
func (p *Printer) Record(dst []byte, r *record.Record, _ *record.Cursor) ([]byte, error) {
	f := &p.Format
	line := p.appendNumber(dst, p.Timestamp, "CreateTime:", r.Timestamp)
	line = p.appendNumber(line, p.Partition, "Partition:", int64(r.Partition))
	line = p.appendNumber(line, p.Offset, "Offset:", r.Offset)
	if f.ParseHeaders {
		line = p.appendHeaders(line, r.Headers)
	}
	if f.ParseKey {
		line = append(p.appendOrNull(line, r.Key), f.KeySeparator...)
	}
	line = p.appendOrNull(line, r.Value)
	if f.Marker != nil {
		if reason := p.misread(line[len(dst):], r); reason != "" {
			return dst, problem.Unprintable.New("the record at partition %d, offset %d would not read back as it is: %s", r.Partition, r.Offset, reason).
				With("partition", r.Partition).With("offset", r.Offset)
		}
	}
	return append(line, p.LineSeparator...), nil
}

func (p *Printer) appendNumber(dst []byte, wanted bool, label string, n int64) []byte {
	if !wanted {
		return dst
	}
	return append(strconv.AppendInt(append(dst, label...), n, 10), p.Format.KeySeparator...)
}

func (p *Printer) appendHeaders(dst []byte, headers []record.Header) []byte {
	f := &p.Format
	switch {
	case len(headers) > 0:
	case f.Marker != nil:
		dst = append(dst, f.Marker...)
	default:
		dst = append(dst, "NO_HEADERS"...)
	}
	for i, h := range headers {
		if i > 0 {
			dst = append(dst, f.HeadersSeparator...)
		}
		dst = p.appendOrNull(append(append(dst, h.Key...), f.HeadersKeySeparator...), h.Value)
	}
	return append(dst, f.HeadersDelimiter...)
}

func (p *Printer) appendOrNull(dst, data []byte) []byte {
	switch {
	case data != nil:
		return append(dst, data...)
	case p.Format.Marker != nil:
		return append(dst, p.Format.Marker...)
	}
	return append(dst, p.NullLiteral...)
}

// misread says why line would not be read as r, or returns "".
func (p *Printer) misread(line []byte, r *record.Record) string {
	f := &p.Format
	var back record.Record
	if line == nil {
		line = []byte{}
	}
	_, mark := Charset{}.Override(line)
	switch {
	case r.Key != nil && !f.ParseKey:
		return "it has a key; add print.key=true"
	case len(r.Headers) > 0 && !f.ParseHeaders:
		return "it has headers; add print.headers=true"
	case spansLines(line) || mark > 0 || Charset{}.check(line) != nil:
		return "it holds a line break or binary data; use format=ndjson"
	case f.Blank(line):
		return "its line would be skipped as empty; add keep.empty.lines=true here and when posting it"
	case f.DecodeLine(line, &back) != nil || !same(back.Key, r.Key) || !same(back.Value, r.Value) ||
		!slices.EqualFunc(back.Headers, r.Headers, func(a, b record.Header) bool { return a.Key == b.Key && same(a.Value, b.Value) }):
		return "it holds the marker or a separator as text; choose others, or use format=ndjson"
	}
	return ""
}

func same(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }
