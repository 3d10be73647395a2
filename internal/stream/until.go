package stream

import (
	"context"
	"errors"
	"slices"
	"time"

	"nullgate/internal/kafka"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// ParseUntil reads the forms of the until parameter, which are those of from that name a place.
func ParseUntil(text string) (*Start, error) {
	until, err := ParseStart(text)
	if errors.Is(err, problem.InvalidCursor) {
		return nil, err
	} else if err != nil || until.Time.IsZero() && until.Cursor == nil && until.Offsets == nil {
		return nil, errors.New("must be a cursor, a time such as 2027-01-02T10:00:00Z, an age such as 15m or 7d, or partition:offset pairs such as 0:41,1:7; to stop at the topic's end, set follow=false")
	}
	return &until, nil
}

// readUntil returns a source that reads as r does, up to the query's end, which may be still to come.
func (h *Hub) readUntil(ctx context.Context, q *Query, bounds *kafka.Bounds, r *Reader) (Source, error) {
	until := q.Until
	switch {
	case until == nil:
	case until.Offsets != nil:
		if last := until.Offsets[len(until.Offsets)-1].Partition; int(last) >= len(bounds.Ends) {
			return r, problem.InvalidParameter.New("until names partition %d, but topic %s has only 0 to %d", last, q.Topic, len(bounds.Ends)-1)
		}
		r.stopAt(until.Offsets)
	case until.Cursor != nil:
		if until.Cursor.TopicID != bounds.Topic.ID {
			return r, problem.InvalidCursor.New("the cursor in until belongs to another topic, or to %s before it was deleted", q.Topic)
		}
		r.stopAt(until.Cursor.Positions)
	case until.Time.After(bounds.At) && q.Follow:
		return &timedReader{r, q, time.AfterFunc(time.Until(until.Time), r.wake.Send)}, nil
	default:
		return r, h.stopAtTime(ctx, r, bounds, until.Time)
	}
	for _, partition := range q.Start.needs() {
		if r.until != nil && r.until.Find(partition) == nil && q.Start.Cursor == nil {
			return r, problem.InvalidParameter.New("until does not say where partition %d ends; add it there, or leave it out of the read", partition)
		}
	}
	return r, nil
}

func (h *Hub) stopAtTime(ctx context.Context, r *Reader, bounds *kafka.Bounds, t time.Time) error {
	ends, err := h.Cluster.OffsetsAt(ctx, bounds, t)
	if err == nil {
		r.stopAt(ends)
	}
	return err
}

// timedReader follows a topic until a time comes, and then learns where that is in the log.
type timedReader struct {
	*Reader
	query *Query
	timer *time.Timer
}

// Poll implements Source.
func (t *timedReader) Poll(ctx context.Context) (Poll, error) {
	if t.until != nil {
		return t.Reader.Poll(ctx)
	}
	if left := time.Until(t.query.Until.Time); left > 0 {
		t.timer.Reset(left) // the clock may have been set back
	} else if err := t.findEnd(ctx); permanent(err) {
		return Poll{}, err
	} else if t.until == nil { // it follows, so it waits for a broker that is away
		t.timer.Reset(retryPause)
		return Poll{Wait: true, Idle: true}, nil
	}
	return t.Reader.Poll(ctx)
}

func (t *timedReader) findEnd(ctx context.Context) error {
	hub := t.shared.hub
	bounds, err := hub.Cluster.BoundsOf(ctx, t.query.Topic, t.query.Start.needs())
	if err != nil {
		return err
	}
	if bounds.Topic.ID != t.cursor.TopicID {
		return kafka.Recreated(t.query.Topic)
	}
	return hub.stopAtTime(ctx, t.Reader, bounds, t.query.Until.Time)
}

// Close implements Source.
func (t *timedReader) Close() {
	t.timer.Stop()
	t.Reader.Close()
}

// stopAt has the reader end at some positions, and read no more of other partitions.
func (r *Reader) stopAt(ends []record.Position) {
	r.until = &record.Cursor{Positions: ends}
	for i := range r.partitions {
		r.setEnd(i, r.partitions[i].end)
	}
}

// setEnd notes how far a partition can be read.
func (r *Reader) setEnd(i int, end record.Position) {
	if r.until != nil {
		if stop := r.until.Find(r.cursor.Positions[i].Partition); stop == nil {
			end = r.cursor.Positions[i]
		} else if stop.Offset < end.Offset {
			end = *stop
		}
	}
	r.partitions[i].end = end
}

// isOver reports whether a reader that has caught up has also come to its end.
func (r *Reader) isOver() bool {
	return r.tail == nil || r.until != nil && !slices.ContainsFunc(r.until.Positions, func(stop record.Position) bool {
		at := r.cursor.Find(stop.Partition)
		return at != nil && at.Offset < stop.Offset
	})
}

// endsWithin reports whether the reader has an end, and the log had reached it.
func (r *Reader) endsWithin(bounds *kafka.Bounds) bool {
	return r.until != nil && !slices.ContainsFunc(r.until.Positions, func(stop record.Position) bool {
		return r.cursor.Find(stop.Partition) != nil && stop.Offset > bounds.Ends[stop.Partition].Offset
	})
}
