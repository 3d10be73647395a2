package schema

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"nullgate/internal/problem"
)

func TestLookup(t *testing.T) {
	f := newFixture(t)
	f.seed("a/b c", Avro, `"int"`)
	f.fake.SeedSchema("a/b c", 2, 7, sr.Schema{Schema: `{}`, Type: sr.TypeJSON})
	for range 2 {
		for ref, want := range map[Ref]Schema{
			{Subject: "a/b c"}:                {ID: 7, Type: JSONSchema, Subject: "a/b c", Version: 2},
			{Subject: "a/b c", Version: 1}:    {ID: 1, Type: Avro, Subject: "a/b c", Version: 1},
			{Subject: "x", Version: 9, ID: 1}: {ID: 1, Type: Avro},
		} {
			got := *f.lookup(t, ref)
			if got.codec = nil; got != want {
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
		decoder := f.NewDecoder()
		_, _, decodeErr := decoder.Decode(ctx, nil, wire(1, "02"))
		_, lookupErr := f.Lookup(ctx, ref)
		_, holdsErr := f.Holds(ctx, "s", 1)
		_, registerErr := f.Register(ctx, "s", Avro, `"int"`)
		for _, err := range []error{decodeErr, lookupErr, holdsErr, registerErr, f.Check(ctx)} {
			wantProblem(t, err, problem.RegistryUnavailable, c.detail)
		}
		f.fake.ClearInterceptors()
		if got, _, err := decoder.Decode(ctx, nil, wire(1, "02")); string(got) != "1" || f.Check(ctx) != nil {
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
	if n := f.requests.Load(); n != 1 {
		t.Errorf("made %d requests; want 1, for id 5", n)
	}
}

func TestDecoderFollowsManySchemas(t *testing.T) {
	f := newFixture(t)
	decoder := f.NewDecoder()
	const schemas = 20
	for i := range schemas {
		f.seed(strconv.Itoa(i), Avro, fmt.Sprintf(`{"type":"enum","name":"E","symbols":["S%d"]}`, i+1))
	}
	for i := range 3 * schemas {
		id := i*7%schemas + 1
		if got, result, err := decoder.Decode(t.Context(), nil, wire(id, "00")); string(got) != fmt.Sprintf(`"S%d"`, id) || result.SchemaID != id {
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
