package stream

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

const (
	// A reader's fetches start small, for first pages and key reads, and then grow.
	firstFetchBytes = 128 << 10
	fullFetchBytes  = 512 << 10
	// aheadBytes is how much may be cached, decoded, before a stream stops reading ahead.
	aheadBytes = 5 << 20
	// brokerTimeout is how long a read with an end waits for a broker that is away.
	// One that follows waits for as long as its caller does.
	brokerTimeout = 15 * time.Second
)

// fetchPosition is a position to fetch.
type fetchPosition struct {
	state *partitionState
	from  record.Position
}

// fetchMissing fetches for a reader that has found nothing to read.
func (r *Reader) fetchMissing() {
	if positions, cached := r.missing(); cached > 0 {
		r.wake.Send() // a chunk has come in the meantime, perhaps by another's fetch
	} else {
		r.startFetches(positions)
	}
}

// readAhead fetches what the reader will want next, unless enough is cached.
func (r *Reader) readAhead() {
	if positions, cached := r.missing(); cached < r.ahead || len(r.partitions) == 1 {
		r.startFetches(positions)
	}
}

// missing returns what the reader lacks and has not asked for, with the partition being
// read last, and the size of the chunks that wait for it.
func (r *Reader) missing() (positions []fetchPosition, cached int) {
	for n := range r.partitions {
		i := (r.turn + 1 + n) % len(r.partitions)
		at, state := r.cursor.Positions[i], &r.partitions[i]
		if !r.behind(i) {
			continue
		}
		ch, _ := r.find(at)
		if ch != nil && i == r.turn { // it is being read, so look past it
			at, cached = ch.Next, cached+ch.Size
			ch, _ = r.find(at)
		}
		if ch != nil {
			cached += ch.Size
		} else if at.Offset < state.end.Offset && (state.fetch == nil || state.fetch.done.Load()) {
			positions = append(positions, fetchPosition{state, at})
		}
	}
	return positions, cached
}

// startFetches starts two fetches, so that one is decoded while the other is on its way.
func (r *Reader) startFetches(positions []fetchPosition) {
	for half := range slices.Chunk(positions, max((len(positions)+1)/2, 1)) {
		from := make([]record.Position, len(half))
		for i, w := range half {
			from[i] = w.from
		}
		for i, fetch := range r.shared.fetch(from, r.fetchBytes, r) {
			half[i].state.noteFailure()
			half[i].state.fetch = fetch
		}
		r.fetchBytes = min(2*r.fetchBytes, fullFetchBytes)
	}
}

// noteFailure keeps track of how long a partition's fetches have been failing.
func (state *partitionState) noteFailure() {
	if state.fetch != nil && state.fetch.err != nil {
		state.failingSince = cmp.Or(state.failingSince, time.Now())
	} else {
		state.failingSince = time.Time{}
	}
}

// fetchFailure returns the error that ends the read at the current position, if any.
func (r *Reader) fetchFailure() error {
	state := &r.partitions[r.turn]
	if state.fetch == nil || !state.fetch.done.Load() || state.fetch.from != r.cursor.Positions[r.turn] {
		return nil
	}
	if permanent(state.fetch.err) || r.tail == nil && !state.failingSince.IsZero() && time.Since(state.failingSince) > brokerTimeout {
		return state.fetch.err
	}
	return nil
}

// passRetention moves a table's reader on to the log's new start, if err says that
// retention has overtaken it: what is gone is no part of the table. Otherwise it returns err.
func (r *Reader) passRetention(ctx context.Context, err error) error {
	if r.freshFrom.IsZero() || !errors.Is(err, problem.CursorGone) {
		return err
	}
	at := &r.cursor.Positions[r.turn]
	bounds, _ := r.shared.hub.Cluster.BoundsOf(ctx, r.shared.key.name, []int32{at.Partition})
	if bounds == nil || bounds.Topic.ID != r.shared.key.id || bounds.Starts[at.Partition].Offset <= at.Offset {
		return err
	}
	*at = bounds.Starts[at.Partition]
	r.partitions[r.turn].logStart = at.Offset
	return nil
}
