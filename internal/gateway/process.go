package gateway

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"nullgate/internal/config"
)

// Run is the whole of a process that serves: it returns when ctx has ended and
// the gateway has drained.
func Run(ctx context.Context, settings *config.Settings) error {
	tuneGC(settings)
	g, err := New(settings, NewLogger(settings, os.Stderr))
	if err != nil {
		return err
	}
	defer g.Close()
	listeners, err := g.Listen()
	if err != nil {
		return err
	}
	return g.Serve(ctx, listeners)
}

// version is set by the linker in a release.
var version string

// Version is the release, or else what the Go toolchain knows of the source.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version, "(devel)")
	}
	return version
}

// NewLogger returns the logger that the settings ask for.
func NewLogger(s *config.Settings, out io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: s.LogLevel}
	if s.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}

const (
	// budgetShare leaves the rest of a container to connections, to the Kafka
	// client's copies and to garbage not yet collected.
	budgetShare   = 0.4
	defaultBudget = 1 << 30
)

func containerLimit() int64 {
	limit, _ := memlimit.FromCgroup() // 0 where there is none
	return int64(limit)
}

func memoryBudget(s *config.Settings) int64 {
	return cmp.Or(int64(s.MemoryBudget), int64(budgetShare*float64(containerLimit())), defaultBudget)
}

// ballast is never touched, so it takes no real memory. It has the collector wait
// for this much more garbage: much passes through a heap that is otherwise tiny.
var ballast []byte //nolint:unused // only its size matters

// tuneGC has the collector run seldom on a small heap, and harder near the
// container's limit or the budget's. GOMEMLIMIT overrides that limit.
func tuneGC(s *config.Settings) {
	ballast = make([]byte, 24<<20)
	if os.Getenv("GOMEMLIMIT") == "" {
		limit := cmp.Or(float64(containerLimit()), float64(memoryBudget(s))/budgetShare)
		debug.SetMemoryLimit(int64(0.8 * limit))
	}
}
