//go:build kafka

package faults

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"
)

const groupName = "workers"

// message is a record, an event or a page.
type message struct {
	Entry
	Event, Cursor, Ack string
	Records            []Entry
	Problem            struct {
		Status int
		Detail string
	}
}

// journal is a Reading in the making. A group's workers share one.
type journal struct {
	mu sync.Mutex
	Reading
	next [partitions]int64 // past the furthest record kept
}

func (j *journal) keep(entries []Entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.Connections = append(j.Connections, entries)
}

func (j *journal) saw(e Entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.next[e.Partition] = max(j.next[e.Partition], e.Offset+1)
}

func (j *journal) refused(reason string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.Refusals = append(j.Refusals, reason)
}

// settled reports whether the reader has come to ends, or has been refused.
func (j *journal) settled(ends [partitions]int64) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return reaches(j.next, ends) || len(j.Refusals) > 0
}

// reader follows the topic from its start, through either gateway.
type reader struct {
	*network
	*journal
	random  *rand.Rand
	connect func(*reader, context.Context) error
	cursor  string
	got     []Entry // on this connection
}

// A refusal is an answer that no retry should mend.
type refusal struct{ error }

func judge(status int, detail string) error {
	err := fmt.Errorf("%d: %s", status, detail)
	if status != http.StatusServiceUnavailable {
		return refusal{err}
	}
	return err
}

func (r *reader) run(ctx context.Context) {
	for rest(ctx, 200*time.Millisecond) {
		err := r.connect(r, ctx)
		if _, refused := errors.AsType[refusal](err); refused || errors.Is(err, errHung) {
			r.refused(err.Error())
		}
		r.keep(r.got)
		r.got = nil
	}
}

func (r *reader) take(entries ...Entry) {
	for _, e := range entries {
		r.got = append(r.got, e)
		r.saw(e)
	}
}

// get hands over each whole line of a reply.
func (r *reader) get(ctx context.Context, path string, header http.Header, each func(line string) error) error {
	return r.exchange(ctx, "GET", r.anyGateway(r.random), path+"&tombstones=pass", header, nil, func(status int, body io.Reader) error {
		for lines := bufio.NewReader(body); ; {
			line, err := lines.ReadString('\n')
			if err == nil && status != http.StatusOK {
				err = judge(status, line)
			} else if err == nil {
				err = each(strings.TrimSuffix(line, "\n"))
			}
			if err != nil {
				return err
			}
		}
	})
}

func parse(text string) (m message, _ error) {
	if err := json.Unmarshal([]byte(text), &m); err != nil {
		return m, refusal{fmt.Errorf("%w in %.200q", err, text)}
	}
	if m.Event == "failure" {
		return m, judge(m.Problem.Status, m.Problem.Detail)
	}
	return m, nil
}

// ndjson resumes from the cursor of the last event.
func (r *reader) ndjson(ctx context.Context) error {
	return r.get(ctx, "/stream?events=true&from="+r.cursor, http.Header{}, func(line string) error {
		m, err := parse(line)
		if m.Cursor != "" {
			r.cursor = m.Cursor
		} else if m.Key != "" {
			r.take(m.Entry)
		}
		return err
	})
}

// pages reads one page. Each has its cursor checked afresh, in the thick of a fault too.
func (r *reader) pages(ctx context.Context) error {
	path := "/records?limit=20000&tombstones=pass&from=" + r.cursor
	return r.exchange(ctx, "GET", r.anyGateway(r.random), path, http.Header{}, nil, func(status int, body io.Reader) error {
		page, err := io.ReadAll(body)
		if err != nil {
			return err
		} else if status != http.StatusOK {
			return judge(status, string(page))
		}
		m, err := parse(string(page))
		if err == nil {
			r.take(m.Records...)
			r.cursor = m.Cursor
		}
		return err
	})
}

// sse does as an EventSource: an event and its id count once its blank line has come.
func (r *reader) sse(ctx context.Context) error {
	header, fields := http.Header{"Accept": {"text/event-stream"}}, map[string]string{}
	if r.cursor != "earliest" {
		header.Set("Last-Event-ID", r.cursor)
	}
	return r.get(ctx, "/stream?from=earliest", header, func(line string) error {
		if line != "" {
			name, value, _ := strings.Cut(line, ":")
			fields[name] = strings.TrimPrefix(value, " ")
			return nil
		}
		defer clear(fields)
		if id, ok := fields["id"]; ok {
			r.cursor = id
		}
		if fields["data"] == "" {
			return nil
		}
		m, err := parse(fields["data"])
		if err == nil && fields["event"] == "" {
			r.take(m.Entry)
		}
		return err
	})
}

// worker is a member of the group. It acks at each event, and forgets whatever it
// has not acked when its connection ends, as if it had crashed.
func (r *reader) worker(ctx context.Context) error {
	var unacked []Entry
	return r.get(ctx, "/stream?events=true&group="+groupName, http.Header{}, func(line string) error {
		m, err := parse(line)
		if m.Key != "" {
			unacked = append(unacked, m.Entry)
		} else if err == nil && m.Ack != "" {
			var void bool
			if void, err = r.ack(ctx, m.Ack); !void {
				r.take(unacked...)
				unacked = nil
			}
		}
		return err
	})
}

// ack sends a token to either gateway. Void says that it certainly committed nothing.
func (r *reader) ack(ctx context.Context, token string) (void bool, _ error) {
	body := strings.NewReader(fmt.Sprintf(`{"ack":%q}`, token))
	err := r.exchange(ctx, "POST", r.anyGateway(r.random), "/groups/"+groupName+"/ack", http.Header{}, body, func(status int, body io.Reader) error {
		reply, err := io.ReadAll(body)
		if void = status == http.StatusConflict; void || status == http.StatusOK {
			return err
		}
		return judge(status, string(reply))
	})
	if _, refused := errors.AsType[refusal](err); refused || errors.Is(err, errHung) {
		return void, err
	}
	return void, nil // the next ack covers this one
}
