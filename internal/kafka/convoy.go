package kafka

import (
	"sync"
	"time"
)

const (
	// A flight of more records than this makes batches enough by itself.
	convoyRecords = 32
	// convoyWait is the most that a flight waits for the one ahead.
	convoyWait = time.Millisecond
)

// convoy batches small writes in step with the load. With nothing in the air a
// write leaves at once, so a lone caller never lingers. Otherwise it waits for
// those ahead to land, and leaves with all that have come meanwhile: one request
// to a broker then serves many callers. Flights leave in the order they joined.
type convoy struct {
	mu      sync.Mutex
	aloft   int
	waiting []*Flight
	timer   *time.Timer
	// departing is set while one goroutine hands flights to the client.
	departing bool
}

func (c *convoy) join(f *Flight) {
	c.mu.Lock()
	if c.aloft == 0 && len(c.waiting) == 0 && !c.departing {
		c.aloft++
		c.mu.Unlock()
		f.takeOff()
		return
	}
	defer c.mu.Unlock()
	switch c.waiting = append(c.waiting, f); {
	case c.timer == nil:
		c.timer = time.AfterFunc(convoyWait, c.depart)
	case len(c.waiting) == 1:
		c.timer.Reset(convoyWait)
	}
}

func (c *convoy) landed() {
	c.mu.Lock()
	c.aloft--
	due := c.aloft == 0 && len(c.waiting) > 0
	c.mu.Unlock()
	if due {
		go c.depart() // not here, in a promise, which the client may be waiting on
	}
}

func (c *convoy) depart() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.departing {
		return
	}
	c.departing = true
	for due := true; due; due = c.aloft == 0 && len(c.waiting) > 0 {
		flights := c.waiting
		c.waiting, c.aloft = make([]*Flight, 0, len(flights)), c.aloft+len(flights)
		c.timer.Stop()
		c.mu.Unlock()
		for _, f := range flights {
			f.takeOff()
		}
		c.mu.Lock()
	}
	if c.departing = false; len(c.waiting) > 0 { // their timer may have fired meanwhile
		c.timer.Reset(convoyWait)
	}
}
