package stream

import (
	"nullgate/internal/record"
	"nullgate/internal/tombstone"
)

// Source is where a Pump gets records.
type Source interface {
	// Next returns what lies at the cursor, without moving it or waiting for
	// records. It returns io.EOF at the end.
	Next() (Batch, error)
	// Advance moves the cursor past the next record of the last batch.
	Advance(past *record.Record)
	// Cursor is the source's own, and changes as it moves.
	Cursor() *record.Cursor
	// Wake is signalled when a source that said to wait is worth asking again.
	Wake() Signal
	Close()
}

// Signal wakes its one receiver, without waiting for it.
type Signal chan struct{}

func newSignal() Signal { return make(Signal, 1) }

func (s Signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Batch is records, or an event, or a reason to wait. If it is none of them,
// the source has been working and should be asked again.
type Batch struct {
	// Records belong to the cache. They are let go before a write to a caller,
	// so that a stalled caller holds no more than its own buffer.
	Records []record.Record
	Judge   Judge

	Event string

	// Idle says that the source waits because it has caught up, and not for a fetch.
	Wait, Idle bool
}

// Judge decides what becomes of a record, and in what form it is delivered.
type Judge func(*tombstone.Chain, *record.Record) (*record.Record, tombstone.Verdict)

// asLog judges a record as an entry of the log.
func asLog(chain *tombstone.Chain, r *record.Record) (*record.Record, tombstone.Verdict) {
	return r, chain.Apply(r)
}

// asRow judges a record as a key's latest value.
func asRow(chain *tombstone.Chain, r *record.Record) (*record.Record, tombstone.Verdict) {
	return r, chain.Select(r)
}

// asChange judges a record as a change to a caller's table, where a value that
// no longer passes the filters must remove the one that did.
func asChange(chain *tombstone.Chain, r *record.Record) (*record.Record, tombstone.Verdict) {
	if r.Key == nil || !chain.Concerns(r) {
		return r, tombstone.Filtered
	}
	if r.IsTombstone() || chain.Select(r) == tombstone.Deliver {
		return r, tombstone.Deliver
	}
	removal := &record.Record{Key: r.Key, Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp}
	if r.Decoded != nil {
		removal.Decoded = &record.Decoded{Key: r.Decoded.Key}
	}
	return removal, tombstone.Deliver
}
