package console

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"nullgate/internal/problem"
)

func get(t *testing.T, path, etag string) *httptest.ResponseRecorder {
	t.Helper()
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), "GET", path, nil)
	r.Header.Set("If-None-Match", etag)
	if err := Serve(w, r); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return w
}

func TestFilesHaveTheirTypeAndAStrictPolicy(t *testing.T) {
	for _, file := range []struct{ path, contentType, encoding string }{
		{"/", "text/html", ""},
		{"/console/app.js", "text/javascript", ""},
		{"/console/styles/base.css", "text/css", ""},
		{"/console/reference.html", "text/html", ""},
		{"/console/swagger-ui-bundle.js", "text/javascript", "gzip"},
		{"/console/swagger-ui.css", "text/css", "gzip"},
	} {
		header := get(t, file.path, "").Header()
		if !strings.HasPrefix(header.Get("Content-Type"), file.contentType) || header.Get("Content-Encoding") != file.encoding {
			t.Errorf("%s: got headers %v, want type %q and encoding %q", file.path, header, file.contentType, file.encoding)
		}
		if policy := header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: the policy %q is not strict", file.path, policy)
		}
	}
}

func TestOnlyAnUnchangedFileIsNotSentAgain(t *testing.T) {
	etag := get(t, "/", "").Header().Get("ETag")
	if got := get(t, "/", etag).Code; got != http.StatusNotModified {
		t.Errorf("the same file: got %d, want 304", got)
	}
	if got := get(t, "/console/app.js", etag).Code; got != http.StatusOK {
		t.Errorf("another file: got %d, want 200", got)
	}
}

func TestTheFolderLeadsToThePage(t *testing.T) {
	if w := get(t, "/console/", ""); w.Code != http.StatusFound || w.Header().Get("Location") != "../" {
		t.Errorf("got %d to %q, want 302 to ../", w.Code, w.Header().Get("Location"))
	}
}

func TestAnythingElseIsNotFound(t *testing.T) {
	for _, path := range []string{"/console/missing.js", "/console/views", "/console/views/", "/console/../console.go", "/console/swagger-ui.js.gz"} {
		err := Serve(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), "GET", path, nil))
		if !errors.Is(err, problem.RouteNotFound) {
			t.Errorf("%s: got %v, want route_not_found", path, err)
		}
	}
}
