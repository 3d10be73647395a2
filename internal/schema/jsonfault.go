package schema

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// A jsonFault is a value that failed some rules.
type jsonFault struct {
	rules        *jsonRules // nil if nothing has failed
	start, depth int
	rightType    bool
}

// noteFault keeps the failure to explain. Among alternatives, the one that got furthest was meant.
// A scalar is explained by the schema that combines them, so that the message can name them all.
func (c *jsonChecker) noteFault(fault jsonFault, shape shapes) {
	kept := c.fault
	isScalar := shape&(objectShape|arrayShape) == 0
	further := cmp.Or(fault.depth-kept.depth, fault.start-kept.start) > 0
	if kept.rules == nil || further || fault.start == kept.start && fault.rightType && (isScalar || !kept.rightType) {
		c.fault = fault
	}
}

// explain has the library say what is wrong with the value that failed. Given
// the whole text, it would list every fault of every other value too.
func (c *jsonChecker) explain() error {
	fault := errUnknown
	if c.fault.rules != noJSON {
		in := jsonReader{text: c.in.text, next: c.fault.start}
		fault = c.validate(c.fault.rules, in.raw(), c.fault.depth)
	}
	if fault == nil {
		return nil
	}
	return locateOffset(fault, jsonReader{text: c.in.text}, c.fault.start)
}

// locateOffset says that a fault is in the value that starts at an offset, within the reader's next value.
func locateOffset(fault error, in jsonReader, offset int) error {
	holdsOffset := func() (value jsonReader, holds bool) {
		value = in
		in.skip()
		return value, in.next > offset
	}
	switch shape := in.peek(); {
	case in.next == offset:
	case shape == objectShape:
		for name := range in.members() {
			if value, holds := holdsOffset(); holds {
				return within(string(name), locateOffset(fault, value, offset))
			}
		}
	default:
		for index := range in.items() {
			if value, holds := holdsOffset(); holds {
				return within(index, locateOffset(fault, value, offset))
			}
		}
	}
	return fault
}

// firstFault picks one of the library's findings, always the same one.
func firstFault(failure *jsonschema.ValidationError, value any) error {
	leaf := closest(failure)
	var fault error
	switch k := leaf.ErrorKind.(type) {
	case *kind.Required:
		fault = within(k.Missing[0], errMissing)
	case *kind.AdditionalProperties:
		fault = within(slices.Min(k.Properties), errUnknown)
	default:
		fault = errors.New(k.LocalizedString(message.NewPrinter(language.English)))
	}
	return locatePointer(fault, value, leaf.InstanceLocation)
}

// closest returns the deepest finding.
func closest(failure *jsonschema.ValidationError) *jsonschema.ValidationError {
	_, anyOf := failure.ErrorKind.(*kind.AnyOf)
	_, oneOf := failure.ErrorKind.(*kind.OneOf)
	best := failure
	for i, cause := range failure.Causes {
		leaf := closest(cause)
		switch a, b := leaf.InstanceLocation, best.InstanceLocation; {
		case i == 0, len(a) > len(b), len(a) == len(b) && slices.Compare(a, b) < 0:
			best = leaf
		case (anyOf || oneOf) && slices.Equal(a, b):
			best.ErrorKind = either(best.ErrorKind, leaf.ErrorKind)
		}
	}
	return best
}

// either makes one finding of what two alternatives say of a value. A wrong type says the least.
func either(first, second jsonschema.ErrorKind) jsonschema.ErrorKind {
	switch first := first.(type) {
	case *kind.Type:
		other, ok := second.(*kind.Type)
		if !ok {
			return second
		}
		first.Want = slices.Compact(slices.Sorted(slices.Values(slices.Concat(first.Want, other.Want))))
	case *kind.Const:
		return either(&kind.Enum{Want: []any{first.Want}}, second)
	case *kind.Enum:
		if other, ok := second.(*kind.Const); ok {
			first.Want = append(slices.Clip(first.Want), other.Want) // the schema's own list is shared
		}
	}
	return first
}

// locatePointer follows a JSON pointer through value, to tell indexes from names.
func locatePointer(fault error, value any, pointer []string) error {
	if len(pointer) == 0 {
		return fault
	}
	if items, ok := value.([]any); ok {
		if index, err := strconv.Atoi(pointer[0]); err == nil && index < len(items) {
			return within(index, locatePointer(fault, items[index], pointer[1:]))
		}
	}
	object, _ := value.(map[string]any)
	return within(pointer[0], locatePointer(fault, object[pointer[0]], pointer[1:]))
}
