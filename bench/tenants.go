package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func tenantScenarios() []scenario {
	few, many := nullgate("100 streams", topicSpec{Use: live}, prefixes{100}), nullgate("10,000 streams", topicSpec{Use: live}, prefixes{10_000})
	one, ten := topicSpec{Use: scanned}, topicSpec{Use: scanned, Topics: 10, Copies: 60}
	backlog := topicSpec{Use: stored, Keys: 1000, Copies: 100}
	return []scenario{
		{
			name: "tenant/prefixes", about: "25,000 records at 20,000 a second, each for one SSE stream's key prefix", fresh: true,
			contenders: []contender{few, many},
			ratios:     []ratio{{metric: cpu, of: many.name, against: few.name}},
		},
		compare("tenant/topics-ndjson", "One NDJSON stream", []contender{nullgate("1 topic", one, read{}), nullgate("10 topics", ten, read{})}),
		compare("tenant/topics-sse", "One SSE stream, with its ids", []contender{nullgate("1 topic", one, read{format: "sse"}), nullgate("10 topics", ten, read{format: "sse"})}),
		compare("group/acks", "One worker on a backlog, which acks every record", []contender{
			nullgate("", backlog, worker{}), nullgate("max.unacked=1", backlog, worker{"max.unacked=1"}),
		}),
	}
}

// prefixes holds live streams, each with its own key prefix, while another client writes at a steady rate.
// Its times are from when a record was due to be written until its stream had it.
type prefixes struct{ streams int }

func (p prefixes) prepare(t *target) (round, error) {
	const records, perSecond = 25_000, 20_000
	prefixOf := func(stream int) string { return fmt.Sprintf("tenant-%d/", stream) }
	value := t.topic.deck()[0].Value
	return func(time.Duration) (figures, error) {
		var listening sync.WaitGroup
		defer listening.Wait()
		arrivals, failures := make(chan [2]int64, records), make(chan error, p.streams) // a record's number, and the time
		for stream := range p.streams {
			c, err := t.dialRaw()
			if err != nil {
				return nil, err
			}
			defer c.Close()
			body, err := open(c, t.get(fmt.Sprintf("/v1/topics/%s/stream?from=latest&format=sse&key.prefix=%s", t.topic.name(0), prefixOf(stream))))
			if err != nil {
				return nil, err
			}
			listening.Go(func() { failures <- listenFor(prefixOf(stream), body, arrivals) })
		}
		return t.timed(1, func() (took latencies, _ error) {
			start, random := time.Now(), rand.New(rand.NewPCG(1, 2))
			due := func(n int64) time.Time { return start.Add(time.Duration(n) * time.Second / perSecond) }
			for n := range int64(records) {
				time.Sleep(time.Until(due(n)))
				key := fmt.Append(nil, prefixOf(random.IntN(p.streams)), n)
				t.topic.client.Produce(context.Background(), &kgo.Record{Topic: t.topic.name(0), Key: key, Value: value}, nil)
			}
			for deadline := time.After(time.Minute); len(took) < records; {
				select {
				case arrival := <-arrivals:
					took = append(took, time.Unix(0, arrival[1]).Sub(due(arrival[0])))
				case err := <-failures:
					return nil, err
				case <-deadline:
					return nil, checkCount("deliveries after a minute", len(took), records)
				}
			}
			return took, nil
		})
	}, nil
}

func listenFor(prefix string, body io.Reader, arrivals chan<- [2]int64) error {
	for lines := bufio.NewReaderSize(body, 1<<10); ; {
		line, err := lines.ReadSlice('\n')
		if err != nil {
			return fmt.Errorf("a stream ended: %w", err)
		}
		if rest, isRecord := bytes.CutPrefix(line, []byte(`data: {"key":"`)); isRecord {
			key, _, _ := bytes.Cut(rest, []byte(`"`))
			n, err := strconv.ParseInt(strings.TrimPrefix(string(key), prefix), 10, 64)
			if err != nil {
				return fmt.Errorf("the stream of %s got %s", prefix, line)
			}
			arrivals <- [2]int64{n, time.Now().UnixNano()}
		}
	}
}

// worker reads a new group's stream, and acks each record before it takes the next.
type worker struct{ query string }

func (w worker) prepare(t *target) (round, error) {
	return func(length time.Duration) (figures, error) {
		group, topic := fmt.Sprint("worker-", time.Now().UnixNano()), "/v1/topics/"+t.topic.name(0)
		c, err := t.dialRaw()
		if err != nil {
			return nil, err
		}
		defer c.Close()
		body, err := open(c, t.get(topic+"/stream?group="+group+"&"+w.query))
		if err != nil {
			return nil, err
		}
		lines := bufio.NewReader(body)
		return t.timed(1, func() (latencies, error) {
			return t.loop(raw, 1, length, func(c conn, _ int) error {
				line, err := lines.ReadSlice('\n')
				if err != nil {
					return err
				}
				_, token, _ := bytes.Cut(line, []byte(`,"ack":`))
				return call(c, t.newRequest(http.MethodPost, topic+"/groups/"+group+"/ack", nil, append([]byte(`{"ack":`), token...)), io.Discard)
			})
		})
	}, nil
}
