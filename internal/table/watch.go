package table

import (
	"context"
	"errors"
	"slices"
	"time"

	"nullgate/internal/kafka"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// Watch looks at one key again and again, for a conditional write. It must be closed.
type Watch struct {
	service *Service
	topic   string
	key     []byte
	search  *search // if the topic can have no index
}

// Observation is a key's state, with every write that was acknowledged before it was asked for.
type Observation struct {
	Row   Row // with no record unless the key is alive
	Alive []int32
	// Open has the key's undecided records that would change it.
	Open []record.Position

	decided []record.Position
}

// Follows reports whether nothing but some records of the caller's own, which are still open, has come since an earlier observation.
func (o *Observation) Follows(earlier Observation, own []record.Record) bool {
	isOwn := func(at record.Position) bool {
		return slices.ContainsFunc(own, func(r record.Record) bool { return r.Partition == at.Partition && r.Offset == at.Offset })
	}
	isNew := func(at record.Position) bool { return !slices.Contains(earlier.decided, at) }
	return !slices.ContainsFunc(o.decided, isNew) && !slices.ContainsFunc(o.Open, func(at record.Position) bool { return !isOwn(at) })
}

// Replace makes a value the next of a key that is alive, and returns the partition that it must go to.
func (o *Observation) Replace(value *record.Record) int32 {
	if len(o.Alive) > 1 { // or the row of another partition could come out as the later
		value.Timestamp = max(time.Now().UnixMilli(), o.Row.Timestamp+1)
	}
	return o.Row.Partition
}

// Watch returns a watch of a key.
func (s *Service) Watch(topic string, key []byte) *Watch {
	return &Watch{service: s, topic: topic, key: key}
}

// Close gives the watch's memory back.
func (w *Watch) Close() {
	if w.search != nil {
		w.search.lease.Release()
	}
}

// Observe returns the key's state. With awaitMarkers, a transaction that has just been committed is not taken for open.
func (w *Watch) Observe(ctx context.Context, awaitMarkers bool) (_ Observation, err error) {
	var state keyState
	indexed := false
	if w.search == nil {
		indexed, err = w.service.withBuiltIndex(ctx, w.topic, func(x *index) (err error) {
			state, err = x.latest(ctx, w.key, awaitMarkers)
			return err
		})
	}
	if !indexed {
		state, err = w.searchOn(ctx, awaitMarkers)
	}
	return state.observation(), err
}

func (state keyState) observation() Observation {
	o := Observation{Row: state.Row, Alive: appendAlive(nil, state.decided, nil)}
	if !o.Row.isAlive() {
		o.Row.Record = nil
	}
	for _, at := range state.decided {
		o.decided = append(o.decided, record.Position{Partition: at.partition, Offset: at.offset})
	}
	for _, r := range state.open {
		o.Open = append(o.Open, record.Position{Partition: r.Value.partition, Offset: r.Value.offset})
	}
	return o
}

// searchOn reads the whole topic the first time, and then only what is new.
func (w *Watch) searchOn(ctx context.Context, awaitMarkers bool) (state keyState, err error) {
	if w.search == nil {
		if w.search, err = w.service.newSearch(w.topic, [][]byte{w.key}, nil, nil); err != nil {
			return state, err
		}
	}
	if err := w.search.catchUp(ctx, awaitMarkers); err != nil {
		return state, err
	}
	state.Topic = w.search.log.Topic()
	state.decided, state.open = w.search.lookUp(0)
	for _, at := range state.decided {
		if at.tombstone {
			continue
		}
		r, err := w.service.fetchRecord(ctx, state.Topic, w.key, at)
		if errors.Is(err, kafka.ErrRemoved) {
			return state, problem.KafkaUnavailable.New("the key's record was removed from the log while it was being read; try again")
		} else if err != nil {
			return state, err
		}
		state.Record = better(state.Record, r)
	}
	return state, nil
}
