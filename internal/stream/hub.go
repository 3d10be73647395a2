// Package stream is the read path. Hub.Open is its entry. A Source yields a topic's
// records, and a pump carries them through the policy chain and an encoder to a caller.
package stream

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"nullgate/internal/codec"
	"nullgate/internal/kafka"
	"nullgate/internal/memory"
	"nullgate/internal/metrics"
	"nullgate/internal/record"
	"nullgate/internal/schema"
	"nullgate/internal/tombstone"
	"nullgate/internal/wait"
)

// Config is what a Hub works with.
type Config struct {
	Cluster  *kafka.Cluster
	Registry *schema.Registry
	Budget   *memory.Budget
	Metrics  *metrics.Metrics
	Log      *tombstone.Log

	CacheBytes      int
	Heartbeat       time.Duration
	DefaultBehavior tombstone.Behavior // may be empty
}

// Hub holds what readers share: the policy, what each topic's readers have in common, and the cache.
type Hub struct {
	Config
	policies policies
	cache    *cache
	pollers  pollers

	ctx    context.Context
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	mu      sync.Mutex
	topics  map[topicKey]*topicReaders
	members map[groupKey][]*Group
}

type topicKey struct {
	name string
	id   [16]byte
}

// topicReaders is what the readers of one topic share.
type topicReaders struct {
	hub       *Hub
	key       topicKey
	count     atomic.Int32 // of readers
	embedding atomic.Int32 // of those that will render most values as JSON

	// Guarded by the hub's mutex.
	readers map[*Reader]struct{}
	tail    *tail // while some of the readers follow

	mu      sync.Mutex
	pending map[record.Position]*fetch
}

// NewHub returns a hub, which must be closed.
func NewHub(config Config) *Hub {
	h := &Hub{Config: config, policies: policies{streams: map[*Stream]string{}}, cache: newCache(config.CacheBytes), topics: map[topicKey]*topicReaders{}, members: map[groupKey][]*Group{}}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	h.pollers.hub, h.pollers.describeSoon, h.pollers.byLeader = h, NewSignal(), map[int32]*poller{}
	h.tasks.Go(h.pollers.describe)
	h.tasks.Go(func() {
		for wait.For(h.ctx, time.Second) {
			h.cache.expire()
			h.forgetUnread()
		}
	})
	return h
}

// Close stops the hub's work. Every source must have been closed.
func (h *Hub) Close() {
	h.cancel()
	h.tasks.Wait()
	h.pollers.close()
}

// CachedBytes is the memory that the cache holds.
func (h *Hub) CachedBytes() int { return h.cache.bytes() }

// Lags returns, for each topic, how many offsets its slowest following reader is behind.
func (h *Hub) Lags() map[string]int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	lags := map[string]int64{}
	for key, f := range h.topics {
		for r := range f.readers {
			if r.tail != nil {
				lags[key.name] = max(lags[key.name], r.lag())
			}
		}
	}
	return lags
}

func (h *Hub) attach(r *Reader, bounds *kafka.Bounds, follow bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	key := topicKey{bounds.Topic.Name, bounds.Topic.ID}
	f := h.topics[key]
	if f == nil {
		f = &topicReaders{hub: h, key: key, readers: map[*Reader]struct{}{}, pending: map[record.Position]*fetch{}}
		h.topics[key] = f
	}
	r.shared, f.readers[r] = f, struct{}{}
	f.count.Add(1)
	if follow {
		if f.tail == nil {
			f.tail = newTail(f)
		}
		r.tail = f.tail
		r.tail.subscribe(r, bounds)
	}
}

func (h *Hub) detach(r *Reader) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := r.shared
	delete(f.readers, r)
	if r.embeds {
		f.embedding.Add(-1)
	}
	if r.tail != nil && r.tail.unsubscribe(r) {
		f.tail = nil
	}
	f.count.Add(-1)
}

// forgetUnread drops the topics that have no readers. That is not done as the last one
// leaves, so that the next page finds the fetches that this one began for it.
func (h *Hub) forgetUnread() {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.topics, func(_ topicKey, f *topicReaders) bool { return len(f.readers) == 0 })
}

// share gives a chunk to the readers. What each of them would check of it is done here, beside their rendering.
func (f *topicReaders) share(ch kafka.Chunk, toEmbed bool) {
	if toEmbed {
		codec.MarkDocuments(ch.Records)
	}
	f.hub.cache.add(f.key, ch)
}

// topic returns the topic with its current leaders.
func (f *topicReaders) topic(ctx context.Context) (*kafka.Topic, error) {
	topic, err := f.hub.Cluster.Topic(ctx, f.key.name)
	if err == nil && topic.ID != f.key.id {
		return nil, kafka.Recreated(f.key.name)
	}
	return topic, err
}
