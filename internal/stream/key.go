package stream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"

	"nullgate/internal/kafka"
	"nullgate/internal/record"
)

const (
	// firstWindow is how many offsets before the end a key is first looked for.
	firstWindow = 1024
	// sideBySide is how many partitions one key read scans at once.
	sideBySide = 4
)

// Latest returns a key's newest live record in any partition. If it is alive in
// none, it returns its newest tombstone; and nil if it is in none at all.
func (h *Hub) Latest(ctx context.Context, bounds *kafka.Bounds, key []byte) (*record.Record, error) {
	found := make([]*record.Record, len(bounds.Ends))
	if err := h.lookEverywhere(ctx, bounds, bounds.Starts, key, found); err != nil {
		return nil, err
	}
	// Compaction may have dropped the key's record for one written during the scan.
	if bounds.Topic.Compacted() {
		later, err := h.cluster.Bounds(bounds.Topic.Name)
		if err == nil && later.Topic.ID == bounds.Topic.ID {
			err = h.lookEverywhere(ctx, later, bounds.Ends, key, found)
		}
		if err != nil {
			return nil, err
		}
	}
	var best *record.Record
	for _, r := range found {
		if r != nil && (best == nil || outranks(r, best)) {
			best = r
		}
	}
	return best, nil
}

func outranks(a, b *record.Record) bool {
	if a.IsTombstone() != b.IsTombstone() {
		return b.IsTombstone()
	}
	return a.Timestamp > b.Timestamp
}

// lookEverywhere sets found[p] to the key's last record from starts[p] on, if it has one.
func (h *Hub) lookEverywhere(ctx context.Context, bounds *kafka.Bounds, starts []record.Position, key []byte, found []*record.Record) error {
	scans, ctx := errgroup.WithContext(ctx)
	scans.SetLimit(sideBySide)
	for p := range min(len(found), len(bounds.Ends)) {
		scans.Go(func() error {
			last, err := h.lookBack(ctx, bounds, starts[p].Offset, bounds.Ends[p], key)
			found[p] = cmp.Or(last, found[p])
			return err
		})
	}
	return scans.Wait()
}

// lookBack reads ever larger windows back from the end, until one has the key.
func (h *Hub) lookBack(ctx context.Context, bounds *kafka.Bounds, start int64, end record.Position, key []byte) (last *record.Record, err error) {
	for window := int64(firstWindow); end.Offset > start && last == nil && err == nil; window *= 4 {
		from := max(start, end.Offset-window)
		last, err = lastWithKey(ctx, h.readRange(bounds, from, end, newSignal()), key)
		end.Offset = from
	}
	return last, err
}

func lastWithKey(ctx context.Context, reader *Reader, key []byte) (last *record.Record, _ error) {
	defer reader.Close()
	defer context.AfterFunc(ctx, reader.wake.send)()
	reader.company = sideBySide
	for ctx.Err() == nil {
		batch, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return last, nil
		} else if err != nil {
			return nil, err
		}
		for i := range batch.Records {
			r := &batch.Records[i]
			if reader.Advance(r); r.Key != nil && bytes.Equal(r.Key, key) {
				last = cmp.Or(last, &record.Record{Key: key})
				overwrite(last, r)
			}
		}
		if batch.Wait {
			<-reader.wake
		}
	}
	return nil, context.Cause(ctx)
}
