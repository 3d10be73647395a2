package schema

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

func TestLookup(t *testing.T) {
	f := newFixture(t)
	f.seed("a/b c", Avro, `"int"`)
	f.fake.SeedSchema("a/b c", 2, 7, sr.Schema{Schema: `{}`, Type: sr.TypeJSON})
	for range 2 {
		for ref, want := range map[Ref]*Schema{
			{Subject: "a/b c"}:                {ID: 7, Type: JSONSchema, Subject: "a/b c", Version: 2},
			{Subject: "a/b c", Version: 1}:    {ID: 1, Type: Avro, Subject: "a/b c", Version: 1},
			{Subject: "x", Version: 9, ID: 1}: {ID: 1, Type: Avro},
		} {
			if got := f.lookup(t, ref); got.ID != want.ID || got.Type != want.Type || got.Subject != want.Subject || got.Version != want.Version {
				t.Errorf("Lookup(%v) = %+v; want %+v", ref, got, want)
			}
		}
	}
	if n := f.requests.Load(); n != 3 {
		t.Errorf("made %d requests for 3 schemas", n)
	}
	for _, ref := range []Ref{{}, {Subject: "x"}, {Subject: ".."}, {Subject: "../config"}, {Subject: "a/b c", Version: 3}, {Subject: "a/b c", Version: -1}, {ID: 9}, {ID: -1}} {
		_, err := f.Lookup(t.Context(), ref)
		wantProblem(t, err, problem.SchemaNotFound, ref.String())
	}
}

func TestInlineSchemas(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	_, err := f.Find(ctx, "s", Avro, `"int"`)
	wantProblem(t, err, problem.SchemaNotFound, `"s"`)
	_, err = f.Lookup(ctx, Ref{Subject: "s"})
	wantProblem(t, err, problem.SchemaNotFound, `"s"`)
	f.wantUndecodable(t, wire(1, "02"), "no schema id 1")
	_, err = f.Register(ctx, "s", Avro, `"integer"`)
	wantProblem(t, err, problem.InvalidSchema, "integer")
	if must(f.Holds(ctx, "s", 1)) || f.fake.SubjectExists("s") {
		t.Fatal("the subject exists too soon")
	}

	// None of those refusals outlives the registration.
	s := must(f.Register(ctx, "s", Avro, `"int"`))
	if s.ID != 1 || s.Version != 1 || must(f.Find(ctx, "s", Avro, `"int"`)).ID != 1 || f.lookup(t, Ref{Subject: "s"}).ID != 1 || !must(f.Holds(ctx, "s", 1)) {
		t.Errorf("registered %+v, but it is not found as id 1", s)
	}
	f.wantBothWays(t, s, "1", "02", "")
	before := f.requests.Load()
	must(f.Register(ctx, "s", Avro, `"int"`))
	must(f.Find(ctx, "s", Avro, `"int"`))
	must(f.Holds(ctx, "s", 1))
	if f.requests.Load() != before {
		t.Error("asked the registry again")
	}
	if must(f.Holds(ctx, "other", 1)) {
		t.Error("another subject holds the id")
	}

	f.fake.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		registers := strings.HasSuffix(r.URL.Path, "/versions")
		if registers {
			http.Error(w, `{"error_code":409,"message":"incompatible with version 1"}`, http.StatusConflict)
		}
		return registers
	})
	_, err = f.Register(ctx, "s", Avro, `"string"`)
	wantProblem(t, err, problem.InvalidSchema, "incompatible with version 1")
}

func TestFailingRegistryIsNeverAnAnswer(t *testing.T) {
	for _, c := range []struct {
		status       int
		body, detail string
	}{
		{500, `{"error_code":50001}`, "HTTP 500"},
		{429, ``, "HTTP 429"},
		{404, `<html>no such page</html>`, "HTTP 404"},
		{401, `{"error_code":40101}`, "credentials"},
		{403, `{"error_code":40301}`, "credentials"},
		{200, `<html>sign in</html>`, "unavailable"},
		{200, `{}`, "unavailable"},
	} {
		f, ctx := newFixture(t), t.Context()
		ref := f.seed("s", Avro, `"int"`)
		f.fake.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			http.Error(w, c.body, c.status)
			return true
		})
		decoder := f.decoder()
		_, _, decodeErr := decoder.Decode(ctx, nil, wire(1, "02"), nil)
		_, lookupErr := f.Lookup(ctx, ref)
		_, holdsErr := f.Holds(ctx, "s", 1)
		_, registerErr := f.Register(ctx, "s", Avro, `"int"`)
		for _, err := range []error{decodeErr, lookupErr, holdsErr, registerErr, f.Check(ctx)} {
			wantProblem(t, err, problem.RegistryUnavailable, c.detail)
		}
		f.fake.ClearInterceptors()
		f.schemas.forget(Ref{}) // in place of waiting a second
		f.codecs.forget(digest{})
		if got, _, err := decoder.Decode(ctx, nil, wire(1, "02"), nil); string(got) != "1" || f.Check(ctx) != nil {
			t.Errorf("after the registry recovered: %s, %v", got, err)
		}
	}
}

func TestForeignBytes(t *testing.T) {
	f := newFixture(t)
	for _, stored := range []string{"", "\x00\x00\x00\x00", `{"secret":1}`} {
		f.wantUndecodable(t, []byte(stored), "wire format")
	}
	f.wantUndecodable(t, wire(0, ""), "no schema id 0")
	f.wantUndecodable(t, []byte("\x00\xff\xff\xff\xff"), "no schema id")
	for range 3 {
		f.wantUndecodable(t, wire(5, ""), "no schema id 5")
	}
	if n := f.requests.Load(); n != 2 {
		t.Errorf("made %d requests; want 2, for id 5 with the subject and without", n)
	}
}

func TestIdsBelongToTheirContext(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	for _, context := range []string{"", "eu"} {
		f.fake.SeedSchema(qualify(context, "E"), 1, 1, source(Avro, `{"type":"enum","name":"E","symbols":["in `+context+`"]}`, nil))
		f.fake.SeedSchema(qualify(context, "t-value"), 1, 2, source(Avro, `"E"`, []string{"E"}))
	}
	f.fake.SeedSchema(":.eu:linked-value", 1, 3, source(Avro, `["E"]`, []string{"E"}))
	for _, c := range []struct {
		topic  string
		choice Choice
		stored []byte
		want   string
	}{
		{"t", Choice{}, wire(2, "00"), `"in "`},
		{"t", Choice{Context: "eu"}, wire(2, "00"), `"in eu"`},
		{"other", Choice{Context: "eu"}, wire(2, "00"), `"in eu"`},
		{"t", Choice{Context: "eu", Strategy: RecordName}, wire(2, "00"), `"in eu"`},
		{"t", Choice{Ref: Ref{Subject: ":.eu:t-value"}}, wire(2, "00"), `"in eu"`},
		{"t", Choice{Context: "eu", Ref: Ref{Subject: ":.:t-value"}}, wire(2, "00"), `"in "`},
		{"linked", Choice{}, wire(3, "00 00"), `"in eu"`}, // the registry finds the context by the subject
	} {
		if got, result, err := f.NewDecoder(c.topic, "value", c.choice).Decode(ctx, nil, c.stored, nil); string(got) != c.want {
			t.Errorf("%s, %+v: got %s, %+v, %v; want %s", c.topic, c.choice, got, result, err, c.want)
		}
	}
	must(f.lookup(t, Ref{Subject: ":.eu:t-value"}).Encode(nil, []byte(`"in eu"`)))
	must(must(f.Versions(ctx, ":.eu:t-value"))[0].Encode(nil, []byte(`"in eu"`)))
	if !must(f.Holds(ctx, ":.eu:linked-value", 3)) || must(f.Holds(ctx, "linked-value", 3)) || must(f.Holds(ctx, ":.eu:E", 2)) {
		t.Error("Holds confuses the contexts")
	}
}

func TestAnIdIsFoundThoughTheRegistryRefusesTheSubject(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusForbidden} {
		f, s := compiled(t, Avro, `"int"`)
		f.fake.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Query().Has("subject") {
				w.WriteHeader(status)
			}
			return r.URL.Query().Has("subject")
		})
		f.wantDecoded(t, wire(s.ID, "02"), "1")
	}
}

func TestTheNamesThatStrategiesGoBy(t *testing.T) {
	for _, c := range []struct {
		language   Type
		text, name string
	}{
		{Avro, avroList, "n.L"},
		{Avro, avroUUID, ""},
		{Avro, avroPets, ""},
		{Protobuf, protoOrder, "shop.Order"},
		{JSONSchema, `{"type":["object","null"],"title":"Order"}`, "Order"},
		{JSONSchema, `true`, ""},
	} {
		f, s := compiled(t, c.language, c.text)
		if inline := must(f.NameOf(t.Context(), c.language, c.text)); inline != c.name || s.Name() != c.name {
			t.Errorf("%s is named %q, and inline %q; want %q", c.text, s.Name(), inline, c.name)
		}
	}
	_, err := newFixture(t).NameOf(t.Context(), Avro, avroList+strings.Repeat(" ", 256<<10))
	wantProblem(t, err, problem.InvalidSchema, "256 KiB")
}

// Any producer may send an inline schema, and linking one can take far more than its size.
func TestAnInlineProtobufSchemaIsNamedWithoutBeingLinked(t *testing.T) {
	if name, err := newFixture(t).NameOf(t.Context(), Protobuf, `package p; message M { Undefined u = 1; }`); name != "p.M" {
		t.Errorf("got %q, %v; want p.M", name, err)
	}
}

func TestAGUIDOrAHeaderNamesTheSchema(t *testing.T) {
	f, s := compiled(t, Protobuf, protoOrder)
	s = must(s.Message("Refund"))
	wired := must(s.Encode(nil, []byte(`{"full":true}`)))
	payload := s.Payload(wired)
	if len(s.Header()) != 1+16+2 {
		t.Fatalf("the header %x is not a GUID and the indexes", s.Header())
	}
	for _, c := range []struct{ stored, header, original []byte }{
		{payload, s.Header(), nil},
		{payload, s.prefix, nil},
		{append(s.Header(), payload...), nil, append(s.Header(), payload...)},
	} {
		got, result, err := f.decoder().Decode(t.Context(), nil, c.stored, c.header)
		if want := (record.Decoding{SchemaID: s.ID, Message: "shop.Refund", Original: string(c.original)}); string(got) != `{"full":true}` || result != want {
			t.Errorf("%x with the header %x: %s, %+v, %v", c.stored, c.header, got, result, err)
		}
	}
	if _, result, _ := f.decoder().Decode(t.Context(), nil, wired, []byte{}); !strings.Contains(result.Error, "header") {
		t.Errorf("an empty header gave %+v", result)
	}
	f.wantUndecodable(t, []byte("\x01 some secret bytes of no schema"), "GUID")
	f.fake.Intercept(func(w http.ResponseWriter, r *http.Request) bool { http.NotFound(w, r); return true })
	f.wantUndecodable(t, []byte("\x01 and a registry that has no GUIDs"), "GUID")
}

func TestDecoderFollowsManySchemas(t *testing.T) {
	f := newFixture(t)
	decoder := f.decoder()
	const schemas = 20
	for i := range schemas {
		f.seed(strconv.Itoa(i), Avro, fmt.Sprintf(`{"type":"enum","name":"E","symbols":["S%d"]}`, i+1))
	}
	for i := range 3 * schemas {
		id := i*7%schemas + 1
		if got, result, err := decoder.Decode(t.Context(), nil, wire(id, "00"), nil); string(got) != fmt.Sprintf(`"S%d"`, id) || result.SchemaID != id {
			t.Fatalf("id %d gave %s, %+v, %v", id, got, result, err)
		}
	}
}

func TestReferencesAreBounded(t *testing.T) {
	f := newFixture(t)
	f.forge("a", Avro, `"int"`, "b")
	f.forge("b", Avro, `"long"`, "a")
	f.forge("dangling", Avro, `"int"`, "gone")
	f.forge("huge", Avro, `"int"`+strings.Repeat(" ", maxSchemaBytes))
	for i := range maxReferenceDepth + 2 {
		f.forge("link"+strconv.Itoa(i), Avro, `"int"`, "link"+strconv.Itoa(i+1))
	}
	for subject, detail := range map[string]string{"a": "cycle", "dangling": `refers to "gone"`, "huge": "2 MiB", "link0": "32 deep"} {
		_, err := f.Lookup(t.Context(), Ref{Subject: subject})
		wantProblem(t, err, problem.InvalidSchema, detail)
	}
	f.wantUndecodable(t, wire(1, "02"), "cycle")
}
