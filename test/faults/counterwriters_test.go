//go:build kafka

package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	countersTopic = "counters"
	// counterLimit is where writers move on to a new counter, so that If-None-Match is raced for often.
	counterLimit = 20
	// countersAtOnce is how many are raised at a time, so that their writes share transactions.
	countersAtOnce = 5
)

// counters numbers the increments and keeps them.
type counters struct {
	mu         sync.Mutex
	increments []*Increment
	highest    map[string]int // acknowledged, by key
	// refusals are the reads that got an answer which no retry should mend.
	refusals []Violation
}

func (c *counters) floor(key string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.highest[key]
}

func (c *counters) add(i *Increment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i.Request = len(c.increments)
	c.increments = append(c.increments, i)
}

func (c *counters) acknowledge(i *Increment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.highest[i.Key] = max(c.highest[i.Key], i.Read+1)
}

func (c *counters) refused(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refusals = append(c.refusals, Violation{Refused, "a read of a counter: " + err.Error()})
}

// counterWriter raises a counter that two others are raising too.
type counterWriter struct {
	*sender
	*counters
	counter int
}

func counterPath(key string) string { return "/v1/topics/" + countersTopic + "/keys/" + key }

func (w *counterWriter) run(ctx, test context.Context) {
	for rest(ctx, time.Duration(w.random.IntN(100))*time.Millisecond) {
		i := &Increment{Key: fmt.Sprint(CounterPrefix, w.counter)}
		i.Floor = w.floor(i.Key)
		err := w.read(test, w.anyGateway(w.random), i)
		if _, refused := errors.AsType[refusal](err); refused {
			w.refused(err)
		}
		if err != nil {
			continue
		}
		if w.add(i); i.Read >= counterLimit {
			w.counter += countersAtOnce
		} else {
			w.write(test, i)
		}
	}
}

// read fills in a counter's count and ETag.
func (w *counterWriter) read(ctx context.Context, addr string, i *Increment) error {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	return w.roundTrip(ctx, http.MethodGet, addr, counterPath(i.Key), http.Header{}, nil, func(resp *http.Response, body io.Reader) error {
		var a Attempt
		if err := a.read(resp, body); err != nil || a.Code == "key_not_found" {
			return err
		}
		if a.Status != http.StatusOK {
			return judge(a.Status, a.Body)
		}
		count, _, err := ParseCounter(a.Body)
		if err != nil {
			return refusal{fmt.Errorf("%q: %w", a.Body, err)}
		}
		i.Read, i.ETag = count, a.ETag
		return nil
	})
}

func (w *counterWriter) write(ctx context.Context, i *Increment) {
	r := newRequest(http.MethodPut, counterPath(i.Key), "", fmt.Sprint("increment-", i.Request), []byte(i.Value()), &i.Attempts)
	if i.Read == 0 {
		r.header.Set("If-None-Match", "*")
	} else {
		r.header.Set("If-Match", i.ETag)
	}
	if a := w.deliver(ctx, r); a != nil && a.Status == http.StatusOK {
		w.acknowledge(i)
	}
	if w.random.IntN(4) == 0 { // by now the condition is false, and the answer must not change for that
		w.deliver(ctx, r)
	}
	w.completed.Add(1)
}

// writeOtherKeys puts records between the counters', straight to the brokers.
func writeOtherKeys(ctx context.Context, client *kgo.Client) {
	for n := 0; rest(ctx, 10*time.Millisecond); n++ {
		client.TryProduce(ctx, &kgo.Record{Topic: countersTopic, Key: fmt.Append(nil, "other-", n%100), Value: fmt.Append(nil, n)}, nil)
	}
}
