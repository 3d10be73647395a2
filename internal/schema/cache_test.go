package schema

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"nullgate/internal/problem"
)

func TestCacheSharesALoadThatOutlivesItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, loads := newCache[int, int](), 0
		load := func(ctx context.Context) (int, error) {
			loads++
			time.Sleep(2 * time.Second)
			return 42, ctx.Err()
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var callers sync.WaitGroup
		callers.Go(func() {
			_, err := c.get(impatient, 1, aWhile, load)
			wantProblem(t, err, problem.RegistryUnavailable, "in time")
		})
		synctest.Wait()
		for range 10 {
			callers.Go(func() {
				if got, err := c.get(t.Context(), 1, aWhile, load); got != 42 || err != nil {
					t.Errorf("got %d, %v", got, err)
				}
			})
		}
		if callers.Wait(); loads != 1 {
			t.Errorf("loaded %d times", loads)
		}
	})
}

func TestCacheLifetimes(t *testing.T) {
	for outcome, life := range map[error]time.Duration{nil: aWhile, problem.SchemaNotFound: briefly, problem.RegistryUnavailable: 0} {
		synctest.Test(t, func(t *testing.T) {
			c, start := newCache[int, time.Duration](), time.Now()
			for {
				loadedAt, err := c.get(t.Context(), 1, aWhile, func(context.Context) (time.Duration, error) { return time.Since(start), outcome })
				if want := max(life, time.Second); !errors.Is(err, outcome) || loadedAt != 0 && loadedAt != want || loadedAt == 0 && time.Since(start) >= want {
					t.Fatalf("at %v: %v, loaded at %v; want %v, kept for %v", time.Since(start), err, loadedAt, outcome, life)
				}
				if loadedAt != 0 {
					return
				}
				time.Sleep(time.Second)
			}
		})
	}
}

func TestCacheIsBoundedAndRefusalsEvictNoAnswer(t *testing.T) {
	c := newCache[int, bool]()
	ask := func(key int, outcome error) (loaded bool) {
		_, _ = c.get(t.Context(), key, forGood, func(context.Context) (bool, error) { loaded = true; return true, outcome })
		return loaded
	}
	ask(0, nil)
	for i := range 2 * cacheEntries {
		ask(-1-i, problem.SchemaNotFound)
	}
	if ask(0, nil) {
		t.Error("refusals evicted an answer")
	}
	for i := range cacheEntries {
		ask(1+i, nil)
	}
	if !ask(0, nil) || c.refusals.Len() > cacheEntries || len(c.loading) > 0 {
		t.Error("the cache grows without bound")
	}
}
