package ingest

import (
	"context"
	"errors"
	"strconv"

	"nullgate/internal/kafka"
	"nullgate/internal/record"
	"nullgate/internal/table"
)

// Keys knows where a topic's keys are. Package table has the implementation.
type Keys interface {
	// FollowsHash reports whether a sample finds each key where the hash puts it, among the
	// partitions of the topic that it returns.
	FollowsHash(ctx context.Context, topic *kafka.Topic, hash kafka.Partitioner) (*kafka.Topic, bool, error)
	// Wrote tells the sample of stored records, whose values the hash placed unless it is empty.
	Wrote(topic *kafka.Topic, hash kafka.Partitioner, records []record.Record)

	// These see every write that was acknowledged before the call, and return the topic as it was then.

	// FindAlive returns the partitions in which each key is alive.
	FindAlive(ctx context.Context, topic string, keys [][]byte, mayScan bool) (*kafka.Topic, [][]int32, error)
	// Current returns the row that a read of the key answers with.
	Current(ctx context.Context, topic string, key []byte) (table.Observation, error)
	// Watch is for conditional writes.
	Watch(topic string, key []byte) *table.Watch
	// Search reads the whole topic for some distinct keys.
	Search(ctx context.Context, topic string, keys [][]byte, progress func(remaining int64)) (*kafka.Topic, []record.KeyState, error)
}

// Placement is a request's say in which partitions its records go to.
type Placement struct {
	// Override puts every record in Partition, which may be record.AnyPartition.
	Override  bool
	Partition int32
	// Tombstones is the rule for those that name no partition. A tombstone deletes
	// only in its own, and other producers do not put keys where our hash does.
	Tombstones Rule
}

// Rule says how the partitions of a tombstone are chosen.
type Rule string

// The rules, by their names in the partition parameter.
const (
	// Default is Alive on a compacted topic, unless a sample shows that Hash is right.
	Default Rule = ""
	Alive   Rule = "alive" // wherever its key is alive; the hash's if nowhere
	Hash    Rule = "hash"
	All     Rule = "all" // even if it names one
)

// ParsePlacement reads the forms of the partition parameter.
func ParsePlacement(text string) (Placement, error) {
	switch rule := Rule(text); rule {
	case "auto":
		return Placement{Override: true, Partition: record.AnyPartition}, nil
	case Alive, Hash, All:
		return Placement{Tombstones: rule}, nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return Placement{}, errors.New("must be a partition's number, auto, alive, hash or all")
	}
	return Placement{Override: true, Partition: int32(n)}, nil
}

func (p Placement) override(records []record.Record) {
	for i := 0; i < len(records) && (p.Override || p.Tombstones == All); i++ {
		if r := &records[i]; p.Override {
			r.Partition = p.Partition
		} else if r.IsTombstone() {
			r.Partition = record.AnyPartition
		}
	}
}
