package kafka

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"nullgate/internal/kafka/dial"
	"nullgate/internal/problem"
)

const (
	// maxTransactions is how many may be under way at once. The last reservedIDs are
	// for requests that nothing is known against.
	maxTransactions = 16
	reservedIDs     = 4
	// markerRest is how long an id is left alone after a commit, if another can be had.
	// Until its markers are written, a broker makes its next transaction wait 20 ms.
	markerRest = 15 * time.Millisecond
)

// transactionalID is one id, and the client that holds it, if any.
type transactionalID struct {
	name       string
	client     *kgo.Client
	generation int // of the producer, when the client was made
	endedAt    time.Time
}

func (id *transactionalID) discard() {
	if id.client != nil {
		id.client.Close()
		id.client = nil
	}
}

// rename takes a random name, so that no replica can fence another.
func (id *transactionalID) rename() {
	id.discard()
	id.name = "nullgate-" + rand.Text()
}

// idPool holds the ids that are not in use, the last to have ended last.
type idPool []*transactionalID

func newIDPool() (pool idPool) {
	for range maxTransactions {
		pool = append(pool, new(transactionalID))
	}
	return pool
}

// take prefers an id that is connected and has rested, so that light use keeps few clients.
func (pool *idPool) take() *transactionalID {
	i := len(*pool) - 1
	for i > 0 && time.Since((*pool)[i].endedAt) < markerRest {
		i--
	}
	id := (*pool)[i]
	*pool = slices.Delete(*pool, i, i+1)
	return id
}

// connect gives an id a client, which aborts whatever an earlier one left open.
func (c *Cluster) connect(id *transactionalID, more ...kgo.Opt) error {
	if generation := c.producer.currentGeneration(); generation != id.generation {
		id.discard()
		id.generation = generation
	}
	if id.name == "" {
		id.rename()
	}
	for tries := 0; tries < 20 && c.anySilent() && c.hasSilentCoordinator(id.name); tries++ {
		id.rename()
	}
	if id.client != nil {
		return nil
	}
	// The timeout is how long a gateway that dies in mid-transaction holds readers up.
	id.client = c.newProducerClient(append(more, kgo.TransactionalID(id.name), kgo.TransactionTimeout(c.ProduceTimeout))...)
	ctx, cancel := context.WithTimeout(c.ctx, requestTimeout)
	defer cancel()
	// Asked for here, with a deadline; BeginTransaction would wait without one.
	_, _, err := id.client.ProducerID(ctx)
	if err != nil {
		id.discard()
		id.name = "" // its coordinator, or a marker that it owes, may be what is stuck
	}
	return err
}

func (c *Cluster) hasSilentCoordinator(name string) bool {
	found, err := askAny(c.ctx, c, func(ctx context.Context, broker kmsg.Requestor) (*kmsg.FindCoordinatorResponse, error) {
		req := kmsg.NewPtrFindCoordinatorRequest()
		req.CoordinatorType, req.CoordinatorKey, req.CoordinatorKeys = 1, name, []string{name} // a list from version 4
		resp, err := req.RequestWith(ctx, broker)
		if err == nil && len(resp.Coordinators) > 0 {
			resp.ErrorCode, resp.NodeID = resp.Coordinators[0].ErrorCode, resp.Coordinators[0].NodeID
		}
		return resp, err
	})
	return err == nil && found.ErrorCode == 0 && c.isSilent(found.NodeID)
}

// noTransactions explains why a transaction could not begin.
func noTransactions(err error) error {
	const needs = "which atomic=true, Idempotency-Key and conditional writes need"
	switch {
	case isAny(err, denials):
		return problem.KafkaDenied.New("Kafka denies the gateway transactions, %s; an operator must allow Write on transactional ids that begin with nullgate- (%v)", needs, err)
	case isAny(err, []error{kerr.UnsupportedVersion, kerr.UnsupportedForMessageFormat, kerr.InvalidRequest, kerr.InvalidTransactionTimeout}) || isTooOld(err):
		return problem.TransactionsUnavailable.New("this cluster allows the gateway no transactions, %s (%v)", needs, err)
	}
	return problem.KafkaUnavailable.New("Kafka began no transaction: %s. With fewer than three brokers, check transaction.state.log.replication.factor", dial.Explain(err))
}
