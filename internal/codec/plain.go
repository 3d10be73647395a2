package codec

import (
	"bytes"
	"unicode/utf8"

	"nullgate/internal/jsonsyntax"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// A plain value comes with no record around it, as senders who know nothing of Kafka send it.

func (f *JSONFormat) plainValue(into *record.Record) {
	s := &f.scan
	start := s.next
	if into.Value = f.value(); s.Fault == nil {
		s.keep(f.findKey(s.text[start:s.next], into))
	}
}

// findKey gives a record its key, from a valid JSON document or nil.
func (f *JSONFormat) findKey(document []byte, into *record.Record) *problem.Problem {
	if f.KeyField == nil {
		into.Key = f.Marker.orNull(f.Key)
		return nil
	}
	finder := JSONFormat{Marker: f.Marker, KeySchema: f.KeySchema}
	if finder.scan.Start(document); f.KeyField.seek(&finder.scan) {
		into.Key = finder.key()
	} else if !f.KeyOptional && f.Split == nil && jsonsyntax.At(document, 0) == '[' {
		return problem.InvalidRecord.New("the value is an array, with nothing at key.field %q; for a record of each element, add split=true", f.KeyField.text)
	} else if !f.KeyOptional {
		return problem.InvalidRecord.New("the value has nothing at key.field %q; add the field, or set key.missing=null to store it with no key", f.KeyField.text)
	}
	return finder.scan.Fault
}

// findKeyInBytes is findKey for a value that need not be JSON.
func (f *JSONFormat) findKeyInBytes(value []byte, into *record.Record) *problem.Problem {
	if f.KeyField == nil {
		return f.findKey(nil, into)
	}
	value = bytes.Trim(bytes.TrimPrefix(value, []byte("\xEF\xBB\xBF")), jsonSpace)
	if jsonsyntax.SkipValue(value, 0, MaxNesting) == len(value) && utf8.Valid(value) {
		return f.findKey(value, into)
	} else if f.KeyOptional {
		return nil
	}
	return problem.InvalidRecord.New("the value is not JSON in UTF-8, nested at most %d deep, so it has nothing at key.field %q; set key.missing=null to store it with no key", MaxNesting, f.KeyField.text)
}

// Find returns the string, or else the JSON, that p points at in a body. It is nil if that is null or missing.
func (p *Pointer) Find(body []byte) []byte {
	var r record.Record
	_ = (&JSONFormat{KeyField: p}).findKeyInBytes(body, &r) // a fault leaves it nil
	return r.Key
}

func (f *JSONFormat) split(b *Batch) {
	s := &f.scan
	element := func(r *record.Record) {
		if s.peek() == 'n' {
			s.Text()
			s.Fail("the element is null, which would be a tombstone; to delete a key, send a record")
		}
		f.plainValue(r)
	}
	found := f.Split.visit(s, func() {
		s.Elements("what split points at", func(i int) { b.ScanRecord(s, i, element) })
	})
	if !found {
		s.Fail("the body has nothing at split %q, which must point at an array", f.Split.text)
	}
}

// Raw is the Decoder of a body that is one value, byte for byte.
type Raw struct {
	*JSONFormat // for its key
	// EmptyIsTombstone is for senders that can express a delete in no other way.
	EmptyIsTombstone bool
}

// Decode implements Decoder.
func (raw Raw) Decode(body []byte, b *Batch) error {
	r := b.Begin(0)
	r.Value = raw.valueOf(dataOf(body))
	return b.Commit(raw.findKeyInBytes(body, r))
}

// dataOf is nil for an empty body, which is all that HTTP has to say that there is no data.
func dataOf(body []byte) []byte {
	if len(body) == 0 {
		return nil
	}
	return body
}

func (raw Raw) valueOf(data []byte) []byte {
	if data == nil && raw.EmptyIsTombstone || raw.Marker.matches(data) {
		return nil
	} else if data == nil {
		return []byte{}
	}
	return data
}
