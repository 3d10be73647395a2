package kafka

import (
	"fmt"
	"slices"
	"testing"

	"nullgate/internal/record"
)

// fedFollower is a follower of one partition that is handed its chunks.
type fedFollower struct {
	Follower[string, int64]
	decided []string
}

func newFedFollower() *fedFollower {
	f := new(fedFollower)
	f.partitions = make([]followed, 1)
	f.Note = func(r *record.Record) (string, int64, bool) { return string(r.Key), r.Offset, true }
	f.Decide = func(key string, offset int64, committed bool) {
		f.decided = append(f.decided, fmt.Sprint(key, "@", offset, " ", committed))
	}
	f.Applied = func(*Chunk) error { return nil }
	return f
}

const commitMarker = "\x00\x00\x00\x01"

// feed applies a chunk of one producer's records, which end at the high watermark.
func (f *fedFollower) feed(lastStableOffset, producer int64, keys ...string) {
	chunk := Chunk{From: f.partitions[0].at, Next: f.partitions[0].at, End: lastStableOffset}
	for _, key := range keys {
		chunk.Records = append(chunk.Records, record.Record{Key: []byte(key), Offset: chunk.Next.Offset})
		chunk.origins = append(chunk.origins, origin{producer, key == commitMarker})
		chunk.Next.Offset++
	}
	chunk.HighWatermark = chunk.Next.Offset
	_, _ = f.applyAll([]Chunk{chunk}) // it has no error to pass on
}

func (f *fedFollower) hasDecided(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(f.decided, want) {
		t.Errorf("decided %q, want %q", f.decided, want)
	}
}

// A broker reads its high watermark before its last stable offset, and a marker may come between.
func TestATransactionIsNotTakenForAbortedJustBeforeItsMarker(t *testing.T) {
	f := newFedFollower()
	f.feed(0, 1, "a")
	f.feed(1, 2, "b")
	f.feed(1, 1, commitMarker)
	f.hasDecided(t, "a@0 true")
}

func TestAStableTransactionWithNoMarkerEnds(t *testing.T) {
	f := newFedFollower()
	f.feed(1, 1, "a")
	f.feed(1, 2)
	f.hasDecided(t, "a@0 false")
}

// Or its marker would go through the others' records once for each of its own.
func TestATransactionListsAKeyOnceHoweverOftenItWritesIt(t *testing.T) {
	f := newFedFollower()
	for _, producer := range []int64{1, 2, 1} {
		f.feed(0, producer, "a", "a")
	}
	if keys := f.transactions[transactionKey{producer: 1}].keys; len(keys) != 1 {
		t.Errorf("the transaction lists %q", keys)
	}
	f.feed(0, 1, commitMarker)
	f.hasDecided(t, "a@0 true", "a@1 true", "a@4 true", "a@5 true")
	f.feed(0, 2, commitMarker)
	if f.OpenBytes() != 0 {
		t.Errorf("%d bytes are still counted", f.OpenBytes())
	}
}
