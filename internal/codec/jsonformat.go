package codec

import (
	"bytes"
	"slices"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// JSONFormat reads records in JSON. It is for one goroutine.
type JSONFormat struct {
	Marker Marker
	// Plain says that each document is a value, with no record around it.
	Plain bool
	// Split is where a plain document has an array, each element of which is a value. Nil means nowhere.
	Split *Pointer
	// A value that comes without a record has this Key, unless it holds its own at KeyField.
	Key      []byte
	KeyField *Pointer
	// KeyOptional gives a null key to a value that has nothing there.
	KeyOptional bool
	// KeySchema and ValueSchema keep that part as JSON text, strings too, for
	// a schema to encode.
	KeySchema, ValueSchema bool

	scan Scanner
}

// Blank is true of white space, which is also the heartbeat of a stream.
func (f *JSONFormat) Blank(line []byte) bool {
	return len(line) == 0 || line[0] <= ' ' && len(bytes.TrimLeft(line, jsonSpace)) == 0
}

// DecodeLine reads one line of NDJSON.
func (f *JSONFormat) DecodeLine(line []byte, into *record.Record) *problem.Problem {
	f.scan.Start(line)
	f.document(into)
	fault, _ := f.scan.Finish()
	if fault != nil && (line[0] == '[' || string(bytes.TrimSpace(line)) == "{") {
		return fault.New("%s; NDJSON has one whole record on each line, so send a JSON document as application/json", fault.Detail)
	}
	return fault
}

// Decode reads one record, an array of them, or {"records":[...]}.
func (f *JSONFormat) Decode(text []byte, b *Batch) error {
	s := &f.scan
	wrapped := !f.Plain && s.wrapsRecords(text)
	return b.Scan(text, s, func() {
		records := func() {
			s.Elements("records", func(i int) { b.ScanRecord(s, i, f.envelope) })
		}
		switch {
		case f.Plain && f.Split != nil:
			f.split(b)
		case wrapped:
			f.wrapper(records)
		case !f.Plain && s.peek() == '[':
			records()
		default:
			b.ScanRecord(s, 0, func(r *record.Record) { f.document(r) })
		}
	})
}

func (s *Scanner) wrapsRecords(text []byte) bool {
	s.Start(text)
	return s.peek() == '{' && bytes.Contains(text, []byte(`"records"`)) && s.seekMember("records")
}

// Scan has read consume one JSON document, calling ScanRecord for each record.
func (b *Batch) Scan(text []byte, s *Scanner, read func()) error {
	b.Unit = ByIndex
	if err := b.CheckText(text); err != nil {
		return err
	}
	s.Start(text)
	read()
	switch fault, line := s.Finish(); {
	case fault == nil:
		return nil
	case line > 0:
		return fault.At(ByLine, line)
	default:
		return fault
	}
}

// ScanRecord adds the record that read fills in from s.
func (b *Batch) ScanRecord(s *Scanner, index int, read func(*record.Record)) {
	read(b.Begin(index))
	if err := b.Commit(s.Fault); err != nil && s.Fault != errSyntax { //nolint:errorlint // identity
		s.Fault = problem.From(err)
	}
}

// replyMembers stand beside "records" in pages and dry runs, which can be
// posted as they are.
var replyMembers = []string{"cursor", "more", "delivered", "filtered", "filter_errors", "held_back",
	"topic", "produced", "tombstones", "empty_lines", "partitions"}

func (f *JSONFormat) wrapper(records func()) {
	s, seen := &f.scan, false
	s.Members("the body", func(name []byte) {
		switch {
		case string(name) == "records" && !seen:
			seen = true
			records()
		case string(name) == "tombstones_dropped":
			if n := s.Count("tombstones_dropped", 64); n > 0 {
				s.keep(droppedTombstones(n))
			}
		case slices.Contains(replyMembers, string(name)):
			s.Text()
		default:
			s.Fail(`the field %q is unknown or repeated beside "records"; to store the whole body as a value, add envelope=false`, excerpt(name))
		}
	})
}

func (f *JSONFormat) document(into *record.Record) {
	if f.Plain {
		f.plainValue(into)
	} else {
		f.envelope(into)
	}
}

// A set of a record's fields, to notice those that are repeated or missing.
type fieldSet uint

const (
	hasKey fieldSet = 1 << iota
	hasValue
	hasHeaders
	hasPartition
	hasTimestamp
	// Each of these is the first of three bits.
	hasKeySchema   fieldSet = 1 << 16
	hasValueSchema fieldSet = 1 << 19
)

func (seen *fieldSet) add(field fieldSet, name []byte, s *Scanner) {
	if *seen&field != 0 {
		s.Fail("the field %q repeats one before it; state each part once", name)
	}
	*seen |= field
}

func (f *JSONFormat) envelope(r *record.Record) {
	s := &f.scan
	var seen fieldSet
	s.Members("a record", func(name []byte) { seen.add(f.field(name, r), name, s) })
	if seen&hasValue == 0 {
		s.Fail(`the record has no "value"; write "value":null if you mean a tombstone`)
	}
}

// field reads one member of a record, and says which part it stated.
func (f *JSONFormat) field(name []byte, r *record.Record) fieldSet {
	s := &f.scan
	switch string(name) {
	case "key":
		r.Key = f.key()
		return hasKey
	case "value":
		r.Value = f.value()
		return hasValue
	case "key_base64":
		r.Key = s.Binary("key_base64")
		if f.KeySchema {
			decoded(r).Key.Error = "sent as base64"
		}
		return hasKey
	case "value_base64":
		r.Value = s.Binary("value_base64")
		if f.ValueSchema {
			decoded(r).Value.Error = "sent as base64"
		}
		return hasValue
	case "headers":
		f.headers(r)
		return hasHeaders
	case "partition":
		r.Partition = s.Partition("partition")
		return hasPartition
	case "timestamp":
		r.Timestamp = s.Timestamp()
		return hasTimestamp
	case "key_schema_id", "key_message", "key_original":
		return hasKeySchema * f.schemaField(name, "key", f.KeySchema, &decoded(r).Key)
	case "value_schema_id", "value_message", "value_original":
		return hasValueSchema * f.schemaField(name, "value", f.ValueSchema, &decoded(r).Value)
	case "event":
		s.Fail(`this is an "event", as in a stream that failed or has events=true, and not a record. Post a saved stream as application/x-ndjson; for a file of plain events, add envelope=false`)
	case "topic", "offset", "ack", "key_error", "value_error":
		s.Text()
	default:
		s.Fail("the field %q is unknown: a record has key, value, headers, partition and timestamp. To store the whole object as a value, add envelope=false", excerpt(name))
	}
	return 0
}

func decoded(r *record.Record) *record.Decoded {
	if r.Decoded == nil {
		r.Decoded = new(record.Decoded)
	}
	return r.Decoded
}

// schemaField reads what a read says of a part's schema, and returns a bit for which field it was.
func (f *JSONFormat) schemaField(name []byte, part string, schema bool, into *record.Decoding) fieldSet {
	s := &f.scan
	if !schema {
		s.Fail("the record has a %[1]s, so its %[2]s is to be encoded; add %[2]s.format=schema", name, part)
	}
	switch string(name[len(part):]) {
	case "_schema_id":
		into.SchemaID = int(s.Count(part+"_schema_id", 32))
		return 1
	case "_message":
		into.Message = string(s.Unquoted(part + "_message"))
		return 2
	}
	into.Original = string(s.Binary(part + "_original"))
	return 4
}

// Keys are always compacted, so that one key has one partition however it was typed.
func (f *JSONFormat) key() []byte   { return f.bytes("key", f.KeySchema, true) }
func (f *JSONFormat) value() []byte { return f.bytes("value", f.ValueSchema, false) }

func (f *JSONFormat) bytes(what string, forSchema, alwaysCompact bool) []byte {
	s := &f.scan
	switch next := s.peek(); {
	case s.SkipNull():
		return nil
	case next == '"':
		start := s.next
		text := f.Marker.orNull(s.Unquoted(what))
		if forSchema && text != nil {
			return s.text[start:s.next]
		}
		return text
	}
	raw := s.Text()
	if alwaysCompact || spansLines(raw) {
		return compact(raw)
	}
	return raw
}

func (f *JSONFormat) headers(r *record.Record) {
	s := &f.scan
	switch s.peek() {
	case '[':
		s.Elements("headers", func(int) { f.header(r) })
	case '{':
		s.Members("headers", func(name []byte) { f.addHeader(r, name, f.bytes("a header's value", false, false)) })
	default:
		if f.bytes("headers", false, false) != nil {
			s.Fail(`headers must be a list such as [{"key":"a","value":"1"}], an object such as {"a":"1"}, or null`)
		}
	}
}

func (f *JSONFormat) header(r *record.Record) {
	s := &f.scan
	var key, value []byte
	var seen fieldSet
	s.Members("a header", func(name []byte) {
		field := hasValue
		switch string(name) {
		case "key":
			key, field = s.Unquoted("a header's key"), hasKey
		case "key_base64":
			key, field = s.Binary("a header's key_base64"), hasKey
		case "value":
			value = f.bytes("a header's value", false, false)
		case "value_base64":
			value = s.Binary("a header's value_base64")
		default:
			s.Fail("the field %q is unknown: a header has a key and a value", excerpt(name))
		}
		seen.add(field, name, s)
	})
	if key == nil || seen&hasValue == 0 {
		s.Fail(`a header needs a "key", which is text, and a "value", which may be null`)
	}
	f.addHeader(r, key, value)
}

func (f *JSONFormat) addHeader(r *record.Record, key, value []byte) {
	f.scan.keep(f.Marker.checkHeaderKey(key))
	f.scan.AddHeader(r, key, value)
}
