package handlers

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"nullgate/internal/config"
	"nullgate/internal/problem"
	"nullgate/internal/suggest"
)

// query holds a request's parameters, over the defaults of its topic. A handler
// reads all that it knows and then calls done, which reports the first bad value,
// or a parameter that nobody read.
type query struct {
	params   []param
	defaults []map[string]string
	known    []string
	err      error
}

type param struct {
	name, value string
	read        bool
}

const maxParams = 1024

// parse does not use net/url's parser, which drops any pair with a ";" in it.
func (q *query) parse(raw string, rules []config.TopicRule, topic string) {
	for i := range rules {
		if rules[i].Matches(topic) {
			q.defaults = append(q.defaults, rules[i].Defaults)
		}
	}
	for pair := range strings.SplitSeq(raw, "&") {
		rawName, rawValue, _ := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(rawName)
		value, valueErr := url.QueryUnescape(rawValue)
		switch {
		case pair == "":
		case len(q.params) == maxParams:
			q.fail(problem.InvalidParameter.New("a request may have %d parameters", maxParams))
		case nameErr != nil || valueErr != nil:
			q.fail(problem.InvalidParameter.New("parameter %.60q has a %% that is no escape; write a percent sign as %%25", rawName))
		default:
			q.params = append(q.params, param{name: name, value: value})
		}
	}
}

func (q *query) fail(err error) {
	if q.err == nil {
		q.err = err
	}
}

// reject fails with what is wrong with a parameter's value.
func (q *query) reject(name, value string, reason error) {
	if p, ok := errors.AsType[*problem.Problem](reason); ok {
		q.fail(p)
	} else {
		q.fail(problem.InvalidParameter.New("%s=%.60q %v", name, value, reason).With("parameter", name))
	}
}

func (q *query) done() error {
	for _, p := range q.params {
		if !p.read && q.err == nil {
			known := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(q.known))), func(name string) bool { return name == "access_token" })
			return problem.UnknownParameter.New("this request takes no parameter %.60q%s", p.name, suggest.Nearest(p.name, known))
		}
	}
	return q.err
}

// all returns the request's values of a parameter that may repeat.
func (q *query) all(name string) (values []string) {
	if len(q.params) == 0 {
		return nil
	}
	q.known = append(q.known, name)
	for i := range q.params {
		if p := &q.params[i]; p.name == name {
			p.read, values = true, append(values, p.value)
		}
	}
	return values
}

// given returns the request's own value of a parameter.
func (q *query) given(name string) (string, bool) {
	values := q.all(name)
	if len(values) == 0 {
		return "", false
	}
	if len(values) > 1 {
		q.fail(problem.InvalidParameter.New("parameter %s is given %d times; give it once", name, len(values)).With("parameter", name))
	}
	return values[0], true
}

// ofTopic returns the operator's default, from the first rule that has one.
func (q *query) ofTopic(name string) (string, bool) {
	for _, defaults := range q.defaults {
		if value, ok := defaults[name]; ok {
			return value, true
		}
	}
	return "", false
}

func (q *query) lookup(name string) (string, bool) {
	if value, ok := q.given(name); ok {
		return value, true
	}
	return q.ofTopic(name)
}

// parsed returns a parameter as parse reads it, or otherwise if it is not set.
func parsed[T any](q *query, name string, otherwise T, parse func(string) (T, error)) T {
	text, ok := q.lookup(name)
	if !ok {
		return otherwise
	}
	value, err := parse(text)
	if err != nil {
		q.reject(name, text, err)
		return otherwise
	}
	return value
}

func (q *query) bool(name string, otherwise bool) bool {
	return parsed(q, name, otherwise, func(text string) (bool, error) {
		value, err := strconv.ParseBool(strings.ToLower(strings.TrimSpace(text)))
		if err != nil {
			return false, errors.New("must be true or false")
		}
		return value, nil
	})
}

func (q *query) number(name string, otherwise, least, most int64) int64 {
	return parsed(q, name, otherwise, func(text string) (int64, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("must be a whole number from %d to %d", least, most)
		}
		return n, nil
	})
}

// bytes returns nil for a parameter that is not set, which an empty one is not.
func (q *query) bytes(name string) []byte {
	if text, ok := q.given(name); ok {
		return append([]byte{}, text...)
	}
	return nil
}

// oneOf returns one of the choices, the first by default.
func oneOf[T ~string](q *query, name string, choices ...T) T {
	text, ok := q.lookup(name)
	if !ok {
		return choices[0]
	}
	var names []string
	for _, choice := range choices {
		if strings.EqualFold(text, string(choice)) {
			return choice
		}
		if choice != "" {
			names = append(names, string(choice))
		}
	}
	q.reject(name, text, errors.New("must be one of "+strings.Join(names, ", ")))
	return choices[0]
}
