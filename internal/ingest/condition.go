package ingest

import (
	"cmp"
	"context"
	"errors"
	"time"

	"nullgate/internal/idempotency"
	"nullgate/internal/kafka"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/table"
)

// Condition says whether a key may be written, given its row. That has no record if the key is not alive.
type Condition func(context.Context, table.Row) (bool, error)

var (
	errPreconditionFailed = problem.PreconditionFailed.New("the key is not as If-Match or If-None-Match requires, and nothing was written; read it again for its value and its ETag")
	errTryAlone           = errors.New("the condition must be tested again, in a transaction of its own")
)

func (w *write) testCondition(ctx context.Context, row table.Row) error {
	if w.Condition == nil {
		return nil
	}
	holds, err := w.Condition(ctx, row)
	if err == nil && !holds {
		return errPreconditionFailed
	}
	return err
}

// storeIf stores one key's record if its condition holds. A claim keeps other
// conditional writes out. Any other write that comes between aborts it, to be tried again.
func (w *write) storeIf(ctx context.Context, b *batch) error {
	key := b.Records[0].Key
	watch := w.Keys.Watch(w.Topic, key)
	defer watch.Close()
	before, err := watch.Observe(ctx, true) // which may have to read the topic, so not in the transaction
	if errors.Is(err, problem.KafkaDenied) {
		return problem.KafkaDenied.New("a condition needs the key's state, but Kafka does not let the gateway read topic %s; have an operator add the Read ACL", w.Topic)
	}
	if err == nil && w.Idempotency == nil { // with a key, only the claim tells a repeat from a failed condition
		err = w.testCondition(ctx, before.Row)
	}
	if err != nil {
		return err
	}
	b.topic = before.Row.Topic
	claim := idempotency.Claim{Lock: idempotency.LockOf(b.topic, key)}
	work := w.workOf(b.topic, b)
	work.Conditional, work.Alone = true, len(before.Open) > 0
	if len(before.Alive) > 0 {
		work.Partitions = before.Alive
	}
	for deadline := time.Now().Add(w.Cluster.ProduceTimeout); time.Now().Before(deadline); work.Alone = true {
		var refusal error
		err := w.commit(ctx, b, claim, work, func(tx *kafka.Transaction) (wrote bool, err error) {
			ctx := context.WithoutCancel(ctx) // a caller who leaves must not abort what others share
			if before, refusal = w.testClaimed(ctx, &claim, watch, tx.IsShared()); refusal != nil {
				return false, nil //nolint:nilerr // a refusal writes nothing, so there is nothing to abort
			}
			return true, b.produceOver(ctx, tx, watch, before)
		})
		if err == nil && !w.Result.Sent {
			err = refusal
		}
		if !errors.Is(err, errTryAlone) {
			return err
		}
	}
	return claim.InProgress()
}

// maxSharedTest is how long a test may hold up the other writes of its transaction.
const maxSharedTest = 500 * time.Millisecond

// testClaimed tests the condition once the key is claimed. In a shared transaction, it
// leaves any wait, as for another transaction or for the registry, to an attempt of its own.
func (w *write) testClaimed(ctx context.Context, claim *idempotency.Claim, watch *table.Watch, shared bool) (table.Observation, error) {
	if shared {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, maxSharedTest)
		defer cancel()
	}
	now, err := watch.Observe(ctx, !shared)
	if err == nil && len(now.Open) > 0 {
		err = claim.InProgress()
	} else if err == nil {
		err = w.testCondition(ctx, now.Row)
	}
	if shared && err != nil && !errors.Is(err, errPreconditionFailed) {
		return now, errTryAlone
	}
	return now, err
}

// produceOver writes the record where the key was seen, and fails if the key has changed meanwhile.
func (b *batch) produceOver(ctx context.Context, tx *kafka.Transaction, watch *table.Watch, before table.Observation) error {
	if before.Row.Topic.ID != b.topic.ID {
		return kafka.ErrTopicChanged
	}
	b.topic, b.Records[0].Partition = before.Row.Topic, record.AnyPartition
	partitions := before.Alive
	if before.Row.Record != nil && !b.Records[0].IsTombstone() {
		partitions = []int32{before.Replace(&b.Records[0])}
	}
	if err := cmp.Or(b.spread(func(*record.Record) []int32 { return partitions }), b.placeFormerRows()); err != nil {
		return err
	}
	if err := tx.Produce(b.topic, b.placed, b.write.Partitioner); err != nil {
		return err
	}
	after, err := watch.Observe(ctx, false)
	if err == nil && !after.Follows(before, b.placed) {
		return errTryAlone
	}
	return err
}
