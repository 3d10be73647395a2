package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// tableClient keeps a table from a live snapshot, as the manual says to.
type tableClient struct {
	rows   map[string]string
	lastID string
	stream *live
}

func (c *tableClient) connect(g *gw, path string) {
	if c.stream != nil {
		c.stream.close()
	}
	c.stream = g.open(path, wantSSE, "Last-Event-ID: "+c.lastID)
}

func (c *tableClient) step() {
	i := c.stream.next()
	switch c.lastID = i.id; {
	case i.event() == "reset":
		clear(c.rows)
	case i.event() != "":
	case i.field("value") == "null":
		delete(c.rows, i.field("key"))
	default:
		c.rows[i.field("key")] = i.field("value")
	}
}

// tableModel writes to a topic, and keeps in a plain map what a client should have.
type tableModel struct {
	keeps   func(key string, n int) bool
	rows    map[string]string
	pending []*kgo.Record
}

const tablePartitions = 3

func (m *tableModel) put(partition int, key string, n, round int) {
	value := fmt.Sprintf(`{"n":%d,"round":%d}`, n, round)
	if delete(m.rows, key); m.keeps(key, n) {
		m.rows[key] = value
	}
	m.pending = append(m.pending, &kgo.Record{Partition: int32(partition), Key: []byte(key), Value: []byte(value), Headers: []kgo.RecordHeader{{Key: fmt.Sprint("mod", n%3)}}})
}

// change makes random puts and deletes, and then a put in each partition that every filter keeps.
func (m *tableModel) change(random *rand.Rand, round int) (marks []string) {
	m.pending = nil
	for range random.IntN(20) {
		id := random.IntN(25)
		if key := fmt.Sprint("k", id); random.IntN(4) > 0 {
			m.put(id%tablePartitions, key, random.IntN(1000), round)
		} else {
			delete(m.rows, key)
			m.pending = append(m.pending, &kgo.Record{Partition: int32(id % tablePartitions), Key: []byte(key)})
		}
	}
	for p := range tablePartitions {
		marks = append(marks, fmt.Sprint("k1-mark", p))
		m.put(p, marks[p], 0, round)
	}
	return marks
}

// On real Kafka, segments roll and the cleaner compacts them while this runs.
func TestALiveTableStaysEqualToAMap(t *testing.T) {
	for seed, c := range []struct {
		query string
		keeps func(key string, n int) bool
	}{
		{"", func(string, int) bool { return true }},
		{filter("value.n % 2 == 0"), func(_ string, n int) bool { return n%2 == 0 }},
		{"key.prefix=k1&header=mod0", func(key string, n int) bool { return strings.HasPrefix(key, "k1") && n%3 == 0 }},
	} {
		random, replicas := rand.New(rand.NewPCG(810, uint64(seed))), []*gw{start(t), start(t)}
		topic := newTopic(t, tablePartitions, "cleanup.policy=compact", "segment.ms=20", "min.cleanable.dirty.ratio=0", fmt.Sprint("delete.retention.ms=", 1000+seed*30_000))
		path, producer := topic+"/snapshot?follow=true&"+c.query, client(t, kgo.DefaultProduceTopic(topic))
		table, model := &tableClient{rows: map[string]string{}}, &tableModel{keeps: c.keeps, rows: map[string]string{}}
		table.connect(replicas[0], path)
		for round := 0; round < 80 || realKafka && !compacted(t, topic); round++ {
			marks := model.change(random, round)
			must(t, producer.ProduceSync(t.Context(), model.pending...).FirstErr())
			if random.IntN(3) == 0 {
				continue // and fall behind
			}
			for slices.ContainsFunc(marks, func(mark string) bool { return table.rows[mark] != model.rows[mark] }) {
				switch random.IntN(60) {
				case 0: // start again, as a reloaded page does
					table.lastID, table.rows = "", map[string]string{}
					fallthrough
				case 1, 2:
					table.connect(replicas[random.IntN(2)], path)
				}
				table.step()
			}
			if !maps.Equal(table.rows, model.rows) {
				t.Fatalf("seed %d, round %d:\n got %v\nwant %v", seed, round, table.rows, model.rows)
			}
		}
	}
}

// compacted reports whether the cleaner has removed records of the topic.
func compacted(t *testing.T, topic string) bool {
	var offsets int64
	records := stored(t, topic)
	for i, r := range records {
		if i+1 == len(records) || records[i+1].Partition != r.Partition {
			offsets += r.Offset + 1
		}
	}
	return int64(len(records)) < offsets
}
