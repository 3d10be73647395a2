package e2e

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestLastCountsCommittedRecordsAndNotOffsets(t *testing.T) {
	g, topic := start(t), newTopic(t, 3)
	produce(t, topic, in(0, "a", "1"), in(1, "x", "1"), in(1, "y", "2"))
	transaction(t, topic, in(0, "b", "2"), in(0, "c", "3"))(kgo.TryCommit)
	var aborted []*kgo.Record
	for i := range 100 {
		aborted = append(aborted, in(int32(i%3), "aborted", "0"))
	}
	transaction(t, topic, aborted...)(kgo.TryAbort)
	g.do("POST", topic+"/records?atomic=true", `{"key":"d","value":4,"partition":0}`, asJSON).is(200)
	eventually(t, "the markers are written", func() bool { return g.get(topic+"/records").field("delivered") == "6" })
	defer transaction(t, topic, in(0, "open", "5"))(kgo.TryAbort)

	for n, want := range []string{"", "d=4", "c=3 d=4", "b=2 c=3 d=4", "a=1 b=2 c=3 d=4", "a=1 b=2 c=3 d=4"} {
		g.get(fmt.Sprint(topic, "/records?partitions=0&last=", n)).is(200).shows(want)
	}
	g.get(topic + "/stream?follow=false&partitions=1,2&last=1").is(200).shows("y=2")
	g.get(topic + "/records?last=1").is(200).has("delivered=2")
	g.get(topic+"/offsets?last=2").is(200).has("partitions.0.start_offset=2", "partitions.1.start_offset=0", "partitions.2.start_offset=0")
}

func TestLastCountsWhatCompactionHasLeft(t *testing.T) {
	cluster, addr := ownCluster(t)
	must(t, cluster.CreateTopic("c", 1, map[string]string{"cleanup.policy": "compact"}))
	g := start(t, "--brokers", addr)
	g.write("c", "a=1", "b=2")
	g.do("POST", "c/records?"+keyed, strings.Repeat("busy\t0\n", 5000), asText).is(200)
	g.write("c", "busy=3")
	g.write("c", "d=4")
	cluster.Compact()
	g.get("c/records?last=3").is(200).shows("b=2 busy=3 d=4")
}

func countFetches(cluster *kfake.Cluster) *atomic.Int32 {
	fetches := new(atomic.Int32)
	cluster.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		fetches.Add(1)
		return nil, nil, false
	})
	return fetches
}

func TestAReadDoesNotFetchAgainWhatLastHasCounted(t *testing.T) {
	cluster, addr := ownCluster(t)
	g := start(t, "--brokers", addr)
	g.do("POST", "t/records?partition=0&"+keyed, numbered(10), asText).is(200)
	fetches := countFetches(cluster)
	g.get("t/offsets?last=0").is(200)
	g.get("t/offsets?last=10").is(200)
	equal(t, "fetches for none of a partition, or all", fetches.Load(), 0)
	g.get("t/records?last=2").is(200).shows("k8=v8 k9=v9")
	equal(t, "fetches", fetches.Load(), 1)
}

func TestLastStopsCountingALongStretchThatHasNoGap(t *testing.T) {
	cluster, addr := ownCluster(t)
	g := start(t, "--brokers", addr)
	const batches = 24
	for range batches {
		g.do("POST", "t/records?partition=0", strings.Repeat("x", 900_000), asText).is(200)
	}
	var furthest atomic.Int64
	cluster.ControlKey(kmsg.Fetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		furthest.Store(max(furthest.Load(), req.(*kmsg.FetchRequest).Topics[0].Partitions[0].FetchOffset))
		return nil, nil, false
	})
	g.get(fmt.Sprint("t/offsets?last=", batches-1)).is(200).has("partitions.0.start_offset=1")
	equal(t, "it has read past the middle", furthest.Load() > batches/2, false)
}
