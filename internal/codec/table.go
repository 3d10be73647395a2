package codec

import (
	"bytes"
	"slices"
	"strings"

	"nullgate/internal/jsonsyntax"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// TableFormat says how the rows of a CSV file with a header become records.
type TableFormat struct {
	// With no KeyColumn keys are null, and with no ValueColumn the value is the
	// row as a JSON object.
	KeyColumn, ValueColumn string
	Marker                 Marker
	// Separator is 0 to take it from the header.
	Separator rune
	// PreferTabs says that the media type names the tab, which settles any doubt.
	PreferTabs bool
	// KeysOnly reads a list of keys: KeyColumn is required, and every value is nil.
	KeysOnly bool
}

// Table is the Splitter of such a file. It reads one body.
type Table struct {
	format TableFormat
	header tableHeader

	scanner    rowScanner // for Split
	pastHeader bool       // Split has returned the header

	separator  string
	key, value int      // the columns, or -1
	members    [][]byte // `"name":` for each column that has a name, if rows become JSON
	nameBytes  int      // in all the members

	cells cellReader
	json  []byte // of the row at hand
	arena []byte // what is left of the block that keys and values are copied to
}

// usualSeparators are tried on a header, the likeliest first.
const usualSeparators = ",;\t|"

// NewTable returns a decoder of a table.
func NewTable(format TableFormat) (*Table, error) {
	if format.KeysOnly {
		if format.KeyColumn == "" {
			return nil, problem.InvalidParameter.New("a table of keys needs key.column, to name the column that holds them")
		}
		format.ValueColumn = ""
	}
	t := &Table{format: format}
	t.header.wanted = slices.DeleteFunc([]string{format.KeyColumn, format.ValueColumn}, func(name string) bool { return name == "" })
	switch {
	case format.Separator != 0:
		t.header.separators = string(format.Separator)
	case format.PreferTabs:
		t.header.separators = "\t,;|"
	default:
		t.header.separators = usualSeparators
	}
	return t, nil
}

// RowsAreValues reports whether each value is a row as a JSON object, and not a cell.
func (t *Table) RowsAreValues() bool { return t.format.ValueColumn == "" && !t.format.KeysOnly }

// KeyName is the header's name for the key column, or "" if there is none.
func (t *Table) KeyName() string {
	if t.header.names == nil || t.key < 0 {
		return ""
	}
	return t.header.names[t.key]
}

// findHeader reports whether the search for the header is over, with or without a fault.
func (t *Table) findHeader(text []byte, last bool) bool {
	h := &t.header
	over := h.find(text, last)
	if h.names == nil || t.separator != "" {
		return over
	}
	t.separator = string(h.separator)
	t.key, t.value = columnIndex(h.names, t.format.KeyColumn), columnIndex(h.names, t.format.ValueColumn)
	if t.RowsAreValues() {
		t.members = make([][]byte, len(h.names))
		for i, name := range h.names {
			if name != "" {
				t.members[i] = append(AppendString(nil, []byte(name)), ':')
				t.nameBytes += len(t.members[i])
			}
		}
	}
	return true
}

// Split implements Splitter. The first part reaches at least to the end of the header.
func (t *Table) Split(text []byte, most int) int {
	end := 0
	if !t.pastHeader {
		if !t.findHeader(text, false) {
			return 0
		}
		t.pastHeader = true
		end = t.header.read.Bytes
	}
	if t.header.fault != nil {
		return end
	}
	// Each value repeats the names, so short rows under a long header would outgrow a batch.
	most = min(most, 1+maxHeaderBytes/(t.nameBytes+1))
	for ; most > 0; most-- {
		row, ok := t.scanner.next(text[end:], t.separator, false)
		if !ok {
			break
		}
		end += row.size
	}
	return end
}

// Decode implements Decoder. It may be called again with the same text.
func (t *Table) Decode(text []byte, b *Batch) error {
	b.Unit = ByLine
	if b.Lines == 0 {
		t.findHeader(text, true)
		if err := b.CheckText(text[:t.header.read.Bytes]); err != nil {
			return err
		}
		if !spansLines(text) { // or all its rows would be taken for the header
			return problem.InvalidRecord.New("the table has no line break, which is what curl -d @FILE makes of one; send it by --data-binary @FILE").At(ByLine, 1)
		}
		if t.header.fault != nil {
			return t.header.fault
		}
		b.Progress = t.header.read
	}
	t.arena = nil // the last batch paid for it
	suspect := b.Charset.check(text) != nil
	var scanner rowScanner
	for longest := 0; b.Bytes < len(text); {
		row, _ := scanner.next(text[b.Bytes:], t.separator, true)
		if suspect {
			if fault := b.Charset.check(row.text); fault != nil {
				return fault.At(ByLine, b.Lines+1)
			}
		}
		if row.size > longest {
			const copies = 4 // three in encoding/csv, and the JSON
			if err := b.Lease.Take(copies * (row.size - longest)); err != nil {
				return err
			}
			longest = row.size
		}
		if err := t.decodeRow(row, b, len(text)-b.Bytes); err != nil {
			return err
		}
		b.Lines += row.lines
		b.Bytes += row.size
	}
	return nil
}

// decodeRow adds a row's record, unless it is blank. left is how much text there is from the row on.
func (t *Table) decodeRow(row tableRow, b *Batch, left int) error {
	cells, fault := t.cells.read(row, t.header.separator)
	if fault == nil && isBlank(cells, row.quoted) {
		b.EmptyLines++
		return nil
	}
	r := b.Begin(b.Lines + 1)
	if doubt := t.header.check(row, cells, b.Lines == t.header.read.Lines); doubt != nil {
		fault = doubt
	} else if fault == nil {
		fault = t.checkCells(cells)
	}
	if fault == nil && row.quoted && slices.ContainsFunc(cells, t.isNull) {
		fault = t.checkQuotedMarkers(cells)
	}
	if fault != nil {
		return b.Commit(fault)
	}
	if t.RowsAreValues() {
		t.json = t.appendObject(t.json[:0], cells)
	}
	if need := len(cell(cells, t.key)) + len(cell(cells, t.value)) + len(t.json); t.arena == nil || need > cap(t.arena) {
		const block = 64 << 10
		size := max(need, min(block, 2*left))
		if err := b.Lease.Take(size); err != nil {
			return err
		}
		t.arena = make([]byte, 0, size)
	}
	t.fill(r, cells)
	return b.Commit(nil)
}

// isBlank is true of a row of nothing but separators, empty quotes and unquoted spaces.
func isBlank(cells []string, quoted bool) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" && (quoted || isFilled(cell)) })
}

func isFilled(cell string) bool { return strings.TrimSpace(cell) != "" }

func cell(cells []string, column int) string {
	if column < 0 {
		return ""
	}
	return cells[column]
}

func (t *Table) isNull(cell string) bool {
	return t.format.Marker != nil && string(t.format.Marker) == cell
}

func (t *Table) checkCells(cells []string) *problem.Problem {
	names := t.header.names
	if len(cells) < len(names) {
		return problem.InvalidRecord.New("the row has %d of the header's %d cells, and ends before column %q; add a %q for each empty cell, or remove the row",
			len(cells), len(names), excerpt(names[len(cells)]), t.header.separator)
	}
	for i := len(names); i < len(cells); i++ {
		if isFilled(cells[i]) {
			return problem.InvalidRecord.New("cell %d holds %q, but the header ends at column %d; name the column, or put quotes around a cell that has a %q in it%s",
				i+1, excerpt(cells[i]), len(names), t.header.separator, t.header.titleHint())
		}
	}
	for i, member := range t.members {
		if member == nil && isFilled(cells[i]) {
			return problem.InvalidRecord.New("cell %d holds %q, but its column has no name; give it one in the header%s", i+1, excerpt(cells[i]), t.header.titleHint())
		}
	}
	switch {
	case t.key < 0:
	case cells[t.key] == "":
		return problem.InvalidRecord.New("the key, in column %q, is empty; fill it in or remove the row", excerpt(names[t.key]))
	case t.isNull(cells[t.key]):
		return problem.InvalidRecord.New("the key, in column %q, equals null.marker, but a key cannot be null here; remove the row", excerpt(names[t.key]))
	}
	return nil
}

// checkQuotedMarkers refuses to guess. PostgreSQL quotes a cell to say that it is not
// null, and only in a file that quotes everything do the quotes say nothing.
func (t *Table) checkQuotedMarkers(cells []string) *problem.Problem {
	quoted := t.cells.quoted(cells)[:len(t.header.names)]
	if t.header.text[0] == '"' && !slices.Contains(quoted, false) {
		return nil
	}
	for i, name := range t.header.names {
		if quoted[i] && t.isNull(cells[i]) && (i == t.value || t.RowsAreValues() && name != "") {
			return problem.InvalidRecord.New("the cell in column %q equals null.marker but is in quotes, which may mean that it is text; take the quotes off for a null, or use another marker", excerpt(name))
		}
	}
	return nil
}

func (t *Table) appendObject(dst []byte, cells []string) []byte {
	before := byte('{')
	for i, member := range t.members {
		if member == nil {
			continue
		}
		dst = append(append(dst, before), member...)
		before = ','
		if t.isNull(cells[i]) {
			dst = append(dst, "null"...)
			continue
		}
		start := len(dst)
		dst = append(append(dst, '"'), cells[i]...)
		if jsonsyntax.SkipPlain(dst, start+1) == len(dst) {
			dst = append(dst, '"')
		} else {
			dst = AppendString(dst[:start], bytes.Clone(dst[start+1:]))
		}
	}
	return append(dst, '}')
}

// fill copies the key and the value to the arena, which must have room for them.
func (t *Table) fill(r *record.Record, cells []string) {
	keep := func(data []byte) []byte {
		t.arena = data[len(data):]
		return slices.Clip(data)
	}
	if t.key >= 0 {
		r.Key = keep(append(t.arena, cells[t.key]...))
	}
	if t.RowsAreValues() {
		r.Value = keep(append(t.arena, t.json...))
	} else if t.value >= 0 && !t.isNull(cells[t.value]) {
		r.Value = keep(append(t.arena, cells[t.value]...))
	}
}
