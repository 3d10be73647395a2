package schema

import (
	"cmp"
	"slices"
	"strconv"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A protoReader reads Protobuf and writes JSON.
type protoReader struct {
	jsonWriter
	types map[string]*protoMessage
	stack []wireValue // the values of each open message
}

var protoReaders = sync.Pool{New: func() any { return new(protoReader) }}

// pooledValues is the longest stack that is kept for the next record.
const pooledValues = negligible / wireValueSize

func (c protobufCodec) decode(dst, payload []byte, reserve Reserve) ([]byte, fidelity, error) {
	r := protoReaders.Get().(*protoReader)
	r.types = c.file.types
	out, fidelity, err := r.run(dst, len(payload), reserve, func() error { return r.message(c.message, payload, 0) })
	if cap(r.stack) <= pooledValues {
		protoReaders.Put(r)
	}
	return out, fidelity, err
}

func (r *protoReader) message(m *protoMessage, data []byte, depth int) error {
	base := len(r.stack)
	values, err := r.split(m, data, depth)
	switch {
	case err != nil:
	case m.form != asObject:
		err = r.wellKnown(m, values, data, depth+1)
	default:
		r.byte('{')
		err = r.members(m, values, depth+1)
	}
	r.pop(base)
	return err
}

// pop also lets go of the record, which points into a whole fetch.
func (r *protoReader) pop(base int) {
	clear(r.stack[base:])
	r.stack = r.stack[:base]
}

func (r *protoReader) full() bool { return len(r.out.Buf)+wireValueSize*len(r.stack) > r.limit }

// split pushes a message's values, and returns them in the order of its fields.
func (r *protoReader) split(m *protoMessage, data []byte, depth int) ([]wireValue, error) {
	if r.effort -= len(m.fields); r.effort < 0 || r.full() {
		return nil, errTooLarge
	} else if depth > maxDepth {
		return nil, errTooDeep
	}
	var (
		base, next      = len(r.stack), 0
		last            protowire.Number
		oneofs          uint64 // a bit for each that has a value
		unsorted, rival bool
	)
	for len(data) > 0 {
		number, typ, tagSize := consumeTag(data)
		r.stack = append(r.stack, wireValue{})
		v := &r.stack[len(r.stack)-1]
		size, shortest := v.consume(data[max(tagSize, 0):], number, typ)
		if tagSize < 0 || size < 0 {
			return nil, errTruncated
		}
		data = data[tagSize+size:]
		f := m.find(number, next)
		if v.field, v.packed = f, f != nil && typ != f.wire; f == nil || v.packed && (typ != protowire.BytesType || !f.packable()) {
			r.fidelity = unfit // an unknown field, which JSON has no name for
			r.pop(len(r.stack) - 1)
			continue
		}
		inOrder := number > last || number == last && f.repeated && !f.packed
		needless := v.n == 0 && (v.packed || !f.presence && !f.repeated)
		r.noteIf(!shortest || tagSize > 1 && tagSize != protowire.SizeTag(number) || !inOrder || needless || v.packed != f.packed, equivalent)
		if f.oneof != 0 {
			bit := uint64(1) << (f.oneof % 64)
			rival, oneofs = rival || oneofs&bit != 0, oneofs|bit
		}
		unsorted, next, last = unsorted || f.index+1 < next, f.index+1, number
		if r.full() {
			return nil, errTooLarge
		}
	}
	values := r.stack[base:]
	if rival {
		var err error
		if values, err = r.lastOfEachOneof(values, depth+1); err != nil {
			return nil, err
		}
	}
	if unsorted {
		slices.SortStableFunc(values, func(a, b wireValue) int { return cmp.Compare(a.field.index, b.field.index) })
	}
	return values, nil
}

// lastOfEachOneof drops the values that a later field of the same oneof replaces.
func (r *protoReader) lastOfEachOneof(values []wireValue, depth int) ([]wireValue, error) {
	chosen := map[int]*protoField{}
	for i, v := range slices.Backward(values) {
		switch later, seen := chosen[v.field.oneof]; {
		case v.field.oneof == 0:
		case !seen:
			chosen[v.field.oneof] = v.field
		case later != v.field:
			if err := r.replaced(v.field, &values[i], depth); err != nil {
				return nil, err
			}
			chosen[v.field.oneof], values[i].field = nil, nil
			r.noteIf(true, equivalent)
		}
	}
	return slices.DeleteFunc(values, func(v wireValue) bool { return v.field == nil }), nil
}

// replaced reads a value that a later one replaces, and writes nothing.
// A consumer's parser reads it too, and fails if it is corrupt.
func (r *protoReader) replaced(f *protoField, v *wireValue, depth int) error {
	start := len(r.out.Buf)
	err := r.value(f, v, depth)
	r.out.Buf = r.out.Buf[:start]
	return err
}

// cut parts the values of f, with which values begin, from the rest.
func cut(values []wireValue, f *protoField) (own, rest []wireValue) {
	n := 0
	for n < len(values) && values[n].field == f {
		n++
	}
	return values[:n], values[n:]
}

// members writes the fields of an object that has been opened, and closes it.
func (r *protoReader) members(m *protoMessage, values []wireValue, depth int) error {
	required := m.required
	for _, f := range m.fields {
		var own []wireValue
		own, values = cut(values, f)
		if len(required) > 0 && required[0] == f {
			r.noteIf(len(own) == 0, unfit)
			required = required[1:]
		}
		if len(own) == 0 && (f.presence || f.extension) {
			continue
		}
		r.raw(f.label)
		if err := r.field(f, own, depth); err != nil {
			return err
		}
		r.byte(',')
	}
	r.close('}')
	return nil
}

func (r *protoReader) field(f *protoField, values []wireValue, depth int) error {
	switch {
	case f.isMap():
		return r.entries(f.message, values, depth)
	case f.repeated:
		return r.list(f, values, depth)
	case len(values) < 2:
		return r.value(f, lastOf(values), depth)
	case f.message == nil:
		return r.value(f, r.lastScalar(values), depth)
	}
	var merged wireValue // as parts of one message are
	for _, v := range values {
		if !isWhole(v.content) { // or the next part would finish its last value
			return errTruncated
		}
		merged.content = append(merged.content, v.content...)
	}
	r.limit -= cap(merged.content)
	return r.value(f, &merged, depth)
}

// lastScalar returns the value that replaces the others of a field that is no message.
func (r *protoReader) lastScalar(values []wireValue) *wireValue {
	for i := range len(values) - 1 {
		_ = r.replaced(values[i].field, &values[i], 0) // only a message can fail
	}
	return lastOf(values)
}

var defaultValue wireValue

func lastOf(values []wireValue) *wireValue {
	if len(values) == 0 {
		return &defaultValue
	}
	return &values[len(values)-1]
}

func (r *protoReader) list(f *protoField, values []wireValue, depth int) error {
	r.byte('[')
	for i := range values {
		v := &values[i]
		for rest := v.content; !v.packed || len(rest) > 0; {
			if v.packed {
				size, shortest := v.consume(rest, f.number, f.wire)
				if size < 0 {
					return errTruncated
				}
				r.noteIf(!shortest, equivalent)
				rest = rest[size:]
			}
			if err := r.value(f, v, depth); err != nil {
				return err
			}
			if r.byte(','); r.full() {
				return errTooLarge
			} else if !v.packed {
				break
			}
		}
	}
	r.close(']')
	return nil
}

// entries writes a map in the order of its keys, with the last value of each.
func (r *protoReader) entries(entry *protoMessage, values []wireValue, depth int) error {
	byKey := func(a, b wireValue) int { return compareEntries(entry.fields[0], a.content, b.content) }
	ascending := true
	for i := 1; i < len(values) && ascending; i++ {
		ascending = byKey(values[i-1], values[i]) < 0
	}
	if !ascending {
		r.noteIf(true, equivalent)
		slices.SortStableFunc(values, byKey)
	}
	r.byte('{')
	for i, v := range values {
		start := len(r.out.Buf)
		if err := r.entry(entry, v.content, depth); err != nil {
			return err
		}
		r.byte(',')
		if !ascending && i+1 < len(values) && byKey(v, values[i+1]) == 0 {
			r.out.Buf = r.out.Buf[:start] // it was read only to check it
		}
	}
	r.close('}')
	return nil
}

func (r *protoReader) entry(m *protoMessage, data []byte, depth int) error {
	defer r.pop(len(r.stack))
	values, err := r.split(m, data, depth-1)
	if err != nil {
		return err
	}
	key, value := cut(values, m.fields[0])
	r.noteIf(len(key) == 0 || len(value) == 0, equivalent)
	start := len(r.out.Buf)
	r.scalar(m.fields[0], r.lastScalar(key))
	if r.out.Buf[start] != '"' {
		r.out.Buf = append(slices.Insert(r.out.Buf, start, '"'), '"')
	}
	r.byte(':')
	return r.field(m.fields[1], value, depth)
}

func (r *protoReader) value(f *protoField, v *wireValue, depth int) error {
	if f.message != nil {
		return r.message(f.message, v.content, depth)
	}
	r.scalar(f, v)
	return nil
}

func (r *protoReader) scalar(f *protoField, v *wireValue) {
	switch f.kind {
	case protoreflect.StringKind:
		r.text(v.content)
	case protoreflect.BytesKind:
		r.base64(v.content)
	case protoreflect.BoolKind:
		r.noteIf(v.n > 1, equivalent)
		r.out.Bool(v.n != 0)
	case protoreflect.FloatKind:
		r.float(v.n, 32)
	case protoreflect.DoubleKind:
		r.float(v.n, 64)
	default:
		r.integer(f, r.load(f, v))
	}
}

func (r *protoReader) load(f *protoField, v *wireValue) uint64 {
	kind := integerKinds[f.kind]
	n := kind.load(v.n)
	r.noteIf(f.wire == protowire.VarintType && kind.store(n) != v.n, equivalent)
	return n
}

func (r *protoReader) integer(f *protoField, n uint64) {
	if f.enum != nil {
		if f.enum.isNull && n == 0 {
			r.out.Null()
			return
		} else if name, ok := f.enum.names[int32(n)]; ok && f.enum.numbers[name] == int32(n) {
			r.out.Str(name)
			return
		}
		r.noteIf(!f.enum.allows(int32(n)), unfit)
	}
	kind := integerKinds[f.kind]
	if kind.bits == 64 {
		r.byte('"')
	}
	if kind.signed {
		r.out.Buf = strconv.AppendInt(r.out.Buf, int64(n), 10)
	} else {
		r.out.Buf = strconv.AppendUint(r.out.Buf, n, 10)
	}
	if kind.bits == 64 {
		r.byte('"')
	}
}
