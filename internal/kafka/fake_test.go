package kafka

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// openFake returns a broker with one topic, "log", of one partition, and a Cluster on it.
func openFake(t *testing.T) (*kfake.Cluster, *Cluster) {
	t.Helper()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	return broker, openOn(t, broker)
}

// openOn returns a Cluster that is closed when the test ends.
func openOn(t *testing.T, brokers *kfake.Cluster, options ...kgo.Opt) *Cluster {
	t.Helper()
	cluster, err := Open(Config{Options: append(options, kgo.SeedBrokers(brokers.ListenAddrs()...)), ProduceTimeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster
}
