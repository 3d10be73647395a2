package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/wait"
)

// ListOffsets takes these in place of a time.
const (
	listEarliest = -2
	listLatest   = -1
)

// Isolation levels.
const (
	uncommitted int8 = 0
	committed   int8 = 1
)

// Bounds is where a topic's committed records lie. The slices are indexed by
// partition and shared between callers. See Has for partitions that were not asked about.
type Bounds struct {
	Topic        *Topic
	Starts, Ends []record.Position
	// HighWatermarks lie beyond Ends where a transaction is open.
	HighWatermarks []record.Position
	At             time.Time // just before the brokers were asked

	asked []int32 // in order
}

// Has reports whether the bounds say anything of a partition.
func (b *Bounds) Has(partition int32) bool {
	_, found := slices.BinarySearch(b.asked, partition)
	return found
}

// Bounds asks the brokers afresh: the answer covers every record that was
// acknowledged before the call.
func (c *Cluster) Bounds(ctx context.Context, name string) (*Bounds, error) {
	return c.BoundsOf(ctx, name, nil)
}

// BoundsOf is Bounds that needs only the leaders of some partitions, or of all if that is nil.
func (c *Cluster) BoundsOf(ctx context.Context, name string, partitions []int32) (*Bounds, error) {
	partitions = slices.Clone(partitions)
	slices.Sort(partitions)
	return c.boundsWhere(ctx, name, fmt.Sprint(partitions == nil, partitions), func(_ *Topic, p int32) bool {
		_, found := slices.BinarySearch(partitions, p)
		return found || partitions == nil
	})
}

// ReachableBounds is Bounds of the partitions whose leaders answer.
func (c *Cluster) ReachableBounds(ctx context.Context, name string) (*Bounds, error) {
	return c.boundsWhere(ctx, name, "reachable", (*Topic).isReachable)
}

// PartitionsOf returns the partitions of some positions, for BoundsOf.
func PartitionsOf(positions []record.Position) []int32 {
	partitions := make([]int32, len(positions))
	for i, at := range positions {
		partitions[i] = at.Partition
	}
	return partitions
}

// AllPartitions returns the numbers of the topic's partitions, in order.
func (t *Topic) AllPartitions() []int32 {
	all := make([]int32, len(t.Partitions))
	for i := range all {
		all[i] = int32(i)
	}
	return all
}

func (c *Cluster) boundsWhere(ctx context.Context, name, which string, wanted func(*Topic, int32) bool) (*Bounds, error) {
	return c.bounds.Do(ctx, name+" "+which, func() (b *Bounds, err error) {
		for began, tries := time.Now(), 0; ; tries++ {
			if b, err = c.tryBounds(name, wanted, tries == 0); err == nil {
				return b, nil
			} else if b == nil {
				return nil, err
			}
			// A leader may be changing. There is one more try after a long wait, which may have shown it to be silent.
			if !errors.Is(err, problem.KafkaUnavailable) || tries > 0 && time.Since(began) > retryTimeout || !wait.For(c.ctx, backoff(tries)) {
				return nil, err
			}
		}
	})
}

// tryBounds returns no bounds if the topic cannot be described. In a hurry, it asks the
// leaders that it knows of while it is still finding out whether they are the right ones.
func (c *Cluster) tryBounds(name string, wanted func(*Topic, int32) bool, hurry bool) (*Bounds, error) {
	at := time.Now()
	list := func(topic *Topic) (*Bounds, error) {
		b := &Bounds{Topic: topic, At: at, asked: slices.DeleteFunc(topic.AllPartitions(), func(p int32) bool { return !wanted(topic, p) })}
		return b, c.listBounds(b)
	}
	var early *Bounds
	listed, known := make(chan error, 1), c.catalog.cached(name)
	if hurry = hurry && known != nil; hurry {
		go func() {
			var err error
			early, err = list(known.topic)
			listed <- err
		}()
	}
	topic, err := c.Refresh(c.ctx, name)
	if err != nil {
		return nil, err
	} else if !hurry || topic.ID != known.topic.ID || !slices.Equal(topic.Partitions, known.topic.Partitions) {
		return list(topic)
	}
	err = <-listed
	early.Topic = topic
	return early, err
}

func (c *Cluster) listBounds(b *Bounds) (err error) {
	list := func(into *[]record.Position, timestamp int64, isolation int8) func() error {
		return func() (err error) {
			*into, err = c.listOffsets(c.ctx, b.Topic, b.asked, timestamp, isolation)
			return err
		}
	}
	var others errgroup.Group
	others.Go(list(&b.HighWatermarks, listLatest, uncommitted))
	others.Go(list(&b.Starts, listEarliest, committed))
	listEnds := list(&b.Ends, listLatest, committed)
	if err := cmp.Or(listEnds(), others.Wait()); err != nil {
		return err
	}
	// If the ends came first, retention may have moved a start past one, or a new record may look held back.
	if slices.ContainsFunc(b.asked, func(p int32) bool { return max(b.Starts[p].Offset, b.HighWatermarks[p].Offset) > b.Ends[p].Offset }) {
		return listEnds()
	}
	return nil
}

// HeldBack is how many offsets of a partition wait behind an open transaction.
func (b *Bounds) HeldBack(partition int32) int64 {
	return max(b.HighWatermarks[partition].Offset-b.Ends[partition].Offset, 0)
}

// OffsetsAt returns each partition's first position at or after t, else its end.
func (c *Cluster) OffsetsAt(ctx context.Context, b *Bounds, t time.Time) ([]record.Position, error) {
	positions, err := c.listOffsets(ctx, b.Topic, b.asked, max(t.UnixMilli(), 0), committed)
	for i, p := range positions {
		if p.Offset < 0 || p.Offset > b.Ends[i].Offset {
			positions[i] = b.Ends[i]
		}
	}
	return positions, err
}

// listOffsets asks the leaders of some partitions. The answer has a place for every partition, at 0 for the others.
func (c *Cluster) listOffsets(ctx context.Context, topic *Topic, partitions []int32, timestamp int64, isolation int8) ([]record.Position, error) {
	positions, byLeader := make([]record.Position, len(topic.Partitions)), map[int32][]kmsg.ListOffsetsRequestTopicPartition{}
	for i := range positions {
		positions[i] = record.Position{Partition: int32(i), Epoch: record.NoEpoch}
	}
	for _, partition := range partitions {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = partition, timestamp
		byLeader[topic.Leader(partition)] = append(byLeader[topic.Leader(partition)], p)
	}
	var leaders errgroup.Group
	for leader, asked := range byLeader {
		leaders.Go(func() error {
			req := kmsg.NewPtrListOffsetsRequest()
			req.IsolationLevel, req.Topics = isolation, []kmsg.ListOffsetsRequestTopic{{Topic: topic.Name, Partitions: asked}}
			resp, err := askLeader[*kmsg.ListOffsetsResponse](ctx, c, leader, req)
			if err != nil {
				return err
			}
			if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != len(asked) {
				return explain(kerr.LeaderNotAvailable)
			}
			for _, p := range resp.Topics[0].Partitions {
				positions[p.Partition].Epoch, positions[p.Partition].Offset = p.LeaderEpoch, p.Offset
				err = cmp.Or(err, failed(p.ErrorCode))
			}
			return err
		})
	}
	if err := leaders.Wait(); err != nil {
		return nil, err
	}
	return positions, nil
}

// Verify returns problem.CursorGone unless a reader can go on from the cursor
// with no gap.
func (c *Cluster) Verify(ctx context.Context, b *Bounds, cursor *record.Cursor) error {
	if cursor.TopicID != b.Topic.ID {
		return Recreated(b.Topic.Name)
	}
	checks, checking := errgroup.WithContext(ctx)
	checks.SetLimit(8)
	for _, p := range cursor.Positions {
		if checking.Err() == nil {
			checks.Go(func() error { return c.verify(ctx, b, p) })
		}
	}
	return cmp.Or(checks.Wait(), context.Cause(ctx))
}

func (c *Cluster) verify(ctx context.Context, b *Bounds, p record.Position) error {
	if int(p.Partition) >= len(b.Ends) {
		return gone(p, "the topic has no such partition")
	}
	if p.Offset < b.Starts[p.Partition].Offset {
		return gone(p, "retention has deleted the records there")
	}
	// An open transaction holds the end back behind offsets that are real.
	if written := b.HighWatermarks[p.Partition]; p.Offset > max(written.Offset, b.Ends[p.Partition].Offset) {
		return unlessDeposed(written.Epoch, p, gone(p, "that is beyond the end of the log"))
	}
	return c.checkEpoch(ctx, b.Topic.Name, b.Topic.Leader(p.Partition), p, b.Topic.Partitions[p.Partition].Epoch)
}

// checkEpoch finds out whether the log was cut back below p on its way to a
// later leader epoch (KIP-320).
func (c *Cluster) checkEpoch(ctx context.Context, topic string, leader int32, p record.Position, later int32) error {
	if p.Epoch == record.NoEpoch || p.Epoch >= later {
		return nil
	}
	asked := kmsg.NewOffsetForLeaderEpochRequestTopicPartition()
	asked.Partition, asked.LeaderEpoch = p.Partition, p.Epoch
	req := kmsg.NewPtrOffsetForLeaderEpochRequest()
	req.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: topic, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{asked}}}
	resp, err := askLeader[*kmsg.OffsetForLeaderEpochResponse](ctx, c, leader, req)
	if err != nil {
		return err
	} else if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return explain(kerr.LeaderNotAvailable)
	}
	end := resp.Topics[0].Partitions[0]
	if end.ErrorCode == 0 && end.EndOffset >= 0 && end.EndOffset < p.Offset {
		return gone(p, "the log was truncated below it after a change of leader")
	}
	return failed(end.ErrorCode)
}

// unlessDeposed returns a leader's verdict on a position, unless a later leader
// gave the position out. One that has been replaced, and does not know it yet,
// answers from a log that ends too soon.
func unlessDeposed(leaderEpoch int32, p record.Position, verdict error) error {
	if leaderEpoch != record.NoEpoch && leaderEpoch < p.Epoch {
		return explain(kerr.UnknownLeaderEpoch)
	}
	return verdict
}

func gone(p record.Position, why string) error {
	return problem.CursorGone.New("cannot read partition %d from offset %d: %s; choose a new start, such as from=earliest", p.Partition, p.Offset, why).
		With("partition", p.Partition).With("offset", p.Offset)
}

// Recreated is the error for a position in another topic of the same name.
func Recreated(topic string) error {
	return problem.CursorGone.New("the position belongs to another topic, or to %s before it was deleted; choose a new start, such as from=earliest", topic)
}
