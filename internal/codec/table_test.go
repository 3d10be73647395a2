package codec

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"nullgate/internal/memory"
	"nullgate/internal/problem"
)

var (
	idAndName = TableFormat{KeyColumn: "id", ValueColumn: "name"}
	idAndRow  = TableFormat{KeyColumn: "id"}
	idsOnly   = TableFormat{KeyColumn: "id", KeysOnly: true}
)

func newTable(t *testing.T, format TableFormat) *Table {
	t.Helper()
	table, err := NewTable(format)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestTablesAsSpreadsheetsSaveThem(t *testing.T) {
	const want = `"007"="Lee, J" "8"="a \"b\"\nc"`
	for _, c := range []struct {
		name, text string
		skipped    int
	}{
		{"plain", "id,name\n007,\"Lee, J\"\n8,\"a \"\"b\"\"\nc\"\n", 0},
		{"CRLF and no last ending", "id,name\r\n007,\"Lee, J\"\r\n8,\"a \"\"b\"\"\r\nc\"", 0},
		{"lone CR", "id,name\r007,\"Lee, J\"\r8,\"a \"\"b\"\"\rc\"\r", 0},
		{"semicolons", "id;name\n007;Lee, J\n8;\"a \"\"b\"\"\nc\"\n", 0},
		{"tabs", "id\tname\n007\tLee, J\n8\t\"a \"\"b\"\"\nc\"\n", 0},
		{"bars, all quoted", "\"id\"|\"name\"\n\"007\"|\"Lee, J\"\n\"8\"|\"a \"\"b\"\"\nc\"\n", 0},
		{"a sep= line", "sep=§\nid§name\n007§Lee, J\n8§\"a \"\"b\"\"\nc\"\n", 1},
		{"titles", "The \"Q3\" list; final,\n\"two\nlines\",\n\nid,name\n007,\"Lee, J\"\n8,\"a \"\"b\"\"\nc\"\n", 3},
		{"the header in row 20", strings.Repeat("title\n", 19) + "id,name\n007,\"Lee, J\"\n8,\"a \"\"b\"\"\nc\"\n", 19},
		{"blank rows", ",\nid,name\n\n007,\"Lee, J\"\n,,,\n \t\n\"\",\"\"\n8,\"a \"\"b\"\"\nc\"\n,\n", 6},
		{"other spellings and columns", ", NAME ,x,Id\u00a0,,\n1,\"Lee, J\",,007,,\n2,\"a \"\"b\"\"\nc\",y,8\n", 0},
	} {
		b := newBatch()
		err := newTable(t, idAndName).Decode([]byte(c.text), b)
		if got := strings.ReplaceAll(show(b.Records), "; ", " "); err != nil || got != want || b.EmptyLines != c.skipped {
			t.Errorf("%s: got %s, %d skipped, %v; want %s, %d skipped", c.name, got, b.EmptyLines, err, want, c.skipped)
		}
	}
}

func TestWhatARowBecomes(t *testing.T) {
	for _, c := range []struct {
		format     TableFormat
		text, want string
	}{
		{TableFormat{}, "\n B ;a\n007; \\x \n", `null="{\"B\":\"007\",\"a\":\" \\\\x \"}"`},
		{idAndRow, ",id,\"a\"\"\",\n, 1 ,,\n", `" 1 "="{\"id\":\" 1 \",\"a\\\"\":\"\"}"`},
		{TableFormat{KeyColumn: "id", Marker: Marker("NULL")}, "id,a,b\n1,NULL,null\n", `"1"="{\"id\":\"1\",\"a\":null,\"b\":\"null\"}"`},
		{TableFormat{KeyColumn: "id", ValueColumn: "name", Marker: Marker("")}, "id,name\n\"1,5\",\n", `"1,5"=null`},
		{idAndName, "id,name\n1,\n2,NULL\n", `"1"=""; "2"="NULL"`},
		{TableFormat{KeyColumn: "id", ValueColumn: "name", Marker: Marker("")}, "id,name\n1,\n2, \n", `"1"=null; "2"=" "`},
		{TableFormat{ValueColumn: "name"}, "id,name\n1,\n", `null=""`},
		{idAndName, "id\tname\n1\t{\"a\":\"b\"}\n", `"1"="{\"a\":\"b\"}"`},
		{TableFormat{Separator: ';'}, "a,b;c\n1,5;2\n", `null="{\"a,b\":\"1,5\",\"c\":\"2\"}"`},
		{TableFormat{KeyColumn: "id", KeysOnly: true, PreferTabs: true}, "id\nLee, J\n", `"Lee, J"=null`},
		{idsOnly, "id\nauth0|1\n\"Lee, J\"\n", `"auth0|1"=null; "Lee, J"=null`},
		{idsOnly, ",id,why\n0,007,\n", `"007"=null`},
		{idAndName, "id,name\n", ""},
		{TableFormat{}, "\u00a0\na,b\n1,2\n", `null="{\"a\":\"1\",\"b\":\"2\"}"`},
	} {
		b := newBatch()
		if err := newTable(t, c.format).Decode([]byte(c.text), b); err != nil || show(b.Records) != c.want {
			t.Errorf("%q: got %s, %v; want %s", c.text, show(b.Records), err, c.want)
		}
	}
}

func TestATableInDoubtIsRefusedAtItsLine(t *testing.T) {
	for _, c := range []struct {
		format     TableFormat
		text, want string
	}{
		{idAndName, "Users\nid;plan;Seats\n1;2;3\n", `line 2: there is no column "name"; the columns here are "id", "plan", "Seats"`},
		{idAndName, strings.Repeat("title\n", 20) + "id,name\n", "among the first 20 rows"},
		{idAndName, "\n,\n", "line 1: a table needs a header"},
		{idAndName, "title\n\"id\", \"name\"\n", "line 2: cell 2 has a quote"},
		{idAndName, "id,name,x, X\n", `line 1: columns 3 and 4 are both named "X"`},
		{idAndName, "id,name\n1,\"a\nb\"\n,c\n", `line 4: the key, in column "id", is empty`},
		{TableFormat{KeyColumn: "id", Marker: Marker("")}, "id,name\n,c\n", "line 2: the key"},
		{TableFormat{KeyColumn: "id", KeysOnly: true, Marker: Marker("NULL")}, "id\nNULL\n", "line 2: the key, in column \"id\", equals null.marker"},
		{TableFormat{KeyColumn: "id", Marker: Marker("NULL")}, "id,a\nNULL,NULL\n", "line 2: the key, in column \"id\", equals null.marker"},
		{TableFormat{KeyColumn: "id", ValueColumn: "name", Marker: Marker("")}, "id,name\n1,\n2,\"\"\n", "line 3: the cell in column \"name\" equals null.marker but is in quotes"},
		{TableFormat{Marker: Marker("NULL")}, "a,b\n\"x\ny\",\"NULL\"\n", "line 2: the cell in column \"b\" equals null.marker but is in quotes"},
		{idAndRow, "Report for,ID\nid,name\n1,a\n", "line 2: the row could be the header"},
		{idAndName, "id,name\n1,a\nID,Name\n", "line 3: the row repeats the header"},
		{idsOnly, "id,name,plan\r1,a\r", `line 2: the row has 2 of the header's 3 cells, and ends before column "plan"`},
		{idAndName, "id,name,\n1,Lee, J\n", `line 2: cell 3 holds " J"`},
		{idAndRow, ",id\n0,1\n", `line 2: cell 1 holds "0", but its column has no name`},
		{idAndName, "id,name\n1,5\" disk\n2,b\n", "line 2: cell 2 has a quote"},
		{idAndName, "id,name\n1,\"a\n2,b\n", "line 2: cell 2 starts with a quote"},
		{idAndName, "id\tname\n1\t\"a\" b\n", "line 2: cell 2 starts with a quote"},
		{idAndName, "id,name\n1,a\n\uFEFFid,name\n", "line 3: the row repeats the header"},
		{idAndName, "id,name\n1,a\n2,\xe9\n", "line 3: the text is not valid UTF-8"},
		{idAndName, "i\x00d\x00,\x00", "line 1: the text holds a NUL"},
		{idAndName, "id,name\n1,a" + strings.Repeat(",", maxColumns), "line 2: a row may have 16384 cells"},
		{idAndName, "id,name," + strings.Repeat("x", maxHeaderBytes) + "\n", "line 1: the header must end within"},
		{TableFormat{}, "name;price, net\n", "line 1: the header can be split at ',' or at ';'; say which with csv.separator"},
		{TableFormat{}, "Report\nid;name\n", "line 2: the header has one column"},
		{TableFormat{}, "\nReport,\nid,name\n", "Line 2 was taken as the header; if it is a title, remove it or set key.column"},
		{TableFormat{}, "a,b\"c\n", "line 1: cell 2 has a quote"},
		{idsOnly, "ID\nid;name\n", "line 2: the header has one column"},
		{idsOnly, "id\n1,\n", "line 2: the header has one column"},
		{TableFormat{Separator: ','}, "sep=;\na;b\n", "line 1: the sep= line names \";\", but csv.separator"},
	} {
		err := newTable(t, c.format).Decode([]byte(c.text), newBatch())
		if err == nil || problem.From(err).Status != 400 || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, want %s", c.text, err, c.want)
		}
	}
	if _, err := NewTable(TableFormat{KeysOnly: true}); !errors.Is(err, problem.InvalidParameter) {
		t.Errorf("keys with no key.column: got %v", err)
	}
}

// uploadTable decodes text as it arrives in pieces, and each part twice, as after a refusal of memory.
func uploadTable(table *Table, text string, piece func() int, most int) (all *Batch, err error) {
	all = newBatch()
	for arrived := 0; all.Bytes < len(text) && err == nil; {
		n := table.Split([]byte(text[all.Bytes:arrived]), most)
		if n == 0 && arrived < len(text) {
			arrived = min(arrived+piece(), len(text))
			continue
		}
		if n == 0 {
			n = len(text) - all.Bytes
		}
		var b *Batch
		for range 2 {
			b = newBatch()
			b.Lines, b.MaxRecords = all.Lines, most
			err = table.Decode([]byte(text[all.Bytes:][:n]), b)
		}
		all.Records = append(all.Records, b.Records...)
		all.Progress = Progress{b.Lines, all.Bytes + b.Bytes, all.EmptyLines + b.EmptyLines}
	}
	return all, err
}

func TestATableIsTheSameHoweverItIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	read, refused := 0, 0
	for range 5000 {
		separator := pick(",", ";", "\t", "|")
		ending := func() string { return pick("\n", "\r\n", "\r") }
		text := pick("", "", "sep="+separator+ending(), "A \"title"+ending(), "\"a\r\nb\""+separator+ending()+ending()) + pick("id", `"ID"`) + separator + "name"
		var want []string
		for range random.IntN(6) {
			value := pick("", "a", "é") + pick("", `"`, `""`, separator, "\n") + pick("", "b", `"`)
			written := value
			if strings.ContainsAny(value, "\"\n"+separator) || random.IntN(4) == 0 {
				written = `"` + strings.NewReplacer(`"`, `""`, "\n", ending()).Replace(value) + `"`
			}
			text += pick("", "", ending()+separator) + ending() + "k" + separator + written
			want = append(want, fmt.Sprintf(`"k"=%q`, value))
		}
		text += pick("", ending())
		if !strings.ContainsAny(text, "\r\n") {
			text += ending() // or it would be refused as the work of curl -d
		}
		damaged := random.IntN(2) == 0
		if at := random.IntN(len(text)); damaged {
			text = text[:at] + pick(`"`, separator, "\r", "\n", "\xff") + text[at:]
		}

		whole := newBatch()
		err := newTable(t, idAndName).Decode([]byte(text), whole)
		if !damaged && (err != nil || show(whole.Records) != strings.Join(want, "; ")) {
			t.Fatalf("%q: got %s, %v; want %s", text, show(whole.Records), err, want)
		}
		if err == nil {
			read++
		} else {
			refused++
		}
		longest := 1 + random.IntN(20)
		cut, cutErr := uploadTable(newTable(t, idAndName), text, func() int { return 1 + random.IntN(longest) }, 1+random.IntN(3))
		if got, want := fmt.Sprint(show(cut.Records), cut.Progress, cutErr), fmt.Sprint(show(whole.Records), whole.Progress, err); got != want {
			t.Fatalf("%q:\n in pieces %s\n     whole %s", text, got, want)
		}
	}
	if read < 1000 || refused < 1000 {
		t.Errorf("%d tables were read and %d refused; want many of each", read, refused)
	}
}

func TestAnUnclosedQuoteIsScannedOnce(t *testing.T) {
	for _, start := range []string{`"`, "id,name\n1,\""} {
		table, text := newTable(t, idAndName), []byte(start+"abc")
		text = text[table.Split(text, 10):]
		table.Split(text, 10)
		// A second look at these bytes would find a whole header, or a whole row.
		copy(text[len(text)-4:], "a,b\n")
		if n := table.Split(append(text, "id,name\nx"...), 10); n != 0 {
			t.Errorf("after %q: got a part of %d bytes", start, n)
		}
	}
}

func TestLongNamesAreChargedForEachRow(t *testing.T) {
	text := "id," + strings.Repeat("n", 100_000) + "\n" + strings.Repeat("1,\n", 1000)
	b := newBatch()
	b.Lease = new(memory.NewBudget(8 << 20).Lease())
	if err := newTable(t, idAndRow).Decode([]byte(text), b); !memory.IsRefusal(err) {
		t.Errorf("100 MB of values in a budget of 8 MiB: got %v", err)
	}
	part := text[:newTable(t, idAndRow).Split([]byte(text), 1000)]
	if rows := strings.Count(part, "\n") - 1; rows < 1 || rows > 20 {
		t.Errorf("an upload's batch has %d rows of 100 kB, want about ten", rows)
	}
}
