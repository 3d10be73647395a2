// Package filter tests records by key, by header and by CEL expression.
package filter

import (
	"bytes"
	"strings"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// Conditions are a request's filters, all of which must hold. An empty field
// is no condition.
type Conditions struct {
	Keys       [][]byte // any of them; an empty one is the empty key, never null
	KeyPrefix  []byte
	Headers    []string // each NAME or NAME:VALUE
	Expression string   // in CEL
	Text       string   // in the key or the value, in any letter case
}

// Filter is Conditions made ready to run. Goroutines may share it.
type Filter struct {
	keys       map[string]bool
	prefix     []byte
	headers    []Header
	expression *Expression
	text       []byte // in lower case
}

// New returns a problem.InvalidFilter if a condition is badly written.
func New(c Conditions) (f Filter, err error) {
	f.prefix, f.text = c.KeyPrefix, bytes.ToLower([]byte(c.Text))
	if len(c.Keys) > 0 {
		f.keys = make(map[string]bool, len(c.Keys))
		for _, key := range c.Keys {
			f.keys[string(key)] = true
		}
	}
	for _, header := range c.Headers {
		name, value, hasValue := strings.Cut(header, ":")
		if name == "" {
			return f, problem.InvalidFilter.New("header=%q names no header; write header=NAME or header=NAME:VALUE", header)
		}
		f.headers = append(f.headers, Header{name, value, hasValue})
	}
	if c.Expression != "" {
		f.expression, err = Compile(c.Expression)
	}
	return f, err
}

// MatchesKey tests the conditions on the key alone.
func (f *Filter) MatchesKey(key []byte) bool {
	if f.keys != nil && (key == nil || !f.keys[string(key)]) {
		return false
	}
	return len(f.prefix) == 0 || bytes.HasPrefix(key, f.prefix)
}

// matchesEnvelope tests the conditions on the key and the headers.
func (f *Filter) matchesEnvelope(r *record.Record) bool {
	for _, header := range f.headers {
		if !header.Matches(r) {
			return false
		}
	}
	return f.MatchesKey(r.Key)
}

func (f *Filter) matchesText(r *record.Record) bool {
	return len(f.text) == 0 || containsInLowerCase(r.Key, f.text) || containsInLowerCase(r.Value, f.text)
}

// Matches tests every condition, the cheap ones first; ok is false if the
// expression cannot be evaluated on r.
func (f *Filter) Matches(r *record.Record, vars *Variables) (matches, ok bool) {
	if !f.matchesEnvelope(r) || !f.matchesText(r) {
		return false, true
	}
	if f.expression == nil {
		return true, true
	}
	matches, ok = f.expression.Eval(r, vars)
	if !ok && r.IsTombstone() { // A condition on the value must hide no delete.
		return true, true
	}
	return matches, ok
}

// Header asks for any header with a name, and perhaps a value.
type Header struct {
	Name, value string
	hasValue    bool
}

// Matches reports whether r has such a header.
func (f Header) Matches(r *record.Record) bool {
	for i := range r.Headers {
		h := &r.Headers[i]
		if h.Key == f.Name && (!f.hasValue || h.Value != nil && string(h.Value) == f.value) {
			return true
		}
	}
	return false
}
