package stream

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"nullgate/internal/record"
)

// FuzzUntil checks that an end is one place, in the order that a reader searches it by, and that it reads back from its own text.
func FuzzUntil(f *testing.F) {
	cursor := &record.Cursor{Whole: true, Positions: []record.Position{{Offset: 41}, {Partition: 1, Epoch: 2, Offset: 7}}}
	for _, seed := range []string{"latest", "earliest", "15m", "7d", "2027-01-02T10:00:00 01:00", "1:7, 0:41", "0:1,0:2", cursor.String()} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		until, err := ParseUntil(text)
		if err != nil {
			return
		}
		positions := until.Offsets
		var texts []string
		if until.Cursor != nil {
			positions, texts = until.Cursor.Positions, append(texts, until.Cursor.String())
		}
		if until.Offsets != nil {
			var pairs []string
			for _, at := range slices.Backward(until.Offsets) {
				pairs = append(pairs, fmt.Sprint(at.Partition, ":", at.Offset))
			}
			texts = append(texts, strings.Join(pairs, ","))
		}
		if !until.Time.IsZero() {
			texts = append(texts, text)
			if !strings.Contains(text, ":") && until.Time.After(time.Now()) {
				t.Fatalf("the age %q ends at %v", text, until.Time)
			}
		}
		if len(texts) != 1 || until.Last != nil {
			t.Fatalf("%q gave %+v", text, until)
		}
		for i, at := range positions {
			if at.Partition < 0 || at.Offset < 0 || i > 0 && at.Partition <= positions[i-1].Partition {
				t.Fatalf("%q gave the positions %v", text, positions)
			}
		}
		again, err := ParseUntil(texts[0])
		if err != nil || !slices.Equal(again.Offsets, until.Offsets) || until.Cursor != nil && !slices.Equal(again.Cursor.Positions, positions) {
			t.Fatalf("%q gave %+v, but %q gave %+v, %v", text, until, texts[0], again, err)
		}
	})
}

func TestAStreamWaitsForABrokerThatIsAwayWhenItsTimeComes(t *testing.T) {
	l := newFakeLog(t)
	bounds, err := l.hub.Cluster.Bounds(t.Context(), "log")
	l.must(err)
	from, err := l.hub.Locate(t.Context(), bounds, Start{})
	l.must(err)
	q := &Query{Topic: "log", Follow: true, Until: &Start{Time: bounds.At.Add(1)}}
	source, err := l.hub.readUntil(t.Context(), q, bounds, l.hub.Read(bounds, from, true, NewSignal()))
	l.must(err)
	defer source.Close()
	byTime := func(req kmsg.Request) bool {
		return req.(*kmsg.ListOffsetsRequest).Topics[0].Partitions[0].Timestamp > 0
	}
	fault := l.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, When: byTime, Err: kerr.NotLeaderForPartition})
	for _, err = source.Poll(t.Context()); err == nil; _, err = source.Poll(t.Context()) {
		<-source.Wake()
	}
	if !errors.Is(err, io.EOF) || fault.Hits() != 1 {
		t.Errorf("it ended with %v, after %d failed requests", err, fault.Hits())
	}
}
