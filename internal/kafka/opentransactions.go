package kafka

import (
	"context"
	"encoding/binary"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kadm"

	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/wait"
)

const noProducer = -1

// origin says how a record of an uncommitted fetch was written.
type origin struct {
	producer int64 // of its transaction, or noProducer
	marker   bool
}

// OpenTransaction is a producer's transaction in one partition.
type OpenTransaction struct {
	transactionKey
	firstOffset int64
	ended       atomic.Bool
}

// transactionKey leaves the epoch out, since a marker may have a later one than its records.
type transactionKey struct {
	partition int32
	producer  int64
}

// OpenRecord is what a follower noted of a record whose transaction has not ended.
type OpenRecord[V any] struct {
	Value       V
	Transaction *OpenTransaction
}

// openRecords holds a follower's records until their markers come.
type openRecords[K comparable, V any] struct {
	byKey        map[K][]OpenRecord[V]
	transactions map[transactionKey]*heldTransaction[K]
	count        int
}

type heldTransaction[K comparable] struct {
	OpenTransaction
	keys    []K // each once
	records int
}

// Open returns a key's open records, in the order of each partition.
func (o *openRecords[K, V]) Open(key K) []OpenRecord[V] { return o.byKey[key] }

// OpenBytes is about the memory that the open records take.
func (o *openRecords[K, V]) OpenBytes() int {
	var key K
	const mapSlot = 64
	return o.count * (mapSlot + 2*int(unsafe.Sizeof(key)+unsafe.Sizeof(OpenRecord[V]{})))
}

func (o *openRecords[K, V]) hold(r *record.Record, producer int64, key K, value V) {
	if o.byKey == nil {
		o.byKey, o.transactions = map[K][]OpenRecord[V]{}, map[transactionKey]*heldTransaction[K]{}
	}
	id := transactionKey{r.Partition, producer}
	t := o.transactions[id]
	if t == nil {
		t = &heldTransaction[K]{OpenTransaction: OpenTransaction{transactionKey: id, firstOffset: r.Offset}}
		o.transactions[id] = t
	}
	open := o.byKey[key]
	if !hasRecordOf(&t.OpenTransaction, open) {
		t.keys = append(t.keys, key)
	}
	o.byKey[key] = append(open, OpenRecord[V]{value, &t.OpenTransaction})
	t.records++
	o.count++
}

// hasRecordOf looks from the end, so it passes only what others have written since the transaction last did.
func hasRecordOf[V any](t *OpenTransaction, open []OpenRecord[V]) bool {
	for _, r := range slices.Backward(open) {
		if r.Transaction == t {
			return true
		}
	}
	return false
}

// endTransaction reads a marker, whose key is a version and a type of two bytes each.
func (o *openRecords[K, V]) endTransaction(marker *record.Record, producer int64, decide func(K, V, bool)) {
	const abort, commit = 0, 1
	if t := o.transactions[transactionKey{marker.Partition, producer}]; t != nil && len(marker.Key) >= 4 {
		if kind := binary.BigEndian.Uint16(marker.Key[2:]); kind == abort || kind == commit {
			o.end(t, kind == commit, decide)
		}
	}
}

// forget ends a partition's transactions that began within some offsets, as if aborted.
func (o *openRecords[K, V]) forget(partition int32, from, below int64, decide func(K, V, bool)) {
	for id, t := range o.transactions {
		if id.partition == partition && from <= t.firstOffset && t.firstOffset < below {
			o.end(t, false, decide)
		}
	}
}

func (o *openRecords[K, V]) end(t *heldTransaction[K], committed bool, decide func(K, V, bool)) {
	for _, key := range t.keys {
		others := slices.DeleteFunc(o.byKey[key], func(r OpenRecord[V]) bool {
			if r.Transaction == &t.OpenTransaction {
				decide(key, r.Value, committed)
			}
			return r.Transaction == &t.OpenTransaction
		})
		if len(others) > 0 {
			o.byKey[key] = others
		} else {
			delete(o.byKey, key)
		}
	}
	o.count -= t.records
	delete(o.transactions, t.transactionKey)
	t.ended.Store(true)
	if o.count == 0 && len(t.keys) > 1024 { // a map never shrinks
		o.byKey = map[K][]OpenRecord[V]{}
	}
}

const (
	// usualMarkerDelay is how long markers are waited for before coordinators are asked.
	usualMarkerDelay = 25 * time.Millisecond
	// markerTimeout is how long they are waited for if no coordinator tells.
	markerTimeout = time.Second
)

// AwaitMarkers catches up until those of the transactions that have been decided
// have ended. A commit is acknowledged before its markers are written, so its
// records look open for a moment.
func (c *Cluster) AwaitMarkers(ctx context.Context, transactions []*OpenTransaction, catchUp func(context.Context) error) error {
	began, ask := time.Now(), true
	for pause := time.Millisecond; ; pause = min(2*pause, followPause) {
		transactions = slices.DeleteFunc(transactions, func(t *OpenTransaction) bool { return t.ended.Load() })
		waited := time.Since(began)
		switch {
		case len(transactions) == 0 || !ask && waited > markerTimeout:
			return nil
		case waited > requestTimeout:
			return problem.KafkaUnavailable.New("a transaction with this key has been decided, but Kafka has not finished writing it; try again")
		case ask && waited > usualMarkerDelay:
			decided, known := c.anyDecided(ctx, transactions)
			if !decided && known {
				return catchUp(ctx) // for markers that were written meanwhile
			}
			ask = decided
		}
		wait.For(ctx, pause)
		if err := catchUp(ctx); err != nil {
			return err
		}
	}
}

// anyDecided asks the coordinators whether any of the transactions is committed or aborted, and
// awaits its markers. They tell only of ids that Kafka's ACLs let the gateway describe.
func (c *Cluster) anyDecided(ctx context.Context, transactions []*OpenTransaction) (decided, allKnown bool) {
	var producers []int64
	for _, t := range transactions {
		producers = append(producers, t.producer)
	}
	ctx, cancel := context.WithTimeout(ctx, markerTimeout)
	defer cancel()
	listed, _ := detach(ctx, c, func(ctx context.Context) (kadm.ListedTransactions, error) {
		listed, _ := c.admin.ListTransactions(ctx, producers, nil) // those that answered may be enough
		return listed, nil
	})
	known := map[int64]bool{}
	for _, t := range listed {
		decided = decided || t.State == "PrepareCommit" || t.State == "PrepareAbort"
		known[t.ProducerID] = true
	}
	return decided, !slices.ContainsFunc(producers, func(id int64) bool { return !known[id] })
}
