package codec

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"nullgate/internal/problem"
)

// A table's header lies within this much of its start.
const (
	maxHeaderRows  = 20
	maxHeaderBytes = 1 << 20
)

// ParseCellSeparator reads the one character between a table's cells. \t is a tab.
func ParseCellSeparator(text string) (rune, error) {
	runes := bytes.Runes(UnescapeSeparator(text))
	if len(runes) != 1 || strings.ContainsRune("\"\r\n\x00\uFFFD", runes[0]) {
		return 0, errors.New(`must be one character, and no quote or line break; write a tab as \t`)
	}
	return runes[0], nil
}

// tableHeader finds the header row and the separator. It goes row by row and never
// looks ahead, so its answer does not depend on how much of an upload has arrived.
type tableHeader struct {
	wanted     []string // the names that the request gave
	separators string   // those that are possible, the likeliest first
	cells      cellReader

	scanner rowScanner
	rows    int
	read    Progress // up to the end of the header, once that is found
	nearest nearMiss
	fullest map[rune]nearMiss // of the rows that were passed over, as each separator splits them
	broken  *problem.Problem  // of a row that has the names but cannot be read

	// The search is over once there are names or there is a fault.
	names     []string // trimmed, and without the empty ones at the end
	text      []byte
	line      int
	separator rune
	guessed   bool // there is one column, so the header did not show the separator
	fault     *problem.Problem
}

// nearMiss is the row that came closest to being the header.
type nearMiss struct {
	line, matches int
	names         []string
}

// find reads on in text, which starts where the body does, and reports whether the search is over.
func (h *tableHeader) find(text []byte, last bool) bool {
	for h.names == nil && h.fault == nil {
		row, ok := h.scanner.next(text[h.read.Bytes:], h.separators, last)
		switch {
		case !ok && !last:
			return false
		case !ok:
			h.fault = h.notFound()
		default:
			h.add(row)
		}
	}
	return true
}

var separatorLine = regexp.MustCompile(`^(?i)(?:sep=(.)|"sep=(.)")[,;\t|]*$`)

func (h *tableHeader) add(row tableRow) {
	line := h.read.Lines + 1
	h.read.Lines += row.lines
	h.read.Bytes += row.size
	var fault *problem.Problem
	if h.read.Bytes > maxHeaderBytes {
		fault = problem.InvalidRecord.New("the header must end within the first MiB; look for a quote that is not closed")
	} else if stated := separatorLine.FindSubmatch(row.text); stated != nil && line == 1 {
		fault = h.useSeparator(string(stated[1]) + string(stated[2]))
	} else {
		h.rows++
		fault = h.try(row, line)
	}
	switch {
	case fault != nil:
		h.fault = fault.At(ByLine, line)
	case h.names != nil:
		h.line = line
	case h.rows == maxHeaderRows:
		h.fault = h.notFound()
	default:
		h.read.EmptyLines++
	}
}

func (h *tableHeader) useSeparator(stated string) *problem.Problem {
	if _, err := ParseCellSeparator(stated); err != nil {
		return problem.InvalidRecord.New("the sep= line names %q, which cannot separate cells; remove the line", stated)
	}
	if utf8.RuneCountInString(h.separators) == 1 && h.separators != stated {
		return problem.InvalidRecord.New("the sep= line names %q, but csv.separator is %q; remove one of them", stated, h.separators)
	}
	h.separators = stated
	return nil
}

// try takes the row as the header, if it is that. It passes over a title or a blank row.
func (h *tableHeader) try(row tableRow, line int) *problem.Problem {
	if len(bytes.Trim(row.text, h.separators+" \t\"")) == 0 {
		return nil
	}
	var fitting, dividing []rune
	var broken *problem.Problem
	readable := false
	for _, separator := range h.separators {
		cells, fault := h.cells.read(row, separator)
		if fault != nil {
			broken = cmp.Or(broken, fault)
			continue
		}
		readable = true
		matches := h.matches(cells)
		switch {
		case matches < len(h.wanted):
			h.passOver(line, separator, matches, cells)
		case len(cells) > 1:
			dividing = append(dividing, separator)
		default:
			fitting = append(fitting, separator)
		}
	}
	switch {
	case len(dividing) > 1 && h.separators[0] == '\t' && dividing[0] == '\t': // the media type settles it
		return h.accept(row, '\t')
	case len(dividing) > 1:
		return problem.InvalidRecord.New("the header can be split at %q or at %q; say which with csv.separator", dividing[0], dividing[1])
	case len(dividing) == 1:
		return h.accept(row, dividing[0])
	case len(h.wanted) == 0 && broken != nil:
		return broken
	case len(fitting) > 0:
		fault := h.accept(row, fitting[0])
		h.guessed = h.names != nil && len(fitting) > 1
		return fault
	case !readable && h.broken == nil && strings.Contains(foldName(string(row.text)), foldName(h.wanted[0])):
		h.broken = broken.At(ByLine, line)
	}
	return nil
}

func foldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// columnIndex returns -1 if no column has the name, or if the name is empty.
func columnIndex(names []string, name string) int {
	folded := foldName(name)
	return slices.IndexFunc(names, func(n string) bool { return folded != "" && foldName(n) == folded })
}

// matches counts the wanted names that are among cells.
func (h *tableHeader) matches(cells []string) (n int) {
	for _, name := range h.wanted {
		if columnIndex(cells, name) >= 0 {
			n++
		}
	}
	return n
}

func (h *tableHeader) accept(row tableRow, separator rune) *problem.Problem {
	cells, _ := h.cells.read(row, separator) // it has been read once
	names, seen := trimNames(cells), map[string]int{}
	for i, name := range names {
		if earlier, repeated := seen[foldName(name)]; repeated && name != "" {
			return problem.InvalidRecord.New("columns %d and %d are both named %q; rename one", earlier+1, i+1, excerpt(name))
		}
		seen[foldName(name)] = i
	}
	// A title has fewer cells than its table. Otherwise that row is the header, and this one data that holds the name.
	if earlier := h.fullest[separator]; filled(names) > 1 && filled(earlier.names) >= filled(names) {
		return problem.InvalidRecord.New("line %d looks like the header, but has no column %q; its columns are %s. Name one of them or, if the header is this line, remove the lines above it",
			earlier.line, excerpt(h.missingIn(earlier.names)), listNames(earlier.names))
	}
	if len(names) > 0 {
		h.names, h.text, h.separator = names, bytes.Clone(row.text), separator
	}
	return nil
}

func trimNames(cells []string) []string {
	names, width := make([]string, len(cells)), 0
	for i, cell := range cells {
		names[i] = strings.TrimSpace(cell)
		if names[i] != "" {
			width = i + 1
		}
	}
	return names[:width]
}

// filled counts a row's names. The first may be empty, as pandas and R leave that of the index.
func filled(names []string) (n int) {
	for i, name := range names {
		if name != "" || i == 0 {
			n++
		}
	}
	return n
}

// passOver notes a row that lacks a wanted name.
func (h *tableHeader) passOver(line int, separator rune, matches int, cells []string) {
	row := nearMiss{line: line, matches: matches, names: trimNames(cells)}
	if matches > h.nearest.matches || matches == h.nearest.matches && len(row.names) > len(h.nearest.names) {
		h.nearest = row
	}
	if h.fullest == nil {
		h.fullest = map[rune]nearMiss{}
	}
	if filled(row.names) > filled(h.fullest[separator].names) {
		h.fullest[separator] = row
	}
}

func (h *tableHeader) missingIn(names []string) string {
	return h.wanted[slices.IndexFunc(h.wanted, func(name string) bool { return columnIndex(names, name) < 0 })]
}

func (h *tableHeader) notFound() *problem.Problem {
	if h.broken != nil {
		return h.broken
	}
	near := h.nearest
	if near.names == nil {
		return problem.InvalidRecord.New("a table needs a header among its first %d rows, and this has none", maxHeaderRows).At(ByLine, 1)
	}
	return problem.InvalidRecord.New("there is no column %q; the columns here are %s. Name one of them or, if this is not the header, put that among the first %d rows",
		excerpt(h.missingIn(near.names)), listNames(near.names), maxHeaderRows).At(ByLine, near.line)
}

func listNames(names []string) string {
	const most = 100
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%q", excerpt(name)))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}

// titleHint ends a message about a row that is wider than the header.
func (h *tableHeader) titleHint() string {
	const hint = ". Line %d was taken as the header; if it is a title, remove it"
	if len(h.wanted) == 0 {
		return fmt.Sprintf(hint+" or set key.column", h.line)
	}
	return fmt.Sprintf(hint, h.line)
}

// check refuses a later row that shows the header to be in doubt: a copy of it, as
// in two files joined, or a wider header under what was really a title.
func (h *tableHeader) check(row tableRow, cells []string, isFirst bool) *problem.Problem {
	if text := bytes.TrimPrefix(row.text, []byte("\uFEFF")); len(text) == len(h.text) && bytes.EqualFold(text, h.text) {
		return problem.InvalidRecord.New("the row repeats the header; remove it or, if it is data, quote its cells differently from the header's")
	}
	if isFirst && !row.quoted && len(h.wanted) > 0 && h.matches(cells) == len(h.wanted) {
		return problem.InvalidRecord.New("the row could be the header, as it holds the named columns; if it is data, quote one of its cells%s", h.titleHint())
	}
	if !h.guessed || !bytes.ContainsAny(row.text, h.separators) {
		return nil
	}
	for _, separator := range h.separators {
		cells, _ := h.cells.read(row, separator)
		if len(cells) > 1 && (separator == h.separator || h.matches(cells) == len(h.wanted)) {
			return problem.InvalidRecord.New("the header has one column, but this row can be split at %q; quote the cell, or name another csv.separator%s", separator, h.titleHint())
		}
	}
	return nil
}
