// Package console is the web page at /. It uses only the public API.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"time"

	swagger "github.com/swaggest/swgui/v5/static"

	"nullgate/internal/problem"
)

//go:embed web
var web embed.FS

const (
	ownFilesOnly = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
	// Trusted Types, with no policy allowed, make the browser refuse to turn any string into markup.
	consolePolicy = ownFilesOnly + "img-src 'self'; require-trusted-types-for 'script'; trusted-types 'none'"
	// Swagger UI renders Markdown, and keeps its icons in its style sheet.
	referencePolicy = ownFilesOnly + "img-src 'self' data:"
)

// Serve answers a request for / or for a file under /console/.
func Serve(w http.ResponseWriter, r *http.Request) error {
	header := w.Header()
	name := strings.TrimPrefix(r.URL.Path, "/console/")
	files, folder, suffix, policy := fs.FS(web), "web/", "", consolePolicy
	switch name {
	case "/":
		name = "index.html"
	case "", "index.html": // relative, like the page's own links, so that a proxy may add a prefix
		header.Set("Location", "../")
		w.WriteHeader(http.StatusFound)
		return nil
	case "reference.html":
		policy = referencePolicy
	case "swagger-ui-bundle.js", "swagger-ui.css":
		files, folder, suffix = swagger.FS, "", ".gz"
	}
	content, err := fs.ReadFile(files, folder+name+suffix)
	if err != nil {
		return problem.RouteNotFound.New("the console has no file %.100q; its page is at /", name)
	}
	if suffix == ".gz" { // which every browser takes
		header.Set("Content-Encoding", "gzip")
	}
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache") // or an upgrade would mix old modules with new
	header.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return nil
}
