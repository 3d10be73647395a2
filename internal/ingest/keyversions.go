package ingest

import (
	"cmp"
	"context"
	"slices"

	"nullgate/internal/codec"
	"nullgate/internal/record"
)

// A stored key begins with the id of its schema, so each version of a subject makes
// other bytes of one key. To Kafka those are different keys, but not to the caller.

// formerRow is a tombstone for a key as another version of its schema wrote it.
type formerRow struct {
	origin    int // in the batch's Records
	key       []byte
	partition int32
}

// otherForms returns a key as the subject's other versions encode it, the newest
// first. A request that names a version means that one alone, and a key whose id is in a header has one form.
func (e *partEncoder) otherForms(ctx context.Context, data []byte) (forms [][]byte, _ error) {
	if namesOne := e.Version != 0 || e.ID != 0 || e.Inline != ""; namesOne && !e.pinned() || e.choice.InHeader {
		return nil, nil
	}
	if e.versions == nil {
		var err error
		if e.versions, err = e.write.Registry.Versions(ctx, e.subject(e.chosen.Name())); err != nil {
			return nil, err
		}
	}
	for _, s := range e.versions {
		s, err := s.Message(e.choice.Message)
		if err != nil || s.ID == e.chosen.ID {
			continue
		}
		if form, err := e.encode(s, nil, data); err == nil {
			forms = append(forms, form)
		}
	}
	return forms, nil
}

// noteOtherForms keeps those of a record's key, given as it was sent.
func (b *batch) noteOtherForms(ctx context.Context, i int, key []byte) error {
	forms, err := b.write.keys.otherForms(ctx, key)
	if len(forms) == 0 {
		return err
	}
	if b.otherForms == nil {
		b.otherForms = map[int][][]byte{}
	}
	b.otherForms[i] = forms
	return b.lease.Take(len(forms) * (codec.RecordCost + len(forms[0])))
}

// findFormerRows looks for the batch's keys in their other forms. A write of one
// key takes the form that a read answers from, so that it makes no second row.
func (b *batch) findFormerRows(ctx context.Context) error {
	w, rule := b.write, b.write.Placement.Tombstones
	b.formerRows = nil
	var keys [][]byte
	for i := 0; i < len(b.Records) && b.otherForms != nil; i++ {
		if forms := b.otherForms[i]; forms != nil && b.Records[i].Partition == record.AnyPartition {
			keys = append(append(keys, b.Records[i].Key), forms...)
		}
	}
	looks := rule == Alive || w.Condition != nil || rule == Default && (b.topic.MayBeCompacted() || w.OneKey && b.Records[0].IsTombstone())
	if keys == nil || !looks {
		return nil
	}
	_, alive, err := b.findAlive(ctx, keys)
	if err != nil {
		return err
	}
	for i := range b.Records {
		r := &b.Records[i]
		if b.otherForms[i] == nil || r.Partition != record.AnyPartition {
			continue
		}
		n, own := 1+len(b.otherForms[i]), 0
		if w.OneKey {
			own = max(0, slices.IndexFunc(alive, func(partitions []int32) bool { return len(partitions) > 0 }))
			r.Key = keys[own]
		}
		for form := own + 1; form < n && r.IsTombstone(); form++ {
			for _, partition := range alive[form] {
				b.formerRows = append(b.formerRows, formerRow{i, keys[form], partition})
			}
		}
		keys, alive = keys[n:], alive[n:]
	}
	return nil
}

// placeFormerRows adds their tombstones to the placed records, in the order of the input.
// A consumer that decodes keys would take a late one for the delete of a later value.
func (b *batch) placeFormerRows() (err error) {
	if len(b.formerRows) == 0 {
		return nil
	}
	if b.origins == nil {
		err = b.spread(func(*record.Record) []int32 { return nil })
	}
	if err = cmp.Or(err, b.lease.Take(len(b.formerRows)*codec.RecordCost)); err != nil {
		return err
	}
	placed, origins, total := b.placed, b.origins, len(b.placed)+len(b.formerRows)
	b.placed, b.origins = make([]record.Record, 0, total), make([]int, 0, total)
	for _, row := range b.formerRows {
		earlier, _ := slices.BinarySearch(origins, row.origin+1)
		r := b.Records[row.origin]
		r.Key, r.Partition = row.key, row.partition
		b.placed = append(append(b.placed, placed[:earlier]...), r)
		b.origins = append(append(b.origins, origins[:earlier]...), row.origin)
		placed, origins = placed[earlier:], origins[earlier:]
	}
	b.placed, b.origins = append(b.placed, placed...), append(b.origins, origins...)
	return nil
}
