package codec

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

const jsonSpace = " \t\r\n"

// errSyntax stands for any fault that the tokenizer finds. Finish explains it.
var errSyntax = problem.InvalidBody.New("the JSON is not valid")

// Scanner reads the JSON values that records are made of. Its first fault
// sticks, and ends every loop. The text must be valid UTF-8.
type Scanner struct {
	jx.Decoder
	Fault *problem.Problem
}

// Start points the scanner at a new text.
func (s *Scanner) Start(text []byte) {
	s.ResetBytes(text)
	s.Fault = nil
}

// Fail records a fault in a record, unless there is one already.
func (s *Scanner) Fail(format string, args ...any) {
	if s.Fault == nil {
		s.Fault = problem.InvalidRecord.New(format, args...)
	}
}

func (s *Scanner) keep(fault *problem.Problem) {
	if s.Fault == nil {
		s.Fault = fault
	}
}

func (s *Scanner) check(err error) {
	if err != nil {
		s.keep(errSyntax)
	}
}

// Expect reports whether the next value has the given type, and fails if not.
func (s *Scanner) Expect(want jx.Type, what string) bool {
	got := s.Next()
	if got != want {
		raw := s.Text()
		s.Fail("%s must be a JSON %s, not %s", what, want, excerpt(raw))
	}
	return got == want
}

// Members calls each for the members of the next value, an object. Each must
// consume the member's value.
func (s *Scanner) Members(what string, each func(name []byte)) {
	if !s.Expect(jx.Object, what) {
		return
	}
	members, err := s.ObjIter()
	for s.check(err); s.Fault == nil && members.Next(); {
		each(members.Key())
	}
	s.check(members.Err())
}

// Elements calls each for the elements of the next value, an array.
func (s *Scanner) Elements(what string, each func(index int)) {
	if !s.Expect(jx.Array, what) {
		return
	}
	elements, err := s.ArrIter()
	s.check(err)
	for i := 0; s.Fault == nil && elements.Next(); i++ {
		each(i)
	}
	s.check(elements.Err())
}

// SkipNull consumes the next value if it is null.
func (s *Scanner) SkipNull() bool {
	null := s.Next() == jx.Null
	if null {
		s.check(s.Null())
	}
	return null
}

// Text returns the next value as it was written.
func (s *Scanner) Text() []byte {
	s.Next() // moves past white space
	raw, err := s.Raw()
	s.check(err)
	if tooDeep(raw) {
		s.Fail("JSON may be nested %d deep; send this value as a string", MaxNesting)
	}
	return raw
}

// Unquoted returns the bytes of the next value, a string, and never nil.
func (s *Scanner) Unquoted(what string) []byte {
	if !s.Expect(jx.String, what) {
		return []byte{}
	}
	raw := s.Text()
	if s.Fault != nil {
		return []byte{}
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	text, err := jx.DecodeBytes(raw).StrAppend(make([]byte, 0, len(raw)))
	s.check(err)
	if bytes.ContainsRune(text, utf8.RuneError) && hasLoneSurrogate(raw, text) {
		s.Fail(`%s holds half of a surrogate pair (\uD800 to \uDFFF), which has no UTF-8 form; send the bytes as base64`, what)
	}
	return text
}

// hasLoneSurrogate reports whether text holds more U+FFFD than its source raw
// spelled out, which is what the tokenizer makes of half a pair.
func hasLoneSurrogate(raw, text []byte) bool {
	replacement := []byte(string(utf8.RuneError))
	escapes := bytes.ToLower(bytes.ReplaceAll(raw, []byte(`\\`), []byte(" ")))
	return bytes.Count(text, replacement) > bytes.Count(raw, replacement)+bytes.Count(escapes, []byte(`\ufffd`))
}

// Binary returns the bytes of the next value, a base64 string or null.
func (s *Scanner) Binary(what string) []byte {
	if s.SkipNull() {
		return nil
	}
	data, err := base64.RawStdEncoding.AppendDecode([]byte{}, bytes.TrimRight(s.Unquoted(what), "=\r\n"))
	if err != nil {
		s.Fail("%s is not base64: %v", what, err)
	}
	return data
}

// Count returns the next value, a whole number from 0 that fits in bits.
func (s *Scanner) Count(what string, bits int) int64 {
	raw := s.Text()
	n, err := strconv.ParseInt(string(raw), 10, bits)
	if err != nil || n < 0 {
		s.Fail("%s must be a whole number from 0 up, not %s", what, excerpt(raw))
	}
	return n
}

// Partition returns the next value, a partition number or null.
func (s *Scanner) Partition(what string) int32 {
	if s.SkipNull() {
		return record.AnyPartition
	}
	return int32(s.Count(what, 32))
}

// Timestamp returns the next value, an RFC 3339 time, epoch milliseconds or null.
func (s *Scanner) Timestamp() int64 {
	if s.SkipNull() {
		return record.NoTimestamp
	}
	if s.Next() != jx.String {
		return s.Count("timestamp, in epoch milliseconds,", 64)
	}
	text := s.Unquoted("timestamp")
	t, err := time.Parse(time.RFC3339, string(text))
	if err != nil || t.UnixMilli() < 0 {
		s.Fail("timestamp %q must be epoch milliseconds, or an RFC 3339 time from 1970 on with its zone, such as 2027-01-02T10:00:00Z", excerpt(text))
	}
	return t.UnixMilli()
}

// AddHeader gives r one more header, unless it has too many.
func (s *Scanner) AddHeader(r *record.Record, key, value []byte) { s.keep(addHeader(r, key, value)) }

// Finish returns the scan's fault, if any, given the text that it started on.
// A syntax error comes with its column, and with its line in text.
func (s *Scanner) Finish(text []byte) (fault *problem.Problem, line int) {
	if s.Fault == nil && !atEnd(&s.Decoder) {
		s.Fault = errSyntax
	}
	if s.Fault != errSyntax { //nolint:errorlint // identity, on a hot path
		return s.Fault, 0
	}
	// The standard parser is slower, but explains itself better.
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
	if !ok {
		return errSyntax, 1
	}
	before := text[:syntax.Offset]
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	hint := ""
	if bytes.HasSuffix([]byte(syntax.Error()), []byte("after top-level value")) {
		hint = "; put several records in an array, or one on each line as application/x-ndjson"
	}
	return problem.InvalidBody.New("the JSON is not valid at column %d: %v%s", column, syntax, hint), 1 + bytes.Count(before, []byte("\n"))
}

func atEnd(d *jx.Decoder) bool { return d.Next() == jx.Invalid && errors.Is(d.Skip(), io.EOF) }

// compact removes the white space between the tokens of valid JSON.
func compact(raw []byte) []byte {
	if !bytes.ContainsAny(raw, jsonSpace) {
		return raw
	}
	out := bytes.NewBuffer(make([]byte, 0, len(raw)))
	_ = json.Compact(out, raw) // the scanner has checked it
	return out.Bytes()
}

func spansLines(text []byte) bool {
	return bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\r') >= 0
}

// tooDeep reports whether valid JSON nests past MaxNesting.
func tooDeep(raw []byte) bool {
	if len(raw) <= 2*MaxNesting || bytes.Count(raw, []byte("["))+bytes.Count(raw, []byte("{")) <= MaxNesting {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(raw) && depth <= MaxNesting; i++ {
		switch c := raw[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > MaxNesting
}
