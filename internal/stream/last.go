package stream

import (
	"context"
	"errors"
	"io"
	"slices"

	"nullgate/internal/kafka"
	"nullgate/internal/record"
)

// Counting back from a topic's end is given up past these limits, and the offsets
// that are left are then taken for records. So a read may get fewer than it asked for, but never more.
const (
	// countBytes is no more than the read would fetch ahead, and holds while every offset has had a record.
	countBytes = 4 << 20
	// countBytesPastGaps holds once one has had none.
	countBytesPastGaps = 32 << 20
	countedRecordCost  = 128
	// countWaits limits the fetches, since those of aborted records and markers bring nothing to count.
	countWaits = 512
)

// countdown finds where the last records of some partitions begin. Offsets cannot tell:
// markers and aborted records take some, and compaction leaves others empty.
type countdown struct {
	hub     *Hub
	bounds  *kafka.Bounds
	scope   record.KeyScope
	tallies []tally // of the partitions that still lack records

	bytes, waits int
	metGap       bool
}

// tally is a position, and how many records before it are still wanted.
type tally struct {
	at      *record.Position
	missing int64
	from    int64   // where the window before it begins
	found   []int64 // the offsets of the window's last records, as many as are missing at most
}

// moveBack moves each position back by n committed records of a scope, or to its partition's start.
// Its epoch stays, since that holds for what precedes it too, as an upper bound.
func (h *Hub) moveBack(ctx context.Context, bounds *kafka.Bounds, positions []record.Position, n int64, scope record.KeyScope) error {
	if n == 0 {
		return nil
	}
	c := &countdown{hub: h, bounds: bounds, scope: scope}
	for i := range positions {
		c.tallies = append(c.tallies, tally{at: &positions[i], missing: n})
	}
	for offsetsPerRecord := int64(1); c.chooseWindows(offsetsPerRecord); offsetsPerRecord *= 4 {
		complete, err := c.readWindows(ctx)
		if err != nil {
			return err
		}
		for i := range c.tallies {
			t := &c.tallies[i]
			switch found := int64(len(t.found)); {
			case !complete:
				t.at.Offset, t.missing = t.at.Offset-t.missing, 0
			case found == t.missing:
				t.at.Offset, t.missing = t.found[0], 0
			default:
				t.at.Offset, t.missing = t.from, t.missing-found
			}
		}
	}
	return nil
}

// chooseWindows reports whether any partition is still to be read.
func (c *countdown) chooseWindows(offsetsPerRecord int64) bool {
	for i := range c.tallies {
		t := &c.tallies[i]
		start := c.bounds.Starts[t.at.Partition].Offset
		t.from, t.found = start, nil
		if left := t.at.Offset - start; t.missing >= left {
			t.at.Offset, t.missing = start, 0
		} else if t.missing <= left/offsetsPerRecord {
			t.from = t.at.Offset - t.missing*offsetsPerRecord
		}
	}
	c.tallies = slices.DeleteFunc(c.tallies, func(t tally) bool { return t.missing == 0 })
	return len(c.tallies) > 0
}

// readWindows reports false if it has given up.
func (c *countdown) readWindows(ctx context.Context) (complete bool, _ error) {
	from := new(record.Cursor)
	for _, t := range c.tallies {
		from.Positions = append(from.Positions, record.Position{Partition: t.at.Partition, Epoch: t.at.Epoch, Offset: t.from})
	}
	r := c.hub.Read(c.bounds, from, false, NewSignal())
	defer r.Close()
	defer context.AfterFunc(ctx, r.wake.Send)()
	r.Siblings = 0 // so that its chunks stay in the cache for the read itself
	for i, t := range c.tallies {
		r.partitions[i].end = *t.at
	}
	for reachedWithoutGaps := r.reached.Load(); ctx.Err() == nil; {
		poll, err := r.Poll(ctx)
		c.metGap = c.metGap || r.reached.Load() > reachedWithoutGaps
		switch {
		case errors.Is(err, io.EOF):
			return true, nil
		case err != nil || c.isOverLimit():
			return false, err
		case poll.Wait:
			c.waits++
			<-r.wake
		case len(poll.Records) > 0:
			c.count(&c.tallies[r.turn], poll.Records)
			reachedWithoutGaps += int64(len(poll.Records))
			r.Advance(&poll.Records[len(poll.Records)-1])
		}
	}
	return false, context.Cause(ctx)
}

func (c *countdown) count(t *tally, records []record.Record) {
	for i := range records {
		if c.scope.Has(records[i].Key) {
			c.bytes += countedRecordCost + records[i].Size()
			t.found = append(t.found, records[i].Offset)
		} else { // which counts towards no limit, or busy neighbours would hide a tenant's last record
			c.metGap, c.waits = true, 0
		}
	}
	t.found = t.found[max(int64(len(t.found))-t.missing, 0):]
}

func (c *countdown) isOverLimit() bool {
	if c.waits > countWaits {
		return true
	}
	if c.metGap {
		return c.bytes > countBytesPastGaps
	}
	// Where so many records are sure to be too much, the first fetch decides.
	return c.bytes > countBytes || c.bytes > 0 && c.tallies[0].missing > int64(countBytes/countedRecordCost/len(c.tallies))
}
