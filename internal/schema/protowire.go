package schema

import (
	"bytes"
	"cmp"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A wireValue is one value of an encoded message. The zero one is any field's default.
type wireValue struct {
	field   *protoField
	n       uint64 // a number, or the length of content
	content []byte
	packed  bool // content holds many numbers
}

// wireValueSize is what one takes in a slice that is growing.
const wireValueSize = 96

// consumeTag is quick for the numbers up to 15.
func consumeTag(data []byte) (_ protowire.Number, _ protowire.Type, size int) {
	if tag := data[0]; tag >= 1<<3 && tag < 0x80 {
		return protowire.Number(tag >> 3), protowire.Type(tag & 7), 1
	}
	return protowire.ConsumeTag(data)
}

// consume reads what follows a tag. It returns its size, which is negative if it
// is malformed, and whether an encoder would have taken as many bytes.
func (v *wireValue) consume(data []byte, number protowire.Number, typ protowire.Type) (size int, shortest bool) {
	switch typ {
	case protowire.VarintType:
		v.n, size = protowire.ConsumeVarint(data)
		return size, size <= 1 || data[size-1] != 0
	case protowire.Fixed32Type:
		n, size := protowire.ConsumeFixed32(data)
		v.n = uint64(n)
		return size, true
	case protowire.Fixed64Type:
		v.n, size = protowire.ConsumeFixed64(data)
		return size, true
	case protowire.BytesType:
		v.content, size = protowire.ConsumeBytes(data)
		v.n = uint64(len(v.content))
		return size, size == protowire.SizeBytes(len(v.content))
	case protowire.StartGroupType:
		v.content, size = protowire.ConsumeGroup(number, data)
		return size, size == protowire.SizeGroup(number, len(v.content))
	}
	return -1, false
}

// isWhole reports whether an encoded message ends where one of its values does.
func isWhole(message []byte) bool {
	for len(message) > 0 {
		_, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return false
		}
		message = message[size:]
	}
	return true
}

// keyOf returns the key of an encoded entry of a map, in a form that compareEntries orders.
func keyOf(field *protoField, entry []byte) (key wireValue) {
	for len(entry) > 0 {
		var v wireValue
		number, typ, tagSize := consumeTag(entry)
		size, _ := v.consume(entry[max(tagSize, 0):], number, typ)
		if tagSize < 0 || size < 0 {
			break
		}
		if entry = entry[tagSize+size:]; number == field.number && typ == field.wire {
			key = v
		}
	}
	switch kind := integerKinds[field.kind]; {
	case field.kind == protoreflect.StringKind:
		key.n = 0
	case field.kind == protoreflect.BoolKind:
		key.n = min(key.n, 1)
	case kind.signed:
		key.n = kind.load(key.n) ^ 1<<63
	default:
		key.n = kind.load(key.n)
	}
	return key
}

// compareEntries orders two encoded entries of a map by their keys.
func compareEntries(key *protoField, a, b []byte) int {
	x, y := keyOf(key, a), keyOf(key, b)
	return cmp.Or(cmp.Compare(x.n, y.n), bytes.Compare(x.content, y.content))
}
