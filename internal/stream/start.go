package stream

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"nullgate/internal/kafka"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// Start says where a read begins. The zero value is the earliest record of
// every partition. At most one of Last, Time, Cursor and Offsets is set.
type Start struct {
	Last    *int64 // records before each partition's end; 0 is "latest"
	Time    time.Time
	Cursor  *record.Cursor
	Offsets []record.Position

	// Partitions, if not nil, narrows the read.
	Partitions []int32

	scope record.KeyScope // of the records that Last counts
}

// ParseStart reads the forms of the from parameter.
func ParseStart(text string) (start Start, err error) {
	switch {
	case text == "earliest":
		return start, nil
	case text == "latest":
		return Start{Last: new(int64)}, nil
	case record.IsCursor(text):
		if start.Cursor, err = record.ParseCursor(text); err != nil {
			return start, problem.InvalidCursor.New("the cursor is not valid: %v; pass it exactly as the gateway gave it", err)
		}
		return start, nil
	}
	// An unescaped + in a time's zone arrives as a space.
	if start.Time, err = time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+")); err == nil {
		return start, nil
	}
	if age, ok := parseAge(text); ok {
		return Start{Time: time.Now().Add(-age)}, nil
	}
	if start.Offsets = parseOffsets(text); start.Offsets != nil {
		return start, nil
	}
	return start, errors.New("must be earliest, latest, a cursor, a time such as 2027-01-02T10:00:00Z, an age such as 15m or 7d, or partition:offset pairs such as 0:41,1:7")
}

// ParsePartitions reads a list such as 0,2.
func ParsePartitions(text string) (partitions []int32, _ error) {
	for item := range strings.SplitSeq(text, ",") {
		n, err := strconv.ParseUint(strings.TrimSpace(item), 10, 31)
		if err != nil {
			return nil, errors.New("must be a list of partition numbers, such as 0,2")
		}
		partitions = append(partitions, int32(n))
	}
	return partitions, nil
}

func parseAge(text string) (time.Duration, bool) {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		n, err := strconv.ParseUint(days, 10, 16)
		return time.Duration(n) * 24 * time.Hour, err == nil && n > 0
	}
	age, err := time.ParseDuration(text)
	return age, err == nil && age > 0
}

func parseOffsets(text string) (positions []record.Position) {
	for pair := range strings.SplitSeq(text, ",") {
		left, right, _ := strings.Cut(strings.TrimSpace(pair), ":")
		partition, err := strconv.ParseUint(left, 10, 31)
		offset, err2 := strconv.ParseUint(right, 10, 63)
		if err != nil || err2 != nil {
			return nil
		}
		positions = append(positions, record.Position{Partition: int32(partition), Epoch: record.NoEpoch, Offset: int64(offset)})
	}
	slices.SortFunc(positions, func(a, b record.Position) int { return int(a.Partition - b.Partition) })
	if n := len(positions); len(slices.CompactFunc(positions, func(a, b record.Position) bool { return a.Partition == b.Partition })) < n {
		return nil
	}
	return positions
}

// needs returns the partitions that a read is confined to, or nil.
func (s *Start) needs() []int32 {
	switch {
	case s.Partitions != nil:
		return s.Partitions
	case s.Offsets != nil:
		return kafka.PartitionsOf(s.Offsets)
	case s.Cursor != nil && !s.Cursor.Whole && len(s.Cursor.Positions) > 0:
		return kafka.PartitionsOf(s.Cursor.Positions)
	}
	return nil
}

// Locate fixes the place at which a read begins.
func (h *Hub) Locate(ctx context.Context, bounds *kafka.Bounds, start Start) (cursor *record.Cursor, err error) {
	cursor = &record.Cursor{TopicID: bounds.Topic.ID, Whole: true}
	switch {
	case start.Cursor != nil && start.Cursor.Topics != nil:
		return nil, problem.InvalidCursor.New("the cursor is of a stream over several topics; pass it to /v1/stream")
	case start.Cursor != nil:
		if err := bounds.Topic.CheckID("resume from a cursor"); err != nil {
			return nil, err
		}
		cursor = start.Cursor.Clone()
		cursor.Done = false
	case start.Offsets != nil:
		cursor.Whole, cursor.Positions = false, slices.Clone(start.Offsets)
	case !start.Time.IsZero():
		if cursor.Positions, err = h.Cluster.OffsetsAt(ctx, bounds, start.Time); err != nil {
			return nil, err
		}
	case start.Last != nil:
		cursor.Positions = slices.Clone(bounds.Ends)
	default:
		cursor.Positions = slices.Clone(bounds.Starts)
	}
	for cursor.Whole && len(cursor.Positions) < len(bounds.Ends) {
		cursor.Positions = append(cursor.Positions, beginning(int32(len(cursor.Positions))))
	}
	if err := narrow(cursor, start.Partitions); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(cursor.Positions, func(at record.Position) bool {
		return int(at.Partition) < len(bounds.Ends) && !bounds.Has(at.Partition)
	}) {
		return nil, problem.InvalidCursor.New("the cursor is of fewer partitions than the read; name them in partitions, or start afresh")
	}
	if start.Cursor != nil || start.Offsets != nil {
		err = h.Cluster.Verify(ctx, bounds, cursor)
	} else if start.Last != nil {
		err = h.moveBack(ctx, bounds, cursor.Positions, *start.Last, start.scope)
	}
	return cursor, err
}

func narrow(cursor *record.Cursor, partitions []int32) error {
	if partitions == nil {
		return nil
	}
	for _, partition := range partitions {
		if cursor.Find(partition) == nil {
			return problem.InvalidParameter.New("partitions names %d, which the topic or the start position does not have", partition)
		}
	}
	cursor.Whole = false
	cursor.Positions = slices.DeleteFunc(cursor.Positions, func(at record.Position) bool { return !slices.Contains(partitions, at.Partition) })
	return nil
}
