// Package kafka does all the talking with brokers: metadata, offsets, produce,
// fetch and groups. Its errors are problems that a caller may be shown.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/singleflight"

	"nullgate/internal/coalesce"
	"nullgate/internal/kafka/dial"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// requestTimeout bounds every request but produce and fetch, retries included.
const requestTimeout = 5 * time.Second

const (
	retryTimeout   = requestTimeout / 2
	metadataMinAge = 250 * time.Millisecond
)

// Config says how to reach a cluster.
type Config struct {
	// Options name the seed brokers, and add security and hooks.
	Options []kgo.Opt
	// ProduceTimeout is how long a caller waits for acknowledgements.
	ProduceTimeout time.Duration
	// MaxBacklog is the most bytes of writes that may wait for one leader, and twice the most for one that is stalled.
	MaxBacklog int
}

// Cluster is the gateway's connection to Kafka. It is safe for concurrent use.
// It connects when first used, so brokers may come up after it.
type Cluster struct {
	Config
	ctx    context.Context // ends at Close
	cancel context.CancelFunc
	tasks  sync.WaitGroup
	// creating is held while a client is made, which writes to the list of codecs that the options share.
	creating sync.Mutex

	client           *kgo.Client // for all but produce and fetch
	admin            *kadm.Client
	catalog          *catalog
	bounds           coalesce.Group[*Bounds]
	pings            singleflight.Group
	producer         *producer
	transactor       *transactor
	catchUp, lookUps *fetchPool
	watchdog         *watchdog
	acks             ackLocks
	addresses        sync.Map // of brokers, by id
}

// Open returns a Cluster, or an error if the options are wrong.
func Open(config Config) (*Cluster, error) {
	c := &Cluster{Config: config, acks: ackLocks{held: map[record.Member]*ackLock{}}}
	c.MaxBacklog = cmp.Or(c.MaxBacklog, math.MaxInt)
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.Options = slices.Concat([]kgo.Opt{
		kgo.ClientID("nullgate"),
		kgo.DisableClientMetrics(),
		kgo.DialTimeout(requestTimeout),
		// The defaults, 5 s each, would outlast a leader election many times over.
		kgo.MetadataMinAge(metadataMinAge),
		kgo.RetryBackoffFn(backoff),
	}, config.Options)
	checked, err := kgo.NewClient(c.Options...)
	if err != nil {
		c.cancel()
		return nil, err
	}
	checked.Close()
	c.watchdog = &watchdog{cluster: c, dial: checked.OptValue(kgo.Dialer).(dialFunc), brokers: map[string]*watchedBroker{}}
	c.Options = append(c.Options, kgo.Dialer(c.watchdog.dialUnlessSilent))
	c.tasks.Go(c.watchdog.run)
	c.client = c.newClient(kgo.RetryTimeoutFn(retryTimeoutOf), kgo.RetryBackoffFn(briefBackoff))
	c.admin = kadm.NewClient(c.client)
	c.catalog = newCatalog(c)
	c.producer = &producer{cluster: c, backlog: backlog{partitions: map[topicPartition]partitionBacklog{}, bytes: map[queue]int{}}}
	c.transactor = &transactor{cluster: c, idle: newIDPool(), running: map[sharing]int{}, slow: map[topicPartition]time.Time{}}
	c.catchUp, c.lookUps = &fetchPool{cluster: c}, &fetchPool{cluster: c}
	return c, nil
}

func backoff(tries int) time.Duration {
	return min(50*time.Millisecond<<min(max(tries, 0), 5), time.Second)
}

// briefBackoff leaves room for a dozen tries in a second or two, since each may draw the same bad broker.
func briefBackoff(tries int) time.Duration {
	return min(time.Duration(tries*tries)*2*time.Millisecond, time.Second)
}

// retryTimeoutOf ends retries early, so that the cause is reported rather than a deadline. Metadata has askAny.
// But the client asks a single broker for a coordinator, and must still retry once the watchdog has found that one silent.
func retryTimeoutOf(key int16) time.Duration {
	if key == kmsg.Metadata.Int16() {
		return retryTimeout
	}
	return requestTimeout * 9 / 10
}

// newClient returns a client with the options that Open has checked, and more.
func (c *Cluster) newClient(more ...kgo.Opt) *kgo.Client {
	c.creating.Lock()
	defer c.creating.Unlock()
	client, err := kgo.NewClient(slices.Concat(c.Options, more)...)
	if err != nil {
		panic("kafka: the gateway's own client options are wrong: " + err.Error())
	}
	return client
}

// Close ends every connection. Records still in flight fail.
func (c *Cluster) Close() {
	c.cancel()
	c.producer.renew()
	c.tasks.Wait()
	c.transactor.close()
	c.catchUp.close()
	c.lookUps.close()
	c.client.Close()
}

// Ping returns nil if a broker answers.
func (c *Cluster) Ping() error {
	_, err, _ := c.pings.Do("", func() (any, error) { return c.ID(c.ctx) })
	return err
}

// Check reaches every broker, and says what is wrong if it cannot.
func (c *Cluster) Check(ctx context.Context) error { return dial.Check(ctx, c.client) }

// detach runs a call to the brokers for a caller who stops waiting when ctx ends.
// The call itself never gets ctx: the client would close a connection that other
// callers' requests share.
func detach[T any](ctx context.Context, c *Cluster, call func(context.Context) (T, error)) (none T, _ error) {
	var answer T
	done := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(c.ctx, requestTimeout)
		defer cancel()
		var err error
		answer, err = call(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return none, explain(err)
		}
		return answer, nil
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// metadata describes the named topics, or all if names is nil.
func (c *Cluster) metadata(ctx context.Context, names []string) (*kmsg.MetadataResponse, error) {
	resp, err := askAny(ctx, c, func(ctx context.Context, broker kmsg.Requestor) (*kmsg.MetadataResponse, error) {
		req := kmsg.NewPtrMetadataRequest()
		if names != nil {
			req.Topics = make([]kmsg.MetadataRequestTopic, len(names))
		}
		for i := range names {
			req.Topics[i].Topic = &names[i]
		}
		return req.RequestWith(ctx, broker)
	})
	if err == nil {
		for id := range c.addresses.Range { // or one that has left the cluster would stay silent for ever
			if !slices.ContainsFunc(resp.Brokers, func(b kmsg.MetadataResponseBroker) bool { return b.NodeID == id }) {
				c.addresses.Delete(id)
			}
		}
		for _, b := range resp.Brokers {
			c.addresses.Store(b.NodeID, net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port))))
		}
	}
	return resp, err
}

// request is for what kadm cannot say, or would answer from cached metadata.
func request[R kmsg.Response](ctx context.Context, c *Cluster, to kmsg.Requestor, req kmsg.Request) (R, error) {
	resp, err := detach(ctx, c, func(ctx context.Context) (kmsg.Response, error) { return to.Request(ctx, req) })
	typed, _ := resp.(R)
	return typed, err
}

// askLeader sends req straight to a partition's leader, with no other broker to ask who that is.
func askLeader[R kmsg.Response](ctx context.Context, c *Cluster, leader int32, req kmsg.Request) (none R, _ error) {
	if leader < 0 {
		return none, explain(kerr.LeaderNotAvailable)
	}
	return request[R](ctx, c, c.client.Broker(int(leader)), req)
}

// failed is explain for the error code of a response.
func failed(code int16) error {
	if code == 0 {
		return nil
	}
	return explain(kerr.ErrorForCode(code))
}

// explain turns an error of the client's into a problem.
func explain(err error) *problem.Problem {
	if p, ok := errors.AsType[*problem.Problem](err); ok {
		return p
	}
	if isAny(err, denials) {
		return problem.KafkaDenied.New("Kafka denies this to the gateway's own user; an operator must add an ACL (%v)", err)
	}
	return problem.KafkaUnavailable.New("Kafka is unavailable: %s", dial.Explain(err))
}

var denials = []error{
	kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed,
	kerr.ClusterAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed,
}

// isTooOld reports whether the brokers do not know a request at all. The client does not export that error.
func isTooOld(err error) bool {
	return err != nil && strings.Contains(err.Error(), "broker is too old")
}

func isAny(err error, targets []error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
