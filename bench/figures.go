package main

import (
	"slices"
	"strconv"
	"time"
)

// metric is a column of the tables. Times are in seconds and sizes in bytes.
type metric int

const (
	rate metric = iota
	cpu
	p50
	p99
	peakMemory
	streamMemory
	keyMemory
	brokerConnections
	fetches
	reconnection
)

var metrics = [...]struct {
	title string
	show  func(float64) string
}{
	rate:              {"Records a second", showCount},
	cpu:               {"CPU a record", showTime},
	p50:               {"p50", showTime},
	p99:               {"p99", showTime},
	peakMemory:        {"Peak memory", showBytes},
	streamMemory:      {"Memory a stream", showBytes},
	keyMemory:         {"Memory a key", showBytes},
	brokerConnections: {"Broker connections", showCount},
	fetches:           {"Fetches a record", showCount},
	reconnection:      {"All reconnected in", showTime},
}

func showCount(v float64) string { return scaled(v, "", " k", " M") }
func showBytes(v float64) string { return scaled(v, " B", " KB", " MB", " GB") }
func showTime(v float64) string  { return scaled(v*1e9, " ns", " µs", " ms", " s") }

// scaled gives three digits, in the fitting one of units that are 1,000 apart.
func scaled(v float64, units ...string) string {
	for ; v >= 999.5 && len(units) > 1; units = units[1:] {
		v /= 1000
	}
	return strconv.FormatFloat(v, 'g', 3, 64) + units[0]
}

// figures are what a round measured, or the medians of several.
type figures map[metric]float64

func medianFigures(rounds []figures) figures {
	medians := figures{}
	for m := range rounds[0] {
		values := make([]float64, len(rounds))
		for i, round := range rounds {
			values[i] = round[m]
		}
		slices.Sort(values)
		medians[m] = (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return medians
}

// latencies has the time that each call took.
type latencies []time.Duration

// percentile is by nearest rank, so it is a time that some call took. It sorts l.
func (l latencies) percentile(p int) time.Duration {
	slices.Sort(l)
	return l[(len(l)*p+99)/100-1]
}

// ratio is one contender's figure over another's.
type ratio struct {
	metric      metric
	of, against string
}

// value reports false if a contender was left out.
func (r ratio) value(medians map[string]figures) (float64, bool) {
	value, ok := medians[r.of][r.metric]
	other, otherOK := medians[r.against][r.metric]
	return value / other, ok && otherOK
}
