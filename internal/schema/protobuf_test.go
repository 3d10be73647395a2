package schema

import (
	"bytes"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"nullgate/internal/problem"
)

const protoOrder = `syntax = "proto3"; package shop;
	import "google/protobuf/timestamp.proto";
	import "google/protobuf/any.proto";
	message Order {
		oneof payer { string card_name = 1; int64 account = 2; }
		map<string, int32> counts = 3;
		repeated Order parts = 4;
		google.protobuf.Timestamp at = 5;
		google.protobuf.Any extra = 6;
		message Note { string text = 1; }
	}
	message Refund { bool full = 1; }`

func TestProtobufValues(t *testing.T) {
	f, s := compiled(t, Protobuf, protoOrder)
	for _, c := range []struct{ json, payload, back string }{
		{`{}`, "00", `{"counts":{},"parts":[]}`},
		{`{"account":9007199254740993}`, "00 108180808080808010", `{"account":"9007199254740993","counts":{},"parts":[]}`},
		{`{"at":"1970-01-01T01:00:01+01:00"}`, "00 2a020801", `{"counts":{},"parts":[],"at":"1970-01-01T00:00:01Z"}`},
		{`{"extra":{"@type":"x/shop.Refund","full":true}}`, "00 3213 0a0d782f73686f702e526566756e64 12020801",
			`{"counts":{},"parts":[],"extra":{"@type":"x/shop.Refund","full":true}}`},
		{`{"extra":{"@type":"x/other.T","@base64":"CAE="}}`, "00 320f 0a09782f6f746865722e54 12020801",
			`{"counts":{},"parts":[],"extra":{"@type":"x/other.T","@base64":"CAE="}}`},
		// Fields go by number at every depth, oneof or not, and maps by key.
		{`{"parts":[{"counts":{"b":2,"a":0},"cardName":"x"}],"account":0}`, "00 1000 2211 0a0178 1a050a01611000 1a050a01621002",
			`{"account":"0","counts":{},"parts":[{"card_name":"x","counts":{"a":0,"b":2},"parts":[]}]}`},
	} {
		f.wantBothWays(t, s, c.json, c.payload, c.back)
	}
}

func TestProtobufMessageIndexes(t *testing.T) {
	f, s := compiled(t, Protobuf, protoOrder)
	f.wantDecoded(t, wire(s.ID, "0200"), `{"counts":{},"parts":[]}`)
	f.wantDecoded(t, wire(s.ID, "0202"), `{"full":false}`)
	f.wantDecoded(t, wire(s.ID, "040000 0a0161"), `{"text":"a"}`)
	for _, indexes := range []string{"", "0204", "0201", "040002", "feffffffff7f"} {
		f.wantUndecodable(t, wire(s.ID, indexes), "message indexes")
	}
	for name, indexes := range map[string]string{"": "00", "Order": "00", "shop.Refund": "0202", "Order.Note": "040000"} {
		stored := must(must(s.Message(name)).Encode(nil, []byte(`{}`)))
		_, result, _ := f.decoder().Decode(t.Context(), nil, stored, nil)
		if !bytes.Equal(stored, wire(s.ID, indexes)) || !strings.HasSuffix(result.Message, name) && indexes != "00" || (result.Message == "") != (indexes == "00") {
			t.Errorf("%q is stored as %x, and read as %+v", name, stored, result)
		}
	}
	for _, name := range []string{"Note", "google.protobuf.Any", "Order.CountsEntry"} {
		_, err := s.Message(name)
		wantProblem(t, err, problem.SchemaMismatch, `it has ["shop.Order" "shop.Refund"]`)
	}
}

func TestProtobufMismatches(t *testing.T) {
	_, s := compiled(t, Protobuf, protoOrder)
	for _, c := range []struct{ json, field, reason string }{
		{`{"nope":1}`, "nope", "no such field"},
		{`{"card_name":"ééééé","parts":[{},{"account":1.5}]}`, "parts[1].account", "whole number"},
		{"{\n \"counts\": {\"a\": \"x\"}}", "counts.a", "whole number"},
		{`{"at":"noon"}`, "at", "Timestamp"},
		{`{"parts":5}`, "parts", "an array"},
		{`{"card_name":"a","account":1}`, "account", "oneof"},
		{`{"card_name":"a","cardName":null}`, "cardName", "twice"},
		{`{"counts":{"a":1,"a":2}}`, "counts", "twice"},
		{`{"parts":[null]}`, "parts[0]", "an object"},
		{`{"at":"2026-01-01T00:00:00.0123456789Z"}`, "at", "round it"},
		{`{"at":"2026-01-01T0:00:00.0123456789Z"}`, "at", "round it"},
		{`{"extra":{"full":true}}`, "extra.@type", "missing"},
		{`{"extra":{"@type":"x/other.T","full":true}}`, "extra.full", "neither defines nor imports"},
		{`{"extra":{"@type":"x/shop.Refund","@base64":""}}`, "extra.@base64", "no such field"},
		{strings.Repeat(`{"parts":[`, 300) + strings.Repeat("]}", 300), "parts[0].parts[0]", "200 deep"},
		{`[]`, "", "an object"},
		{`{"account":1e,"parts":[]}`, "", "needs JSON"},
		{`{`, "", "needs JSON"},
	} {
		wantMismatch(t, s, c.json, c.field, c.reason)
	}
	_, s = compiled(t, Protobuf, `syntax = "proto2"; message M { required int32 id = 1; }`)
	wantMismatch(t, s, `{}`, "id", "missing")
}

func TestCorruptProtobuf(t *testing.T) {
	f, s := compiled(t, Protobuf, protoOrder)
	for _, payload := range []string{"00 0affffffff0f", "00 2201 08", "00 0c", "00 00"} {
		f.wantUndecodable(t, wire(s.ID, payload), "too soon")
	}
	var nested []byte
	for range 300 {
		nested = protowire.AppendBytes([]byte{0x22}, nested)
	}
	f.wantUndecodable(t, append(wire(s.ID, "00"), nested...), "200 deep")
	f, s = compiled(t, Protobuf, `syntax = "proto3"; message M { repeated M m = 1; int32 `+strings.Repeat("a", 200)+` = 2; }`)
	f.wantUndecodable(t, wire(s.ID, "00"+strings.Repeat("0a00", 40_000)), "would grow")
}

func TestProtobufThatWouldBeWrittenOtherwiseKeepsItsBytes(t *testing.T) {
	f, s := compiled(t, Protobuf, protoOrder)
	const empty = `"counts":{},"parts":[]`
	for _, c := range []struct {
		payload, json string
		fits          bool
	}{
		{"2a00 1001", `"account":"1",` + empty + `,"at":"1970-01-01T00:00:00Z"`, true}, // as Go puts a oneof last
		{"0a0161 1001", `"account":"1",` + empty, true},
		{"1a050a01621002 1a050a01611001 1a030a0162", `"counts":{"a":1,"b":0},"parts":[]`, true},
		{"2a020801 2a021001", empty + `,"at":"1970-01-01T00:00:01.000000001Z"`, true},
		{"7801", empty, false},
		{"0801", empty, false},
		{"0a02 61ff", "\"card_name\":\"a\ufffd\"," + empty, false},
		{"2a07 08808080808020", empty + `,"at":{"seconds":"1099511627776","nanos":0}`, false},
		{"3212 0a0d782f73686f702e526566756e64 120108", empty + `,"extra":{"@type":"x/shop.Refund","@base64":"CA=="}`, false},
	} {
		f.wantOriginal(t, s, "00"+c.payload, "{"+c.json+"}", c.fits)
	}
}

// A consumer's parser reads every value, so one that a later value replaces must be sound too.
func TestProtobufValuesThatAreReplacedAreStillChecked(t *testing.T) {
	f, s := compiled(t, Protobuf, `syntax = "proto3"; import "google/protobuf/any.proto";
		message M { oneof o { M a = 1; int32 b = 2; } map<int32, M> m = 3; string s = 4; M inner = 5; google.protobuf.Any any = 6; }`)
	for name, payload := range map[string]string{
		"in a oneof":            "0a01ff 1001",
		"in a map":              "1a05 0801 1201ff 1a04 0801 1200",
		"in a message in parts": "2a0110 2a0101",
	} {
		t.Run(name, func(t *testing.T) { f.wantUndecodable(t, wire(s.ID, "00"+payload), "too soon") })
	}
	f.wantOriginal(t, s, "00 0a027801 1001", `{"b":1,"m":{},"s":""}`, false)
	f.wantOriginal(t, s, "00 2201ff 220161", `{"m":{},"s":"a"}`, false)
	f.wantOriginal(t, s, "00 3206 0a01ff 0a0161", `{"m":{},"s":"","any":{"@type":"a","@base64":""}}`, false)
	f.wantOriginal(t, s, "00 220162 220161", `{"m":{},"s":"a"}`, true)
}

// Consumers take any other number for an unknown field, and fail if the field is required.
func TestAClosedEnumHasOnlyItsOwnNumbers(t *testing.T) {
	for _, text := range []string{
		`syntax = "proto2"; message M { optional E e = 1; } enum E { A = 1; }`,
		`edition = "2023"; message M { E e = 1; } enum E { option features.enum_type = CLOSED; A = 1; }`,
		`edition = "2023"; option features.enum_type = CLOSED; message M { E e = 1; enum E { A = 1; } }`,
	} {
		f, s := compiled(t, Protobuf, text)
		f.wantBothWays(t, s, `{"e":1}`, "00 0801", `{"e":"A"}`)
		wantMismatch(t, s, `{"e":7}`, "e", "one of A")
		f.wantOriginal(t, s, "00 0807", `{"e":7}`, false)
	}
}

func TestMessageIndexesDoNotCountGroups(t *testing.T) {
	f, s := compiled(t, Protobuf, `syntax = "proto2";
		message M { optional group G = 1 { optional int32 g = 1; } message Note { optional int32 n = 1; } }`)
	f.wantDecoded(t, wire(s.ID, "040000 0801"), `{"n":1}`)
	f.wantBothWays(t, s, `{"G":{"g":1}}`, "00 0b 0801 0c", "")
}

func TestProtobufSchemasThatProtocRefuses(t *testing.T) {
	for _, c := range []struct{ schema, json, payload string }{
		{`message M { int32 n = 1 [(confluent.field_meta) = {params: [{key: "connect.type", value: "int16"}]}]; }`, `{"n":1}`, "0801"},
		{`import "validate/validate.proto"; option (x.y).z = 1; option no_such = true; option java_package = 7;
			message M { option (a) = {b: [1]}; repeated int32 n = 1 [(validate.rules).x = 1, packed = false, deprecated = "x"]; }
			service S { rpc R(Nowhere) returns (M); }`, `{"n":[1,2]}`, "0801 0802"},
		{`extend google.protobuf.FieldOptions { string o = 50000; } message M { int32 n = 1 [(o) = "a", default = 7]; }`, `{"n":0}`, ""},
		{`message M { int32 user_id = 1; int32 userId = 2; reserved 1; }`, `{"user_id":1,"userId":2}`, "0801 1002"},
		{`message M { A a = 1; B b = 2; enum A { X = 1; Y = 1; } enum B { X = 0; } }`, `{"a":0,"b":"X"}`, ""},
		{`package google.protobuf; message Timestamp { string at = 1; }`, `{"at":"a"}`, "0a0161"},
		{`package google.protobuf; message Timestamp { int64 seconds = 1; int32 nanos = 2; }`, `"1970-01-01T00:00:01Z"`, "0801"},
		{`import public "google/protobuf/duration.proto";`, `"1s"`, "0801"},
	} {
		f, s := compiled(t, Protobuf, `syntax = "proto3"; `+c.schema)
		f.wantBothWays(t, s, c.json, "00"+c.payload, "")
	}
	f, s := compiled(t, Protobuf, `message M { int32 n = 1; }`) // with no syntax and no label
	f.wantBothWays(t, s, `{"n":0}`, "00 0800", "")
	f, s = compiled(t, Protobuf, `syntax = "proto3"; import public "google/protobuf/struct.proto";`)
	f.wantUndecodable(t, wire(s.ID, "0202 0800"), "not Kafka's null")
}

func TestProtobufImports(t *testing.T) {
	f := newFixture(t)
	f.seed("unit.proto", Protobuf, `syntax = "proto3"; enum Unit { G = 0; KG = 1; }`)
	f.seed("net.proto", Protobuf, `syntax = "proto3"; import "unit.proto"; message Net { Unit unit = 1; }`, "unit.proto")
	var imports strings.Builder
	for _, name := range slices.Sorted(maps.Keys(builtInImports)) {
		imports.WriteString(`import "` + name + `";`)
	}
	s := f.lookup(t, f.seed("s", Protobuf, `syntax = "proto3"; import "net.proto";`+imports.String()+`message M {
		Net net = 1 [(confluent.field_meta) = {tags: ["PII"], params: [{key: "a", value: "b"}]}];
		google.type.Decimal price = 2; }`, "net.proto"))
	f.wantBothWays(t, s, `{"net":{"unit":"KG"},"price":{"value":"1"}}`, "00 0a020801 12030a0131", "")

	_, err := f.Lookup(t.Context(), f.seed("file", Protobuf, `syntax = "proto3"; import "protobuf.go"; message M { N n = 1; }`))
	wantProblem(t, err, problem.InvalidSchema, "not among the schema's references")
	_, err = f.Lookup(t.Context(), Ref{Subject: "unit.proto"})
	wantProblem(t, err, problem.InvalidSchema, "no message")
}

func TestProtobufFromDescriptors(t *testing.T) {
	var file descriptorpb.FileDescriptorProto
	must(0, prototext.Unmarshal([]byte(`name: "m.proto" syntax: "proto3" message_type { name: "M"
		field { name: "file_name" number: 1 label: LABEL_OPTIONAL type: TYPE_STRING }
		field { name: "size" number: 2 label: LABEL_OPTIONAL type: TYPE_INT32 } }`), &file))
	f, s := compiled(t, Protobuf, base64.StdEncoding.EncodeToString(must(proto.Marshal(&file))))
	f.wantBothWays(t, s, `{"fileName":"a"}`, "00 0a0161", `{"file_name":"a","size":0}`)

	f, s = compiled(t, Protobuf, `syntax = "proto3"; package p; import "confluent/meta.proto";
		message M {
			repeated .p.M.CountsEntry counts = 1 [(confluent.field_meta) = {tags: ["PII"]}];
			message CountsEntry { option map_entry = true; string key = 1; int32 value = 2; }
			message Note { string text = 1; }
		}`)
	f.wantBothWays(t, s, `{"counts":{"a":1}}`, "00 0a050a01611001", "")
	f.wantDecoded(t, wire(s.ID, "040002 0a0161"), `{"text":"a"}`)
}
