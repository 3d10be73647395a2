package schema

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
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
}

func TestProtobufMismatches(t *testing.T) {
	_, s := compiled(t, Protobuf, protoOrder)
	for _, c := range []struct{ json, field, reason string }{
		{`{"nope":1}`, "nope", "unknown field"},
		{`{"card_name":"ééééé","parts":[{},{"account":1.5}]}`, "parts[1].account", "invalid value"},
		{"{\n \"counts\": {\"a\": \"x\"}}", "counts.a", "invalid value"},
		{`{"at":"noon"}`, "at", "Timestamp"},
		{`{"parts":5}`, "parts", "unexpected token"},
		{`{"card_name":"a","account":1}`, "account", "oneof"},
		{`[]`, "", "unexpected token"},
		{`{"account":1e,"parts":[]}`, "", "needs JSON"},
		{`{`, "", "needs JSON"},
	} {
		wantMismatch(t, s, c.json, c.field, c.reason)
	}
	_, s = compiled(t, Protobuf, `syntax = "proto2"; message M { required int32 id = 1; }`)
	wantMismatch(t, s, `{}`, "", "required field M.id")
}

func TestCorruptProtobuf(t *testing.T) {
	f, s := compiled(t, Protobuf, protoOrder)
	for payload, reason := range map[string]string{
		"00 0affffffff0f":          "too soon",
		"00 7801":                  "schema lacks",
		"00 2202 0801":             "another type",
		"00 0a07736563726574ff":    "does not allow",
		"00 3208 0a06736563726574": "an Any",
	} {
		f.wantUndecodable(t, wire(s.ID, payload), reason)
	}
	f.wantUndecodable(t, wire(s.ID, "00"+strings.Repeat("2200", 400_000)), "would grow")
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

	_, err := f.Lookup(t.Context(), f.seed("file", Protobuf, `syntax = "proto3"; import "protobuf.go"; message M {}`))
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
