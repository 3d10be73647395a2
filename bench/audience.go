package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

// audience is many EventSources. Each checks that it gets the deck's records in
// order, with no gap and no repeat, across reconnections too.
type audience struct {
	target    *target
	deck      []kgo.Record
	listeners []listener
	arrivals  chan time.Time
	failures  chan error
	listening sync.WaitGroup
}

type listener struct {
	conn   *rawConn
	lastID []byte
	heard  int
}

func newAudience(t *target, deck []kgo.Record, size int) *audience {
	return &audience{
		target: t, deck: deck, listeners: make([]listener, size),
		arrivals: make(chan time.Time, size), failures: make(chan error, size),
	}
}

// join connects everyone at once, and returns when all have their headers.
func (a *audience) join() error {
	var group errgroup.Group
	for i := range a.listeners {
		l := &a.listeners[i]
		group.Go(func() error {
			body, err := a.connect(l)
			if err == nil {
				a.listening.Go(func() {
					if err := a.listen(l, body); !errors.Is(err, net.ErrClosed) {
						a.failures <- err
					}
				})
			}
			return err
		})
	}
	return group.Wait()
}

func (a *audience) connect(l *listener) (_ io.Reader, err error) {
	header := http.Header{"Accept": {"text/event-stream"}}
	if l.lastID != nil {
		header.Set("Last-Event-ID", string(l.lastID))
	}
	if l.conn, err = a.target.dialRaw(); err != nil {
		return nil, err
	}
	path := fmt.Sprintf("/v1/topics/%s/stream?from=latest", a.target.topic.name(0))
	return open(l.conn, a.target.newRequest(http.MethodGet, path, header, nil))
}

func (a *audience) listen(l *listener, body io.Reader) error {
	for lines := bufio.NewReaderSize(body, 1<<10); ; {
		line, err := lines.ReadSlice('\n')
		if err != nil {
			return fmt.Errorf("a stream ended: %w", err)
		}
		if id, ok := bytes.CutPrefix(line, []byte("id: ")); ok {
			l.lastID = append(l.lastID[:0], bytes.TrimSpace(id)...)
		} else if key, ok := bytes.CutPrefix(line, []byte(`data: {"key":"`)); ok {
			if want := a.deck[l.heard%len(a.deck)].Key; !bytes.HasPrefix(key, want) {
				return fmt.Errorf("a stream's record %d should have the key %s: %s", l.heard, want, line)
			}
			l.heard++
			a.arrivals <- time.Now()
		}
	}
}

// await waits until everyone has one more record, and says how long after start.
func (a *audience) await(start time.Time) (latencies, error) {
	took := make(latencies, 0, len(a.listeners))
	for deadline := time.After(time.Minute); len(took) < len(a.listeners); {
		select {
		case at := <-a.arrivals:
			took = append(took, at.Sub(start))
		case err := <-a.failures:
			return nil, err
		case <-deadline:
			return nil, checkCount("streams with the record after a minute", len(took), len(a.listeners))
		}
	}
	return took, nil
}

func (a *audience) leave() {
	for i := range a.listeners {
		if c := a.listeners[i].conn; c != nil {
			c.Close()
		}
	}
	a.listening.Wait()
}
