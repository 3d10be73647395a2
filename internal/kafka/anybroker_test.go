package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"nullgate/internal/record"
)

// badLink is the network to one broker of three, which leads nothing.
type badLink struct {
	addr string
	// lost swallows what is written, and garbled answers with what is not Kafka's.
	lost, garbled atomic.Bool
	// healsOnDial spares the connections that are opened during the fault, so that the others are half-open.
	healsOnDial bool
}

type badConn struct {
	net.Conn
	link *badLink
}

func (l *badLink) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil || addr != l.addr || l.healsOnDial && l.lost.Load() {
		return conn, err
	}
	return badConn{conn, l}, nil
}

func (c badConn) Write(p []byte) (int, error) {
	if c.link.lost.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c badConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.link.garbled.Load() {
		clear(p[:n])
	}
	return n, err
}

const badBroker = 2

// openBeside returns a Cluster that has a connection to every broker, and a topic whose leader has changed.
func openBeside(t *testing.T, link *badLink) (*kfake.Cluster, *Cluster, *Topic) {
	t.Helper()
	brokers, err := kfake.NewCluster(kfake.NumBrokers(3), kfake.SeedTopics(1, "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(brokers.Close)
	link.addr = brokers.ListenAddrs()[badBroker]
	cluster := openOn(t, brokers, kgo.Dialer(link.dial))
	err = errors.Join(brokers.MoveTopicPartition("log", 0, 1), brokers.MoveTopicPartition("log", 0, 0))
	for range 20 {
		err = errors.Join(err, cluster.Ping())
	}
	topic, missing := cluster.Refresh(t.Context(), "log")
	if err != nil || missing != nil {
		t.Fatal(err, missing)
	}
	return brokers, cluster, topic
}

func TestQuestionsThatNeedNotAskABadBrokerAreAnswered(t *testing.T) {
	for fault, begin := range map[string]func(*badLink){
		"silent":    func(l *badLink) { l.lost.Store(true) },
		"half-open": func(l *badLink) { l.lost.Store(true) },
		"garbled":   func(l *badLink) { l.garbled.Store(true) },
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			link := &badLink{healsOnDial: fault == "half-open"}
			_, cluster, topic := openBeside(t, link)
			time.Sleep(metadataMinAge) // or the client would remember who leads
			begin(link)
			ctx := t.Context()
			var callers sync.WaitGroup
			for question, ask := range map[string]func() error{
				"metadata": func() error { _, err := cluster.Topics(ctx); return err },
				"settings": func() error { _, err := cluster.settings(ctx, "log"); return err },
				"epoch": func() error {
					return cluster.checkEpoch(ctx, "log", topic.Leader(0), record.Position{}, topic.Partitions[0].Epoch)
				},
			} {
				var first sync.Once
				// So many that some would draw the bad broker every time, if it were left to chance.
				for range 500 {
					callers.Go(func() {
						if err := ask(); err != nil {
							first.Do(func() { t.Errorf("%s: %v", question, err) })
						}
					})
				}
			}
			callers.Wait()
		})
	}
}

func TestAGroupsCoordinatorIsFoundPastABrokerThatFallsSilent(t *testing.T) {
	t.Parallel()
	link := new(badLink)
	brokers, cluster, topic := openBeside(t, link)
	link.lost.Store(true)
	var callers sync.WaitGroup
	for i := range 30 {
		if group := fmt.Sprint("workers-", i); brokers.CoordinatorFor(group) != badBroker {
			callers.Go(func() {
				if _, err := cluster.Committed(t.Context(), group, topic); err != nil {
					t.Errorf("%s: %v", group, err)
				}
			})
		}
	}
	callers.Wait()
}
