package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"html"
	"os"
	"slices"
	"strings"
)

// The chart is two columns of panels, each on its own scale. It has no background,
// and its colours are mid-tones that show on white and on black.
const (
	panelWidth, panelHeight = 430, 92
	headHeight, barPitch    = 34, 19
	labelWidth, barWidth    = 84, 260

	ink, ours, rival, limit = "#768390", "#2f81f7", "#d18616", "#8b949e"
)

var barColours = map[string]string{"gateway": ours, "baseline": rival, "native": limit, "empty": limit, "broadcaster": limit}

func writeChart(path string, results []result) error {
	results = slices.DeleteFunc(slices.Clone(results), func(r result) bool { return !strings.HasPrefix(r.name, "headline/") })
	if len(results) == 0 {
		return errors.New("--chart shows the headline scenarios, and none ran")
	}
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="system-ui, sans-serif" font-size="12" fill="%s">
<title>Records a second: the gateway, its limit and a plain baseline</title>
<text y="14" font-size="13">Records a second; longer is better. Grey is the limit. Each panel has its own scale.</text>
`, 2*panelWidth, headHeight+(len(results)+1)/2*panelHeight, ink)
	for i, r := range results {
		fmt.Fprintf(&svg, "<g transform=\"translate(%d %d)\">\n", i%2*panelWidth, headHeight+i/2*panelHeight)
		drawPanel(&svg, r)
		svg.WriteString("</g>\n")
	}
	svg.WriteString("</svg>\n")
	return os.WriteFile(path, svg.Bytes(), 0o644)
}

func drawPanel(svg *bytes.Buffer, r result) {
	fmt.Fprintf(svg, "<text y=\"12\" font-size=\"13\" font-weight=\"600\">%s</text>\n", html.EscapeString(r.about))
	bars := slices.DeleteFunc(slices.Clone(r.contenders), func(c contender) bool { return barColours[c.name] == "" })
	slices.SortFunc(bars, func(a, b contender) int { return cmp.Compare(r.medians[b.name][rate], r.medians[a.name][rate]) })
	for i, c := range bars {
		value := r.medians[c.name][rate]
		y, width := 21+i*barPitch, barWidth*value/r.medians[bars[0].name][rate]
		fmt.Fprintf(svg, `<text y="%[1]d">%[2]s</text><rect x="%[3]d" y="%[4]d" width="%.1[5]f" height="14" rx="3" fill="%[6]s"/><text x="%.1[7]f" y="%[1]d">%[8]s</text>`+"\n",
			y+11, c.name, labelWidth, y, width, barColours[c.name], labelWidth+width+6, showCount(value))
	}
}
