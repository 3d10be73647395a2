package schema

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"nullgate/internal/jsonsyntax"
)

// jsonCodec stores JSON as it was written, less its white space.
type jsonCodec struct {
	rules      *jsonRules
	validators *jsonValidators
	title      string
}

func (c jsonCodec) name() string { return c.title }

// uncheckedJSON stands for a schema that the validator refuses, such as one
// with a $ref to a URL. Its records are JSON, so they can still be read.
type uncheckedJSON struct {
	jsonCodec
	reason error
}

func (c uncheckedJSON) encode([]byte, []byte, bool) ([]byte, error) { return nil, c.reason }

// Writable returns an InvalidSchema if s is good only for reading.
func (s *Schema) Writable() error {
	unchecked, _ := s.codec.(uncheckedJSON)
	return unchecked.reason
}

func (c jsonCodec) encode(dst, text []byte, _ bool) (_ []byte, err error) {
	checker := c.checker(text)
	defer checker.finish(&err)
	if err := checker.check(c.rules); err != nil {
		return nil, err
	}
	if checker.in.spaced {
		return jsonsyntax.AppendCompact(dst, text), nil
	}
	return append(dst, text...), nil
}

// nonFinite also matches strings, so as to step over them.
var nonFinite = regexp.MustCompile(jsonString + `|NaN|-?Infinity`)

// decode reads as Confluent's deserializer does: it takes the NaN that Python
// writes, and passes over whatever follows the value.
func (jsonCodec) decode(dst, payload []byte, reserve Reserve) (_ []byte, f fidelity, _ error) {
	if err := reserve.ask(len(payload)); err != nil {
		return nil, 0, err
	}
	start := jsonsyntax.SkipSpace(payload, 0)
	end := jsonsyntax.SkipValue(payload, start, jsonsyntax.MaxDepth)
	if end == jsonsyntax.Invalid && (bytes.Contains(payload, []byte("NaN")) || bytes.Contains(payload, []byte("Infinity"))) {
		if err := reserve.ask(5 * len(payload)); err != nil {
			return nil, 0, err
		}
		payload = nonFinite.ReplaceAllFunc(payload, func(token []byte) []byte {
			if token[0] == '"' {
				return token
			}
			return strconv.AppendQuote(nil, string(token))
		})
		end, f = jsonsyntax.SkipValue(payload, start, jsonsyntax.MaxDepth), unfit
	}
	if end < 0 || !utf8.Valid(payload[:end]) {
		return nil, 0, errNotJSON
	}
	out := jsonsyntax.AppendCompact(dst, payload[:end])
	if jsonsyntax.SkipSpace(payload, end) < len(payload) {
		f = unfit
	} else if len(out)-len(dst) < len(payload) {
		f = max(f, equivalent)
	}
	return out, f, nil
}

// readValue builds the validator's input. It refuses a repeated name, or else
// the value that was checked might not be the one that a consumer sees.
func readValue(text []byte, depth int) (any, error) {
	if !jsonsyntax.Valid(text) {
		return nil, errNotJSON
	}
	in := jx.GetDecoder()
	defer jx.PutDecoder(in)
	in.ResetBytes(text)
	return buildValue(in, depth)
}

func buildValue(in *jx.Decoder, depth int) (any, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	switch in.Next() {
	case jx.Object:
		object := map[string]any{}
		return object, in.Obj(func(in *jx.Decoder, name string) (err error) {
			before := len(object)
			if object[name], err = buildValue(in, depth+1); err != nil {
				return within(name, err)
			}
			if len(object) == before {
				return within(name, errRepeated)
			}
			return nil
		})
	case jx.Array:
		items := []any{}
		err := in.Arr(func(in *jx.Decoder) error {
			item, err := buildValue(in, depth+1)
			if err != nil {
				return within(len(items), err)
			}
			items = append(items, item)
			return nil
		})
		return items, err
	case jx.String:
		return in.Str()
	case jx.Bool:
		return in.Bool()
	case jx.Number:
		return readNumber(in)
	}
	return nil, in.Null()
}

func readNumber(in *jx.Decoder) (json.Number, error) {
	raw, err := in.Raw()
	if err != nil {
		return "", err
	}
	number := string(raw)
	_, _, err = splitExponent(number)
	return json.Number(number), err
}
