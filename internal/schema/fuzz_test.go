package schema

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
)

// fuzzSchema takes each input as a stored payload and as JSON to write. What is read must
// give the stored bytes back, and what is written must be readable.
func fuzzSchema(f *testing.F, language Type, text, example string) {
	registry, s := compiled(f, language, text)
	f.Add([]byte(example))
	seed := must(s.Encode(nil, []byte(example)))
	f.Add(seed[5:])
	f.Add(slices.Concat(seed[5:], s.Payload(seed))) // which Protobuf merges
	decoder := registry.decoder()
	readsBack := func(t *testing.T, stored []byte) bool {
		read, result, err := decoder.Decode(t.Context(), nil, stored, nil)
		if err != nil || result.Error != "" {
			return false
		}
		if !json.Valid(read) {
			t.Fatalf("%x reads as %s", stored, read)
		}
		again := []byte(result.Original)
		if result.Original == "" {
			message := s
			if result.Message != "" {
				message = must(s.Message(result.Message))
			}
			if again, err = message.Encode(nil, read); err != nil && language == JSONSchema && s.Check(s.Payload(stored), nil) != nil {
				return false // a read does not validate
			}
		}
		if err != nil || !bytes.Equal(again, stored) {
			t.Fatalf("%x reads as %s, which is written as %x, %v", stored, read, again, err)
		}
		return true
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		readsBack(t, append(wire(s.ID, ""), input...))
		input = bytes.ToValidUTF8(input, nil)
		if string(bytes.TrimSpace(input)) == "null" {
			return // it is a tombstone, and never meets a schema
		}
		stored, err := s.Encode(nil, input)
		if err == nil && (!json.Valid(input) || !readsBack(t, stored)) {
			t.Fatalf("%s is stored as %x, but is not JSON or cannot be read", input, stored)
		}
		if c, ok := s.codec.(jsonCodec); ok && bytes.Count(input, []byte("{")) < 12 { // the library alone takes exponential time
			if refusal := libraryVerdict(c, input); (refusal == nil) != (err == nil) {
				t.Fatalf("%s gives %v; the library says %v", input, err, refusal)
			}
		}
	})
}

// The fuzzers' schemas have every kind of type, and their examples give each a value.

func FuzzAvro(f *testing.F) {
	fuzzSchema(f, Avro, `{"type":"record","name":"All","fields":[
		{"name":"order","type":["null",`+avroOrder+`]},
		{"name":"list","type":["null",`+avroList+`]},
		{"name":"pets","default":[],"type":{"type":"array","items":`+avroPets+`}},
		{"name":"any","default":{},"type":{"type":"map","values":["null","boolean","float","double",`+logical("int", "date")+`,`+
		logical("long", "timestamp-nanos")+`,`+avroFixedMoney+`,`+avroUUID+`,`+avroDuration+`,"State","bytes","string",
			{"type":"map","values":["int","All"]},"All"]}},
		{"name":"times","default":[],"type":{"type":"array","items":[`+logical("int", "time-millis")+`,`+
		logical("long", "local-timestamp-micros")+`,`+logical("string", "uuid")+`]}}]}`,
		`{"order":{"id":1,"note":"é","items":[{"price":"1.50"}]},"list":{"next":{"n.L":{}}},"pets":[{"tricks":1}],
		"any":{"a":true,"b":{"float":0.1},"c":"NaN","d":"2027-01-01","e":"2027-01-01 00:00:00.000000001+01:00","f":-1.25,"g":{"days":2},
			"h":"00010203-0405-0607-0809-0a0b0c0d0e0f","i":"NEW","j":"AA==","k":"!","l":{"m":1,"n":{}},"o":{"All":{}}},
		"times":["14:30:00.25","2027-01-01T00:00:00","00010203-0405-0607-0809-0a0b0c0d0e0f"]}`)
}

func FuzzProtobuf(f *testing.F) {
	fuzzSchema(f, Protobuf, `edition = "2023"; package shop;
		import "google/protobuf/any.proto"; import "google/protobuf/duration.proto"; import "google/protobuf/field_mask.proto";
		import "google/protobuf/struct.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
		message All {
			oneof payer { string card_name = 1; int64 account = 2; All other = 3; }
			map<string, int32> counts = 4; map<sint64, All> children = 5; map<bool, State> states = 6;
			repeated sint32 packed = 7; repeated fixed32 expanded = 8 [features.repeated_field_encoding = EXPANDED];
			double implicit = 9 [features.field_presence = IMPLICIT]; float ratio = 10; bytes data = 11;
			repeated Refund refunds = 12 [features.message_encoding = DELIMITED];
			google.protobuf.Timestamp at = 13; google.protobuf.Any extra = 14; google.protobuf.Value free = 15;
			google.protobuf.Duration took = 16; google.protobuf.FieldMask mask = 17; google.protobuf.UInt64Value big = 18;
			extensions 100;
			enum State { option features.enum_type = CLOSED; NEW = 0; LESS = -1; }
		}
		message Refund { bool full = 1 [features.field_presence = LEGACY_REQUIRED]; }
		extend All { All.State more = 100; }`,
		`{"other":{"card_name":"é"},"counts":{"a":2,"b":0},"children":{"-1":{"account":1e3}},"states":{"true":"LESS"},"packed":[-1,0],"expanded":[1],
		"implicit":-0.0,"ratio":"NaN","data":"_w","refunds":[{"full":false}],"at":"2027-01-01T00:00:00.1Z","extra":{"@type":"x/shop.Refund","full":true},
		"free":{"a":[null,1.5,"b",true]},"took":"-1.5s","mask":"a.bC","big":"1","[shop.more]":0}`)
}

func FuzzJSONSchema(f *testing.F) {
	fuzzSchema(f, JSONSchema, `{"properties":{"order":`+jsonOrder+`,
		"tree":{"$ref":"#/$defs/tree"},
		"set":{"uniqueItems":true,"items":[{"multipleOf":0.1}],"contains":{"enum":[1,"a"]}},
		"code":{"anyOf":[{"pattern":"^(?!x)\\w+$"},{"pattern":"^x\\d$","maxLength":2}]},
		"named":{"patternProperties":{"^a":{"not":{"type":"string"}}},"propertyNames":{"minLength":1},"if":{"required":["a"]},"then":{"required":["b"]}}},
		"definitions":{"tree":{"oneOf":[{"type":"integer","exclusiveMinimum":0},
			{"type":"object","properties":{"op":{"const":"not"},"arg":{"$ref":"#/$defs/tree"}}},
			{"type":"object","properties":{"op":{"const":"neg"},"arg":{"$ref":"#/$defs/tree"}}}]}}}`,
		`{"order":{"id":1,"any":["\n"],"state":"NEW","items":[{"price":1.5,"day":"2027-01-01"}]},
		"tree":{"arg":{"op":"not","arg":1},"op":"neg"},"set":[0.3,"a"],"code":"x1","named":{"a":1,"b":2}}`)
}
