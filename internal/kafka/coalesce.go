package kafka

import "sync"

// coalescer lets many callers share one question to the brokers. Unlike
// singleflight, it never hands a caller the answer to a question asked before
// the caller came, which could miss a record that the caller has just written.
type coalescer[T any] struct {
	mu     sync.Mutex
	rounds map[string]*round[T] // the latest for each key
}

type round[T any] struct {
	started bool
	done    chan struct{}
	value   T
	err     error
}

func (c *coalescer[T]) do(key string, ask func() (T, error)) (T, error) {
	c.mu.Lock()
	previous := c.rounds[key]
	if previous != nil && !previous.started {
		c.mu.Unlock()
		<-previous.done
		return previous.value, previous.err
	}
	r := &round[T]{done: make(chan struct{})}
	if c.rounds == nil {
		c.rounds = map[string]*round[T]{}
	}
	c.rounds[key] = r
	if previous != nil {
		c.mu.Unlock()
		<-previous.done
		c.mu.Lock()
	}
	r.started = true
	c.mu.Unlock()

	r.value, r.err = ask()

	c.mu.Lock()
	if c.rounds[key] == r {
		delete(c.rounds, key)
	}
	c.mu.Unlock()
	close(r.done)
	return r.value, r.err
}
