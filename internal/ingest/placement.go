package ingest

import (
	"slices"

	"nullgate/internal/codec"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// Placement is a request's say in which partitions its records go to. The zero
// value leaves that to each record's own partition, and else to its key.
type Placement struct {
	// Override puts every record in Partition, which may be record.AnyPartition.
	Override  bool
	Partition int32
	// Everywhere writes each tombstone to every partition, so that it deletes its
	// key whichever partitioner wrote the values.
	Everywhere bool
}

// place applies the placement, and checks the result against the topic.
func (w *Write) place() error {
	if w.Placement.Override {
		for i := range w.Records {
			w.Records[i].Partition = w.Placement.Partition
		}
	}
	if w.placed = w.Records; w.Placement.Everywhere {
		if err := w.spread(); err != nil {
			return err
		}
	}
	return w.topic.Check(w.placed, w.Unit)
}

func (w *Write) spread() error {
	partitions := len(w.topic.Partitions)
	w.placed = make([]record.Record, 0, len(w.Records))
	for _, r := range w.Records {
		if !r.IsTombstone() {
			w.placed = append(w.placed, r)
			continue
		}
		if len(w.placed)+partitions > max(w.MaxRecords, partitions) {
			return problem.TooManyRecords.New("with a copy of each tombstone in %d partitions, the request is over the limit of %d records; split it, or POST it to /stream", partitions, w.MaxRecords).At(w.Unit, r.Place)
		}
		if err := w.lease.Take(partitions * (codec.RecordCost + r.Size())); err != nil {
			return err
		}
		w.placed = slices.Grow(w.placed, partitions)
		for r.Partition = 0; int(r.Partition) < partitions; r.Partition++ {
			w.placed = append(w.placed, r)
		}
	}
	return nil
}
