package e2e

import (
	"cmp"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAResentRecordThatIsRefusedIsNotCalledNotWritten(t *testing.T) {
	for name, lose := range map[string]func(*kfake.Cluster){
		"a connection that breaks": func(cluster *kfake.Cluster) {
			cluster.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, io.ErrClosedPipe, true })
		},
		"a timeout at the broker": func(cluster *kfake.Cluster) { cluster.Fault(kfake.Fault{Keys: onProduce, Err: kerr.RequestTimedOut}) },
		"too few replicas": func(cluster *kfake.Cluster) {
			cluster.Fault(kfake.Fault{Keys: onProduce, Err: kerr.NotEnoughReplicasAfterAppend})
		},
		"a leader that has moved": func(cluster *kfake.Cluster) {
			node, _, err := cluster.AddNode(-1, 0)
			must(t, cmp.Or(err, cluster.MoveTopicPartition("t", 0, node)))
		},
	} {
		cluster, addr := ownCluster(t)
		g := start(t, "--brokers", addr)
		g.do("PUT", "t/keys/warm?partition=0", "0").is(200)
		lose(cluster)
		var attempts atomic.Int32
		cluster.Fault(kfake.Fault{Keys: onProduce, Err: kerr.MessageTooLarge, When: func(kmsg.Request) bool {
			return name != "a leader that has moved" || attempts.Add(1) > 1
		}})
		equal(t, name, g.do("POST", "t/records?partition=0", "1").problem(502, "produce_failed").field("failed.0.outcome"), "unknown")

		cluster.Fault(kfake.Fault{Keys: onProduce, Err: kerr.MessageTooLarge})
		equal(t, "a first attempt after "+name, g.do("POST", "t/records?partition=0", "1").is(502).field("failed.0.outcome"), "not_written")
	}
}

func TestATransactionalIDThatHasExpiredFailsNoWrite(t *testing.T) {
	cluster, addr := ownCluster(t)
	g := start(t, "--brokers", addr)
	g.do("POST", "t/records?atomic=true&partition=0", "1").is(200)
	cluster.Fault(kfake.Fault{Keys: onProduce, Err: kerr.InvalidProducerIDMapping})
	g.do("POST", "t/records?atomic=true&partition=0", "2").is(200)
	equal(t, "committed", raw(storedAt(t, addr, "t")), `null="1" null="2"`)
}

// atomicWrites sends many at once, two to partition 1 and the others to 0.
func atomicWrites(g *gw, n int) []*reply {
	replies := make([]*reply, n)
	var callers sync.WaitGroup
	for i := range replies {
		callers.Go(func() {
			replies[i] = g.do("POST", fmt.Sprint("t/records?atomic=true&partition=", 1-min(i%(n/2), 1)), fmt.Sprint(i))
		})
	}
	callers.Wait()
	return replies
}

// slowCommits has writes gather for their transactions, and counts the ends of those.
func slowCommits(cluster *kfake.Cluster) *atomic.Int32 {
	commits := new(atomic.Int32)
	cluster.ControlKey(kmsg.EndTxn.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		commits.Add(1)
		cluster.SleepControl(func() { time.Sleep(10 * time.Millisecond) })
		return nil, nil, false
	})
	return commits
}

func TestConcurrentTransactionsShareCommitsButNotFailures(t *testing.T) {
	t.Parallel()
	const writes = 100
	for failure, status := range map[*kerr.Error]int{nil: 200, kerr.InvalidRecord: 502, kerr.NotEnoughReplicas: 504} {
		cluster, addr := ownCluster(t)
		g := start(t, "--brokers", addr, "--produce-timeout=6s")
		commits := slowCommits(cluster)
		if failure != nil {
			cluster.Fault(kfake.Fault{Keys: onProduce, Partitions: []int32{1}, Err: failure, Count: -1})
		}
		want := 0
		for i, r := range atomicWrites(g, writes) {
			if i%(writes/2) > 0 || failure == nil {
				r.is(200)
				want++
			} else {
				r.is(status).has("failed.0.outcome=not_written")
			}
		}
		equal(t, "records committed", len(storedAt(t, addr, "t")), want)
		if failure == nil && commits.Load() >= writes {
			t.Errorf("%d writes took %d commits", writes, commits.Load())
		}
	}
}
