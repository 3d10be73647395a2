package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"nullgate/internal/codec"
	"nullgate/internal/kafka"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// unplaced is true of a tombstone whose key is to choose its partitions.
func unplaced(r *record.Record) bool {
	return r.IsTombstone() && r.Partition == record.AnyPartition && r.Key != nil
}

// place gives tombstones their partitions, with a copy for each, and a key's
// value that of its row. What it leaves unplaced goes by the hash.
func (b *batch) place(ctx context.Context) (err error) {
	w := b.write
	b.placed, b.origins = b.Records, nil
	if !b.topic.Exists() || len(b.Records) == 0 {
		return nil
	}
	if b.topic.MayBeCompacted() {
		w.offHash = w.offHash || b.anyValueOffHash()
	}
	if err = b.findFormerRows(ctx); err == nil && w.Condition == nil { // which is placed under its claim
		if err = b.placeByRule(ctx); err == nil {
			err = b.placeFormerRows()
		}
	}
	switch isDelete := w.OneKey && b.Records[0].IsTombstone(); {
	case !errors.Is(err, problem.KafkaDenied):
		return err
	case w.Placement.Tombstones == Default && !isDelete:
		return nil
	}
	return problem.KafkaDenied.New("Kafka does not let the gateway read topic %s, so it cannot find where the key is alive; have an operator add the Read ACL, "+
		"or add partition=hash for the hash's partition alone, or partition=all for every partition", w.Topic)
}

func (b *batch) placeByRule(ctx context.Context) error {
	w, first := b.write, &b.Records[0]
	if w.Placement.Tombstones == All {
		return b.placeEverywhere(ctx)
	}
	updates := w.OneKey && !first.IsTombstone() && first.Partition == record.AnyPartition
	if !updates && !anyRecord(b.Records, unplaced) {
		return nil
	}
	switch look, err := b.mustLook(ctx, w.OneKey && !updates); {
	case err != nil || !look:
		return err
	case updates:
		return b.placeOnRow(ctx)
	}
	return b.placeWhereAlive(ctx)
}

func anyRecord(records []record.Record, is func(*record.Record) bool) bool {
	for i := range records {
		if is(&records[i]) {
			return true
		}
	}
	return false
}

func (b *batch) anyValueOffHash() bool {
	router := b.topic.Router(b.write.Partitioner)
	return anyRecord(b.Records, func(r *record.Record) bool {
		return r.Partition != record.AnyPartition && r.Key != nil && !r.IsTombstone() && r.Partition != router.Hash(r.Key)
	})
}

// mustLook reports whether the hash may miss the batch's keys. A DELETE always makes sure.
func (b *batch) mustLook(ctx context.Context, isDelete bool) (_ bool, err error) {
	w := b.write
	switch rule := w.Placement.Tombstones; {
	case rule == Hash:
		return false, nil
	case rule == Alive || isDelete:
		if len(b.topic.Partitions) == 1 { // which needs no index, if it is still so
			b.topic, err = b.refreshed(ctx)
		}
		return err == nil && len(b.topic.Partitions) > 1, err
	case !b.topic.MayBeCompacted():
		return false, nil
	case w.offHash:
		return true, nil
	}
	now, err := w.Cluster.Topic(ctx, w.Topic) // the body may have been long in coming
	if err != nil {
		return false, err
	}
	sampled, follows, err := w.Keys.FollowsHash(ctx, now, w.Partitioner)
	b.topic = cmp.Or(sampled, b.topic)
	return !follows, err
}

func (b *batch) refreshed(ctx context.Context) (*kafka.Topic, error) {
	now, err := b.write.Cluster.Refresh(ctx, b.write.Topic)
	return cmp.Or(now, b.topic), err
}

func (b *batch) placeEverywhere(ctx context.Context) (err error) {
	if !anyRecord(b.Records, (*record.Record).IsTombstone) {
		return nil
	}
	if b.topic, err = b.refreshed(ctx); err != nil {
		return err
	}
	all := b.topic.AllPartitions()
	for i := range b.Records {
		for _, key := range b.otherForms[i] {
			for p := 0; p < len(all) && b.Records[i].IsTombstone(); p++ {
				b.formerRows = append(b.formerRows, formerRow{i, key, all[p]})
			}
			if err := b.lease.Take(len(all) * codec.RecordCost); err != nil {
				return err
			}
		}
	}
	return b.spread(func(r *record.Record) []int32 {
		if r.IsTombstone() {
			return all
		}
		return nil
	})
}

func (b *batch) placeOnRow(ctx context.Context) error {
	w := b.write
	current, err := w.Keys.Current(ctx, w.Topic, b.Records[0].Key)
	if err != nil {
		return err
	}
	b.topic, b.placed, w.offHash = current.Row.Topic, []record.Record{b.Records[0]}, current.Row.Record != nil
	if current.Row.Record != nil {
		b.placed[0].Partition = current.Replace(&b.placed[0])
	}
	return nil
}

func (b *batch) placeWhereAlive(ctx context.Context) error {
	w := b.write
	numbers := map[string]int{} // of the keys of unplaced tombstones
	var keys [][]byte
	for i := range b.Records {
		if r := &b.Records[i]; unplaced(r) {
			if _, listed := numbers[string(r.Key)]; !listed {
				numbers[string(r.Key)], keys = len(keys), append(keys, r.Key)
			}
		}
	}
	topic, alive, err := b.findAlive(ctx, keys)
	if err != nil {
		return err
	}
	b.topic = topic
	router := topic.Router(w.Partitioner)
	// The batch's own records count too, in their order.
	return b.spread(func(r *record.Record) (partitions []int32) {
		n, listed := numbers[string(r.Key)]
		if !listed || r.Key == nil {
			return nil
		}
		if unplaced(r) {
			partitions, alive[n] = alive[n], nil
			return partitions
		}
		partition := router.Route(r)
		alive[n] = slices.DeleteFunc(alive[n], func(p int32) bool { return p == partition })
		if !r.IsTombstone() {
			alive[n] = append(alive[n], partition)
		}
		return nil
	})
}

func (b *batch) findAlive(ctx context.Context, keys [][]byte) (*kafka.Topic, [][]int32, error) {
	w := b.write
	if w.waitForEarlier != nil { // the look-up must see the batches ahead of this one
		if err := w.waitForEarlier(); err != nil {
			return nil, nil, err
		}
	}
	return w.Keys.FindAlive(ctx, w.Topic, keys, w.Condition != nil || w.OneKey && b.Records[0].IsTombstone())
}

// spread places a copy of each record in each of its partitions. One that has none stays as it is.
func (b *batch) spread(partitionsOf func(*record.Record) []int32) error {
	b.placed, b.origins = make([]record.Record, 0, len(b.Records)), make([]int, 0, len(b.Records))
	most := max(b.MaxRecords, len(b.topic.Partitions))
	for i := range b.Records {
		r := b.Records[i]
		partitions := partitionsOf(&b.Records[i])
		if len(partitions) == 0 {
			b.placed, b.origins = append(b.placed, r), append(b.origins, i)
			continue
		}
		if b.write.Report == nil && len(b.placed)+len(partitions) > most {
			return b.Refuse(i, problem.TooManyRecords.New("with a copy of a tombstone in %d partitions, the request is over the limit of %d records; split it, or POST it to /stream", len(partitions), b.MaxRecords))
		}
		if err := b.lease.Take(len(partitions) * (codec.RecordCost + r.Size())); err != nil {
			return err
		}
		for _, r.Partition = range partitions {
			b.placed, b.origins = append(b.placed, r), append(b.origins, i)
		}
	}
	return nil
}
