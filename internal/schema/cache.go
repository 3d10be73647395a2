package schema

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"nullgate/internal/problem"
)

const (
	cacheEntries = 1000
	loadTimeout  = 10 * time.Second

	// How long an answer is believed.
	briefly = 5 * time.Second // the latest version, and any refusal
	aWhile  = 5 * time.Minute // what only a deletion changes
	forGood = 24 * time.Hour  // what an id means
)

// A cache remembers the registry's answers. Callers who miss together share
// one load, which belongs to none of them and so outlives any who give up.
type cache[K comparable, V any] struct {
	mu sync.Mutex
	// Refusals are kept apart, so that garbage cannot push out the schemas in use.
	answers, refusals *simplelru.LRU[K, *entry[V]]
	loading           map[K]*entry[V]
}

type entry[V any] struct {
	loaded  chan struct{}
	value   V
	err     error
	expires time.Time
}

func newCache[K comparable, V any]() *cache[K, V] {
	// NewLRU fails only for a size below one.
	answers, _ := simplelru.NewLRU[K, *entry[V]](cacheEntries, nil)
	refusals, _ := simplelru.NewLRU[K, *entry[V]](cacheEntries, nil)
	return &cache[K, V]{answers: answers, refusals: refusals, loading: map[K]*entry[V]{}}
}

func (c *cache[K, V]) get(ctx context.Context, key K, life time.Duration, load func(context.Context) (V, error)) (V, error) {
	c.mu.Lock()
	if known := c.fresh(key); known != nil {
		c.mu.Unlock()
		return known.value, known.err
	}
	e := c.loading[key]
	if e == nil {
		e = &entry[V]{loaded: make(chan struct{})}
		c.loading[key] = e
		go c.fill(key, e, life, load)
	}
	c.mu.Unlock()

	select {
	case <-e.loaded:
		return e.value, e.err
	case <-ctx.Done():
		var none V
		return none, fmt.Errorf("%w: %w", problem.RegistryUnavailable.New("the schema registry did not answer in time; try again"), ctx.Err())
	}
}

func (c *cache[K, V]) fresh(key K) *entry[V] {
	for _, kept := range [...]*simplelru.LRU[K, *entry[V]]{c.answers, c.refusals} {
		if e, ok := kept.Get(key); ok && time.Now().Before(e.expires) {
			return e
		}
	}
	return nil
}

func (c *cache[K, V]) fill(key K, e *entry[V], life time.Duration, load func(context.Context) (V, error)) {
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	e.value, e.err = load(ctx)

	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(e.loaded)
	if c.loading[key] != e {
		return // forgotten meanwhile, so the answer may be out of date
	}
	delete(c.loading, key)
	switch {
	case e.err == nil:
		e.expires = time.Now().Add(life)
		c.answers.Add(key, e)
	case !errors.Is(e.err, problem.RegistryUnavailable):
		e.expires = time.Now().Add(briefly)
		c.refusals.Add(key, e)
	}
}

func (c *cache[K, V]) forget(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answers.Remove(key)
	c.refusals.Remove(key)
	delete(c.loading, key)
}
