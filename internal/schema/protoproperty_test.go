package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"nullgate/internal/jsonsyntax"
)

func oneOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

var (
	protoKeys      = strings.Fields("int32 int64 uint32 uint64 sint32 sint64 fixed32 fixed64 sfixed32 sfixed64 bool string")
	protoScalars   = append([]string{"float", "double", "bytes", "E"}, protoKeys...)
	protoWellKnown = strings.Fields("Timestamp Duration FieldMask Any Empty Struct Value ListValue NullValue Int64Value BytesValue FloatValue")
)

// protoFile returns a random file whose messages are M0 to M2.
func (g *generator) protoFile() string {
	syntax := oneOf(g, `syntax = "proto2"`, `syntax = "proto3"`, `syntax = "proto3"`, `edition = "2023"`)
	text := syntax + "; package p.q; enum E { ZERO = 0; ONE = 1; LESS = -1; }\n"
	for name := range strings.FieldsSeq("any duration empty field_mask struct timestamp wrappers") {
		text += `import "google/protobuf/` + name + `.proto";`
	}
	for m := range 3 {
		text += fmt.Sprintf("\nmessage M%d {\n", m)
		numbers := g.Perm(40)
		if g.IntN(2) == 0 {
			slices.Sort(numbers)
		}
		for i := 0; i < 12; i += 2 {
			text += g.protoField(syntax, 1+numbers[i], 1+numbers[i+1]) + "\n"
		}
		if !strings.Contains(syntax, "proto3") {
			text += "extensions 100 to 200;"
		}
		text += "}"
	}
	if strings.Contains(syntax, "proto2") {
		text += "extend M0 { optional M1 more = 100; repeated sint32 others = 101; }"
	}
	return text
}

func (g *generator) protoField(syntax string, number, spare int) string {
	scalar, message := oneOf(g, protoScalars...), oneOf(g, "M0", "q.M1", ".p.q.M2")
	typ := oneOf(g, scalar, scalar, message, "google.protobuf."+oneOf(g, protoWellKnown...))
	field := fmt.Sprintf(" f_%d = %[1]d", number)
	forms := []string{
		"repeated " + typ + field + ";",
		"map<" + oneOf(g, protoKeys...) + "," + typ + ">" + field + ";",
		fmt.Sprintf("oneof o%d { %s%s; %s f_%d = %[5]d; }", number, typ, field, scalar, spare),
	}
	switch syntax[len(syntax)-2] {
	case '2':
		forms = append(forms, "optional "+typ+field+";", "required "+scalar+field+";", "repeated sint64"+field+" [packed = true];",
			fmt.Sprintf("%s group G%d = %[2]d { optional %s a = 1; }", oneOf(g, "optional", "repeated"), number, scalar))
	default:
		if forms = append(forms, typ+field+";", typ+field+`[json_name = "j`+fmt.Sprint(number)+`"];`); strings.HasPrefix(syntax, "syntax") {
			forms = append(forms, "optional "+typ+field+";", "repeated fixed32"+field+" [packed = false];")
		} else {
			forms = append(forms, scalar+field+" [features.field_presence = IMPLICIT];", message+field+" [features.message_encoding = DELIMITED];",
				"repeated bool"+field+" [features.repeated_field_encoding = EXPANDED];")
		}
	}
	return oneOf(g, forms...)
}

var wellKnownSamples = map[protoreflect.Name][]string{
	"Timestamp": {`"1970-01-01T00:00:00Z"`, `"0001-01-01T00:00:00.120Z"`, `"2026-01-31T14:30:00.000001Z"`, `"9999-12-31T23:59:59.999999990Z"`},
	"Duration":  {`"0s"`, `"-1.500s"`},
	"FieldMask": {`""`, `"a.bC,d"`},
	"Value":     {`null`, `0`, `""`, `false`, `{"b":[null,1.5],"a":{}}`, `[]`},
	"Struct":    {`{}`, `{"a":null,"":"x"}`},
	"ListValue": {`[]`, `[null,[true]]`},
	"Any": {`{}`, `{"@type":"t/google.protobuf.Duration","value":"1s"}`, `{"@type":"t/google.protobuf.Empty"}`,
		`{"@type":"t/google.protobuf.Any","value":{"@type":"t/google.protobuf.Value","value":null}}`},
}

// fill gives a message of the library's random values.
func (g *generator) fill(m protoreflect.Message, types *dynamicpb.Types, depth int) {
	if samples := wellKnownSamples[m.Descriptor().Name()]; samples != nil {
		must(0, protojson.UnmarshalOptions{Resolver: types}.Unmarshal([]byte(oneOf(g, samples...)), m.Interface()))
		return
	}
	var fields []protoreflect.FieldDescriptor
	for i := range m.Descriptor().Fields().Len() {
		fields = append(fields, m.Descriptor().Fields().Get(i))
	}
	for _, number := range []protoreflect.FieldNumber{100, 101} {
		if extension, err := types.FindExtensionByNumber(m.Descriptor().FullName(), number); err == nil {
			fields = append(fields, extension.TypeDescriptor())
		}
	}
	value := func(f protoreflect.FieldDescriptor, fresh func() protoreflect.Value) protoreflect.Value {
		if f.Message() == nil {
			return g.protoScalar(f)
		}
		inner := fresh()
		g.fill(inner.Message(), types, depth-1)
		return inner
	}
	for _, f := range fields {
		switch {
		case f.Cardinality() != protoreflect.Required && (depth <= 0 || g.IntN(3) == 0):
		case f.IsMap():
			for entries := m.Mutable(f).Map(); g.IntN(3) > 0; {
				entries.Set(g.protoScalar(f.MapKey()).MapKey(), value(f.MapValue(), entries.NewValue))
			}
		case f.IsList():
			for list := m.Mutable(f).List(); g.IntN(3) > 0; {
				list.Append(value(f, list.NewElement))
			}
		default:
			m.Set(f, value(f, func() protoreflect.Value { return m.NewField(f) }))
		}
	}
}

func (g *generator) protoScalar(f protoreflect.FieldDescriptor) protoreflect.Value {
	n, real := int64(g.Uint64())>>oneOf(g, 0, 32, 56, 63), oneOf(g, g.float(), 0, math.Copysign(0, -1))
	text := oneOf(g, "", "a", "null", "é\"\\\n\x00\u2028😀", strings.Repeat("long", 40))
	switch kind := f.Kind().String(); {
	case f.Enum() != nil && f.Enum().Name() == "NullValue":
		return protoreflect.ValueOfEnum(0)
	case f.Enum() != nil && f.Enum().IsClosed():
		return protoreflect.ValueOfEnum(oneOf[protoreflect.EnumNumber](g, 0, 1, -1))
	case f.Enum() != nil:
		return protoreflect.ValueOfEnum(oneOf[protoreflect.EnumNumber](g, 0, 1, -1, 7))
	case strings.HasSuffix(kind, "32") && kind[0] != 's' && kind[0] != 'i':
		return protoreflect.ValueOf(uint32(n))
	case strings.HasSuffix(kind, "32"):
		return protoreflect.ValueOf(int32(n))
	case kind == "uint64", kind == "fixed64":
		return protoreflect.ValueOf(uint64(n))
	default:
		return protoreflect.ValueOf(map[string]any{
			"int64": n, "sint64": n, "sfixed64": n, "float": float32(real), "double": real, "bool": n&1 == 1, "string": text, "bytes": []byte(text),
		}[kind])
	}
}

// Google's library is the judge, both ways, of random messages of random schemas.
func TestProtobufAgreesWithTheLibrary(t *testing.T) {
	g := &generator{Rand: rand.New(rand.NewPCG(3, 3))}
	for range 25 {
		text := g.protoFile()
		compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{
			Accessor: protocompile.SourceAccessorFromMap(map[string]string{"m.proto": text}),
		})}
		file, files := must(compiler.Compile(t.Context(), "m.proto"))[0], new(protoregistry.Files)
		for i := range file.Imports().Len() {
			must(0, files.RegisterFile(file.Imports().Get(i).FileDescriptor))
		}
		must(0, files.RegisterFile(file))
		c, types := must(compileProtobuf(text, nil)), dynamicpb.NewTypes(files)
		for range 15 {
			message := dynamicpb.NewMessage(file.Messages().Get(0))
			g.fill(message, types, 2)
			compareWithLibrary(t, g, c, message, types)
		}
		if t.Failed() {
			t.Fatal(text)
		}
	}
}

func compareWithLibrary(t *testing.T, g *generator, c codec, message *dynamicpb.Message, types *dynamicpb.Types) {
	canonical := proto.MarshalOptions{Deterministic: true}
	theirs := must(canonical.Marshal(message))
	// Two messages in a row are one, merged.
	for _, stored := range [][]byte{theirs, slices.Concat(theirs, theirs)} {
		parsed := message.New().Interface()
		must(0, proto.UnmarshalOptions{Resolver: types}.Unmarshal(stored, parsed))
		want := jsonsyntax.AppendCompact(nil, must(protojson.MarshalOptions{Resolver: types, UseProtoNames: true, EmitDefaultValues: true}.Marshal(parsed)))
		if got, fidelity, err := c.decode(nil, stored, nil); !sameJSON(got, want) || fidelity == unfit {
			t.Errorf("%x is read as\n%s, %d, %v; want\n%s", stored, got, fidelity, err, want)
		}
		wantHonestFidelity(t, c, stored)
	}
	spelling := protojson.MarshalOptions{Resolver: types, UseEnumNumbers: g.IntN(2) == 0, UseProtoNames: g.IntN(2) == 0, Multiline: g.IntN(2) == 0}
	input := must(spelling.Marshal(message))
	ours, err := c.encode(nil, input, false)
	back := message.New().Interface()
	if err != nil || (proto.UnmarshalOptions{Resolver: types}).Unmarshal(ours, back) != nil || len(ours) != len(theirs) || !bytes.Equal(must(canonical.Marshal(back)), theirs) {
		t.Errorf("%s is written as\n%x, %v; want the fields of\n%x", input, ours, err, theirs)
	}
	if _, fidelity, _ := c.decode(nil, ours, nil); fidelity != exact {
		t.Errorf("%x is said not to survive", ours)
	}
	for range 10 {
		wantHonestFidelity(t, c, g.damage(ours))
	}
}

// sameJSON compares tokens in order, since two writers may escape a string differently.
func sameJSON(a, b []byte) bool {
	tokens := func(text []byte) (all []json.Token) {
		in := json.NewDecoder(bytes.NewReader(text))
		in.UseNumber()
		for token, err := in.Token(); err == nil; token, err = in.Token() {
			all = append(all, token)
		}
		return all
	}
	return slices.Equal(tokens(a), tokens(b))
}

func TestProtobufTakesTheSpellingsThatTheLibraryDoes(t *testing.T) {
	spellings := strings.Fields(`0 -0 1 -1 1.0 1.5 1e2 100e-2 1e-1 1e39 1e400 2147483648 4294967296 9223372036854775808 18446744073709551616
		"1" "-1" "1e2" "+1" "01" "0x1" "1/1" "" "NaN" "nan" "-Infinity" "ONE" "one" "AA" "AA==" "_-8" "/+8=" "A" true "true" null [] {} "\ud83d"`)
	for _, typ := range protoScalars {
		text := `syntax = "proto3"; message M { ` + typ + ` v = 1; } enum E { ZERO = 0; ONE = 1; }`
		compiler := protocompile.Compiler{Resolver: &protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(map[string]string{"m": text})}}
		descriptor := must(compiler.Compile(t.Context(), "m"))[0].Messages().Get(0)
		_, s := compiled(t, Protobuf, text)
		for _, spelling := range spellings {
			input, want, got := []byte(`{"v":`+spelling+`}`), dynamicpb.NewMessage(descriptor), dynamicpb.NewMessage(descriptor)
			refusal := protojson.Unmarshal(input, want)
			stored, err := s.Encode(nil, input)
			if (err == nil) != (refusal == nil) || err == nil && (proto.Unmarshal(s.Payload(stored), got) != nil || !proto.Equal(got, want)) {
				t.Errorf("%s %s: got %x, %v; the library has %v, %v", typ, spelling, stored, err, want, refusal)
			}
		}
	}
}
