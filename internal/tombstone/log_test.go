package tombstone

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLogLines(t *testing.T) {
	const place = " topic=users partition=2 offset=41\n"
	const warning = `level=WARN msg="tombstone dropped"` + place
	flood := strings.Repeat(warning, warnBurst) + `level=WARN msg="more tombstones were dropped than logged" left_out=990` + "\n"
	for _, tc := range []struct {
		behavior   Behavior
		level      slog.Level
		tombstones int
		want       string
	}{
		{Warn, slog.LevelInfo, warnBurst, strings.Repeat(warning, warnBurst)},
		{Warn, slog.LevelInfo, 1000, flood},
		{Ignore, slog.LevelInfo, 1, ""},
		{Ignore, slog.LevelDebug, 1, `level=DEBUG msg="tombstone dropped"` + place},
		{Fail, slog.LevelDebug, 1, `level=DEBUG msg="tombstone ended a read"` + place},
		{Pass, slog.LevelDebug, 1, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			log := NewLog(slog.New(slog.NewTextHandler(&out, &slog.HandlerOptions{Level: tc.level, ReplaceAttr: withoutTime})))
			chain, counted := newChain(t, Options{Topic: "users", Behavior: tc.behavior, Log: log})
			for range 2 {
				for range tc.tombstones {
					chain.Apply(rec("k", null))
				}
				time.Sleep(warnWindow)
				synctest.Wait()
			}
			if want := tc.want + tc.want; out.String() != want || counted[string(tc.behavior)] != 2*tc.tombstones {
				t.Errorf("%s: counted %v and logged\n%swant\n%s", tc.behavior, counted, out.String(), want)
			}
		})
	}
}

func withoutTime(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return a
}
