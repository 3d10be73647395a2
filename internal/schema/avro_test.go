package schema

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"nullgate/internal/problem"
)

func logical(base, name string) string { return `{"type":"` + base + `","logicalType":"` + name + `"}` }

const (
	avroMoney      = `{"type":"bytes","logicalType":"decimal","precision":30,"scale":2}`
	avroFixedMoney = `{"type":"fixed","name":"M","size":4,"logicalType":"decimal","precision":9,"scale":2}`
	avroUUID       = `{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`
	avroDuration   = `{"type":"fixed","name":"D","size":12,"logicalType":"duration"}`
	avroList       = `{"type":"record","name":"L","namespace":"n","fields":[{"name":"next","type":["null","L"]}]}`
	avroPets       = `[{"type":"record","name":"Cat","fields":[{"name":"lives","type":"int"}]},
		{"type":"record","name":"Dog","fields":[{"name":"tricks","type":"int"}]}]`
	avroOrder = `{"type":"record","name":"Order","fields":[
		{"name":"id","type":"int"},
		{"name":"note","type":["null","string"]},
		{"name":"state","type":{"type":"enum","name":"State","symbols":["NEW","PAID"]},"default":"PAID"},
		{"name":"items","default":[],"type":{"type":"array","items":
			{"type":"record","name":"Item","fields":[{"name":"price","type":` + avroMoney + `}]}}}]}`
)

func TestAvroValues(t *testing.T) {
	for _, c := range []struct{ schema, json, payload, back string }{
		{`"boolean"`, ` true `, "01", "true"},
		{`"int"`, `-2147483648`, "ffffffff0f", ""},
		{`"long"`, `9223372036854775807`, "feffffffffffffffff01", ""},
		{`"float"`, `0.1`, "cdcccc3d", ""},
		{`"double"`, `2`, "0000000000000040", "2.0"},
		{`"double"`, `-0.0`, "0000000000000080", ""},
		{`"double"`, `"NaN"`, "000000000000f87f", ""},
		{`"float"`, `"-Infinity"`, "000080ff", ""},
		{`"string"`, `"\u00e9\n"`, "06c3a90a", `"é\n"`},
		{`"string"`, `""`, "00", ""},
		{`"bytes"`, `"AP8="`, "00ff", ""},
		{`"bytes"`, `""`, "", ""},
		{`{"type":"array","items":"bytes"}`, `["AP8=",""]`, "04 0400ff 00 00", ""},
		{`{"type":"array","items":"null"}`, "[" + strings.Repeat("null,", 63) + "null]", "8001 00", ""},
		{`{"type":"map","values":"int"}`, `{"b":1,"a":2}`, "04 026202 026104 00", ""},
		{logical("int", "date"), `"1969-12-31"`, "01", ""},
		{logical("int", "date"), `2147483647`, "feffffff0f", ""},
		{logical("int", "time-millis"), `"00:00:01.5"`, "b817", ""},
		{logical("long", "timestamp-millis"), `"1970-01-01 01:00:01+01:00"`, "d00f", `"1970-01-01T00:00:01Z"`},
		{logical("int", "time-millis"), `"00:00:01.500000000000"`, "b817", `"00:00:01.5"`},
		{logical("long", "timestamp-micros"), `-1`, "01", `"1969-12-31T23:59:59.999999Z"`},
		{logical("long", "local-timestamp-nanos"), `"1970-01-01T00:00:00.000000001"`, "02", ""},
		{logical("string", "date"), `"x"`, "0278", ""},
		{avroMoney, `5.17`, "0205", ""}, // as any top-level bytes, it has no length
		{avroMoney, `"1.5"`, "0096", "1.50"},
		{avroMoney, `-128e-2`, "80", "-1.28"},
		{avroMoney, `-0.000`, "00", "0.00"},
		{`[` + avroMoney + `]`, `5.17`, "00 04 0205", ""},
		{avroMoney, `184467440737095516.17`, "010000000000000001", ""},
		{avroFixedMoney, `-0.01`, "ffffffff", ""},
		{avroUUID, `"00010203-0405-0607-0809-0a0b0c0d0e0f"`, "000102030405060708090a0b0c0d0e0f", ""},
		{avroDuration, `{"days":2}`, "00000000 02000000 00000000", `{"months":0,"days":2,"milliseconds":0}`},
		{`["null","string"]`, `{"string":"a"}`, "02 0261", `"a"`},
		{`["int","long"]`, `4294967296`, "02 8080808020", ""},
		{`["int","long"]`, `{"long":1}`, "02 02", ""},
		{`["double","long"]`, `9007199254740993`, "02 8280808080808020", ""},
		{`["float","double"]`, `0.1`, "02 9a9999999999b93f", ""},
		{`["int",{"type":"map","values":"int"}]`, `{"map":{"int":1}}`, "02 02 06696e74 02 00", ""},
		{`["null",{"type":"map","values":{"type":"map","values":"int"}}]`, `{"map":{"map":{}}}`, "02 02 066d6170 00 00", ""},
		{avroPets, `{"tricks":1}`, "02 02", ""},
		{avroList, `{"next":{"n.L":{}}}`, "02 00", `{"next":{"next":null}}`},
		{avroOrder, `{"id":1}`, "02 00 02 00", `{"id":1,"note":null,"state":"PAID","items":[]}`},
		{avroOrder, `{"items":[{"price":1}],"state":"NEW","id":1}`, "02 00 00 02026400", `{"id":1,"note":null,"state":"NEW","items":[{"price":1.00}]}`},
	} {
		f, s := compiled(t, Avro, c.schema)
		f.wantBothWays(t, s, c.json, c.payload, c.back)
	}
}

func TestAvroDefaults(t *testing.T) {
	for _, c := range []struct{ typ, value, payload, back string }{
		{avroMoney, `"\u00ff"`, "02ff", "-0.01"},
		{avroFixedMoney, `"\u0000\u0000\u0000\u0001"`, "00000001", "0.01"},
		{logical("long", "timestamp-millis"), `1000`, "d00f", `"1970-01-01T00:00:01Z"`},
		{`["double","long"]`, `2`, "00 0000000000000040", "2.0"},
		{`["string","null"]`, `"a"`, "00 0261", `"a"`},
		{`["null","string"]`, `"a"`, "02 0261", `"a"`},
		{logical("string", "uuid"), `"00000000-0000-0000-0000-000000000000"`, "48" + hexOf("00000000-0000-0000-0000-000000000000"), `"00000000-0000-0000-0000-000000000000"`},
		{`["bytes","string"]`, `"a"`, "00 0261", `"YQ=="`},
		{`{"type":"map","values":"int"}`, `{"a":1,"b":1,"c":1,"d":1,"e":1}`, "0a 026102 026202 026302 026402 026502 00", `{"a":1,"b":1,"c":1,"d":1,"e":1}`},
		{avroOrder, `{"id":1,"note":null}`, "02 00 02 00", `{"id":1,"note":null,"state":"PAID","items":[]}`},
		{`{"type":"array","items":"R"}`, `[{"v":[]}]`, "02 00 00", `[{"v":[]}]`},
	} {
		f, s := compiled(t, Avro, `{"type":"record","name":"R","fields":[{"name":"v","type":`+c.typ+`,"default":`+c.value+`}]}`)
		f.wantBothWays(t, s, `{}`, c.payload, `{"v":`+c.back+`}`)
	}
}

func TestAvroMismatches(t *testing.T) {
	for _, c := range []struct{ schema, json, field, reason string }{
		{avroOrder, `{}`, "id", "missing"},
		{avroOrder, `{"id":1,"nite":"x"}`, "nite", "no such field"},
		{avroOrder, `{"id":1,"id":2}`, "id", "twice"},
		{avroOrder, `{"id":2147483648}`, "id", "32 bits"},
		{avroOrder, `{"id":1.5}`, "id", "whole number"},
		{avroOrder, `{"id":"1"}`, "id", "whole number"},
		{avroOrder, `{"id":1,"note":5}`, "note", "null or a string"},
		{avroOrder, `{"id":1,"note":{"string":"a","more":1}}`, "note", "null or a string"},
		{avroOrder, `{"id":1,"state":"OLD"}`, "state", "one of NEW, PAID"},
		{avroOrder, `{"id":1,"items":[{"price":1},{"price":0.001}]}`, "items[1].price", "2 after"},
		{avroOrder, `{"id":1} x`, "", "needs JSON"},
		{avroOrder, `{"id":1} "`, "", "needs JSON"},
		{avroOrder, "{\"id\":1}\x00", "", "needs JSON"},
		{avroOrder, `{"id":1,}`, "", "needs JSON"},
		{avroOrder, `{"id":01}`, "", "needs JSON"},
		{avroOrder, ``, "", "needs JSON"},
		{avroPets, `{"tricks":"sit"}`, "tricks", "whole number"},
		{`"string"`, `bare`, "", "double quotes"},
		{`"string"`, "\"\xff\"", "", "UTF-8"},
		{`"string"`, `"\ud83d"`, "", "surrogate"},
		{`["null","int"]`, `{"int":"x"}`, "", "null or a whole number"},
		{`["null",` + avroUUID + `,{"type":"fixed","name":"F","size":2}]`, `{"F":"AA=="}`, "", "2 bytes, not 1"},
		{`"float"`, `1e39`, "", "range"},
		{`"double"`, `"1"`, "", "a number"},
		{`"bytes"`, `"!"`, "", "base64"},
		{`{"type":"fixed","name":"F","size":2}`, `"AA=="`, "", "2 bytes, not 1"},
		{avroMoney, `1e28`, "", "28 digits before"},
		{avroMoney, `1e999999999`, "", "28 digits before"},
		{avroMoney, `"1,5"`, "", "a decimal"},
		{avroDuration, `"P1D"`, "", "months, days"},
		{avroDuration, `{"days":-1}`, "days", "from 0"},
		{logical("string", "uuid"), `"00010203-0405-0607-0809-0a0b0c0d0e0f-"`, "", "a UUID"},
		{logical("int", "date"), `"2026-02-30"`, "", `such as "2026-01-31"`},
		{logical("long", "timestamp-millis"), `"2026-01-01T00:00:00"`, "", `such as "2026-01-31T14:30:00Z"`},
		{logical("long", "timestamp-millis"), `"2026-01-01T00:00:00.0001Z"`, "", "round it"},
		{logical("long", "timestamp-nanos"), `"2026-01-01T00:00:00.0000000001Z"`, "", "round it"},
		{logical("int", "time-millis"), `"00:00:00,0000000001"`, "", "round it"},
		{logical("long", "timestamp-nanos"), `"2300-01-01T00:00:00Z"`, "", "outside the years"},
		{avroList, strings.Repeat(`{"next":`, 300) + "null" + strings.Repeat("}", 300), "next.next", "200 deep"},
	} {
		_, s := compiled(t, Avro, c.schema)
		wantMismatch(t, s, c.json, c.field, c.reason)
	}
}

func TestAvroUnionsCannotTakeExponentialTime(t *testing.T) {
	_, s := compiled(t, Avro, `{"type":"record","name":"A","fields":[{"name":"n","type":["null","A",
		{"type":"record","name":"B","fields":[{"name":"n","type":["null","A","B"]}]}]}]}`)
	_, err := s.Encode(nil, []byte(strings.Repeat(`{"n":`, 100)+"1"+strings.Repeat("}", 100)))
	wantProblem(t, err, problem.SchemaMismatch, "name each branch")

	// Here each name could be a tag as well as a field.
	_, s = compiled(t, Avro, `{"type":"record","name":"n","fields":[{"name":"n","type":["null","n"]}]}`)
	_, err = s.Encode(nil, []byte(strings.Repeat(`{"n":`, 100)+"1"+strings.Repeat("}", 100)))
	wantProblem(t, err, problem.SchemaMismatch, "name each branch")
}

func TestAvrosOwnJSON(t *testing.T) {
	for _, c := range []struct{ schema, json, payload string }{
		{avroOrder, `{"id":1,"note":{"string":"a"},"state":"NEW","items":[{"price":"\u0000\u0096"}]}`, "02 020261 00 0204009600"},
		{`["string","bytes"]`, `{"bytes":"ÿA"}`, "02 04ff41"},
		{`["null",` + logical("long", "timestamp-millis") + `]`, `{"long":1000}`, "02 d00f"},
		{avroDuration, `"aaaabbbbcccc"`, "616161616262626263636363"},
	} {
		_, s := compiled(t, Avro, c.schema)
		if got, err := s.EncodeTagged(nil, []byte(c.json)); err != nil || !bytes.Equal(got, wire(s.ID, c.payload)) {
			t.Errorf("EncodeTagged(%s) = %x, %v; want %s", c.json, got, err, c.payload)
		}
	}
	_, s := compiled(t, Avro, `"bytes"`)
	_, err := s.EncodeTagged(nil, []byte(`"€"`))
	wantProblem(t, err, problem.SchemaMismatch, "code points")
	_, s = compiled(t, Avro, `{"type":"bytes","logicalType":"decimal","precision":6,"scale":2}`)
	for _, json := range []string{`"12.50"`, `""`, `"\u000f\u0042\u0040"`} {
		_, err = s.EncodeTagged(nil, []byte(json))
		wantProblem(t, err, problem.SchemaMismatch, "at most 6 digits")
	}
	for _, json := range []string{`12.50`, `"\u0004\u00e2"`} {
		if got, err := s.EncodeTagged(nil, []byte(json)); !bytes.Equal(got, wire(s.ID, "04e2")) {
			t.Errorf("EncodeTagged(%s) = %x, %v", json, got, err)
		}
	}
}

func TestAvroThatWouldBeWrittenOtherwiseKeepsItsBytes(t *testing.T) {
	for _, c := range []struct {
		schema, payload, json string
		fits                  bool
	}{
		{`{"type":"array","items":"int"}`, "03 04 0204 00", "[1,2]", true},
		{`{"type":"array","items":"int"}`, "02 02 02 04 00", "[1,2]", true},
		{`"int"`, "8200", "1", true},
		{`"double"`, "010000000000f87f", `"NaN"`, true},
		{avroMoney, "000001", "0.01", true},
		{avroMoney, "ffff", "-0.01", true},
		{avroMoney, "", "0.00", false},
		{avroFixedMoney, "7fffffff", "21474836.47", false},
		{logical("string", "uuid"), "0278", `"x"`, false},
		{`"int"`, "02 0000", "1", false},
		{`"string"`, "04 61ff", "\"a\ufffd\"", false},
	} {
		f, s := compiled(t, Avro, c.schema)
		f.wantOriginal(t, s, c.payload, c.json, c.fits)
	}
}

func TestAvroSchemasThatOnlyALenientParserTakes(t *testing.T) {
	record := func(fields string) string { return `{"type":"record","name":"R","fields":[` + fields + `]}` }
	for _, c := range []struct{ schema, json, payload string }{
		{`{"type":"record","name":"Value","namespace":"shop-db.public.2024 orders","fields":[{"name":"unit price \"€\"","type":"int"}]}`, `{"unit price \"€\"":1}`, "02"},
		{`{"type":"enum","name":"1st","symbols":["in stock","n/a"],"default":"gone"}`, `"n/a"`, "02"},
		{`["int",{"type":"fixed","name":"a\"b","size":1},"string"]`, `{"string":"AA=="}`, "04 0841413d3d"},
		{`["string",{"type":"fixed","name":"a\"b","size":1}]`, `{"a\"b":"AA=="}`, "02 00"},
		{record(`{"name":"a","type":"int","aliases":["b-1","a"],"order":"up","doc":7},{"name":"b-1","type":{"type":"int","aliases":7}}`), `{"a":1,"b-1":2}`, "02 04"},
		{record(`{"name":"a","type":"Later"},{"name":"b","type":{"type":"enum","name":"Later","symbols":["X"]}}`), `{"a":"X","b":"X"}`, "00 00"},
		{record(`{"name":"a","type":{"type":"enum","name":"E","symbols":["X"]}},{"name":"b","type":{"type":"E"}},{"name":"c","type":{"type":"enum","name":"E","symbols":["X"]}}`), `{"a":"X","b":"X","c":"X"}`, "00 00 00"},
		{`{"type":"error","name":"n.R","fields":[{"name":"a","type":{"type":"fixed","name":"F","namespace":"","size":0}},{"name":"b","type":"F"}]}`, `{"a":"","b":""}`, ""},
		{"/* of \"ids\" */ {\"type\":\"int\", // small\n\"doc\":\"http://x/*\"}", "1", "02"},
		{`{"type":{"type":"int"}}`, "1", "02"},
		// An invalid logical type is its base type.
		{`{"type":"bytes","logicalType":"decimal","scale":2}`, `"AgU="`, "0205"},
		{`{"type":"bytes","logicalType":"decimal","precision":"4"}`, `"AgU="`, "0205"},
		{`{"type":"bytes","logicalType":"decimal","precision":2,"scale":3}`, `"AgU="`, "0205"},
		{`{"type":"bytes","logicalType":"decimal","precision":4,"scale":-1}`, `"AgU="`, "0205"},
		{`{"type":"fixed","name":"F","size":2,"logicalType":"decimal","precision":5}`, `"AgU="`, "0205"},
		{`{"type":"fixed","name":"F","size":2,"logicalType":"decimal","precision":4}`, `517`, "0205"},
		{`{"type":"fixed","name":"F","size":2,"logicalType":"uuid"}`, `"AgU="`, "0205"},
		{`{"type":"fixed","name":"F","size":2,"logicalType":"duration"}`, `"AgU="`, "0205"},
		{`{"type":"double","logicalType":"decimal","precision":4}`, `1.0`, "000000000000f03f"},
		{logical("int", "timestamp-millis"), "1", "02"},
		{logical("long", "date"), "1", "02"},
		{`{"type":"long","logicalType":7}`, "1", "02"},
	} {
		f := newFixture(t)
		f.forge("s", Avro, c.schema)
		f.wantBothWays(t, f.lookup(t, Ref{Subject: "s"}), c.json, c.payload, "")
	}
}

func TestABadAvroDefaultOnlyMakesItsFieldRequired(t *testing.T) {
	for _, c := range []struct{ typ, bad, json, payload string }{
		{`"string"`, `null`, `"a"`, "0261"},
		{`"int"`, `"0"`, `1`, "02"},
		{`["null","int"]`, `"null"`, `null`, "00"},
		{`["null","int"]`, `{"int":1}`, `1`, "0202"},
		{`{"type":"enum","name":"E","symbols":["X"]}`, `"Y"`, `"X"`, "00"},
		{`{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}`, `"0.00"`, `0.01`, "0201"},
		{`{"type":"array","items":"R"}`, `[{}]`, `[]`, "00"},
	} {
		f, s := compiled(t, Avro, `{"type":"record","name":"R","fields":[{"name":"v","type":`+c.typ+`,"default":`+c.bad+`}]}`)
		f.wantBothWays(t, s, `{"v":`+c.json+`}`, c.payload, "")
		wantMismatch(t, s, `{}`, "v", "missing")
	}
}

func TestAvroDefaultsCannotFillTheMemory(t *testing.T) {
	text := `{"type":"record","name":"R0","fields":[{"name":"a","type":"int","default":1}]}`
	for i := range 40 {
		text = fmt.Sprintf(`{"type":"record","name":"R%d","fields":[{"name":"a","type":%s,"default":{}},{"name":"b","type":"R%d","default":{}}]}`, i+1, text, i)
	}
	_, s := compiled(t, Avro, text)
	wantMismatch(t, s, `{}`, "a", "missing")
}

func TestAvroSchemasThatDescribeNoEncoding(t *testing.T) {
	for text, reason := range map[string]string{
		`"Missing"`: "not defined", `"array"`: "not defined", `{"type":"array"}`: "missing", `7`: "missing", `{`: "EOF",
		`["int","int"]`: "twice", `[["int"]]`: "is a union", `{"type":"fixed","name":"F"}`: "no size", `{"type":"record","fields":[]}`: "no name",
		`{"type":"record","name":"R"}`: "fields", `{"type":"record","name":"R","fields":[{"name":"a","type":"int"},{"name":"a","type":"int"}]}`: "twice",
	} {
		_, err := compile(source(Avro, text, nil), nil)
		wantProblem(t, err, problem.InvalidSchema, reason)
	}
}

func TestCorruptAvro(t *testing.T) {
	for _, c := range []struct{ schema, payload, reason string }{
		{`"int"`, "", "too soon"},
		{`"int"`, "8080808020", "does not allow"},
		{`"boolean"`, "02", "does not allow"},
		{`["null","int"]`, "04", "does not allow"},
		{`"string"`, "01", "too soon"},
		{`"string"`, "feffffffffffffff7f 61", "too soon"},
		{`["null","int"]`, "00", "not Kafka's null"},
		{`"null"`, "", "not Kafka's null"},
		{`{"type":"array","items":"null"}`, "feffffffffffffff7f", "would grow"},
		{`{"type":"array","items":"null"}`, "ffffffffffffffffff01 00", "would grow"},
		{`{"type":"array","items":"null"}`, strings.Repeat("feff3f", 20), "would grow"},
		{avroMoney, "a01f" + strings.Repeat("01", 2000), "digits"},
		{avroList, strings.Repeat("02", 300) + "00", "200 deep"},
	} {
		f, s := compiled(t, Avro, c.schema)
		f.wantUndecodable(t, wire(s.ID, c.payload), c.reason)
	}
}

func TestAvroReferences(t *testing.T) {
	f := newFixture(t)
	f.seed("n.Unit", Avro, `{"type":"enum","name":"Unit","namespace":"n","symbols":["G","KG"]}`)
	f.seed("n.Net", Avro, `{"type":"record","name":"Net","namespace":"n","fields":[{"name":"unit","type":"Unit","default":"KG"}]}`, "n.Unit")
	f.seed("Tare", Avro, `{"type":"record","name":"Tare","fields":[{"name":"größe","type":"n.Unit"}]}`, "n.Unit")
	s := f.lookup(t, f.seed("union", Avro, `["n.Net","Tare"]`, "n.Net", "Tare"))
	f.wantBothWays(t, s, `{}`, "00 02", `{"unit":"KG"}`)
	f.wantBothWays(t, s, `{"größe":"G"}`, "02 00", "")
	f.wantBothWays(t, f.lookup(t, f.seed("alias", Avro, `"n.Unit"`, "n.Unit")), `"KG"`, "02", "")
}
