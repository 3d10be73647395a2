//go:build linux || darwin

package gateway

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// unsentBytes caps what waits in a socket for a caller who is not reading. The
// kernel's default is megabytes each, outside the budget but inside the container's
// limit. Bytes in flight do not count, so a distant caller is not slowed.
const unsentBytes = 128 << 10

// limitUnsent sets up a listening socket, whose connections inherit the cap.
func limitUnsent(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, unsentBytes) // some sandboxes lack it
	})
}
