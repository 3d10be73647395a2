package schema

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// protobufCodec goes straight between one message's JSON mapping and its encoding.
// The libraries build the message in between, which takes ten times as long.
type protobufCodec struct {
	file    *protoFile
	message *protoMessage
}

func (c protobufCodec) name() string { return c.message.name }

// indexesOf returns what names a codec's message on the wire, or nil if it is not Protobuf's.
func indexesOf(c codec) []int {
	if c, ok := c.(protobufCodec); ok {
		return c.message.indexes
	}
	return nil
}

// A protoFile is a compiled schema.
type protoFile struct {
	pkg      string
	messages []*protoMessage          // at its top level
	types    map[string]*protoMessage // by full name, with those that it imports
}

type protoMessage struct {
	name    string // in full
	indexes []int
	nested  []*protoMessage // that indexes count
	form    protoForm
	isEntry bool // of a map

	fields   []*protoField // as declared, then the extensions
	byNumber map[protowire.Number]*protoField
	byName   map[string]*protoField
	required []*protoField
}

type protoField struct {
	name, jsonName string
	label          []byte
	index          int // in its message's fields
	number         protowire.Number
	kind           protoreflect.Kind
	wire           protowire.Type // of one value
	oneof          int            // counted from 1
	// A field without presence is not stored while it holds its default.
	presence                    bool
	repeated, packed, extension bool

	message *protoMessage
	enum    *protoEnum
}

type protoEnum struct {
	names   map[int32]string
	numbers map[string]int32
	isNull  bool // google.protobuf.NullValue
	closed  bool // as proto2's are: parsers take any other number for an unknown field
}

func (e *protoEnum) allows(number int32) bool { return !e.closed || e.names[number] != "" }

// find returns the field with a number, or nil. It is most often that at the index guessed, or the next.
func (m *protoMessage) find(number protowire.Number, guess int) *protoField {
	for _, f := range m.fields[guess:min(guess+2, len(m.fields))] {
		if f.number == number {
			return f
		}
	}
	return m.byNumber[number]
}

func (f *protoField) isMap() bool { return f.repeated && f.message != nil && f.message.isEntry }

func wireTypeOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	}
	return protowire.VarintType
}

// packable reports whether a repeated field's values may travel under one tag.
func (f *protoField) packable() bool {
	return f.repeated && f.wire != protowire.BytesType && f.wire != protowire.StartGroupType
}

// An integerKind is how a kind of whole number is stored.
type integerKind struct {
	bits           int
	signed, zigzag bool
}

var integerKinds = [protoreflect.Sint64Kind + 1]integerKind{
	protoreflect.Int32Kind: {32, true, false}, protoreflect.Int64Kind: {64, true, false},
	protoreflect.Sint32Kind: {32, true, true}, protoreflect.Sint64Kind: {64, true, true},
	protoreflect.Sfixed32Kind: {32, true, false}, protoreflect.Sfixed64Kind: {64, true, false},
	protoreflect.Uint32Kind: {32, false, false}, protoreflect.Uint64Kind: {64, false, false},
	protoreflect.Fixed32Kind: {32, false, false}, protoreflect.Fixed64Kind: {64, false, false},
	protoreflect.EnumKind: {32, true, false},
}

// load returns the number that stored stands for, in two's complement if it is signed.
func (k integerKind) load(stored uint64) uint64 {
	if k.bits == 32 {
		stored = uint64(uint32(stored))
	}
	switch {
	case k.zigzag:
		return uint64(protowire.DecodeZigZag(stored))
	case k.signed && k.bits == 32:
		return uint64(int32(stored))
	}
	return stored
}

func (k integerKind) store(n uint64) uint64 {
	if k.zigzag {
		return protowire.EncodeZigZag(int64(n))
	}
	return n
}

// at returns the message that indexes name, or nil.
func (f *protoFile) at(indexes []int) (found *protoMessage) {
	messages := f.messages
	for _, index := range indexes {
		if index < 0 || index >= len(messages) {
			return nil
		}
		found = messages[index]
		messages = found.nested
	}
	return found
}

// named returns one of the file's own messages, or nil.
func (f *protoFile) named(name string) *protoMessage {
	for _, full := range []string{name, f.pkg + "." + name} {
		if message := f.types[full]; message != nil && message.indexes != nil && f.at(message.indexes) == message {
			return message
		}
	}
	return nil
}

func (f *protoFile) names() (names []string) {
	for _, message := range f.messages {
		names = append(names, message.name)
	}
	return names
}
