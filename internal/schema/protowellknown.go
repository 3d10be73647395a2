package schema

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// A protoForm is how a message is written in JSON. Only well-known types are not objects.
type protoForm uint8

const (
	asObject    protoForm = iota
	asItsField            // a wrapper, a Struct or a ListValue
	asAnyJSON             // a Value
	asTyped               // an Any
	asTimestamp           // common enough to be spared the library's time
	asText                // a Duration or a FieldMask, which the library converts
)

var protoForms = map[string]protoForm{
	"Struct": asItsField, "ListValue": asItsField, "BoolValue": asItsField, "StringValue": asItsField, "BytesValue": asItsField,
	"Int32Value": asItsField, "Int64Value": asItsField, "UInt32Value": asItsField, "UInt64Value": asItsField,
	"FloatValue": asItsField, "DoubleValue": asItsField,
	"Value": asAnyJSON, "Any": asTyped, "Timestamp": asTimestamp, "Duration": asText, "FieldMask": asText,
}

// formOf checks the fields too, since a schema may define a type of the same name.
func formOf(m *protoMessage) protoForm {
	name, ok := strings.CutPrefix(m.name, "google.protobuf.")
	if !ok || protoForms[name] == asObject {
		return asObject
	}
	standard := m.standard().Descriptor().Fields()
	if standard.Len() != len(m.fields) || slices.ContainsFunc(m.fields, func(f *protoField) bool {
		s := standard.Get(f.index)
		return s.Number() != f.number || s.Kind() != f.kind || (s.Cardinality() == protoreflect.Repeated) != f.repeated || s.HasPresence() != f.presence
	}) {
		return asObject
	}
	return protoForms[name]
}

// standard returns the library's type for a well-known message.
func (m *protoMessage) standard() protoreflect.MessageType {
	typ, _ := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(m.name)) // the standard imports link them all in
	return typ
}

// The members of an Any. One whose type is unknown keeps its bytes.
const (
	typeMember  = "@type"
	bytesMember = "@base64"
)

// A Timestamp has a text form from the year 1 to 9999.
const firstSecond, lastSecond = -62135596800, 253402300799

func (r *protoReader) wellKnown(m *protoMessage, values []wireValue, data []byte, depth int) error {
	first, second := cut(values, m.fields[0])
	switch m.form {
	case asItsField:
		return r.field(m.fields[0], values, depth)
	case asTyped:
		return r.typed(r.lastScalar(first).content, lastOf(second).content, depth)
	case asAnyJSON:
		if v := lastOf(values); v.field != nil {
			number := math.Float64frombits(v.n)
			r.noteIf(v.field.enum != nil && v.n != 0 || v.field.kind == protoreflect.DoubleKind && (math.IsNaN(number) || math.IsInf(number, 0)), unfit)
			return r.field(v.field, values, depth)
		}
	case asTimestamp:
		seconds, nanos := int64(lastOf(first).n), r.load(m.fields[1], lastOf(second))
		if seconds >= firstSecond && seconds <= lastSecond && nanos < 1e9 {
			r.timestamp(time.Unix(seconds, int64(nanos)).UTC())
			return nil
		}
	case asText:
		if message := m.standard().New().Interface(); proto.Unmarshal(data, message) == nil {
			if out, err := (protojson.MarshalOptions{}).MarshalAppend(r.out.Buf, message); err == nil {
				again, _ := proto.Marshal(message) // it has just been parsed
				r.noteIf(!bytes.Equal(again, data), equivalent)
				r.out.Buf = out
				return nil
			}
		}
	}
	// It has no JSON form of its own, as a Timestamp in the year 10000.
	r.fidelity = unfit
	r.byte('{')
	return r.members(m, values, depth)
}

// timestamp writes 0, 3, 6 or 9 digits of a second.
func (r *protoReader) timestamp(at time.Time) {
	fraction := len(r.out.Buf) + len(`"2006-01-02T15:04:05.`)
	r.out.Buf = bytes.TrimSuffix(at.AppendFormat(append(r.out.Buf, '"'), time.RFC3339Nano), []byte("Z"))
	for len(r.out.Buf) > fraction && (len(r.out.Buf)-fraction)%3 != 0 {
		r.byte('0')
	}
	r.out.RawStr(`Z"`)
}

func typeOf(types map[string]*protoMessage, url string) *protoMessage {
	return types[url[strings.LastIndex(url, "/")+1:]]
}

func (r *protoReader) typed(url, packed []byte, depth int) error {
	if len(url)+len(packed) == 0 {
		r.out.RawStr("{}")
		return nil
	}
	r.out.RawStr(`{"` + typeMember + `":`)
	r.text(url)
	r.byte(',')
	if m, start := typeOf(r.types, string(url)), len(r.out.Buf); m != nil {
		if err := r.packed(m, packed, depth); !errors.Is(err, errTruncated) {
			return err
		}
		r.out.Buf, r.fidelity = r.out.Buf[:start], unfit
	}
	r.out.RawStr(`"` + bytesMember + `":`)
	r.base64(packed)
	r.byte('}')
	return nil
}

// packed writes what an Any holds, and closes its object.
func (r *protoReader) packed(m *protoMessage, data []byte, depth int) error {
	if m.form != asObject {
		r.out.RawStr(`"value":`)
		defer r.byte('}')
		return r.message(m, data, depth)
	}
	defer r.pop(len(r.stack))
	values, err := r.split(m, data, depth)
	if err != nil {
		return err
	}
	return r.members(m, values, depth+1)
}

// valueFields has the field of a Value for each type of JSON.
var valueFields = map[shapes]protowire.Number{nullShape: 1, numberShape: 2, stringShape: 3, boolShape: 4, objectShape: 5, arrayShape: 6}

func (w *protoWriter) wellKnown(m *protoMessage, depth int) (err error) {
	switch m.form {
	case asItsField:
		return w.field(m.fields[0], depth)
	case asTyped:
		return w.typed(m, depth)
	case asAnyJSON:
		return w.field(cmp.Or(m.byNumber[valueFields[w.in.peek()]], m.fields[0]), depth)
	case asTimestamp:
		return w.timestamp(m)
	}
	message := m.standard().New().Interface()
	if w.in.peek() != stringShape || protojson.Unmarshal(w.in.raw(), message) != nil {
		return fmt.Errorf(`expected a %s, as a string such as "1.5s" for a Duration and "a.b,c" for a FieldMask`, m.name)
	}
	w.out, err = proto.MarshalOptions{}.MarshalAppend(w.out, message)
	return err
}

var errNotTimestamp = errors.New(`expected a Timestamp such as "2026-01-31T14:30:00Z"`)

func (w *protoWriter) timestamp(m *protoMessage) error {
	if w.in.peek() != stringShape {
		return errNotTimestamp
	}
	text := w.in.string()
	at, err := time.Parse(time.RFC3339, string(text))
	if err != nil || at.Unix() < firstSecond || at.Unix() > lastSecond {
		return errNotTimestamp
	}
	if finerThanNanos(text) {
		return errTooFine
	}
	for i, n := range [...]int64{at.Unix(), int64(at.Nanosecond())} {
		if n != 0 {
			w.tag(m.fields[i].number, protowire.VarintType)
			w.out = protowire.AppendVarint(w.out, uint64(n))
		}
	}
	return nil
}

func (w *protoWriter) typed(m *protoMessage, depth int) error {
	if w.in.peek() != objectShape {
		return errNotObject
	}
	url, others, err := findType(w.in)
	switch {
	case err != nil:
		return within(typeMember, err)
	case url == nil && others > 0:
		return within(typeMember, errMissing)
	case url == nil:
		w.in.skip()
		return nil
	case len(url) > 0:
		w.tag(m.fields[0].number, protowire.BytesType)
		w.out = protowire.AppendBytes(w.out, url)
	}
	inner, packed := typeOf(w.types, string(url)), m.fields[1]
	if inner == nil {
		return w.member(bytesMember, others, func() error { return w.field(packed, depth) })
	}
	defer w.dropDefault(packed, len(w.out))
	w.tag(packed.number, packed.wire)
	defer w.close(w.open())
	switch {
	case depth > maxDepth:
		return errTooDeep
	case inner.form != asObject, inner.name == "google.protobuf.Empty" && others > 0:
		return w.member("value", others, func() error { return w.message(inner, depth) })
	}
	return w.members(inner, depth+1, true)
}

// findType peeks at an Any's type, which is nil if it has none, and counts its other members.
func findType(in jsonReader) (url []byte, others int, _ error) {
	for name := range in.members() {
		switch {
		case string(name) != typeMember:
			in.skip()
			others++
		case url != nil:
			return nil, 0, errRepeated
		case in.peek() != stringShape:
			return nil, 0, errors.New("expected a type's URL")
		default:
			url = in.string()
		}
	}
	if in.broken() {
		return nil, 0, errNotJSON
	}
	return url, others, nil
}

// member reads an Any that must have just one member beside its type.
func (w *protoWriter) member(wanted string, others int, write func() error) error {
	misfit := func() error {
		if wanted == bytesMember {
			return fmt.Errorf("the schema neither defines nor imports the Any's type, so give only its bytes, in %q", wanted)
		}
		return fmt.Errorf("expected only %q beside the type", wanted)
	}
	if others != 1 {
		return misfit()
	}
	for name := range w.in.members() {
		if string(name) == typeMember {
			w.in.skip()
		} else if string(name) != wanted {
			return within(string(name), misfit())
		} else if err := write(); err != nil {
			return within(wanted, err)
		}
	}
	return nil
}
