package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"
)

func keyScenarios() []scenario {
	return []scenario{randomKeyReads(), indexBuild(), bulkErasure(), bulkTombstones()}
}

// roomy has the memory for the values of ten million keys.
var roomy = program{budget: "4GiB"}

func randomKeyReads() scenario {
	million, tenMillion := topicSpec{Use: stored, Keys: 1_000_000, Copies: 1}, topicSpec{Use: stored, Keys: 10_000_000, Copies: 1}
	empty := playing(emptyRole, million, keyReads{})
	small, large := nullgate("1 M keys", million, keyReads{}), nullgate("10 M keys", tenMillion, keyReads{}).as(roomy)
	uncached := nullgate("10 M keys, most values not cached", tenMillion, keyReads{})
	return scenario{
		name: "key/read", about: "Random keys, 64 connections; the rate is of answers",
		contenders: []contender{empty, small, large, uncached},
		ratios: []ratio{
			{metric: rate, of: small.name, against: empty.name},
			{metric: rate, of: large.name, against: small.name},
			{metric: rate, of: uncached.name, against: small.name},
		},
	}
}

func indexBuild() scenario {
	s := scenario{name: "key/index", about: "Building the key index, in a new process", fresh: true}
	for _, keys := range []int{1_000_000, 10_000_000} {
		topic, size := topicSpec{Use: stored, Keys: keys, Copies: 1}, showCount(float64(keys))
		plain, build := nullgate("plain read of "+size, topic, read{}), nullgate("index of "+size, topic, firstLookUp{})
		s.contenders = append(s.contenders, plain, build)
		s.ratios = append(s.ratios, ratio{metric: p50, of: build.name, against: plain.name})
	}
	return s
}

func bulkErasure() scenario {
	topic := topicSpec{Use: stored, Keys: 1_000_000, Copies: 10}
	plain, erase := nullgate("plain read", topic, read{}), nullgate("erasure", topic, erasure{keys: 100_000})
	return scenario{
		name: "key/erase", about: "Erasing 100,000 listed keys among 10,000,000 records", huge: true,
		contenders: []contender{plain, erase},
		ratios:     []ratio{{metric: p50, of: erase.name, against: plain.name}},
	}
}

func bulkTombstones() scenario {
	hashed := topicSpec{Use: stored, Shape: shape{Tombstones: true}, Keys: 1_000_000, Copies: 1, Compacted: true}
	unwatched, scattered := hashed, hashed
	unwatched.Keys++ // which gives it a topic of its own, whose writes the others need not read
	scattered.Scattered = true
	blind := bulk(lineBody)
	blind.query = "partition=hash"
	return compare("key/tombstones", "1,000 lines a request, a tenth tombstones, to a compacted topic of 1,000,000 keys", []contender{
		nullgate("partition=hash", unwatched, blind), nullgate("keys follow the hash", hashed, bulk(lineBody)), nullgate("keys do not", scattered, bulk(lineBody)),
	})
}

// awaitIndex has the gateway look a key up, which waits for the topic's index.
func (t *target) awaitIndex() error {
	r := t.newRequest(http.MethodPost, fmt.Sprintf(recordsPath, t.topic.name(0))+lineOptions+"partition=alive&dry_run=true", nil, []byte("key\tNULL\n"))
	return eventually(patience, func() error { _, err := t.fetch(r); return err })
}

// keyReads asks for keys at random, and checks each value.
type keyReads struct{}

func (keyReads) prepare(t *target) (round, error) {
	deck, random := t.topic.deck(), rand.New(rand.NewPCG(3, 4))
	requests, values := make([]*request, 200_000), make([][]byte, 200_000)
	for i := range requests {
		r := deck[random.IntN(len(deck))]
		requests[i] = t.get(fmt.Sprintf("/v1/topics/%s/keys/%s", t.topic.name(0), r.Key))
		if t.isGateway() {
			values[i] = r.Value
		}
	}
	if err := t.awaitIndex(); err != nil {
		return nil, err
	}
	asked := 0 // in earlier rounds, whose values would now be cached
	return t.warmed(func(length time.Duration) (figures, error) {
		return t.timed(1, func() (latencies, error) {
			took, err := t.loop(raw, 64, length, func(c conn, n int) error {
				n = (asked + n) % len(requests)
				rest := prefixOf(values[n])
				return cmp.Or(call(c, requests[n], &rest), checkCount("missing bytes of a value", len(rest), 0))
			})
			asked += len(took)
			return took, err
		})
	})
}

// prefixOf is a writer that takes only its own bytes, in order.
type prefixOf []byte

func (want *prefixOf) Write(p []byte) (int, error) {
	rest, ok := bytes.CutPrefix(*want, p)
	if !ok {
		return 0, fmt.Errorf("got %q, want %q", p, *want)
	}
	*want = rest
	return len(p), nil
}

// ReadFrom spares io.Copy a buffer for each reply.
func (want *prefixOf) ReadFrom(r io.Reader) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{want}, r, make([]byte, 256))
}

// firstLookUp times the building of an index. Its rate counts the topic's records.
type firstLookUp struct{}

func (firstLookUp) prepare(t *target) (round, error) {
	return func(time.Duration) (figures, error) {
		measured, err := t.timedOnce(t.topic.records(), t.awaitIndex)(0)
		if err != nil {
			return nil, err
		}
		gauge, err := t.gauges()
		measured[keyMemory] = gauge("index_key_bytes") / gauge("index_keys")
		return measured, cmp.Or(err, checkCount("keys in the index", int(gauge("index_keys")), t.topic.keys()))
	}, nil
}

// erasure erases other keys in each round. Its rate counts the topic's records.
type erasure struct{ keys int }

func (e erasure) prepare(t *target) (round, error) {
	deck := t.topic.deck()
	return func(time.Duration) (figures, error) {
		if len(deck) < e.keys {
			return nil, errors.New("every key has been erased; ask for fewer rounds")
		}
		var list []byte
		for _, r := range deck[:e.keys] {
			list = append(append(list, r.Key...), '\n')
		}
		deck = deck[e.keys:]
		r := t.newRequest(http.MethodPost, "/v1/topics/"+t.topic.name(0)+"/erase", nil, list)
		return t.timedWrites(t.topic.records(), e.keys, 0, func() (latencies, error) {
			return closedLoop(1, 1, 0, func(int, int) error { _, err := t.fetch(r); return err })
		})
	}, nil
}
