package stream

import (
	"errors"
	"io"
	"time"

	"nullgate/internal/codec"
	"nullgate/internal/kafka"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// lagAllowance is how far behind a connected caller may always be, however soon
// the topic forgets its tombstones. Less would reset healthy streams for ever.
const lagAllowance = time.Minute

// LiveTable is a Source that keeps a caller's copy of a table right: a
// snapshot, the synced event, and then every change. Whenever the caller may
// have missed a delete, it sends the reset event and starts again.
type LiveTable struct {
	Source // a *Snapshot, then a *Reader

	hub        *Hub
	bounds     *kafka.Bounds
	partitions []int32
	wanted     func(*record.Record) bool
	owesReset  bool
}

// LiveTable returns a table's source that goes on from start.Cursor if it can.
func (h *Hub) LiveTable(bounds *kafka.Bounds, start Start, wanted func(*record.Record) bool) (*LiveTable, error) {
	t := &LiveTable{hub: h, bounds: bounds, partitions: start.Partitions, wanted: wanted, owesReset: start.Cursor != nil}
	if start.Cursor != nil && start.Cursor.AsOf != 0 && !t.outdated(start.Cursor, 0) {
		cursor, err := h.Locate(bounds, start)
		if err == nil {
			t.Source, t.owesReset = h.Read(bounds, cursor, true), false
			return t, nil
		}
		if !errors.Is(err, problem.CursorGone) {
			return nil, err
		}
	}
	var err error
	t.Source, err = h.Snapshot(bounds, t.partitions, wanted)
	return t, err
}

// outdated reports whether a tombstone written after the cursor may be gone by now.
func (t *LiveTable) outdated(cursor *record.Cursor, atLeast time.Duration) bool {
	return time.Since(time.Unix(cursor.AsOf, 0)) > max(t.bounds.Topic.DeleteRetention, atLeast)
}

// Next implements Source.
func (t *LiveTable) Next() (Batch, error) {
	if t.owesReset {
		t.owesReset = false
		return Batch{Event: codec.Reset}, nil
	}
	batch, err := t.Source.Next()
	reader, live := t.Source.(*Reader)
	switch {
	case errors.Is(err, problem.CursorGone), live && len(batch.Records) > 0 && t.outdated(reader.cursor, lagAllowance):
		return Batch{}, t.restart()
	case errors.Is(err, io.EOF):
		cursor := t.Cursor()
		cursor.AsOf = t.bounds.At.Unix()
		t.Close()
		t.Source = t.hub.read(t.bounds, cursor, true, t.Wake())
		return Batch{Event: codec.Synced}, nil
	case live && batch.Idle:
		reader.cursor.AsOf = max(reader.cursor.AsOf, reader.currentAt().Unix())
	case live:
		batch.Judge = asChange
	}
	return batch, err
}

func (t *LiveTable) restart() error {
	bounds, err := t.hub.cluster.Bounds(t.bounds.Topic.Name)
	if err != nil {
		return err
	}
	snapshot, err := t.hub.snapshot(bounds, t.partitions, t.wanted, t.Wake())
	if err == nil {
		t.Close()
		t.Source, t.bounds, t.owesReset = snapshot, bounds, true
	}
	return err
}
