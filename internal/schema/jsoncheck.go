package schema

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A jsonChecker finds out whether JSON text fits, and if not, where. The library says why.
type jsonChecker struct {
	in jsonReader
	// effort is negative once the checker cannot tell. Then a branch may have failed for no good reason.
	effort int
	fault  jsonFault
	// verdicts has the end of each value that took long to check, or -1 if it failed. Without
	// it, alternatives that share a recursive property would take exponential time.
	verdicts map[verdictKey]int

	validators *jsonValidators
	validator  *jsonValidator // nil until it is needed
}

type verdictKey struct {
	rules *jsonRules
	start int
}

// checker returns a checker of text, whose finish must be deferred.
func (c jsonCodec) checker(text []byte) jsonChecker {
	return jsonChecker{in: jsonReader{text: text}, effort: effortFor(len(text)), validators: c.validators}
}

// finish gives the validator back, and reports a check that it ended.
func (c *jsonChecker) finish(err *error) {
	if c.validator != nil {
		c.validators.idle <- c.validator
	}
	if cause := recover(); cause != nil {
		aborted, ok := cause.(checkAborted)
		if !ok {
			panic(cause)
		}
		*err = aborted.error
	}
}

// check returns what is wrong with the text. If nothing is, in.spaced says whether it needs compacting.
func (c *jsonChecker) check(r *jsonRules) error {
	fits := c.value(r, 0, 0)
	sure := c.effort >= 0 && !c.in.broken()
	if sure && fits && c.in.atEnd() {
		return nil
	}
	if sure && !fits {
		if err := c.explain(); err != nil {
			return err
		}
	}
	c.in.spaced = true
	return c.validate(r, c.in.text, 0)
}

// value checks the next value. Hops counts the schemas that have led to r without
// entering the value, which a cycle of references makes endless.
func (c *jsonChecker) value(r *jsonRules, depth, hops int) (fits bool) {
	shape := c.in.peek()
	start, combines := c.in.next, r.all != nil || r.any != nil || r.one != nil
	if c.effort--; hops > maxReferenceDepth {
		c.effort = -1
	}
	switch {
	case r.takes&shape == 0 || depth > maxDepth || c.effort < 0:
	case r.byLibrary&shape != 0:
		fits, combines = c.byLibrary(r, depth), false
	case shape == numberShape:
		if fits = r.surelyTakes(c.in.raw()); !fits {
			c.in.next = start
			fits, combines = c.byLibrary(r, depth), false
		}
	case shape == stringShape && r.testsText:
		fits = r.takesText(c.in.string())
	case shape&(objectShape|arrayShape) == 0:
		fits = c.in.raw() != nil
	case combines && r.inner&shape == 0: // the schemas that it combines go through the value
		fits = true
	case shape == objectShape:
		fits = c.object(r, depth+1)
	default:
		fits = c.array(r, depth+1)
	}
	if fits && (!combines || !c.in.broken() && c.combined(r, start, depth, hops+1)) {
		return true
	}
	c.noteFault(jsonFault{r, start, depth, r.takes&shape != 0}, shape)
	return false
}

// combined checks the value at start against the schemas that r combines.
func (c *jsonChecker) combined(r *jsonRules, start, depth, hops int) bool {
	if c.verdicts != nil {
		if end, known := c.verdicts[verdictKey{r, start}]; known {
			c.in.next = max(start, end)
			return end >= 0
		}
	}
	end, effort := start, c.effort
	count := func(parts []*jsonRules, enough int) (passed int) {
		for i := 0; i < len(parts) && passed < enough; i++ {
			c.effort -= c.in.next - start // for what is read again
			c.in.next = start
			if fits := c.value(parts[i], depth, hops); c.in.broken() {
				c.effort, c.in.next = -1, start
			} else if fits {
				end, passed = c.in.next, passed+1
			}
		}
		return passed
	}
	choose := func(alternatives []*jsonRules, enough int) bool {
		before := c.fault
		passed := count(alternatives, enough)
		if passed > 0 {
			c.fault = before // the others were not meant
		}
		return passed == 1
	}
	fits := count(r.all, len(r.all)) == len(r.all) && (r.any == nil || choose(r.any, 1)) && (r.one == nil || choose(r.one, 2))
	c.in.next = end
	if effort-c.effort > worthKeeping {
		if !fits {
			end = -1
		}
		if c.verdicts == nil {
			c.verdicts = map[verdictKey]int{}
		}
		c.verdicts[verdictKey{r, start}] = end
	}
	return fits
}

// worthKeeping is the effort above which a verdict is kept.
const worthKeeping = 1 << 10

func (c *jsonChecker) byLibrary(r *jsonRules, depth int) bool {
	c.in.spaced = true // for all that we know
	_, err := c.askLibrary(r, c.in.raw(), depth)
	return err == nil
}

// validate has the library judge a value, and say what is wrong with it.
func (c *jsonChecker) validate(r *jsonRules, text []byte, depth int) error {
	value, err := c.askLibrary(r, text, depth)
	if failure, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return firstFault(failure, value)
	}
	return err
}

func (c *jsonChecker) askLibrary(r *jsonRules, text []byte, depth int) (any, error) {
	value, err := readValue(text, depth)
	if err != nil || r.schema == nil {
		return value, err
	}
	if c.validator == nil {
		c.validator = c.validators.take(len(c.in.text))
	}
	steps, err := c.validator.validate(r.schema, value, len(text))
	c.effort -= steps
	return value, err
}

func (r *jsonRules) surelyTakes(number []byte) bool {
	whole := true
	for _, c := range number {
		if whole = whole && c != '.'; c|0x20 == 'e' {
			return false
		}
	}
	if len(number) == 0 || len(number) > maxDigits || r.whole && !whole {
		return false
	}
	if r.schema == nil || math.IsInf(r.least, -1) && math.IsInf(r.most, 1) {
		return true
	}
	f, _ := strconv.ParseFloat(string(number), 64)
	// A minimum of 0 is often met exactly.
	atZero := string(number) == "0" && r.schema.ExclusiveMinimum == nil && r.schema.Minimum != nil && r.schema.Minimum.Sign() == 0
	return (f > r.least || atZero) && f < r.most
}

func (r *jsonRules) takesText(text []byte) bool {
	s := r.schema
	return (s.MinLength == nil && s.MaxLength == nil || between(utf8.RuneCount(text), s.MinLength, s.MaxLength)) &&
		(r.strings == nil || r.strings[string(text)]) &&
		(s.Pattern == nil || s.Pattern.MatchString(string(text))) &&
		(s.Format == nil || s.Format.Validate(string(text)) == nil)
}

func between(n int, least, most *int) bool {
	return (least == nil || n >= *least) && (most == nil || n <= *most)
}

func (c *jsonChecker) array(r *jsonRules, depth int) bool {
	count := 0
	for range c.in.items() {
		if !c.value(cmp.Or(r.items, anyJSON), depth, 0) {
			return false
		}
		count++
	}
	return r.schema == nil || between(count, r.schema.MinItems, r.schema.MaxItems)
}

// object refuses a repeated name, as readValue does.
func (c *jsonChecker) object(r *jsonRules, depth int) bool {
	var seen [4]uint64             // a bit for each of the first properties
	others := make([][]byte, 0, 8) // the other names
	required := 0
	for name := range c.in.members() {
		p, declared := r.properties[string(name)]
		switch word, bit := p.index/64, uint64(1)<<(p.index%64); {
		case !declared:
			p.rules, others = r.other, append(others, name)
		case word >= len(seen):
			others = append(others, name)
		case seen[word]&bit != 0:
			return false
		default:
			seen[word] |= bit
		}
		if p.required {
			required++
		}
		if !c.value(cmp.Or(p.rules, anyJSON), depth, 0) {
			return false
		}
	}
	return required >= r.required && (len(others) < 2 || allDiffer(others))
}

func allDiffer(names [][]byte) bool {
	slices.SortFunc(names, bytes.Compare)
	return len(slices.CompactFunc(names, bytes.Equal)) == len(names)
}
