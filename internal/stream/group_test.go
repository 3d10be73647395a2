package stream

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"nullgate/internal/kafka"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

func TestAnAssignedPartitionThatABrokerHasNotHeardOfIsWaitedFor(t *testing.T) {
	l := newFakeLog(t)
	topic, err := l.hub.Cluster.Topic(t.Context(), "log")
	l.must(err)
	g := &Group{hub: l.hub, query: &Query{Topic: "log"}, initial: &record.Cursor{TopicID: topic.ID}}
	_, _, err = g.resume(t.Context(), &kafka.Assignment{Member: record.Member{Group: "g"}, Partitions: []int32{0, 1}})
	if !errors.Is(err, problem.KafkaUnavailable) {
		t.Errorf("got %v, want an error that is tried again", err)
	}
}

func TestOnlyAStreamThatFollowsWaitsForARebalanceForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, follow := range []bool{true, false} {
			g := &Group{query: &Query{Follow: follow}, membership: new(kafka.Membership), assignment: new(kafka.Assignment)}
			_, atFirst := g.Poll(t.Context())
			time.Sleep(joinTimeout + time.Second)
			if _, later := g.Poll(t.Context()); atFirst != nil || (later == nil) != follow {
				t.Errorf("with follow=%v, got %v and then %v", follow, atFirst, later)
			}
		}
	})
}
