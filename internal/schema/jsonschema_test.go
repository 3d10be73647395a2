package schema

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"nullgate/internal/problem"
)

const jsonOrder = `{"type":"object","required":["id"],"additionalProperties":false,"properties":{
	"id":{"type":"integer","maximum":9007199254740992},
	"any":{},
	"state":{"oneOf":[{"type":"null"},{"const":"NEW"},{"const":"PAID"}]},
	"items":{"type":"array","items":{"properties":{"price":{"anyOf":[{"type":"null"},{"minimum":0}]},"day":{"format":"date"}}}}}}`

func hexOf(text string) string { return hex.EncodeToString([]byte(text)) }

func TestJSONSchemaKeepsTheText(t *testing.T) {
	f, s := compiled(t, JSONSchema, jsonOrder)
	const compact = `{"any":["<a b>",1.10,1e2,true,null],"id":2.0}`
	f.wantBothWays(t, s, "{\"any\": [\"<a b>\", 1.10, 1e2, true, null],\r\n\"id\": 2.0}", hexOf(compact), compact)
	f.wantDecoded(t, wire(s.ID, hexOf(`[ "\" \\" , " " ]`)), `["\" \\"," "]`)
	f.wantDecoded(t, wire(s.ID, hexOf("{\n  \"id\": 1\n}\n")), `{"id":1}`)
	for _, corrupt := range []string{"", "secret", `null`, `[NaNa]`, `"secret`, `"\`, "\"secret\xff\""} {
		f.wantUndecodable(t, wire(s.ID, hexOf(corrupt)), "schema 1")
	}
	f.wantOriginal(t, s, hexOf(`{"id": 1}`), `{"id":1}`, true)
	f.wantOriginal(t, s, hexOf(`{"id":1} {}`), `{"id":1}`, false)
	f.wantOriginal(t, s, hexOf(`{"any":[NaN,"NaN",-Infinity]}`), `{"any":["NaN","NaN","-Infinity"]}`, false)
	wantProblem(t, s.Check([]byte(`{"id":"1"}`), nil), problem.SchemaMismatch, "want integer")
}

func TestJSONSchemaMismatches(t *testing.T) {
	_, s := compiled(t, JSONSchema, jsonOrder)
	for _, c := range []struct{ json, field, reason string }{
		{`{}`, "id", "missing"},
		{`{"id":1,"z":1,"y":1}`, "z", "no such field"},
		{`{"id":"x","id":1}`, "id", "want integer"},
		{`{"id":1,"id":1}`, "id", "twice"},
		{`{"id":1,"state":"OLD"}`, "state", "one of 'NEW', 'PAID'"},
		{`{"id":1.5}`, "id", "want integer"},
		{`{"id":9007199254740993}`, "id", "maximum"},
		{`{"id":1e999999999}`, "id", "digits"},
		{`{"id":1,"items":[{},{"day":"today"}]}`, "items[1].day", "not valid date"},
		{`{"id":1,"items":[{"price":-1}]}`, "items[0].price", "minimum"},
		{`{"id":1,"any":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + `}`, "any[0][0]", "200 deep"},
		{`{"id":1} {}`, "", "needs JSON"},
		{`[]`, "", "want object"},
	} {
		wantMismatch(t, s, c.json, c.field, c.reason)
	}
}

func TestJSONSchemaReferences(t *testing.T) {
	f := newFixture(t)
	f.seed("id.json", JSONSchema, `{"type":"integer"}`)
	f.seed("urn:text", JSONSchema, `{"type":"string"}`)
	f.seed("b-id.json", JSONSchema, `{"type":"boolean"}`)
	f.forge("node.json", JSONSchema, `{"definitions":{"n":{"properties":{"id":{"$ref":"id.json"},"up":{"$ref":"tree.json"}}}}}`, "id.json", "tree.json")
	f.forge("tree.json", JSONSchema, `{"$id":"https://example.com/tree.json","properties":{
		"node":{"$ref":"node.json#/$defs/n"},"text":{"$ref":"urn:text"},"flag":{"$ref":"b-id.json"}}}`, "node.json", "urn:text", "b-id.json")
	s := f.lookup(t, Ref{Subject: "tree.json"})
	const fits = `{"node":{"id":1,"up":{"text":"a"}},"flag":true}`
	f.wantBothWays(t, s, fits, hexOf(fits), "")
	wantMismatch(t, s, `{"node":{"id":"1"}}`, "node.id", "want integer")
	wantMismatch(t, s, `{"node":{"up":{"text":1}}}`, "node.up.text", "want string")
}

func TestJSONSchemaReadsNoFileOrURL(t *testing.T) {
	f := newFixture(t)
	file := filepath.Join(t.TempDir(), "s.json")
	must(0, os.WriteFile(file, []byte(`{}`), 0o600))
	for i, text := range []string{
		`{"$ref":"file://` + filepath.ToSlash(file) + `"}`,
		`{"$ref":"` + f.fake.URL() + `/config"}`,
	} {
		_, err := f.Lookup(t.Context(), f.seed("s"+strconv.Itoa(i), JSONSchema, text))
		wantProblem(t, err, problem.InvalidSchema, "not among the schema's references")
	}
	f.lookup(t, f.seed("dialect", JSONSchema, `{"$schema":"`+f.fake.URL()+`/config"}`))
	if n := f.requests.Load(); n != 3 {
		t.Errorf("made %d requests; want only the 3 look-ups", n)
	}
}

func TestJSONSchemasThatConfluentsValidatorsTake(t *testing.T) {
	for _, c := range []struct{ schema, fits, misfit string }{
		{`{"pattern":"^[\\u0020-\\u007e]+$"}`, `"a b"`, `"é"`},
		{`{"pattern":"^\\w{1,2048}$"}`, `"` + strings.Repeat("a", 2048) + `"`, `"` + strings.Repeat("a", 2049) + `"`},
		{`{"pattern":"^(?!x)(.)\\1\\d$"}`, `"aa1"`, `"aa٣"`},
		{`{"pattern":"^(?=a)a$"}`, `"a"`, `"a\n"`},
		{`{"patternProperties":{"^(?!_)":{"type":"integer"}}}`, `{"_a":"x","a":1}`, `{"a":"x"}`},
		{`{"$schema":"https://example.com/dialect","type":"integer"}`, `1`, `"1"`},
		{`{"$schema":"https://json-schema.org/draft-07/schema","type":"integer"}`, `1`, `"1"`},
		{`{"$schema":"http://json-schema.org/draft-04/schema#","required":[],"enum":[1,1,"1"]}`, `"1"`, `2`},
		{`{"required":["title","title"],"properties":{"title":{"type":"integer","description":null,"examples":1}}}`, `{"title":1}`, `{"title":"a"}`},
		{`{"$schema":"https://json-schema.org/draft/2020-12/schema","$ref":"#/$defs/n","definitions":{"n":{"type":"integer"}}}`, `1`, `"1"`},
		{`{"$ref":"#/$defs/a~1b%20c/not","$defs":{"own":{}},"definitions":{"a/b c":{"not":{"type":"integer"}}}}`, `1`, `"1"`},
		{`{"oneOf":[{"type":"null"},{"type":"integer","connect.type":"int16","connect.index":0}]}`, `1`, `1.5`},
		{`{"$schema":"https://json-schema.org/draft/2020-12/schema","$id":"urn:outer","$dynamicAnchor":"n","required":["a"],"$ref":"urn:inner",
			"$defs":{"i":{"$id":"urn:inner","$dynamicAnchor":"n","properties":{"a":{"$dynamicRef":"#n"}}}}}`, `{"a":{"a":1}}`, `{"a":{}}`},
	} {
		f, s := compiled(t, JSONSchema, c.schema)
		f.wantBothWays(t, s, c.fits, hexOf(c.fits), "")
		_, err := s.Encode(nil, []byte(c.misfit))
		wantProblem(t, err, problem.SchemaMismatch, "")
	}
}

func TestAPatternThatNeverEndsRefusesTheValue(t *testing.T) {
	t.Parallel()
	_, s := compiled(t, JSONSchema, `{"not":{"pattern":"^(?=a)(a+)+$"}}`)
	wantMismatch(t, s, `"`+strings.Repeat("a", 100)+`b"`, "", "took more than")
}

func TestAValuesSlowPatternsShareOneLimit(t *testing.T) {
	c := compileJSONSchema(`{"items":{"pattern":"^(?=a)"}}`, nil).(jsonCodec)
	err := func() (err error) {
		checker := c.checker([]byte(`["a","a"]`))
		defer checker.finish(&err)
		checker.validator = c.validators.take(0)
		checker.validator.matching = -1 // as if earlier strings had used it up
		return checker.check(c.rules)
	}()
	if err == nil || !strings.Contains(err.Error(), "took more than") {
		t.Errorf("got %v; want the pattern to be out of time", err)
	}
}

func TestRecursiveAlternativesCannotTakeExponentialTime(t *testing.T) {
	const alternatives = `"oneOf":[{"type":"integer"},
		{"type":"object","properties":{"op":{"const":"not"},"arg":{"$ref":"#"}}},
		{"type":"object","properties":{"op":{"const":"neg"},"arg":{"$ref":"#"}}}]`
	tree := func(leaf string) string {
		return strings.Repeat(`{"arg":`, 40) + leaf + strings.Repeat(`,"op":"neg"}`, 40)
	}
	f, s := compiled(t, JSONSchema, `{`+alternatives+`}`)
	f.wantBothWays(t, s, tree("1"), hexOf(tree("1")), "")
	wantMismatch(t, s, tree("true"), strings.Repeat("arg.", 39)+"arg", "want integer or object")
	wantMismatch(t, s, `{"op":"neg","arg":true}`, "arg", "want integer or object")

	for _, draft := range []string{"draft-07", "draft/2020-12"} { // only the library has minProperties
		_, s = compiled(t, JSONSchema, `{"$schema":"http://json-schema.org/`+draft+`/schema","minProperties":1,`+alternatives+`}`)
		wantMismatch(t, s, tree("1"), "", "alternatives")
	}
}

func TestOnlyTheFirstFaultOfAValueIsExplained(t *testing.T) {
	_, s := compiled(t, JSONSchema, `{"items":{"oneOf":[{"type":"null"},{"type":"string"}]}}`)
	many := []byte(`["a",` + strings.Repeat("1,", 10_000) + "1]")
	wantMismatch(t, s, string(many), "[1]", "want null or string")
	if n := testing.AllocsPerRun(1, func() { _, _ = s.Encode(nil, many) }); n > 10_000 {
		t.Errorf("made %v allocations to explain one fault", n)
	}
}

func TestUnusableJSONSchemaStillReads(t *testing.T) {
	f := newFixture(t)
	_, err := f.Lookup(t.Context(), f.seed("s", JSONSchema, `{"pattern":"a++"}`))
	wantProblem(t, err, problem.InvalidSchema, "pattern")
	f.wantDecoded(t, wire(1, hexOf(`"a"`)), `"a"`)
}

func TestMoreWritersThanValidators(t *testing.T) {
	_, s := compiled(t, JSONSchema, `{"uniqueItems":true,"items":{"pattern":"^(?=a)"}}`)
	var writers sync.WaitGroup
	for range 2 * runtime.GOMAXPROCS(0) {
		writers.Go(func() {
			must(s.Encode(nil, []byte(`["a"]`)))
			wantMismatch(t, s, `["a","b"]`, "[1]", "pattern")
		})
	}
	writers.Wait()
}
