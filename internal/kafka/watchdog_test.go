package kafka

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"nullgate/internal/metrics"
)

func TestASilentBrokerThatIsSlowToConnectToIsFoundAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const addr = "127.0.0.1:9092" // never dialled
		cluster, err := Open(Config{ProduceTimeout: time.Minute, Options: []kgo.Opt{kgo.SeedBrokers(addr), kgo.Dialer(func(ctx context.Context, _, _ string) (net.Conn, error) {
			select {
			case <-time.After(2 * time.Second):
			case <-ctx.Done():
				return nil, ctx.Err()
			}
			near, far := net.Pipe()
			go func() {
				defer far.Close()
				_, _ = far.Read(make([]byte, 1024))
				_, _ = far.Write([]byte{0})
			}()
			return near, nil
		})}})
		if err != nil {
			t.Fatal(err)
		}
		defer cluster.Close()
		b := cluster.watchdog.broker(addr)
		b.quiet.Store(silentTicks + 1)
		for deadline := time.Now().Add(30 * time.Second); b.isSilent(); time.Sleep(watchTick) {
			if time.Now().After(deadline) {
				t.Fatal("the broker answers, and still counts as silent")
			}
		}
	})
}

func TestInterruptingATLSConnectionWritesNothing(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	near, far := net.Pipe()
	client := tls.Client(near, &tls.Config{InsecureSkipVerify: true})
	server := tls.Server(far, &tls.Config{Certificates: certified.TLS.Certificates, SessionTicketsDisabled: true})
	shaken := make(chan error)
	go func() { shaken <- server.Handshake() }()
	if err := client.Handshake(); err != nil || <-shaken != nil {
		t.Fatal("the handshake failed:", err)
	}
	conn := &watchedConn{Conn: client, broker: new(watchedBroker)}
	conn.opened.Store(true)
	go conn.interrupt()
	if n, _ := io.Copy(io.Discard, far); n > 0 {
		t.Errorf("it wrote %d bytes, which a silent broker might never take", n)
	}
}

func TestAConnectionThatTheWatchdogClosesIsNoLongerCounted(t *testing.T) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	m := metrics.New("test")
	cluster := openOn(t, broker, kgo.WithHooks(m.Kafka))
	cluster.cancel() // the test stands in for the watchdog, whose probes would count too
	want := func(when, count string) {
		t.Helper()
		scrape := httptest.NewRecorder()
		m.Handler().ServeHTTP(scrape, httptest.NewRequest("GET", "/", nil))
		if !strings.Contains(scrape.Body.String(), "\nnullgate_kafka_connections "+count+"\n") {
			t.Errorf("%s, the gauge is not %s", when, count)
		}
	}
	client := cluster.newClient()
	if _, err := client.SeedBrokers()[0].Request(t.Context(), kmsg.NewPtrApiVersionsRequest()); err != nil {
		t.Error(err)
	}
	want("after a request", "1")
	for conn := range cluster.watchdog.broker(broker.ListenAddrs()[0]).conns.Range {
		conn.(*watchedConn).interrupt()
	}
	want("after the interruption", "0")
	client.Close()
	want("after the client has closed it too", "0")
}
