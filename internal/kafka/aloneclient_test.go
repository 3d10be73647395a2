package kafka

import (
	"cmp"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

func TestALoneWriteWaitsOnlyForItsOwnPartitions(t *testing.T) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(2, "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	stuck := broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Partitions: []int32{0}, Err: kerr.NotEnoughReplicas, Count: -1})
	c := openOn(t, broker)
	topic, err := c.Topic(t.Context(), "log")
	if err := cmp.Or(err, broker.MoveTopicPartition("log", 0, 0), broker.MoveTopicPartition("log", 1, 1)); err != nil {
		t.Fatal(err)
	}
	write := func(partition int32) { // which goes alone, since no such record has been accepted yet
		if err := c.Produce(new(PendingWrite), topic, []record.Record{{Partition: partition, Value: []byte("v"), Timestamp: record.NoTimestamp}}, Murmur2); err != nil {
			t.Error(err)
		}
	}
	var waiting sync.WaitGroup
	for range maxAloneClients + 2 {
		waiting.Go(func() { write(0) })
	}
	for stuck.Hits() < maxAloneClients {
		time.Sleep(time.Millisecond)
	}
	write(1)
	stuck.Remove()
	waiting.Wait()
}

func TestANewTopicIsFoundAmidMadeUpNames(t *testing.T) {
	_, c := openFake(t)
	c.catalog.misses.SetBurst(0)
	if _, err := c.Topic(t.Context(), "fresh"); !errors.Is(err, problem.TopicNotFound) {
		t.Fatal(err)
	}
	_, err := c.admin.CreateTopic(t.Context(), 1, 1, nil, "fresh")
	if _, missing := c.Topic(t.Context(), "fresh"); cmp.Or(err, missing) != nil {
		t.Error(err, missing)
	}
}
