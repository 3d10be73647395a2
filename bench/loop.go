package main

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// closedLoop has each caller make one call after another, for as near to length
// as whole calls allow, and until there were least in all. Calls are numbered by n.
func closedLoop(callers, least int, length time.Duration, call func(caller, n int) error) (latencies, error) {
	group, failed := errgroup.WithContext(context.Background())
	took := make([]latencies, callers)
	var next atomic.Int64
	start := time.Now()
	for caller := range callers {
		group.Go(func() error {
			for before := time.Since(start); failed.Err() == nil; {
				n := int(next.Add(1))
				if err := call(caller, n-1); err != nil {
					return err
				}
				after := time.Since(start)
				took[caller] = append(took[caller], after-before)
				if n >= least && after+(after-before)/2 >= length {
					break
				}
				before = after
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(took...), err
}

// loop is closedLoop with a connection for each caller. It reaches every topic.
func (t *target) loop(via transport, callers int, length time.Duration, call func(c conn, n int) error) (latencies, error) {
	conns := make([]conn, callers)
	for i := range conns {
		c, err := t.dial(via)
		if err != nil {
			return nil, err
		}
		defer c.Close()
		conns[i] = c
	}
	return closedLoop(callers, t.topic.Topics, length, func(caller, n int) error { return call(conns[caller], n) })
}

func checkCount(what string, got, want int) error {
	if got != want {
		return fmt.Errorf("counted %d %s, want %d", got, what, want)
	}
	return nil
}
