package tombstone

import (
	"bytes"
	"strings"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// Filters are a request's conditions, all of which must hold. An empty field
// is no condition.
type Filters struct {
	Keys       [][]byte // any of them; an empty one is the empty key, never null
	KeyPrefix  []byte
	Headers    []string // each NAME or NAME:VALUE
	Expression string   // in CEL
}

// selection is Filters made ready to run.
type selection struct {
	keys       map[string]bool
	prefix     []byte
	headers    []headerFilter
	expression *expression
}

func newSelection(filters Filters) (selection, error) {
	s := selection{prefix: filters.KeyPrefix}
	if len(filters.Keys) > 0 {
		s.keys = make(map[string]bool, len(filters.Keys))
		for _, key := range filters.Keys {
			s.keys[string(key)] = true
		}
	}
	for _, header := range filters.Headers {
		name, value, hasValue := strings.Cut(header, ":")
		if name == "" {
			return s, problem.InvalidFilter.New("header=%q names no header; write header=NAME or header=NAME:VALUE", header)
		}
		s.headers = append(s.headers, headerFilter{name, value, hasValue})
	}
	var err error
	if filters.Expression != "" {
		s.expression, err = compile(filters.Expression)
	}
	return s, err
}

func (s *selection) matchesKey(key []byte) bool {
	if s.keys != nil && (key == nil || !s.keys[string(key)]) {
		return false
	}
	return len(s.prefix) == 0 || bytes.HasPrefix(key, s.prefix)
}

// judge tries the cheap conditions first.
func (s *selection) judge(r *record.Record, vars *variables) Verdict {
	if !s.matchesKey(r.Key) {
		return Filtered
	}
	for _, header := range s.headers {
		if !header.matches(r) {
			return Filtered
		}
	}
	if s.expression == nil {
		return Deliver
	}
	switch holds, ok := s.expression.eval(r, vars); {
	case holds:
		return Deliver
	case ok:
		return Filtered
	case r.IsTombstone(): // A condition on the value must hide no delete.
		return Deliver
	default:
		return FilterError
	}
}

// headerFilter asks for any header with a name, and perhaps a value.
type headerFilter struct {
	name, value string
	hasValue    bool
}

func (f headerFilter) matches(r *record.Record) bool {
	for i := range r.Headers {
		h := &r.Headers[i]
		if h.Key == f.name && (!f.hasValue || h.Value != nil && string(h.Value) == f.value) {
			return true
		}
	}
	return false
}
