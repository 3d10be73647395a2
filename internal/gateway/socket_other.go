//go:build !linux

package gateway

import (
	"syscall"
	"time"
)

// limitUnsent leaves sockets as they are, outside Linux.
func limitUnsent(time.Duration) func(_, _ string, _ syscall.RawConn) error { return nil }
