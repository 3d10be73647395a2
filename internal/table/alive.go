package table

import (
	"context"
	"errors"
	"maps"
	"slices"

	"nullgate/internal/kafka"
	"nullgate/internal/problem"
)

// supersedes reports whether a record is later than the decided one of its partition.
func supersedes(r location, decided []location) bool {
	return !slices.ContainsFunc(decided, func(at location) bool { return at.partition == r.partition && at.offset > r.offset })
}

// current leaves out of a key's records those below the log's start, and the open
// ones that a decided one has replaced already. It filters decided in place.
func current(logStart func(int32) int64, decided []location, all []kafka.OpenRecord[location]) (_ []location, open []kafka.OpenRecord[location]) {
	decided = slices.DeleteFunc(decided, func(at location) bool { return at.offset < logStart(at.partition) })
	for _, r := range all {
		if r.Value.offset >= logStart(r.Value.partition) && supersedes(r.Value, decided) {
			open = append(open, r)
		}
	}
	return decided, open
}

// appendAlive appends, in order, the partitions in which a key is alive or may come to be.
func appendAlive(dst []int32, decided []location, open []kafka.OpenRecord[location]) []int32 {
	start := len(dst)
	for _, at := range decided {
		if !at.tombstone {
			dst = append(dst, at.partition)
		}
	}
	for _, r := range open {
		if !r.Value.tombstone {
			dst = append(dst, r.Value.partition)
		}
	}
	slices.Sort(dst[start:])
	return dst[:start+len(slices.Compact(dst[start:]))]
}

// transactionsOf lists each once.
func transactionsOf(open []kafka.OpenRecord[location]) []*kafka.OpenTransaction {
	transactions := map[*kafka.OpenTransaction]bool{}
	for _, r := range open {
		transactions[r.Transaction] = true
	}
	return slices.Collect(maps.Keys(transactions))
}

// FindAlive returns the partitions in which each key is alive, counting open
// transactions, and the topic as it was then. It waits for an index that is being
// built until the produce timeout. Where none fits, it scans only if it may.
func (s *Service) FindAlive(ctx context.Context, name string, keys [][]byte, mayScan bool) (topic *kafka.Topic, alive [][]int32, _ error) {
	indexed, err := s.withBuiltIndex(ctx, name, func(x *index) (err error) {
		topic, alive, err = x.findAlive(ctx, keys)
		return err
	})
	switch {
	case indexed:
		return topic, alive, err
	case !mayScan:
		return nil, nil, unindexed(name, err)
	}
	topic, states, err := s.Search(ctx, name, keys, nil)
	for _, state := range states {
		alive = append(alive, state.Alive)
	}
	return topic, alive, err
}

func indexing(topic string) error {
	return problem.Indexing.New("the gateway is still reading topic %s to learn where its keys are, and has written nothing; it goes on with that, so try again shortly", topic)
}

// unindexed refuses a write that would have to read the whole topic.
func unindexed(topic string, reason error) error {
	switch {
	case errors.Is(reason, problem.UnreadableBatch), errors.Is(reason, problem.KafkaTooOld):
		return reason
	case errors.Is(reason, errEvicted):
		return problem.Overloaded.New("the gateway has no memory just now for the index that finds the keys of topic %s; try again shortly", topic)
	}
	return problem.IndexTooLarge.New("the keys of topic %[1]s are not all where the hash puts them, and are too many for the gateway's memory budget to index. "+
		"Add partition=hash for the hash's partition alone. To delete, you can also POST the keys to /v1/topics/%[1]s/erase, which needs no index, or add partition=all for every partition", topic)
}

// Current returns a key's state. It needs the index, as a scan for each new key would read the whole topic.
func (s *Service) Current(ctx context.Context, name string, key []byte) (Observation, error) {
	var state keyState
	indexed, err := s.withBuiltIndex(ctx, name, func(x *index) (err error) {
		state, err = x.latest(ctx, key, true)
		return err
	})
	if !indexed {
		err = unindexed(name, err)
	}
	return state.observation(), err
}
