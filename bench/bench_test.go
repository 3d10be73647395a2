package main

import (
	"bufio"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

func TestMediansAreTakenFigureByFigure(t *testing.T) {
	rounds := []figures{{rate: 9, cpu: 2}, {rate: 1, cpu: 8}, {rate: 4, cpu: 1}, {rate: 100, cpu: 3}}
	for n, want := range map[int]figures{1: {rate: 9, cpu: 2}, 3: {rate: 4, cpu: 2}, 4: {rate: 6.5, cpu: 2.5}} {
		if got := medianFigures(rounds[:n]); !maps.Equal(got, want) {
			t.Errorf("%d rounds: got %v, want %v", n, got, want)
		}
	}
}

func TestPercentilesGoByNearestRank(t *testing.T) {
	for _, test := range []struct{ calls, p, want int }{{1, 50, 1}, {1, 99, 1}, {3, 50, 2}, {4, 50, 2}, {100, 99, 99}, {101, 99, 100}, {200, 100, 200}} {
		var took latencies
		for i := range test.calls {
			took = append(took, time.Duration(test.calls-i))
		}
		if got := took.percentile(test.p); got != time.Duration(test.want) {
			t.Errorf("p%d of 1 to %d: got %d, want %d", test.p, test.calls, got, test.want)
		}
	}
}

func TestEveryRatioNamesItsScenariosContenders(t *testing.T) {
	for _, s := range allScenarios("127.0.0.1:1") {
		for _, r := range s.ratios {
			for _, name := range []string{r.of, r.against} {
				if !slices.ContainsFunc(s.contenders, func(c contender) bool { return c.name == name }) {
					t.Errorf("%s has no contender %q", s.name, name)
				}
			}
		}
	}
}

func TestOnlyWholeRecordsAreCounted(t *testing.T) {
	const record = `{"key":"a"}` + "\n"
	long := `{"key":"` + "12345678" + record // which fills the buffer just before a false start
	in := bufio.NewReaderSize(strings.NewReader(record+" "+record+long+`{"event":"end"}`+"\n"+`{"key":"cut`), 16)
	if got, err := countLines(in, recordStarts["ndjson"]); got != 3 || err != nil {
		t.Errorf("got %d, %v; want 3", got, err)
	}
}

func TestProducedCountsAreCheckedAgainstTheBroker(t *testing.T) {
	t.Parallel()
	cluster := kfake.MustCluster()
	t.Cleanup(cluster.Close)
	topics := topicSet{}
	t.Cleanup(topics.close)
	broker := cluster.ListenAddrs()[0]
	filled, err := topics.get(t.Context(), &lab{kafkaAddr: broker}, topicSpec{Use: stored, Keys: 50, Copies: 2})
	if err != nil {
		t.Fatal(err)
	}
	for claimed, right := range map[int]bool{99: false, 100: true, 101: false} {
		if err := filled.checkGrowth(0, claimed, 0); (err == nil) != right {
			t.Errorf("a claim of %d records, with 100 stored: got %v", claimed, err)
		}
	}
}
