package codec

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"nullgate/internal/jsonsyntax"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

const jsonSpace = " \t\r\n"

// errSyntax stands for any fault of syntax. Finish explains it.
var errSyntax = problem.InvalidBody.New("the JSON is not valid")

// Scanner reads the JSON values that records are made of. Its first fault
// sticks, and ends every loop. The text must be valid UTF-8.
type Scanner struct {
	text  []byte
	next  int
	spare []byte // room for strings that have escapes
	Fault *problem.Problem
}

// Start points the scanner at a new text.
func (s *Scanner) Start(text []byte) { *s = Scanner{text: text} }

// Fail records a fault in a record, unless there is one already.
func (s *Scanner) Fail(format string, args ...any) {
	s.keep(problem.InvalidRecord.New(format, args...))
}

func (s *Scanner) keep(fault *problem.Problem) {
	if s.Fault == nil {
		s.Fault = fault
	}
}

// peek returns the first byte of the next token.
func (s *Scanner) peek() byte {
	s.next = jsonsyntax.SkipSpace(s.text, s.next)
	return jsonsyntax.At(s.text, s.next)
}

// accept consumes the next token if it is c.
func (s *Scanner) accept(c byte) bool {
	found := s.peek() == c
	if found {
		s.next++
	}
	return found
}

// expect reports whether the next value starts with c, and fails if not.
func (s *Scanner) expect(c byte, what, kind string) bool {
	found := s.peek() == c
	if !found {
		raw := s.Text()
		s.Fail("%s must be a JSON %s, not %s", what, kind, excerpt(raw))
	}
	return found
}

// more reports whether the object or array has another item, and moves to it.
func (s *Scanner) more(first bool, closer byte) bool {
	if first {
		s.next++
	}
	if s.Fault != nil || s.accept(closer) {
		return false
	}
	if !first && !s.accept(',') {
		s.keep(errSyntax)
	}
	return s.Fault == nil
}

// name reads a member up to its value.
func (s *Scanner) name() []byte {
	if s.peek() != '"' {
		s.keep(errSyntax)
	}
	name := s.Unquoted("a field's name")
	if !s.accept(':') {
		s.keep(errSyntax)
	}
	return name
}

// Members calls each for the members of the next value, an object. Each must
// consume the member's value.
func (s *Scanner) Members(what string, each func(name []byte)) {
	if s.expect('{', what, "object") {
		for first := true; s.more(first, '}'); first = false {
			each(s.name())
		}
	}
}

// Elements calls each for the elements of the next value, an array.
func (s *Scanner) Elements(what string, each func(index int)) {
	if s.expect('[', what, "array") {
		for i := 0; s.more(i == 0, ']'); i++ {
			each(i)
		}
	}
}

// SkipNull consumes the next value if it is null.
func (s *Scanner) SkipNull() bool {
	null := s.peek() == 'n'
	if null {
		s.Text()
	}
	return null
}

// Text returns the next value as it was written, and nil if it is not valid.
func (s *Scanner) Text() []byte {
	start := jsonsyntax.SkipSpace(s.text, s.next)
	switch end := jsonsyntax.SkipValue(s.text, start, MaxNesting); end {
	case jsonsyntax.Invalid:
		s.keep(errSyntax)
	case jsonsyntax.TooDeep:
		s.Fail("JSON may be nested %d deep; send this value as a string", MaxNesting)
	default:
		s.next = end
		return s.text[start:end]
	}
	return nil
}

// Unquoted returns the bytes of the next value, a string, and never nil.
func (s *Scanner) Unquoted(what string) []byte {
	if !s.expect('"', what, "string") {
		return []byte{}
	}
	start := s.next + 1
	end := jsonsyntax.SkipPlain(s.text, start)
	if jsonsyntax.At(s.text, end) != '"' {
		return s.unescaped(what, start, end)
	}
	s.next = end + 1
	return s.text[start:end]
}

// unescaped is Unquoted for a string that is plain only up to its first escape.
func (s *Scanner) unescaped(what string, start, escape int) []byte {
	if rest := len(s.text) - start; cap(s.spare) < min(rest, 512) {
		s.spare = make([]byte, 0, min(rest, 8<<10))
	}
	text, end := jsonsyntax.AppendUnescaped(append(s.spare, s.text[start:escape]...), s.text, escape)
	switch {
	case jsonsyntax.At(s.text, end) == '"':
		s.next = end + 1
	case s.Text() != nil: // which fails by itself if the syntax is at fault
		s.Fail(`%s holds half of a surrogate pair (\uD800 to \uDFFF), which has no UTF-8 form; send the bytes as base64`, what)
	}
	s.spare = text[len(text):]
	return slices.Clip(text)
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
	if s.peek() != '"' {
		n := s.Count("timestamp, in epoch milliseconds,", 64)
		if 1e9 <= n && n < 1e10 {
			s.Fail("timestamp %d looks like seconds. As milliseconds it is in 1970, and the record would expire at once; multiply it by 1000, or write the time in RFC 3339", n)
		}
		return n
	}
	text := s.Unquoted("timestamp")
	t, err := time.Parse(time.RFC3339, strings.Replace(string(text), " ", "T", 1)) // which RFC 3339 allows too
	if err != nil || t.UnixMilli() < 0 {
		s.Fail("timestamp %q must be epoch milliseconds, or an RFC 3339 time from 1970 on with its zone, such as 2027-01-02T10:00:00Z", excerpt(text))
	}
	return t.UnixMilli()
}

// AddHeader gives r one more header, unless it has too many.
func (s *Scanner) AddHeader(r *record.Record, key, value []byte) { s.keep(addHeader(r, key, value)) }

// Finish returns the scan's fault, if any. A syntax error comes with its column,
// and with its line in the text.
func (s *Scanner) Finish() (fault *problem.Problem, line int) {
	text := s.text
	if jsonsyntax.SkipSpace(text, s.next) < len(text) {
		s.keep(errSyntax)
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
	if strings.HasSuffix(syntax.Error(), "after top-level value") {
		hint = "; put several records in an array, or one on each line as application/x-ndjson, sent by curl --data-binary and not -d"
	}
	return problem.InvalidBody.New("the JSON is not valid at column %d: %v%s", column, syntax, hint), 1 + bytes.Count(before, []byte("\n"))
}

// compact returns valid JSON less its white space, uncopied if it has none.
func compact(raw []byte) []byte {
	if !bytes.ContainsAny(raw, jsonSpace) {
		return raw
	}
	return jsonsyntax.AppendCompact(make([]byte, 0, len(raw)), raw)
}

func spansLines(text []byte) bool {
	return bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\r') >= 0
}
