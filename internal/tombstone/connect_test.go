//go:build kafka

package tombstone

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nullgate/internal/record"
	"nullgate/test/rig"
)

type questions struct {
	Files, Patterns, Topics []string
	Records                 []topicRecord
}

type topicRecord struct {
	Topic string
	record.Record
}

type answers struct {
	Dropped [][]string // by file and record, the step that drops it
	Matched [][]string // by pattern, its topics; nil if it is refused
}

func TestAgreesWithKafkaConnect(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(810, 585))}
	q := questions{
		Files:    repeat(300, g.file),
		Records:  repeat(100, g.record),
		Patterns: repeat(20_000, func() string { return g.pattern(2) }),
		Topics:   repeat(100, g.topic),
	}
	want := askConnect(t, q)

	t.Run("chains", func(t *testing.T) {
		outcomes := map[string]int{}
		for i, file := range q.Files {
			policy := load(t, file)
			for j, r := range q.Records {
				chain, counts := newChain(t, Options{Steps: policy.Steps(r.Topic), Behavior: Pass})
				verdict, dropper := chain.Apply(&r.Record), want.Dropped[i][j]
				if (verdict == Filtered) != (dropper != "") || dropper != "" && counts["step "+dropper] != 1 {
					t.Fatalf("%+v: verdict %d with counts %v, but Connect's dropping step is %q in\n%s", r, verdict, counts, dropper, file)
				}
				outcomes[dropper]++
			}
		}
		if t.Log(outcomes); len(outcomes) != len(stepNames)+1 {
			t.Error("the generated chains leave some outcome untried")
		}
	})

	t.Run("patterns", func(t *testing.T) {
		compared := 0
		for i, source := range q.Patterns {
			p, err := compilePattern(source)
			if err != nil || want.Matched[i] == nil {
				continue
			}
			compared++
			got := slices.DeleteFunc(slices.Clone(q.Topics), func(topic string) bool { return !p.matches(topic) })
			if !slices.Equal(got, want.Matched[i]) {
				t.Errorf("%s matches %q, but in Connect %q", source, got, want.Matched[i])
			}
		}
		if t.Log(compared, "patterns compared"); compared < len(q.Patterns)/4 {
			t.Error("too few patterns were accepted")
		}
	})
}

func askConnect(t *testing.T, q questions) (a answers) {
	t.Helper()
	data, err := json.Marshal(q)
	if err != nil {
		t.Fatal(err)
	}
	reply := filepath.Join(t.TempDir(), "answers.json")
	if out, err := rig.Java("testdata/Connect.java", save(t, string(data)), reply).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if data, err = os.ReadFile(reply); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &a); err != nil {
		t.Fatal(err)
	}
	return a
}

func repeat[T any](n int, next func() T) []T {
	items := make([]T, n)
	for i := range items {
		items[i] = next()
	}
	return items
}

type generator struct{ *rand.Rand }

func (g generator) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) topic() string {
	return strings.Join(repeat(1+g.IntN(3), func() string { return g.oneOf("a", "a", "b", "A", "1", ".", "-", "_") }), "")
}

func (g generator) record() topicRecord {
	value := func() []byte { return [][]byte{nil, {}, []byte("null")}[g.IntN(3)] }
	return topicRecord{g.topic(), record.Record{Value: value(), Headers: repeat(g.IntN(3), func() record.Header {
		return record.Header{Key: g.oneOf("h", "H", "h ", "a b", "é", "x:y"), Value: value()}
	})}}
}

var stepNames = []string{"a", "b", "drop-it", "x.y"}

// file writes a chain in the many spellings that a properties file allows.
func (g generator) file() string {
	lines := []string{"name=c", "connector.class=Unused", "# a comment \\", "! another", ""}
	set := func(key, value string) {
		lines = append(lines, g.oneOf("", "  ")+key+g.oneOf("=", " = ", ":", "\t", "=\\\n   ")+value)
	}
	var steps, predicates []string
	for _, i := range g.Perm(len(stepNames))[:1+g.IntN(len(stepNames))] {
		step := "transforms." + stepNames[i] + "."
		steps = append(steps, stepNames[i])
		set(step+"type", g.oneOf("Filter", "org.apache.kafka.connect.transforms.Filter"))
		if g.IntN(10) == 0 {
			continue
		}
		if len(predicates) == 0 || g.IntN(4) > 0 {
			predicates = append(predicates, fmt.Sprint("p", i))
			g.predicate(func(key, value string) { set(fmt.Sprint("predicates.p", i, ".", key), value) })
		}
		set(step+"predicate", predicates[len(predicates)-1])
		if negate := g.oneOf("", "", "true", "TRUE", "false"); negate != "" {
			set(step+"negate", negate)
		}
	}
	set("transforms", strings.Join(steps, g.oneOf(",", " , ", ",\\\n  ")))
	set("predicates", strings.Join(predicates, ","))
	g.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	return strings.ReplaceAll(strings.Join(lines, "\n"), "\n", g.oneOf("\n", "\r\n", "\r"))
}

func (g generator) predicate(set func(key, value string)) {
	typ := g.oneOf(typeTopicNameMatches, typeHasHeaderKey, typeRecordIsTombstone)
	set("type", g.oneOf("", "org.apache.kafka.connect.transforms.predicates.")+typ)
	switch typ {
	case typeTopicNameMatches:
		set("pattern", g.oneOf("a ", "a.*", "a|b.", "(?i)A+", `.*\\..*`, `\\w+`, "[^a].?"))
	case typeHasHeaderKey:
		set("name", g.oneOf("h", "h ", "H", "a b", `a\ b`, "é", `\u00e9`, `x\:y`))
	}
}

// pattern mixes what both engines share with what they do not.
func (g generator) pattern(depth int) string {
	return strings.Join(repeat(1+g.IntN(3), func() string {
		return g.atom(depth) + g.oneOf("", "", "", "", "", "", "*", "*", "+", "?", "*?", "??", "{2}", "{0,2}", "{2,}", "*+", "|")
	}), "")
}

func (g generator) atom(depth int) string {
	switch n := g.IntN(12); {
	case n < 2 && depth > 0:
		return g.oneOf("(", "(", "(?:", "(?:", "(?i:", "(?-i:", "(?<n>", "(?=", "(?>", "(?U:") + g.pattern(depth-1) + ")"
	case n < 4:
		return g.oneOf("[", "[^") + strings.Join(repeat(1+g.IntN(3), func() string {
			return g.oneOf("a", "b", "A", "a-z", "Z-a", "-", ".", "_", "^", "]", "&", `\d`, `\W`, `\-`, `\b`, "[a]", "&&", "[:alpha:]", `\Qa\E`)
		}), "") + "]"
	case n < 6:
		return g.oneOf("^", "$", `\b`, `\B`, `\A`, `\z`, `\Z`, "(?i)", "(?-i)", "(?s)", "(?m)", `\Qa.\E`, `\Q\E`, `\Qa`, `\1`, `\p{Lu}`, `\141`, "()")
	default:
		return g.oneOf("a", "a", "b", "A", "1", ".", ".", "-", `\.`, `\_`, `\d`, `\D`, `\w`, `\W`, `\S`)
	}
}
