package schema

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"nullgate/internal/jsonsyntax"
)

var jsonScalars = strings.Fields(`null true false 0 -0 1 2 -1 1.0 1.5 0.1 1e0 9007199254740993 0.10000000000000000001 "" "a" "\u0061" "ab" "é" "2026-01-31" "\ud83d"`)

func (g *generator) jsonValue(depth int) string {
	choice := g.IntN(4)
	if depth == 0 || choice < 2 {
		return oneOf(g, jsonScalars...)
	}
	var items []string
	for g.IntN(3) > 0 {
		items = append(items, []string{"", oneOf(g, `"a":`, `"b": `, `"c":`, `"\u0061":`, `"d":`)}[choice-2]+g.jsonValue(depth-1))
	}
	return fmt.Sprintf([]string{"[%s]", "{%s}"}[choice-2], strings.Join(items, ","))
}

// jsonKeywords have an S for each schema within them, a V for a value and an N for a number.
var jsonKeywords = strings.Fields(`
	"type":"integer" "type":"number" "type":"object" "type":["string","null"] "type":["array","integer","boolean"] "type":["integer","number"]
	"enum":[V,V,"a"] "const":V "format":"date" "format":"regex" "pattern":"^a" "minLength":1 "maxLength":1
	"minimum":N "maximum":N "exclusiveMinimum":N "exclusiveMaximum":N "multipleOf":2
	"properties":{"a":S,"b":S} "properties":{"a":S,"b":S} "required":["a"] "required":["b","c"] "additionalProperties":S "additionalProperties":false
	"patternProperties":{"^c":S} "propertyNames":S "minProperties":1 "maxProperties":1 "unevaluatedProperties":S
	"dependencies":{"a":["b"]} "dependentRequired":{"a":["b"]} "dependentSchemas":{"a":S}
	"items":S "items":S "items":[S] "prefixItems":[S] "additionalItems":S "minItems":1 "maxItems":1 "uniqueItems":true "contains":S "unevaluatedItems":S
	"allOf":[S,S] "anyOf":[S,S] "oneOf":[S,S] "oneOf":[S,S,S] "not":S "if":S,"then":S,"else":S "$ref":"#/definitions/d" "properties":{"d":{"$ref":"#"}}`)

func (g *generator) jsonSchema(depth int) string {
	if depth == 0 {
		return oneOf(g, "true", "false", `{"type":"string"}`, `{"type":"integer"}`, `{"minimum":1}`)
	}
	var text strings.Builder
	for range 1 + g.IntN(3) {
		keyword := oneOf(g, jsonKeywords...) + ","
		for i, c := range keyword {
			switch placeholder := i > 0 && strings.ContainsRune(":[,", rune(keyword[i-1])); {
			case placeholder && c == 'S':
				text.WriteString(g.jsonSchema(g.IntN(depth)))
			case placeholder && c == 'V':
				text.WriteString(g.jsonValue(1))
			case placeholder && c == 'N':
				text.WriteString(oneOf(g, "0", "1", "0.1", "9007199254740992", "1e400", "-1e400", "1e-400"))
			default:
				text.WriteRune(c)
			}
		}
	}
	return "{" + strings.TrimSuffix(text.String(), ",") + "}"
}

func libraryVerdict(c jsonCodec, text []byte) error {
	value, err := readValue(text, 0)
	if err != nil {
		return err
	}
	return c.rules.schema.Validate(value)
}

// The checker must never take what the library refuses, and should seldom have to ask it.
func TestTheJSONCheckerAgreesWithTheLibrary(t *testing.T) {
	g := &generator{Rand: rand.New(rand.NewPCG(4, 4))}
	taken, refused := 0, 0
	for range 400 {
		draft := oneOf(g, "draft-06", "draft-07", "draft/2019-09", "draft/2020-12")
		definition := strings.ReplaceAll(g.jsonSchema(2), `"$ref":"#/definitions/d"`, `"type":"null"`) // a cycle has no meaning
		text := `{"$schema":"http://json-schema.org/` + draft + `/schema","definitions":{"d":` + definition + `},` + g.jsonSchema(3)[1:]
		c, usable := compileJSONSchema(text, nil).(jsonCodec)
		for i := 0; usable && i < 40; i++ {
			value := []byte(g.jsonValue(3))
			if i%8 == 0 {
				value = []byte(strings.ToValidUTF8(string(g.damage(value)), ","))
			}
			checker := c.checker(value)
			fits := checker.value(c.rules, 0, 0) && checker.effort >= 0 && checker.in.atEnd()
			checker.finish(nil)
			err := libraryVerdict(c, value)
			if fits != (err == nil) && (fits || !strings.Contains(strings.ToLower(string(value)), `\ud`)) {
				t.Fatalf("%s\n%s fits: %v; the library says %v", text, value, fits, err)
			}
			if stored, refusal := c.encode(nil, value, false); (refusal == nil) != (err == nil) || err == nil && !bytes.Equal(stored, jsonsyntax.AppendCompact(nil, value)) {
				t.Fatalf("%s\n%s is stored as %s, %v; the library says %v", text, value, stored, refusal, err)
			}
			if fits {
				taken++
			} else {
				refused++
			}
		}
	}
	if taken < 3000 || refused < 3000 {
		t.Errorf("only %d values were taken, and %d refused", taken, refused)
	}
}

func TestAJSONSchemaThatRefersOnlyToItselfEnds(t *testing.T) {
	_, s := compiled(t, JSONSchema, `{"allOf":[{"$ref":"#"},{"$ref":"#"}]}`)
	wantMismatch(t, s, `1`, "", "cycle")
}
