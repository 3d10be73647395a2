package schema

import "testing"

// sampleValue is 100 bytes long, and fits each of the samples.
const sampleValue = `{"id":1234567,"name":"Ada Lovelace","email":"ada@example.com","score":98.25,"ok":true,"tags":["ab"]}`

var samples = map[Type]string{
	Avro: `{"type":"record","name":"User","fields":[{"name":"id","type":"long"},{"name":"name","type":"string"},
		{"name":"email","type":["null","string"]},{"name":"score","type":"double"},{"name":"ok","type":"boolean"},
		{"name":"tags","type":{"type":"array","items":"string"}}]}`,
	Protobuf: `syntax = "proto3"; message User { int64 id = 1; string name = 2; optional string email = 3;
		double score = 4; bool ok = 5; repeated string tags = 6; }`,
	JSONSchema: `{"type":"object","required":["id","name"],"properties":{"id":{"type":"integer"},"name":{"type":"string"},
		"email":{"type":["null","string"]},"score":{"type":"number"},"ok":{"type":"boolean"},
		"tags":{"type":"array","items":{"type":"string"}}}}`,
}

func BenchmarkCodecs(b *testing.B) {
	for _, language := range []Type{Avro, Protobuf, JSONSchema} {
		f, s := compiled(b, language, samples[language])
		value, out := []byte(sampleValue), make([]byte, 0, 1024)
		stored := must(s.Encode(nil, value))
		b.Run(string(language)+"/Encode", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(s.Encode(out, value))
			}
		})
		b.Run(string(language)+"/Decode", func(b *testing.B) {
			b.ReportAllocs()
			decoder, ctx := f.NewDecoder(), b.Context()
			for b.Loop() {
				if _, result, err := decoder.Decode(ctx, out, stored); result.SchemaID != s.ID {
					b.Fatal(result, err)
				}
			}
		})
	}
}
