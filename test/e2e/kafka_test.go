package e2e

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// client returns a Kafka client that owes nothing to the gateway.
func client(t *testing.T, options ...kgo.Opt) *kgo.Client {
	c, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(strings.Split(brokers, ",")...), kgo.RecordPartitioner(kgo.ManualPartitioner())}, options...)...)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func admin(t *testing.T) *kadm.Client { return kadm.NewClient(client(t)) }

var topicCount atomic.Int64

func topicName(t *testing.T) string {
	return fmt.Sprintf("%.40s-%d", regexp.MustCompile(`\W`).ReplaceAllString(t.Name(), ""), topicCount.Add(1))
}

// newTopic creates a topic with settings given as name=value.
func newTopic(t *testing.T, partitions int32, settings ...string) string {
	t.Helper()
	name := topicName(t)
	createTopic(t, name, partitions, settings...)
	return name
}

func createTopic(t *testing.T, name string, partitions int32, settings ...string) {
	t.Helper()
	config := map[string]*string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		config[key] = &value
	}
	_, err := admin(t).CreateTopic(t.Context(), partitions, 1, config, name)
	must(t, err)
	awaitPartitions(t, name, int(partitions))
}

// awaitPartitions waits until the topic is served with n partitions, or is gone.
func awaitPartitions(t *testing.T, topic string, n int) {
	t.Helper()
	eventually(t, "the topic has its partitions", func() bool {
		fresh := client(t) // with no metadata in its cache
		defer fresh.Close()
		if topics, err := kadm.NewClient(fresh).ListTopics(t.Context()); err != nil || len(topics[topic].Partitions) != n {
			return false
		}
		ends, err := kadm.NewClient(fresh).ListEndOffsets(t.Context(), topic)
		return n == 0 || err == nil && ends.Error() == nil
	})
}

func deleteTopic(t *testing.T, topic string) {
	t.Helper()
	_, err := admin(t).DeleteTopic(t.Context(), topic)
	must(t, err)
	awaitPartitions(t, topic, 0)
}

func produce(t *testing.T, topic string, records ...*kgo.Record) {
	t.Helper()
	must(t, client(t, kgo.DefaultProduceTopic(topic)).ProduceSync(t.Context(), records...).FirstErr())
}

// stored returns a topic's committed records, by partition and offset.
func stored(t *testing.T, topic string, options ...kgo.Opt) (records []*kgo.Record) {
	t.Helper()
	c := client(t, append(options, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())...)
	defer c.Close()
	ends, err := kadm.NewClient(c).ListEndOffsets(t.Context(), topic)
	must(t, err)
	must(t, ends.Error())
	unread := map[int32]int64{}
	ends.Each(func(end kadm.ListedOffset) {
		if end.Offset > 0 {
			unread[end.Partition] = end.Offset
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for len(unread) > 0 {
		fetches := c.PollFetches(ctx)
		must(t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) {
			if r.Offset+1 >= unread[r.Partition] {
				delete(unread, r.Partition)
			}
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
		})
	}
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return int(a.Partition - b.Partition) })
	return records
}

// raw writes records so that null, empty and the text null all differ.
func raw(records []*kgo.Record) string {
	part := func(b []byte) string {
		if b == nil {
			return "null"
		}
		return fmt.Sprintf("%q", b)
	}
	var out []string
	for _, r := range records {
		text := part(r.Key) + "=" + part(r.Value)
		for _, h := range r.Headers {
			text += fmt.Sprintf(",%q:%s", h.Key, part(h.Value))
		}
		out = append(out, text)
	}
	return strings.Join(out, " ")
}

func holds(t *testing.T, topic, want string) {
	t.Helper()
	equal(t, "the stored bytes", raw(stored(t, topic)), want)
}

// numbered returns the lines "k<i><TAB>v<i>" for i from 0 up to n.
func numbered(n int) string {
	var lines strings.Builder
	for i := range n {
		fmt.Fprintf(&lines, "k%d\tv%d\n", i, i)
	}
	return lines.String()
}
