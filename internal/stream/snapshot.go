package stream

import (
	"errors"
	"io"

	"nullgate/internal/kafka"
	"nullgate/internal/record"
)

// Snapshot is a Source of what full compaction would leave of a topic: each
// live key's latest record. It holds one partition's keys at a time.
type Snapshot struct {
	hub    *Hub
	bounds *kafka.Bounds
	wanted func(*record.Record) bool
	wake   Signal
	// cursor has the start of each partition still to fold, and the end of the others.
	cursor *record.Cursor
	folded int

	reader *Reader // of the partition being folded
	table  table
	rows   []record.Record // of the partition folded last, still to be delivered
}

// Snapshot returns a snapshot of the partitions, or of all if they are nil.
// Records whose key is not wanted are skipped early, to save memory.
func (h *Hub) Snapshot(bounds *kafka.Bounds, partitions []int32, wanted func(*record.Record) bool) (*Snapshot, error) {
	return h.snapshot(bounds, partitions, wanted, newSignal())
}

func (h *Hub) snapshot(bounds *kafka.Bounds, partitions []int32, wanted func(*record.Record) bool, wake Signal) (*Snapshot, error) {
	cursor, err := h.Locate(bounds, Start{Partitions: partitions})
	return &Snapshot{hub: h, bounds: bounds, wanted: wanted, wake: wake, cursor: cursor, table: table{lease: h.budget.Lease()}}, err
}

// Next implements Source.
func (s *Snapshot) Next() (Batch, error) {
	if len(s.rows) > 0 {
		return Batch{Records: s.rows, Judge: asRow}, nil
	}
	if s.reader == nil {
		s.rows = nil
		s.table.lease.Release()
		if s.folded == len(s.cursor.Positions) {
			return Batch{}, io.EOF
		}
		from := s.cursor.Positions[s.folded]
		s.reader = s.hub.readRange(s.bounds, from.Offset, s.bounds.Ends[from.Partition], s.wake)
		s.reader.chase = s.bounds.Topic.Compacted()
		s.table.rows = map[string]*record.Record{}
	}
	batch, err := s.reader.Next()
	if errors.Is(err, io.EOF) {
		s.cursor.Positions[s.folded] = s.reader.cursor.Positions[0]
		s.folded++
		s.reader.Close()
		s.reader, s.rows = nil, s.table.list()
		return Batch{}, nil
	}
	for i := 0; i < len(batch.Records) && err == nil; i++ {
		r := &batch.Records[i]
		if s.reader.Advance(r); r.Key != nil && s.wanted(r) {
			err = s.table.fold(r)
		}
	}
	return Batch{Wait: batch.Wait}, err
}

// Wake implements Source.
func (s *Snapshot) Wake() Signal { return s.wake }

// Advance implements Source.
func (s *Snapshot) Advance(*record.Record) { s.rows = s.rows[1:] }

// Cursor implements Source. Until the end it names no place, since half a
// snapshot cannot be resumed; then it is where the changes begin.
func (s *Snapshot) Cursor() *record.Cursor {
	if s.folded < len(s.cursor.Positions) || len(s.rows) > 0 {
		return &nowhere
	}
	return s.cursor
}

var nowhere record.Cursor

// Close implements Source.
func (s *Snapshot) Close() {
	if s.reader != nil {
		s.reader.Close()
	}
	s.table.lease.Release()
}
