//go:build kafka

package faults

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var rounds = flag.Int("rounds", 1, "how many times to inject each strike; 10 covers every point with every strike")

// retryRun is a run whose writers send an Idempotency-Key, and whose gateways reach the brokers through a proxy.
type retryRun struct {
	*run
	counters
	proxy          *proxy
	retriers       []*retrier
	counterWriters []*counterWriter
	senders        []*sender // of both
}

func TestRetriesStoreOnceUnderFaults(t *testing.T) {
	began := time.Now()
	note := func(format string, args ...any) {
		t.Helper()
		t.Logf("%3.0fs %s", time.Since(began).Seconds(), fmt.Sprintf(format, args...))
	}
	r := newRetryRun(t)
	note("started")
	planned := plan(r.random, *rounds)
	limit := withFullPools(r.footprint(r.network.addrs[0]))
	r.work(func() {
		for range 4 {
			r.awaitProgress()
		}
	})
	r.awaitReplicas()
	r.nameTopics()
	limit.HeapMiB = r.footprints(limit).HeapMiB
	note("warm")

	r.work(func() {
		for _, s := range planned {
			if s.killsBroker {
				r.awaitReplicas()
			}
			r.awaitProgress()
			h := r.proxy.catch(s.point)
			note("%v, on gateway %d: %s", s.point, h.gateway, s.name)
			s.inject(r, h)
		}
		for r.awaitProgress(); r.acked.Load() < *minRecords; {
			r.awaitProgress()
		}
	})
	r.awaitReplicas()
	note("mended")
	r.awaitFootprints(limit)
	r.replayAfterRestart()
	note("checked, with violations %v", report(t, r.check()))
}

func newRetryRun(t *testing.T) *retryRun {
	r := &retryRun{proxy: &proxy{t: t}, counters: counters{highest: map[string]int{}}}
	c := startCluster(t, r.proxy)
	_, err := c.admin.CreateTopic(t.Context(), partitions, brokers, map[string]*string{"cleanup.policy": new("compact")}, countersTopic)
	must(t, err)
	r.run = newRun(c)
	newSender := func() *sender {
		s := &sender{network: r.network, random: r.fork()}
		r.senders = append(r.senders, s)
		return s
	}
	for _, s := range keyedStyles {
		r.retriers = append(r.retriers, &retrier{style: s, sender: newSender(), ledger: &r.ledger})
	}
	for i := range 3 * countersAtOnce {
		r.counterWriters = append(r.counterWriters, &counterWriter{sender: newSender(), counters: &r.counters, counter: i % countersAtOnce})
	}
	return r
}

// nameTopics tells the proxy the topics' ids, once a gateway has created the receipts topic.
func (r *retryRun) nameTopics() {
	r.ask("the topics exist", func(ctx context.Context) error {
		all, err := r.describe(ctx)
		byID := map[[16]byte]string{}
		for name, t := range all {
			byID[t.ID] = name
		}
		r.proxy.nameTopics(byID)
		return err
	})
}

// work has the writers write while meanwhile runs. It then lets each finish its request.
func (r *retryRun) work(meanwhile func()) {
	writing, stop := context.WithCancel(r.t.Context())
	finishing, giveUp := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	defer r.awaitAttempts()
	defer running.Wait()
	defer giveUp()
	defer stop()
	for _, w := range r.retriers {
		running.Go(func() { w.run(writing, finishing) })
	}
	for _, w := range r.counterWriters {
		running.Go(func() { w.run(writing, finishing) })
	}
	other := r.client()
	running.Go(func() { writeOtherKeys(writing, other) })

	meanwhile()
	stop()
	defer time.AfterFunc(patience, giveUp).Stop()
	running.Wait()
	must(r.t, unless(finishing.Err() == nil, "a writer's last request never succeeded"))
}

func (r *retryRun) awaitAttempts() {
	for _, s := range r.senders {
		s.pending.Wait()
	}
	r.transport.CloseIdleConnections()
}

// awaitProgress waits until every writer has finished the request that it is in, or its next.
func (r *retryRun) awaitProgress() {
	var before []int64
	for _, s := range r.senders {
		before = append(before, s.completed.Load())
	}
	for i, s := range r.senders {
		await(r.t, "the writers go on", func() error { return unless(s.completed.Load() > before[i], "writer %d does not", i) })
	}
}

// replayAfterRestart repeats requests from all through the run, to gateways that know only what Kafka holds.
func (r *retryRun) replayAfterRestart() {
	r.restartGateways()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	var replaying sync.WaitGroup
	for _, w := range r.retriers {
		replaying.Go(func() {
			for writes := range slices.Chunk(w.done, len(w.done)/(3**rounds+1)+1) {
				w.replay(ctx, writes[0])
			}
		})
	}
	replaying.Wait()
	r.awaitAttempts()
	must(r.t, ctx.Err())
}

func (r *retryRun) check() []Violation {
	// A last read of each counter, through each gateway, must give all that was acknowledged.
	for key, highest := range r.highest {
		for _, addr := range r.network.addrs {
			i := &Increment{Key: key, Floor: highest}
			await(r.t, "the counter can be read", func() error { return r.counterWriters[0].read(r.t.Context(), addr, i) })
			r.add(i)
		}
	}
	for _, w := range r.writes {
		must(r.t, w.conclude())
	}
	history := &History{Writes: r.writes, Log: r.readLog(topic, r.awaitStable(topic))}
	counterLog := r.readLog(countersTopic, r.awaitStable(countersTopic))
	r.summarize(history, counterLog)
	return slices.Concat(Check(history), CheckCounters(r.increments, counterLog), r.refusals)
}

func (r *retryRun) summarize(h *History, counterLog [][]Entry) {
	var batches, uploads, increments [][]*Attempt
	for _, w := range h.Writes {
		if w.Upload {
			uploads = append(uploads, w.Attempts)
		} else {
			batches = append(batches, w.Attempts)
		}
	}
	for _, i := range r.increments {
		if i.Attempts != nil {
			increments = append(increments, i.Attempts)
		}
	}
	r.t.Logf("%d requests: %v", len(batches), outcomes(batches))
	r.t.Logf("%d uploads: %v", len(uploads), outcomes(uploads))
	r.t.Logf("%d conditional writes: %v", len(increments), outcomes(increments))
	r.t.Logf("the longest time from a first attempt to its 200 was %v", slowest(slices.Concat(batches, uploads, increments)).Round(100*time.Millisecond))
	r.t.Logf("records: %d acknowledged, %d in the log", r.acked.Load(), count(h.Log))
	var total int
	for _, highest := range r.highest {
		total += highest
	}
	r.t.Logf("%d counters add up to %d, among %d records of their topic", len(r.highest), total, count(counterLog))
}

func slowest(requests [][]*Attempt) (longest time.Duration) {
	for _, attempts := range requests {
		if success := firstSuccess(attempts); success != nil {
			longest = max(longest, success.Ended.Sub(attempts[0].Sent))
		}
	}
	return longest
}

// outcomes counts attempts by their answer, and the requests whose only 200s were replays.
func outcomes(requests [][]*Attempt) map[string]int {
	counts := map[string]int{}
	for _, attempts := range requests {
		for _, a := range attempts {
			counts["attempts"]++
			if a.Replayed {
				counts["replayed"]++
			} else {
				counts[strings.TrimSpace(fmt.Sprint(a.Status, " ", a.Code))]++
			}
		}
		if firstSuccess(attempts) != nil && !slices.ContainsFunc(attempts, func(a *Attempt) bool { return a.Status == http.StatusOK && !a.Replayed }) {
			counts["known only by replay"]++
		}
	}
	return counts
}
