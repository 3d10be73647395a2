// Package console is the web page at /.
package console

import (
	"net/http"
)

// Serve answers a request for / or for a file under /console/.
func Serve(w http.ResponseWriter, r *http.Request) error {
	http.Redirect(w, r, "/openapi.yaml", http.StatusFound)
	return nil
}
