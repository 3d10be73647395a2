package ingest

import (
	"errors"
	"slices"
	"strconv"

	"nullgate/internal/kafka"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// Receipt sums up the records that Kafka acknowledged.
type Receipt struct {
	Topic      string  `json:"topic"`
	Produced   int64   `json:"produced"`
	Tombstones int64   `json:"tombstones"`
	EmptyLines int64   `json:"empty_lines"`
	Partitions []Range `json:"partitions"`
}

// Range is a request's records in one partition. Other callers' records may lie
// between the first and the last.
type Range struct {
	Partition   int32 `json:"partition"`
	Count       int64 `json:"count"`
	FirstOffset int64 `json:"first_offset"`
	LastOffset  int64 `json:"last_offset"`
}

// NewReceipt returns the receipt for no records.
func NewReceipt(topic string) Receipt { return Receipt{Topic: topic, Partitions: []Range{}} }

// Add counts what w stored, given the error of its Wait or Store. It returns
// that error, with the receipt and the failed records in it if some were sent.
func (r *Receipt) Add(w *Write, err error) error {
	outcomes, sent := Outcomes(err)
	if !sent {
		return err
	}
	r.EmptyLines += int64(w.EmptyLines)
	var failed []map[string]any
	for i := range w.placed {
		if outcomes == nil || outcomes[i] == "" {
			r.add(&w.placed[i])
		} else {
			failed = append(failed, map[string]any{w.Unit: w.placed[i].Place, "outcome": outcomes[i]})
		}
	}
	if err == nil {
		return nil
	}
	return r.Attach(problem.From(err)).With("failed", failed)
}

// JSON is the reply to a write, with a line break. Records, if not nil, is a JSON
// array to add. It is written by hand, because encoding/json would reformat the
// records' values, and would cost a small write as much as parsing it does.
func (r *Receipt) JSON(records []byte) []byte {
	text := make([]byte, 0, 96+len(r.Topic)+96*len(r.Partitions)+len(records))
	number := func(name string, n int64) { text = strconv.AppendInt(append(text, name...), n, 10) }
	text = append(append(text, `{"topic":"`...), r.Topic...) // whose characters need no escapes
	number(`","produced":`, r.Produced)
	number(`,"tombstones":`, r.Tombstones)
	number(`,"empty_lines":`, r.EmptyLines)
	text = append(text, `,"partitions":[`...)
	for i, p := range r.Partitions {
		if i > 0 {
			text = append(text, ',')
		}
		number(`{"partition":`, int64(p.Partition))
		number(`,"count":`, p.Count)
		number(`,"first_offset":`, p.FirstOffset)
		number(`,"last_offset":`, p.LastOffset)
		text = append(text, '}')
	}
	if text = append(text, ']'); records != nil {
		text = append(append(text, `,"records":`...), records...)
	}
	return append(text, '}', '\n')
}

// Attach returns a copy of p that also says what was stored.
func (r *Receipt) Attach(p *problem.Problem) *problem.Problem {
	return p.With("produced", r.Produced).With("tombstones", r.Tombstones).With("partitions", r.Partitions)
}

func (r *Receipt) add(stored *record.Record) {
	if r.Produced++; stored.IsTombstone() {
		r.Tombstones++
	}
	i := int(stored.Partition) // which is where it stands once every partition is there
	if i >= len(r.Partitions) || r.Partitions[i].Partition != stored.Partition {
		var found bool
		i, found = slices.BinarySearchFunc(r.Partitions, stored.Partition, func(r Range, p int32) int { return int(r.Partition - p) })
		if !found {
			r.Partitions = slices.Insert(r.Partitions, i, Range{Partition: stored.Partition, FirstOffset: stored.Offset})
		}
	}
	r.Partitions[i].Count++
	r.Partitions[i].LastOffset = stored.Offset
}

// Outcomes reads the error of a Wait or Store: whether records were sent and,
// unless all were acknowledged, what became of each.
func Outcomes(err error) (outcomes []kafka.Outcome, sent bool) {
	if failure, ok := errors.AsType[*kafka.ProduceError](err); ok {
		return failure.Outcomes, true
	}
	return nil, err == nil
}

func (w *Write) count(err error) {
	outcomes, sent := Outcomes(err)
	if !sent || len(w.placed) == 0 {
		return
	}
	counters := w.service.Metrics.Topic(w.Topic)
	var produced, tombstones float64
	for i := range w.placed {
		switch {
		case outcomes != nil && outcomes[i] == kafka.NotWritten:
			counters.NotWritten.Inc()
		case outcomes != nil && outcomes[i] == kafka.Unknown:
			counters.Unknown.Inc()
		case w.placed[i].IsTombstone():
			tombstones++
			fallthrough
		default:
			produced++
		}
	}
	counters.Produced.Add(produced)
	counters.TombstonesProduced.Add(tombstones)
}
