package ingest

import (
	"hash/maphash"

	"nullgate/internal/memory"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// merge guards a write that sets its records' own partitions aside, as the restore of a log into fewer
// partitions does. A read has no order between partitions, so a key that has been in two of them
// could have its old tombstone, or its old value, stored after its live value.
type merge struct {
	seed  maphash.Seed
	alive map[uint64]origin // by the key's hash
	// full says that some live keys are not among those.
	full  bool
	next  int // the place of the first record not yet seen, since a batch may be decoded again
	lease memory.Lease
	cover func(bytes int) error // has the lease hold that much
}

// origin is where a key's last value was, and when it was written.
type origin struct {
	partition int32
	timestamp int64
}

const (
	severalPartitions = -1
	originCost        = 64
	// mergeShare is the part of the memory budget that a write may use to remember keys.
	mergeShare = 8
)

// checkMerge takes in a batch as it was decoded, and refuses the first record that would undo a live value.
func (w *write) checkMerge(b *batch) error {
	if !w.Placement.Override {
		return nil
	}
	if w.merge == nil {
		w.merge = &merge{seed: maphash.MakeSeed(), alive: map[uint64]origin{}, lease: w.Budget.LeaseFor(w.Account)}
		w.merge.cover = w.merge.lease.AtLeast()
	}
	m, most := w.merge, int(w.Budget.Limit()/mergeShare/originCost)
	for i := range b.Records {
		r := &b.Records[i]
		if r.Key == nil || r.Partition == record.AnyPartition || b.Places[i].Number < m.next {
			continue
		}
		hash := maphash.Bytes(m.seed, r.Key)
		last, known := m.alive[hash]
		elsewhere := known && last.partition != r.Partition
		switch {
		case elsewhere && r.IsTombstone():
			return b.Refuse(i, problem.RecordRejected.New("this tombstone is of partition %d, and would now delete a value that its key has from another; "+
				"keep the records' partitions, or restore a snapshot of the topic in place of its log", r.Partition))
		case elsewhere && r.Timestamp < last.timestamp && b.topic.MayBeCompacted():
			return b.Refuse(i, problem.RecordRejected.New("this value is of partition %d, and would now replace a newer one that its key has from another; "+
				"keep the records' partitions, or restore a snapshot of the topic, sorted by timestamp", r.Partition))
		case r.IsTombstone() && !known && m.full:
			return b.Refuse(i, problem.RecordRejected.New("after more than %d keys, the gateway cannot tell whether this tombstone would delete a value from another partition; "+
				"keep the records' partitions, or restore a snapshot of the topic in place of its log", most))
		case r.IsTombstone():
			delete(m.alive, hash)
		case elsewhere:
			m.alive[hash] = origin{severalPartitions, r.Timestamp}
		case !known && (m.full || len(m.alive) == most):
			m.full = true
		default:
			m.alive[hash] = origin{r.Partition, r.Timestamp}
		}
		m.next = b.Places[i].Number + 1
	}
	return m.cover(len(m.alive) * originCost)
}

func (m *merge) close() {
	if m != nil {
		m.lease.Release()
	}
}
