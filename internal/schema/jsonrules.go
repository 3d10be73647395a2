package schema

import (
	"math"
	"math/big"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// jsonRules has the common keywords of a schema, which a jsonChecker applies to JSON
// text as it is. The library builds the value first, which takes ten times as long.
type jsonRules struct {
	schema *jsonschema.Schema // nil for one that takes anything
	takes  shapes
	// byLibrary has the types of value to which some other keyword applies.
	byLibrary shapes
	// inner has the types whose members or items have rules here, and not only in all, any or one.
	inner shapes

	whole       bool            // a number must be
	least, most float64         // rounded, so a number that equals one is left to the library
	strings     map[string]bool // if it has an enum or a const
	testsText   bool

	properties   map[string]jsonProperty
	required     int
	other, items *jsonRules

	all, any, one []*jsonRules
}

type jsonProperty struct {
	rules    *jsonRules
	index    int
	required bool
}

var anyJSON, noJSON = &jsonRules{takes: anyShape}, &jsonRules{}

// A ruleBuilder has the rules built so far, since schemas may form cycles.
type ruleBuilder map[*jsonschema.Schema]*jsonRules

func (b ruleBuilder) build(s *jsonschema.Schema) *jsonRules {
	if r := b[s]; r != nil {
		return r
	}
	r := &jsonRules{schema: s, takes: anyShape, byLibrary: rareKeywords(s), least: bound(-1, s.Minimum, s.ExclusiveMinimum), most: bound(1, s.Maximum, s.ExclusiveMaximum)}
	b[s] = r
	if s.Bool != nil && !*s.Bool {
		r.takes = 0
	}
	if s.Types != nil && !s.Types.IsEmpty() {
		r.takes, r.whole = 0, true
		for _, name := range s.Types.ToStrings() {
			r.takes, r.whole = r.takes|jsonShapes[name], r.whole && name != "number"
		}
	}
	if s.Enum != nil {
		r.limitTo(s.Enum.Values...)
	} else if s.Const != nil {
		r.limitTo(*s.Const)
	}
	r.testsText = r.strings != nil || s.MinLength != nil || s.MaxLength != nil || s.Pattern != nil || s.Format != nil
	r.all, r.any, r.one = b.buildEach(s.AllOf), b.buildEach(s.AnyOf), b.buildEach(s.OneOf)
	if s.Ref != nil {
		r.all = append(r.all, b.build(s.Ref))
	}
	b.buildInner(r, s)
	return r
}

func (b ruleBuilder) buildEach(schemas []*jsonschema.Schema) (rules []*jsonRules) {
	for _, s := range schemas {
		rules = append(rules, b.build(s))
	}
	return rules
}

func (b ruleBuilder) buildInner(r *jsonRules, s *jsonschema.Schema) {
	if items, ok := s.Items.(*jsonschema.Schema); ok {
		r.items = b.build(items)
	} else if s.Items2020 != nil {
		r.items = b.build(s.Items2020)
	}
	if other, ok := s.AdditionalProperties.(*jsonschema.Schema); ok {
		r.other = b.build(other)
	} else if s.AdditionalProperties == false {
		r.other = noJSON
	}
	r.properties = map[string]jsonProperty{}
	for name, property := range s.Properties {
		r.properties[name] = jsonProperty{rules: b.build(property), index: len(r.properties)}
	}
	for _, name := range s.Required {
		p, declared := r.properties[name]
		if !declared {
			p = jsonProperty{rules: r.other, index: len(r.properties)}
		}
		if !p.required {
			p.required, r.required = true, r.required+1
		}
		r.properties[name] = p
	}
	if r.items != nil || s.MinItems != nil || s.MaxItems != nil {
		r.inner |= arrayShape
	}
	if r.other != nil || len(r.properties) > 0 {
		r.inner |= objectShape
	}
}

// limitTo applies an enum. Only strings and null are equal just when their text is.
func (r *jsonRules) limitTo(values ...any) {
	var takes shapes
	r.strings = map[string]bool{}
	for _, value := range values {
		if takes |= shapeOf(value); shapeOf(value) == stringShape {
			r.strings[value.(string)] = true
		}
	}
	r.takes &= takes
	r.byLibrary |= takes &^ (stringShape | nullShape)
}

// bound returns the tightest of the lower (-1) or the upper (1) limits.
func bound(sign float64, limits ...*big.Rat) float64 {
	tightest := math.Inf(1)
	for _, limit := range limits {
		if limit != nil {
			f, _ := limit.Float64()
			tightest = min(tightest, sign*f, math.MaxFloat64)
		}
	}
	return sign * tightest
}

// rareKeywords returns the types of value to which s applies a keyword that jsonRules lacks.
func rareKeywords(s *jsonschema.Schema) (rare shapes) {
	_, tuple := s.Items.([]*jsonschema.Schema)
	_, slow := s.Pattern.(backtracking) // which only a jsonValidator limits
	for shape, found := range map[shapes]bool{
		anyShape: s.Not != nil || s.If != nil || s.DynamicRef != nil || s.RecursiveRef != nil || s.Extensions != nil ||
			s.Enum != nil && s.Const != nil,
		objectShape: s.MinProperties != nil || s.MaxProperties != nil || s.PropertyNames != nil || len(s.PatternProperties) > 0 ||
			len(s.Dependencies)+len(s.DependentRequired)+len(s.DependentSchemas) > 0 || s.UnevaluatedProperties != nil,
		arrayShape:  tuple || s.UniqueItems || s.Contains != nil || s.AdditionalItems != nil || s.PrefixItems != nil || s.UnevaluatedItems != nil,
		stringShape: slow || s.ContentEncoding != nil || s.ContentMediaType != nil || s.Format != nil && s.Format.Name == "regex",
		numberShape: s.MultipleOf != nil,
	} {
		if found {
			rare |= shape
		}
	}
	return rare
}
