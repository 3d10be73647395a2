package rig

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"time"
)

// Build compiles a program of this repository, such as ./cmd/gateway, into dir.
func Build(dir, pkg string) (binary string, _ error) {
	binary = filepath.Join(dir, filepath.Base(pkg))
	build := exec.Command("go", "build", "-o", binary, pkg)
	build.Dir = Root()
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build %s: %w\n%s", pkg, err, out)
	}
	return binary, nil
}

// StartGateway runs the gateway's binary in dir, and waits until it listens at addr.
func StartGateway(binary, dir, addr string, args ...string) (*Process, error) {
	cmd := exec.Command(binary, append([]string{"--listen", addr, "--embedded-port", "0"}, args...)...)
	cmd.Dir = dir
	gateway, err := Start(cmd, filepath.Join(dir, "gateway.log"))
	if err != nil {
		return nil, err
	}
	return gateway, gateway.Await(time.Minute, func() error { return Listening(addr) })
}

// Listening returns nil if something accepts connections at addr.
func Listening(addr string) error {
	conn, err := net.Dial("tcp", addr)
	if err == nil {
		conn.Close()
	}
	return err
}
