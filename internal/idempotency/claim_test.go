package idempotency

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"nullgate/internal/kafka"
	"nullgate/internal/memory"
)

// An error in its transaction would abort the other requests that share it.
func TestAClaimIsDecidedThoughItsCallerHasLeft(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "log"))
	must(err)
	defer broker.Close()
	cluster, err := kafka.Open(kafka.Config{Options: []kgo.Opt{kgo.SeedBrokers(broker.ListenAddrs()...)}, ProduceTimeout: time.Minute})
	must(err)
	defer cluster.Close()
	topic, err := cluster.Topic(t.Context(), "log")
	must(err)
	store := NewStore(Config{Cluster: cluster, Budget: memory.NewBudget(1 << 20), Topic: "receipts", Window: time.Hour})
	defer store.Close()

	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	for i := range 20 {
		_, err := store.Write(ctx, Claim{Key: NewKey("caller", false, topic, fmt.Sprint(i))}, kafka.Work{Topic: topic}, func(*kafka.Transaction) (*Receipt, error) {
			return new(Receipt), nil
		})
		must(err)
		leave() // now that the receipts are loaded
	}
}
