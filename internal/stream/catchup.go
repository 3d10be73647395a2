package stream

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"nullgate/internal/kafka"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/wait"
)

// retryPause spaces out fetches that bring nothing.
const retryPause = 200 * time.Millisecond

// fetch is a catch-up fetch of one position, shared by the readers that want it.
// Its records go to the cache.
type fetch struct {
	from    record.Position
	waiting []*Reader // guarded by the topicReaders' mutex
	done    atomic.Bool
	err     error // set before done
}

// fetch has the positions fetched, unless that is under way. It returns a fetch
// for each, and the reader is woken when one is done.
func (f *topicReaders) fetch(positions []record.Position, maxBytes int32, r *Reader) []*fetch {
	f.mu.Lock()
	defer f.mu.Unlock()
	fetches := make([]*fetch, len(positions))
	var fresh []record.Position
	for i, at := range positions {
		if f.pending[at] == nil {
			f.pending[at], fresh = &fetch{from: at}, append(fresh, at)
		}
		fetches[i] = f.pending[at]
		fetches[i].waiting = append(fetches[i].waiting, r)
	}
	if len(fresh) > 0 {
		f.hub.tasks.Go(func() { f.fetchFromLeaders(fresh, maxBytes, r.embeds) })
	}
	return fetches
}

func (f *topicReaders) fetchFromLeaders(positions []record.Position, maxBytes int32, toEmbed bool) {
	topic, err := f.topic(f.hub.ctx)
	if err != nil {
		outcomes := make([]kafka.Chunk, len(positions))
		for i, at := range positions {
			outcomes[i] = kafka.Chunk{From: at, Err: err}
		}
		f.finishLater(outcomes)
		return
	}
	byLeader := map[int32][]record.Position{}
	for _, at := range positions {
		leader := topic.Leader(at.Partition)
		byLeader[leader] = append(byLeader[leader], at)
	}
	for leader, led := range byLeader {
		f.hub.tasks.Go(func() {
			f.fetchFrom(kafka.FetchRequest{Topic: topic, Leader: leader, Positions: led, MaxBytes: maxBytes}, toEmbed)
		})
	}
}

func (f *topicReaders) fetchFrom(req kafka.FetchRequest, toEmbed bool) {
	var succeeded, failed []kafka.Chunk
	err := f.fetchWhileWanted(req, func(chunks []kafka.Chunk) {
		progress := slices.ContainsFunc(chunks, func(ch kafka.Chunk) bool { return ch.Next != ch.From })
		for _, ch := range chunks {
			if ch.Next != ch.From {
				f.share(ch, toEmbed)
			}
			if ch.Err == nil && progress { // a partition that got nothing was only short of room
				succeeded = append(succeeded, kafka.Chunk{From: ch.From})
			} else {
				failed = append(failed, kafka.Chunk{From: ch.From, Err: cmp.Or(ch.Err, kafka.ErrNothingFetched)})
			}
		}
	})
	if err != nil { // a reader that has just come asks again
		for _, at := range req.Positions {
			succeeded = append(succeeded, kafka.Chunk{From: at})
		}
	}
	f.finish(succeeded)
	if len(failed) > 0 {
		_, _ = f.hub.Cluster.Refresh(f.hub.ctx, f.key.name) // the next fetch sees the outcome
		f.finishLater(failed)
	}
}

// fetchWhileWanted gives up its place in the queue for a connection once its readers have all left.
func (f *topicReaders) fetchWhileWanted(req kafka.FetchRequest, use func([]kafka.Chunk)) error {
	ctx, cancel := context.WithCancel(f.hub.ctx)
	defer cancel()
	go func() {
		for wait.For(ctx, retryPause) {
			if !f.isWanted(req.Positions) {
				cancel()
			}
		}
	}()
	return f.hub.Cluster.Fetch(ctx, req, use)
}

func (f *topicReaders) isWanted(positions []record.Position) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(positions, func(at record.Position) bool {
		return f.pending[at] != nil && slices.ContainsFunc(f.pending[at].waiting, func(r *Reader) bool { return !r.closed.Load() })
	})
}

// finishLater finishes fetches that failed, once a retry would not be a busy loop.
func (f *topicReaders) finishLater(outcomes []kafka.Chunk) {
	if slices.ContainsFunc(outcomes, func(ch kafka.Chunk) bool { return !permanent(ch.Err) }) {
		wait.For(f.hub.ctx, retryPause)
	}
	f.finish(outcomes)
}

func (f *topicReaders) finish(outcomes []kafka.Chunk) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, outcome := range outcomes {
		fetch := f.pending[outcome.From]
		delete(f.pending, outcome.From)
		fetch.err = outcome.Err
		fetch.done.Store(true)
		for _, r := range fetch.waiting {
			r.wake.Send()
		}
	}
}

// permanent reports whether err is one that waiting will not mend.
func permanent(err error) bool { return err != nil && !errors.Is(err, problem.KafkaUnavailable) }
