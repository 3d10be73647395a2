package main

import (
	"context"
	"fmt"
	"runtime"
	"time"
)

// scenario is one table: contenders that take turns, and the ratios between them.
type scenario struct {
	name, about string
	contenders  []contender
	ratios      []ratio
	// cold gives each round a new process and no warm-up. It suits work that is
	// long in itself, and memory figures that an earlier round would spoil.
	cold bool
}

// contender is a program doing some work on a topic.
type contender struct {
	name    string
	program program
	topic   topicSpec
	work    work
}

// work builds its requests once, and returns the round that sends them.
type work interface {
	prepare(t *target) (round, error)
}

// round loads its target for about the given time, and checks the counts.
type round func(length time.Duration) (figures, error)

// result holds each contender's medians, by its name.
type result struct {
	scenario
	medians map[string]figures
}

// warmUpShare of a round opens connections to the broker and grows the heap.
const warmUpShare = 0.2

// run interleaves the contenders, so that a slow spell of the machine's falls on all.
func (l *lab) run(ctx context.Context, s scenario) (result, error) {
	topics := topicSet{}
	defer topics.close()
	runners := make([]*runner, len(s.contenders))
	for i, c := range s.contenders {
		topic, err := topics.get(ctx, l, c.topic)
		if err != nil {
			return result{}, err
		}
		runners[i] = &runner{contender: c, lab: l, scenario: s, topic: topic}
		defer runners[i].stop()
	}
	for n := range l.Rounds {
		for i := range runners {
			r := runners[(n+i)%len(runners)] // so that none is always first
			if err := r.turn(ctx); err != nil {
				return result{}, fmt.Errorf("%s: %w", r.name, err)
			}
		}
	}
	medians := map[string]figures{}
	for _, r := range runners {
		medians[r.name] = medianFigures(r.rounds)
	}
	return result{s, medians}, nil
}

// runner takes one contender through its rounds.
type runner struct {
	contender
	lab      *lab
	scenario scenario
	topic    *topic

	target *target // nil while no process runs
	round  round
	rounds []figures
}

func (r *runner) turn(ctx context.Context) error {
	if r.scenario.cold {
		defer r.stop()
	}
	if r.target == nil {
		if err := r.start(); err != nil {
			return err
		}
	}
	runtime.GC() // so that the round does not pay for the load's preparations
	measured, err := r.round(r.lab.length())
	if err != nil {
		return err
	}
	if measured[peakMemory], err = r.target.peakMemory(); err != nil {
		return err
	}
	r.rounds = append(r.rounds, measured)
	return ctx.Err()
}

func (r *runner) start() (err error) {
	if r.target, err = r.lab.launch(r.program, r.topic, r.scenario.name+"/"+r.name); err != nil {
		return err
	}
	if r.round, err = r.work.prepare(r.target); err != nil || r.scenario.cold {
		return err
	}
	_, err = r.round(time.Duration(warmUpShare * float64(r.lab.length())))
	return err
}

func (r *runner) stop() {
	if r.target != nil {
		r.target.stop()
		r.target = nil
	}
}
