package codec

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"mime/multipart"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzTable(f *testing.F) {
	f.Add("id,name\r\nk,\"a\"\"b\nc\"\r\n", uint8(3))
	f.Add("sep=;\nA title\nID;name\n;\nk;é", uint8(0))
	f.Fuzz(func(t *testing.T, text string, piece uint8) {
		if text == "" {
			return // an empty upload reaches no decoder
		}
		whole := newBatch()
		err := newTable(t, idAndName).Decode([]byte(text), whole)
		cut, cutErr := uploadTable(newTable(t, idAndName), text, func() int { return 1 + int(piece) }, 2)
		if got, want := fmt.Sprint(show(cut.Records), cutErr), fmt.Sprint(show(whole.Records), err); got != want {
			t.Fatalf("\n in pieces %s\n     whole %s", got, want)
		}
	})
}

// The standard parser is the judge of what a form holds.
func FuzzForm(f *testing.F) {
	f.Add("a=1&b=%22%0A+&a=%C3%A9&&c")
	f.Fuzz(func(t *testing.T, body string) {
		b := newBatch()
		if (&Form{JSONFormat: new(JSONFormat)}).Decode([]byte(body), b) != nil {
			return
		}
		var got map[string]any
		if err := json.Unmarshal(b.Records[0].Value, &got); err != nil {
			t.Fatalf("%s: %v", b.Records[0].Value, err)
		}
		fields, err := url.ParseQuery(strings.TrimRight(strings.TrimPrefix(body, "\ufeff"), jsonSpace))
		if err != nil {
			return // a semicolon
		}
		for name, values := range fields {
			if want := fmt.Sprint(values); fmt.Sprint(got[name]) != want && fmt.Sprint([]any{got[name]}) != want {
				t.Fatalf("%q is %q, want %q", name, got[name], values)
			}
		}
	})
}

func FuzzCloudEvents(f *testing.F) {
	const event = `{"specversion":"1.0","id":"1","source":"/s","type":"t","n":7,`
	f.Add(event+`"partitionkey":"k","data":{"a":[1]}}`, false)
	f.Add(`[`+event+`"data_base64":"AA=="},`+event+`"datacontenttype":"text/plain","data":"\n"}]`, true)
	f.Fuzz(func(t *testing.T, body string, batch bool) {
		b, events := newBatch(), CloudEvents{Raw: Raw{JSONFormat: new(JSONFormat)}, Mode: StructuredMode}
		if batch {
			events.Mode = BatchMode
		}
		if events.Decode([]byte(body), b) != nil {
			return
		}
		if !json.Valid([]byte(body)) || !utf8.ValidString(body) {
			t.Fatal("it was taken, and is not JSON")
		}
		for _, r := range b.Records {
			seen := map[string]int{}
			for _, h := range r.Headers {
				seen[h.Key]++
			}
			if len(seen) != len(r.Headers) || seen["ce_id"]*seen["ce_source"]*seen["ce_type"]*seen["ce_specversion"] != 1 {
				t.Fatalf("its headers are %v", seen)
			}
		}
	})
}

func FuzzSplit(f *testing.F) {
	f.Add(`{"x":[1],"a":[{"b":[]},"c\n",2e3],"y":{"a":1}}`)
	pointer, _ := ParsePointer("/a")
	f.Fuzz(func(t *testing.T, body string) {
		b := newBatch()
		if (&JSONFormat{Plain: true, Split: pointer}).Decode([]byte(body), b) != nil {
			return
		}
		var members map[string]json.RawMessage
		var elements []json.RawMessage
		if json.Unmarshal([]byte(body), &members) != nil || json.Unmarshal(members["a"], &elements) != nil || len(elements) != len(b.Records) {
			t.Fatalf("got %s", show(b.Records))
		}
		for i, element := range elements {
			var want, got any
			if json.Unmarshal(element, &want) != nil {
				continue // a number too large for Go
			}
			if got = string(b.Records[i].Value); element[0] != '"' {
				_ = json.Unmarshal(b.Records[i].Value, &got)
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("element %d is %s", i, b.Records[i].Value)
			}
		}
	})
}

// The standard parser is the judge of what a pointer finds.
func FuzzPointer(f *testing.F) {
	f.Add(`{"x":[1],"a/b":[{"~":"k\n"},2]}`, "/a~1b/0/~0")
	f.Fuzz(func(t *testing.T, body, text string) {
		pointer, err := ParsePointer(text)
		var want any
		if err != nil || !utf8.ValidString(body) || json.Unmarshal([]byte(body), &want) != nil {
			return
		}
		// It keeps the last of a repeated name, mends half a surrogate pair, and takes any depth.
		if again, _ := json.Marshal(want); bytes.Count(again, []byte(":")) != strings.Count(body, ":") || strings.Contains(body, `\u`) || len(body) > 2*MaxNesting {
			return
		}
		for _, step := range strings.Split(text, "/")[1:] {
			members, _ := want.(map[string]any)
			elements, _ := want.([]any)
			want = members[strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]
			for i, element := range elements {
				if fmt.Sprint(i) == step {
					want = element
				}
			}
		}
		var got any
		found := pointer.Find([]byte(body))
		if _, isString := want.(string); isString && found != nil {
			got = string(found)
		} else if found != nil {
			_ = json.Unmarshal(found, &got)
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("found %q, want %v", found, want)
		}
	})
}

// Whatever a field holds, a multipart form gives it back, and no shorter body is taken for a form.
func FuzzMultipartForm(f *testing.F) {
	f.Add("note", "a\r\n--b\"", uint16(70))
	f.Fuzz(func(t *testing.T, name, value string, cut uint16) {
		var body bytes.Buffer
		writer := multipart.NewWriter(&body)
		_ = writer.WriteField(name, value) // a buffer takes all
		_ = writer.Close()
		decode := func(body []byte) (fields map[string]string, err error) {
			b := newBatch()
			if err = (&Form{JSONFormat: new(JSONFormat), Boundary: writer.Boundary()}).Decode(body, b); err == nil {
				_ = json.Unmarshal(b.Records[0].Value, &fields)
			}
			return fields, err
		}
		whole := bytes.TrimSpace(body.Bytes())
		if fields, err := decode(whole[:int(cut)%len(whole)]); err == nil {
			t.Fatalf("a part of the body gave %q", fields)
		}
		fields, err := decode(whole)
		if got, found := fields[name]; err == nil && (!found || got != value) && !strings.ContainsAny(name, "\r\n") { // which the writer escapes
			t.Fatalf("got %q", fields)
		}
	})
}

// A list gives the same keys as a JSON array, as lines and in base64.
func FuzzKeyList(f *testing.F) {
	f.Add("007\n \n{\"key\":1}\né \n")
	f.Fuzz(func(t *testing.T, text string) {
		lines, array := newBatch(), newBatch()
		if NewLines(KeyLines{}).Decode([]byte(text), lines) != nil {
			return
		}
		keys := []string{}
		for key := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == '\r' || c == '\n' }) {
			if strings.Trim(key, " \t") != "" {
				keys = append(keys, key)
			}
		}
		asJSON, _ := json.Marshal(keys)
		if err := new(KeyArray).Decode(asJSON, array); err != nil || show(array.Records) != show(lines.Records) {
			t.Fatalf("\nas an array %s, %v\n   as lines %s", show(array.Records), err, show(lines.Records))
		}
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			if got, err := DecodeBase64(encoding.AppendEncode(nil, []byte(text))); err != nil || string(got) != text {
				t.Fatalf("from base64 %q, %v", got, err)
			}
		}
	})
}

// A saved read restores, even if its lines are decoded twice, but not once it has lost a record or its end.
func FuzzSavedRead(f *testing.F) {
	f.Add([]byte{0, 1, 2, 0, 0}, uint8(3), uint8(0))
	f.Fuzz(func(t *testing.T, kinds []byte, from, more uint8) {
		records := 0
		event := func(name string) string {
			return fmt.Sprintf(`{"event":%q,"cursor":"c","delivered":%d}`, name, records)
		}
		lines := []string{event(Ready)}
		for _, kind := range kinds {
			line := [...]string{`{"value":1}`, event(Checkpoint), " "}[kind%3]
			if kind%3 == 0 {
				records++
			}
			lines = append(lines, line)
		}
		lines = append(lines, event(End))
		restore := func(lines []string) (*Batch, error) {
			decoder, text, b := NewLines(new(JSONFormat)), []byte(strings.Join(lines, "\n")), newBatch()
			_ = decoder.Decode(text, newBatch()) // as before a wait for memory
			return b, cmp.Or(decoder.Decode(text, b), decoder.End())
		}
		if b, err := restore(lines); err != nil || len(b.Records) != records {
			t.Fatalf("got %d of %d records, %v", len(b.Records), records, err)
		}
		start := 1 + int(from)%(len(lines)-1)
		left := slices.Delete(slices.Clone(lines), start, min(start+1+int(more), len(lines)))
		if b, err := restore(left); err == nil && (len(b.Records) != records || left[len(left)-1] != event(End)) {
			t.Fatalf("%q was taken", left)
		}
	})
}
