package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/twmb/franz-go/pkg/sr"
)

func compileJSONSchema(text string, references []reference) codec {
	source := append(jsonSource{{text: text}}, references...)
	title := titleOf(text)
	schema, err := source.compiler(nil).Compile(jsonRoot)
	if err != nil {
		return uncheckedJSON{jsonCodec{title: title}, invalid(sr.TypeJSON, err)}
	}
	rules := &jsonRules{schema: schema, takes: anyShape, byLibrary: anyShape}
	// What a dynamic reference means depends on the way to it, so no part of such a schema can be checked alone.
	if !slices.ContainsFunc(source, func(r reference) bool { return dynamicKeyword.MatchString(r.text) }) {
		rules = ruleBuilder{}.build(schema)
	}
	return jsonCodec{rules, newJSONValidators(source), title}
}

var dynamicKeyword = regexp.MustCompile(`(dynamic|recursive)(Ref|Anchor)"`)

func titleOf(text string) (title string) {
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &members) != nil || json.Unmarshal(members["title"], &title) != nil {
		return ""
	}
	return title
}

// A jsonSource is a schema, then its references. A $ref is looked for nowhere else.
type jsonSource []reference

const jsonRoot = "registry:///"

// compiler returns one whose backtracking patterns spend timeLeft, unless that is nil.
func (source jsonSource) compiler(timeLeft *time.Duration) *jsonschema.Compiler {
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7) // as Confluent's registry assumes
	compiler.UseLoader(source)
	compiler.UseRegexpEngine(func(pattern string) (jsonschema.Regexp, error) { return compilePattern(pattern, timeLeft) })
	return compiler
}

// Load is given a $ref made absolute, while references keep the name as it was
// written. So the longest name that ends the URL is the one meant.
func (source jsonSource) Load(address string) (any, error) {
	if address == jsonRoot {
		return source.parse(source[0].text)
	}
	var best reference
	for _, r := range source {
		name := strings.TrimLeft(strings.TrimSuffix(r.name, "#"), "./")
		if len(name) > len(best.name) && strings.HasSuffix("/"+address, "/"+name) {
			best = reference{name, r.text}
		}
	}
	if best.name == "" {
		return nil, errors.New("it is not among the schema's references in the registry")
	}
	return source.parse(best.text)
}

var knownDraft = regexp.MustCompile(`^https?://json-schema\.org/(draft-0[467]/|draft/2019-09/|draft/2020-12/)?schema#?$`)

// parse forgives what Confluent's validators do, and ours would refuse.
func (source jsonSource) parse(text string) (any, error) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if root, ok := document.(map[string]any); ok {
		source.lendDefinitions(root, "definitions", "$defs")
		source.lendDefinitions(root, "$defs", "definitions")
	}
	tidy(document)
	return document, err
}

// lendDefinitions lets a $ref look under one keyword for what a document has under the other.
func (source jsonSource) lendDefinitions(root map[string]any, from, to string) {
	lent, _ := root[from].(map[string]any)
	if len(lent) == 0 {
		return
	}
	for _, r := range source {
		// Only what is asked for is copied, since an anchor must not appear twice.
		for _, rest := range strings.Split(r.text, "#/"+to+"/")[1:] {
			token, _ := url.PathUnescape(rest[:max(0, strings.IndexAny(rest, `/"`))]) // a malformed one names nothing
			name := pointerEscapes.Replace(token)
			if lent[name] == nil {
				continue
			}
			if root[to] == nil {
				root[to] = map[string]any{}
			}
			if own, ok := root[to].(map[string]any); ok && own[name] == nil {
				own[name] = lent[name]
			}
		}
	}
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// tidy drops from a schema what constrains nothing, so that a fault in it does not matter.
func tidy(node any) {
	if list, ok := node.([]any); ok {
		for _, item := range list {
			tidy(item)
		}
	}
	schema, _ := node.(map[string]any)
	for keyword, value := range schema {
		switch keyword {
		case "title", "description", "default", "examples", "$comment", "readOnly", "writeOnly", "deprecated":
			delete(schema, keyword)
		case "$schema":
			if draft, _ := value.(string); !knownDraft.MatchString(draft) {
				delete(schema, keyword)
			}
		case "required", "enum":
			if list, ok := value.([]any); ok && len(list) == 0 && keyword == "required" {
				delete(schema, keyword)
			} else if ok {
				schema[keyword] = distinct(list)
			}
		case "properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas":
			named, _ := value.(map[string]any)
			for _, part := range named {
				tidy(part)
			}
		case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
			"unevaluatedProperties", "propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
			tidy(value)
		}
	}
}

func distinct(list []any) []any {
	seen := map[string]bool{}
	return slices.DeleteFunc(list, func(item any) bool {
		key := fmt.Sprintf("%T %#[1]v", item)
		defer func() { seen[key] = true }()
		return seen[key]
	})
}
