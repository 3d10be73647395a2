package handlers

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"nullgate/internal/config"
)

// The tags of a header are all that it holds, and each is found again in any longer list.
func FuzzEntityTags(f *testing.F) {
	f.Add(`W/"a,b" , ,"é",`)
	separators := strings.NewReplacer(" ", "", "\t", "", ",", "")
	f.Fuzz(func(t *testing.T, header string) {
		tags := parseEntityTags(header)
		if tags == nil || header == "*" {
			return
		}
		if separators.Replace(strings.Join(tags, "")) != separators.Replace(header) || 2*len(tags) != strings.Count(header, `"`) {
			t.Fatalf("got %q", tags)
		}
		if longer := parseEntityTags(header + `,"last"`); !slices.Equal(longer, append(tags, `"last"`)) {
			t.Fatalf("with one more tag, got %q", longer)
		}
	})
}

// A reply has no coding that its caller did not name, or has ruled out.
func FuzzAcceptEncoding(f *testing.F) {
	f.Add("br, GZIP ; q=0.5, *;q=0.1")
	f.Fuzz(func(t *testing.T, header string) {
		coding := preferredCoding(header)
		if coding == nil {
			return
		}
		if !strings.Contains(strings.ToLower(header), coding.name) && !strings.Contains(header, "*") {
			t.Fatalf("got %s", coding.name)
		}
		if preferredCoding(header+","+coding.name+"\t; Q=0.0") == coding {
			t.Fatalf("got %s at a weight of 0", coding.name)
		}
	})
}

// A key is the same bare and in quotes, and only printable ASCII makes one.
func FuzzIdempotencyKey(f *testing.F) {
	f.Add(`order\17`)
	f.Add(`a "b", c`)
	server := &Server{Parts: Parts{Settings: new(config.Settings)}}
	server.Settings.IdempotencyWindow = 1
	read := func(header string) (string, bool) {
		r := &http.Request{Method: http.MethodPost, URL: new(url.URL), Header: http.Header{"Idempotency-Key": {header}}}
		c := &call{r: r, server: server, route: new(route)}
		key := c.idempotency().Key
		return key, c.query.Err == nil
	}
	f.Fuzz(func(t *testing.T, key string) {
		valid := key != "" && len(key) <= maxIdempotencyKey && !strings.ContainsFunc(key, func(c rune) bool { return c < ' ' || c > '~' })
		if got, ok := read(`"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(key) + `"`); ok != valid || ok && got != key {
			t.Fatalf("in quotes: got %q, %v", got, ok)
		}
		if got, ok := read(key); !strings.HasPrefix(key, `"`) && (ok != (valid && !strings.ContainsAny(key, ` ",`)) || got != key) {
			t.Fatalf("bare: got %q, %v", got, ok)
		}
	})
}
