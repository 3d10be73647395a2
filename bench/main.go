// Command bench measures the gateway beside its limits and a plain rival, and
// prints Markdown tables. It reads /proc, so it needs Linux.
//
// This process is the load. The broker and each contender are processes of their
// own: the gateway's binary, real Kafka, or this binary in one of its roles.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

type options struct {
	Run        *regexp.Regexp `default:"^headline/" help:"Scenarios to run, as a regular expression; . is all of them."`
	Contenders *regexp.Regexp `default:"." help:"Contenders to run, as a regular expression."`
	Rounds     int            `default:"5" help:"Rounds of each contender; the two largest scenarios get a third."`
	Seconds    float64        `default:"1.5" help:"Length of a round. Work of a fixed size takes what it takes."`
	Broker     string         `default:"kfake" help:"kfake; kafka, which needs Java and Maven; or the HOST:PORT of a running broker, where topics named bench-* are made and deleted."`
	Peer       string         `placeholder:"HOST:PORT" help:"A running gateway that speaks REST Proxy v2 and uses --broker. It adds the peer/ scenarios."`
	Chart      string         `type:"path" placeholder:"FILE" help:"Write an SVG chart of the headline scenarios."`
	Profiles   string         `type:"path" placeholder:"DIR" help:"Write a CPU profile of each gateway."`
	Earlier    string         `type:"existingfile" placeholder:"BINARY" help:"Another build of the gateway, to run beside each contender that is the gateway."`
	List       bool           `help:"List the chosen scenarios and contenders, and run nothing."`
	Role       string         `hidden:""`
}

// Validate is called by kong.
func (o *options) Validate() error {
	if o.Rounds < 1 || o.Seconds <= 0 {
		return errors.New("--rounds and --seconds must be above 0")
	}
	if !o.brokerRuns() && o.Broker != "kfake" && o.Broker != "kafka" {
		return errors.New("--broker must be kfake, kafka or HOST:PORT")
	}
	if o.Peer != "" && !o.brokerRuns() {
		return errors.New("--peer needs --broker HOST:PORT, the broker that it writes to")
	}
	return nil
}

func (o *options) brokerRuns() bool { return strings.Contains(o.Broker, ":") }

func (o *options) length() time.Duration { return time.Duration(o.Seconds * float64(time.Second)) }

func allScenarios(peer string) []scenario {
	return slices.Concat(headline(), features(), routes(), wide(), peerScenarios(peer))
}

func (o *options) chosen() (chosen []scenario) {
	for _, s := range allScenarios(o.Peer) {
		s.contenders = slices.DeleteFunc(s.contenders, func(c contender) bool { return !o.Contenders.MatchString(c.name) })
		if o.Run.MatchString(s.name) && len(s.contenders) > 0 {
			if o.Earlier != "" {
				s.addEarlier(o.Earlier)
			}
			chosen = append(chosen, s)
		}
	}
	return chosen
}

func main() {
	var o options
	kong.Parse(&o, kong.Name("bench"), kong.Description("Measures Nullgate, and prints Markdown tables."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal does not wait for the round
	if err := run(ctx, &o); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o *options) error {
	if o.Role != "" {
		return play(ctx, o.Role)
	}
	scenarios := o.chosen()
	if len(scenarios) == 0 {
		return errors.New("nothing matches --run and --contenders; --list --run . shows the names")
	}
	if o.List {
		printList(os.Stdout, scenarios)
		return nil
	}
	l, err := openLab(o)
	if err != nil {
		return err
	}
	defer l.close()
	if l.kafkaAddr != "" {
		if err := l.warmKafka(ctx); err != nil {
			return fmt.Errorf("warming Kafka up: %w", err)
		}
	}
	return l.runAll(ctx, scenarios)
}

// runAll carries on past a scenario that fails, and reports it at the end.
func (l *lab) runAll(ctx context.Context, scenarios []scenario) error {
	printSetting(os.Stdout, l.options)
	var results []result
	var failures []error
	for _, s := range scenarios {
		r, err := l.run(ctx, s)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			fmt.Printf("### %s\n\nFailed.\n\n", s.name)
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
			continue
		}
		printResult(os.Stdout, r)
		results = append(results, r)
	}
	printRatios(os.Stdout, results)
	if l.Chart != "" {
		failures = append(failures, writeChart(l.Chart, results))
	}
	return errors.Join(failures...)
}
