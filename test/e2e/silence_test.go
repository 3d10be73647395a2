package e2e

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// mutable is a broker's listener. While it is muted, the broker accepts connections and reads nothing.
type mutable struct {
	net.Listener
	muted atomic.Bool
}

func (l *mutable) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return mutableConn{conn, l}, err
}

type mutableConn struct {
	net.Conn
	listener *mutable
}

func (c mutableConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	for c.listener.muted.Load() {
		time.Sleep(10 * time.Millisecond)
	}
	return n, err
}

// twoBrokers has the compacted topics "well", which broker 0 leads, and "split", whose partition 1 broker 1 leads.
func twoBrokers(t *testing.T) (addrs string, second *mutable) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.ListenFn(func(network, addr string) (net.Listener, error) {
		l, err := net.Listen(network, addr)
		second = &mutable{Listener: l}
		return second, err
	}))
	must(t, err)
	t.Cleanup(cluster.Close)
	t.Cleanup(func() { second.muted.Store(false) })
	for topic, leaders := range map[string][]int32{"well": {0, 0}, "split": {0, 1}, "log": {0, 1}} {
		policy := map[bool]string{true: "delete", false: "compact"}[topic == "log"]
		must(t, cluster.CreateTopic(topic, 2, map[string]string{"cleanup.policy": policy}))
		for p, leader := range leaders {
			must(t, cluster.MoveTopicPartition(topic, int32(p), leader))
		}
	}
	return strings.Join(cluster.ListenAddrs(), ","), second
}

// Of 2 partitions, murmur2 puts the key a in 0.
func TestASilentBrokerFailsOnlyWhatNeedsIt(t *testing.T) {
	t.Parallel()
	addrs, second := twoBrokers(t)
	g := start(t, "--brokers", addrs)
	g.write("well", "a=1")
	g.write("split", "a=1")
	live := g.open("well/stream?events=true&from=latest")
	live.expect("<ready>")
	second.muted.Store(true)
	for _, g := range []*gw{g, start(t, "--brokers", addrs)} {
		for i := range 6 {
			value := fmt.Sprint(i)
			g.get("/readyz").is(200)
			g.do("PUT", "well/keys/a", value).is(200)
			live.expect("a=" + value)
			equal(t, "the value", g.get("well/keys/a").is(200).body, value)
			g.get("well/records?last=1&key=a").is(200).shows("a=" + value)

			g.do("PUT", "split/keys/a", value).is(200)
			for _, query := range []string{"records?partitions=0", "records?from=0:0", "records?partitions=0&from=1h", "snapshot?partitions=0"} {
				g.get("split/" + query).is(200)
			}
			g.get("split/records?from=" + g.get("split/records?partitions=0").field("cursor")).is(200).shows("")
		}
		g.get("split/records").problem(503, "kafka_unavailable")
		for range 6 {
			g.do("POST", "log/records", "no key", asText).is(200).has("partitions.0.partition=0")
			g.do("POST", "well/records?atomic=true&partition=1&"+keyed, "b\t1", asText).is(200)
			live.expect("b=1")
		}
	}
	narrow := g.open("split/stream?events=true&from=latest&partitions=0")
	narrow.expect("<ready>")
	second.muted.Store(false)
	eventually(t, "the broker is used again", func() bool { return g.get("split/records").StatusCode == 200 })
	whole := g.open("split/stream?events=true&from=latest")
	whole.expect("<ready>")
	g.do("PUT", "split/keys/b?partition=1", "2").is(200)
	whole.expect("b=2")
	g.write("split", "a=3")
	narrow.expect("a=3")
}

func TestWritesToASilentLeaderAreCapped(t *testing.T) {
	t.Parallel()
	addrs, second := twoBrokers(t)
	g := start(t, "--brokers", addrs, "--memory-budget=32MiB", "--produce-timeout=2s")
	g.do("POST", "log/records?partition=1", "first", asText).is(200)
	second.muted.Store(true)
	batch := strings.Repeat(strings.Repeat("x", 9_999)+"\n", 10)
	var unknown atomic.Int64
	var callers sync.WaitGroup
	for range 80 {
		callers.Go(func() {
			for range 4 {
				if r := g.do("POST", "log/records?partition=1", batch, asText); r.StatusCode != 503 {
					unknown.Add(10)
				}
			}
		})
	}
	callers.Wait()
	g.do("POST", "log/records?partition=1", batch, asText).problem(503, "overloaded", "not sent")
	g.do("POST", "log/records?partition=0", strings.Repeat(batch, 80), asText).is(200)
	second.muted.Store(false)
	eventually(t, "the leader is written to again", func() bool { return g.do("POST", "log/records?partition=1", "last", asText).StatusCode == 200 })
	if n := int64(len(stored(t, "log", kgo.SeedBrokers(strings.Split(addrs, ",")...)))) - 802; n > unknown.Load() {
		t.Errorf("%d records were stored late, but only %d were reported as unknown", n, unknown.Load())
	}
}
