//go:build !linux && !darwin

package gateway

import "syscall"

// limitUnsent does nothing where sockets have no such cap.
func limitUnsent(_, _ string, _ syscall.RawConn) error { return nil }
