package tombstone

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"nullgate/internal/record"
)

// At most warnBurst tombstones are logged at WARN in each warnWindow.
const (
	warnBurst  = 10
	warnWindow = time.Second
)

// Log writes the lines that behaviours call for. All chains share one, so that
// many readers make no more noise than one does.
type Log struct {
	logger *slog.Logger
	warned atomic.Int64 // tombstones in this window, logged or not
}

// NewLog returns a Log that writes to logger.
func NewLog(logger *slog.Logger) *Log { return &Log{logger: logger} }

func (l *Log) met(topic string, r *record.Record, behavior Behavior) {
	switch behavior {
	case Warn:
		// A timer ends the window, so that no tombstone has to read the clock
		// and the count is written even if the flood stops.
		n := l.warned.Add(1)
		if n == 1 {
			time.AfterFunc(warnWindow, l.endWindow)
		}
		if n <= warnBurst {
			l.write(slog.LevelWarn, "tombstone dropped", topic, r)
		}
	case Ignore:
		l.write(slog.LevelDebug, "tombstone dropped", topic, r)
	case Fail:
		l.write(slog.LevelDebug, "tombstone ended a read", topic, r)
	}
}

func (l *Log) endWindow() {
	if n := l.warned.Swap(0); n > warnBurst {
		l.logger.Warn("more tombstones were dropped than logged", "left_out", n-warnBurst)
	}
}

func (l *Log) write(level slog.Level, message, topic string, r *record.Record) {
	ctx := context.Background()
	if l.logger.Enabled(ctx, level) {
		l.logger.LogAttrs(ctx, level, message,
			slog.String("topic", topic), slog.Int("partition", int(r.Partition)), slog.Int64("offset", r.Offset))
	}
}
