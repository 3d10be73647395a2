package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/pprof"
	"time"

	"nullgate/internal/config"
	"nullgate/internal/gateway"
	"nullgate/test/rig"
)

// The roles in which this binary runs itself.
const (
	brokerRole          = "broker"
	producerRole        = "producer"
	consumerRole        = "consumer"
	baselineRole        = "baseline"
	emptyRole           = "empty"
	broadcasterRole     = "broadcaster"
	profiledGatewayRole = "gateway"
)

// role tells a new process what to be. It travels as JSON.
type role struct {
	Name, Addr string
	Topic      topicInfo
	// Batch and Callers are the native producer's.
	Batch, Callers int
	// Flags and Profile are the profiled gateway's.
	Flags   []string
	Profile string
}

func (l *lab) startRole(r role) (*rig.Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	order, _ := json.Marshal(r) // of plain values, which cannot fail
	process, err := rig.Start(exec.Command(self, "--role", string(order)), filepath.Join(l.dir, r.Name+"-"+r.Addr+".log"))
	if err != nil {
		return nil, err
	}
	return process, process.Await(time.Minute, func() error { return rig.Listening(r.Addr) })
}

func play(ctx context.Context, order string) error {
	var r role
	if err := json.Unmarshal([]byte(order), &r); err != nil {
		return err
	}
	switch r.Name {
	case brokerRole:
		return playBroker(ctx, r)
	case profiledGatewayRole:
		return playProfiledGateway(ctx, r)
	}
	handler, err := r.handler()
	if err != nil {
		return err
	}
	server := &http.Server{Addr: r.Addr, Handler: handler}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (r role) handler() (http.Handler, error) {
	switch r.Name {
	case producerRole:
		return newNativeProducer(r)
	case consumerRole:
		return newNativeConsumer(r.Topic), nil
	case baselineRole:
		return newBaseline(r.Topic.Broker)
	case broadcasterRole:
		return newBroadcaster(), nil
	case emptyRole:
		return http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }), nil
	}
	return nil, errors.New("there is no role " + r.Name)
}

// playProfiledGateway is cmd/gateway under pprof, which the product does without.
func playProfiledGateway(ctx context.Context, r role) error {
	cli, err := config.Parse(append(r.Flags, "--listen", r.Addr))
	if err != nil {
		return err
	}
	stopProfile, err := startProfile(r.Profile)
	if err != nil {
		return err
	}
	defer stopProfile()
	return gateway.Run(ctx, &cli.Settings)
}

func startProfile(path string) (stop func(), _ error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return func() {
		pprof.StopCPUProfile()
		file.Close()
	}, pprof.StartCPUProfile(file)
}
