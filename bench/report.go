package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
)

func printList(out io.Writer, scenarios []scenario) {
	for _, s := range scenarios {
		var names []string
		for _, c := range s.contenders {
			names = append(names, c.name)
		}
		fmt.Fprintf(out, "%-28s %s\n", s.name, strings.Join(names, "; "))
	}
}

func printSetting(out io.Writer, o *options) {
	fmt.Fprintf(out, "Broker: %s, acks=all. Figures are medians over rounds of %v. %d cores, %s/%s, %s.\n",
		o.Broker, o.length(), runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	fmt.Fprint(out, "CPU and memory are the contender's own process. Latency is a request's: for a read, of the whole topic.\n\n")
}

func printResult(out io.Writer, r result) {
	var columns []metric
	for _, medians := range r.medians {
		for m := range medians {
			columns = append(columns, m)
		}
	}
	slices.Sort(columns)
	columns = slices.Compact(columns)

	titles := []string{"Contender"}
	for _, m := range columns {
		titles = append(titles, metrics[m].title)
	}
	fmt.Fprintf(out, "### %s\n\n%s. Rounds: %d.\n\n%s|---%s|\n", r.name, r.about, r.rounds, row(titles...), strings.Repeat("|--:", len(columns)))
	for _, c := range r.contenders {
		cells := make([]string, len(columns))
		for i, m := range columns {
			if value, ok := r.medians[c.name][m]; ok {
				cells[i] = metrics[m].show(value)
			}
		}
		fmt.Fprint(out, row(append([]string{c.name}, cells...)...))
	}
	fmt.Fprintln(out)
}

func printRatios(out io.Writer, results []result) {
	var rows []string
	for _, r := range results {
		for _, ratio := range r.ratios {
			if value, ok := ratio.value(r.medians); ok {
				rows = append(rows, row(r.name, metrics[ratio.metric].title, ratio.of, ratio.against, fmt.Sprintf("%.2f×", value)))
			}
		}
	}
	if len(rows) > 0 {
		fmt.Fprint(out, "### Ratios\n\n", row("Scenario", "Figure", "Of", "Against", "Ratio"), "|---|---|---|---|--:|\n", strings.Join(rows, ""))
	}
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
