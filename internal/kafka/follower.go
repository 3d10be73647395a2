package kafka

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"

	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/wait"
)

const (
	followBytes = 512 << 10
	// followPause spaces out a follower's attempts while a leader is away.
	followPause = 100 * time.Millisecond
)

// Follower reads a topic past its last stable offsets, with the markers of its
// transactions, and so knows of each record whether it is plain, committed, aborted
// or still open. It keeps a V for each open record, and finds them by K.
//
// It fetches only during CatchUp or FetchOnce, one at a time. It holds its lock
// while it calls the three functions. Its other methods need that lock, to read.
type Follower[K comparable, V any] struct {
	sync.RWMutex
	Cluster *Cluster
	Name    string
	// From is where to begin. Partitions that it lacks are read from their start.
	From []record.Position

	// Note returns what is to be known of a record, or false to pass over it.
	Note func(*record.Record) (K, V, bool)
	// Decide is called for a plain record at once, and for others at their marker.
	// So within a partition, a call may come after one for a higher offset.
	Decide func(key K, value V, committed bool)
	// Applied is called after each chunk that had something new.
	Applied func(*Chunk) error

	topic      *Topic
	partitions []followed
	openRecords[K, V]
}

// followed is a follower's state in one partition.
type followed struct {
	at    record.Position
	start int64 // of the log
	end   int64 // to be reached in this CatchUp, or unknownEnd
	// stable is the last stable offset when it was last at the end.
	stable int64
}

const unknownEnd = math.MaxInt64

// Topic is the topic as the last CatchUp saw it.
func (f *Follower[K, V]) Topic() *Topic { return f.topic }

// Start is a partition's first offset. What was decided below it is gone.
func (f *Follower[K, V]) Start(partition int32) int64 { return f.partitions[partition].start }

// Remaining is how many offsets are known to be unread.
func (f *Follower[K, V]) Remaining() (n int64) {
	for _, p := range f.partitions {
		if p.end != unknownEnd {
			n += max(p.end-p.at.Offset, 0)
		}
	}
	return n
}

// CatchUp reads every record that was acknowledged with acks=all before the call.
// After problem.CursorGone, for a topic that was truncated or recreated, the
// follower is of no more use.
func (f *Follower[K, V]) CatchUp(ctx context.Context) error {
	// Mostly little is new, and then one fetch beside the metadata request is all.
	var first errgroup.Group
	first.Go(func() error { return f.FetchOnce(ctx) })
	topic, err := f.Cluster.Refresh(ctx, f.Name)
	if fetchErr := first.Wait(); !errors.Is(fetchErr, problem.KafkaUnavailable) {
		err = cmp.Or(err, fetchErr)
	}
	for stalled := time.Now(); err == nil; {
		before := f.offsetSum()
		if err = f.adopt(ctx, topic); err == nil {
			err = f.fetchAll(ctx, false)
		}
		if f.offsetSum() > before {
			stalled = time.Now()
		}
		if !errors.Is(err, problem.KafkaUnavailable) || time.Since(stalled) > requestTimeout {
			return err
		}
		wait.For(ctx, followPause)
		topic, err = f.Cluster.Refresh(ctx, f.Name)
	}
	return err
}

// FetchOnce is the first step of CatchUp. It may be enough for a caller who knows which offset it needs.
func (f *Follower[K, V]) FetchOnce(ctx context.Context) error {
	f.Lock()
	for i := range f.partitions {
		f.partitions[i].end = unknownEnd
	}
	f.Unlock()
	return f.fetchAll(ctx, true)
}

func (f *Follower[K, V]) offsetSum() (sum int64) {
	for _, p := range f.partitions {
		sum += p.at.Offset
	}
	return sum
}

func (t *Topic) sameLeaders(other *Topic) bool {
	return other != nil && t.ID == other.ID && slices.Equal(t.Partitions, other.Partitions)
}

// adopt takes in new partitions and leaders. A new leader's fetches may report an
// end below records that the last one acknowledged; ListOffsets never does (KIP-207).
func (f *Follower[K, V]) adopt(ctx context.Context, topic *Topic) (err error) {
	var starts, ends []record.Position
	if err := topic.CheckID("keep track of its keys"); err != nil {
		return err
	}
	switch {
	case f.topic != nil && topic.ID != f.topic.ID:
		return Recreated(f.Name)
	case len(topic.Partitions) < len(f.partitions): // from a broker that has not heard of the others
		return explain(kerr.LeaderNotAvailable)
	case !topic.sameLeaders(f.topic):
		if starts, err = f.Cluster.listOffsets(ctx, topic, topic.AllPartitions(), listEarliest, uncommitted); err != nil {
			return err
		}
		if ends, err = f.Cluster.listOffsets(ctx, topic, topic.AllPartitions(), listLatest, uncommitted); err != nil {
			return err
		}
	}
	f.Lock()
	defer f.Unlock()
	for i, end := range ends {
		if i < len(f.partitions) && f.partitions[i].at.Offset > end.Offset {
			return unlessDeposed(end.Epoch, f.partitions[i].at, gone(f.partitions[i].at, "the log was truncated"))
		}
	}
	f.topic = topic
	for i, end := range ends {
		if i == len(f.partitions) {
			at := record.Position{Partition: end.Partition, Epoch: record.NoEpoch, Offset: starts[i].Offset}
			if i < len(f.From) {
				at.Offset = f.From[i].Offset
			}
			f.partitions = append(f.partitions, followed{at: at})
		}
		p := &f.partitions[i]
		p.start, p.end = max(p.start, starts[i].Offset), end.Offset
	}
	return nil
}

// fetchAll reads the partitions to their ends or, if once is set, fetches each once.
func (f *Follower[K, V]) fetchAll(ctx context.Context, once bool) error {
	byLeader := map[int32][]int32{}
	for _, p := range f.partitions {
		if leader := f.topic.Leader(p.at.Partition); p.at.Offset < p.end {
			byLeader[leader] = append(byLeader[leader], p.at.Partition)
		}
	}
	var fetches errgroup.Group
	for leader, partitions := range byLeader {
		share := len(partitions)
		if !once { // two at a time, so that one is applied while the other is on its way
			share = (share + 1) / 2
		}
		for partitions := range slices.Chunk(partitions, share) {
			fetches.Go(func() error { return f.fetchFrom(ctx, leader, partitions, once) })
		}
	}
	return fetches.Wait()
}

func (f *Follower[K, V]) fetchFrom(ctx context.Context, leader int32, partitions []int32, once bool) (err error) {
	req := FetchRequest{Topic: f.topic, Leader: leader, MaxBytes: followBytes, Uncommitted: true, MayBeAtEnd: once}
	for _, p := range partitions {
		req.Positions = append(req.Positions, f.partitions[p].at)
	}
	for len(req.Positions) > 0 && err == nil {
		var behind []record.Position
		var applyErr error
		err = f.Cluster.Fetch(ctx, req, func(chunks []Chunk) { behind, applyErr = f.applyAll(chunks) })
		switch err = cmp.Or(err, applyErr); {
		case once:
			return err
		case err == nil && slices.Equal(behind, req.Positions):
			return ErrNothingFetched
		}
		req.Positions = behind
	}
	return err
}

// applyAll returns the positions that are still behind their ends.
func (f *Follower[K, V]) applyAll(chunks []Chunk) (behind []record.Position, failure error) {
	f.Lock()
	defer f.Unlock()
	for i := range chunks {
		chunk := &chunks[i]
		p := &f.partitions[chunk.From.Partition]
		p.start = max(p.start, chunk.Start)
		if chunk.Err != nil && p.start > p.at.Offset { // retention has overtaken us
			p.at.Offset, p.at.Epoch = p.start, record.NoEpoch
			f.forget(p.at.Partition, 0, p.start, f.Decide)
		} else if chunk.Err != nil {
			failure = cmp.Or(failure, chunk.Err)
		} else if err := f.apply(p, chunk); err != nil {
			return nil, err
		}
		if p.at.Offset < p.end {
			behind = append(behind, p.at)
		}
	}
	return behind, failure
}

func (f *Follower[K, V]) apply(p *followed, chunk *Chunk) error {
	// Compaction may have dropped a record in favour of one beyond the end.
	if p.end == unknownEnd || chunk.Compacted {
		p.end = chunk.HighWatermark
	}
	for i := range chunk.Records {
		r := &chunk.Records[i]
		origin := origin{producer: noProducer}
		if chunk.origins != nil {
			origin = chunk.origins[i]
		}
		if origin.marker {
			f.endTransaction(r, origin.producer, f.Decide)
		} else if key, value, ok := f.Note(r); ok && origin.producer == noProducer {
			f.Decide(key, value, true)
		} else if ok {
			f.hold(r, origin.producer, key, value)
		}
	}
	p.at = chunk.Next
	// A marker that never came was compacted away after its records, or lost with the embedded broker.
	// It takes two replies to tell, since one's last stable offset may be newer than its high watermark.
	if p.at.Offset >= max(chunk.HighWatermark, chunk.End) {
		f.forget(p.at.Partition, p.start, min(p.stable, chunk.End), f.Decide)
		p.stable = chunk.End
	}
	if chunk.Next == chunk.From {
		return nil
	}
	return f.Applied(chunk)
}
