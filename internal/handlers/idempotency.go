package handlers

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"nullgate/internal/ingest"
	"nullgate/internal/problem"
)

const maxIdempotencyKey = 255

// idempotency reads the Idempotency-Key, which is a structured field's string or else bare.
func (c *call) idempotency() *ingest.Idempotency {
	values := c.r.Header["Idempotency-Key"]
	if len(values) == 0 || c.server.Settings.IdempotencyWindow == 0 || c.r.Method == http.MethodGet || c.r.Method == http.MethodHead {
		return nil
	}
	if c.route.is(signed) { // the delivery id stands in its place
		return nil
	}
	key, valid := values[0], bareKey.MatchString(values[0])
	if quotedKey.MatchString(key) {
		key, valid = unescapeKey.Replace(key[1:len(key)-1]), true
	}
	if len(values) > 1 || !valid || len(key) > maxIdempotencyKey {
		c.query.Fail(problem.InvalidHeader.New("Idempotency-Key must be given once, with 1 to %d printable ASCII characters, such as a UUID; put it in quotes if it has spaces, commas or quotes", maxIdempotencyKey))
	}
	if dryRun.Get(&c.query) {
		return nil
	}
	// Neither the order of the parameters counts, nor those that do not change what is stored or replied.
	meaning := []string{c.r.Method, c.r.URL.Path, c.MediaType(), c.headerList("If-Match"), c.headerList("If-None-Match")}
	var args []string
	for _, arg := range c.query.Request {
		// An upload is known by its decoded text, and may have stopped for want of its charset.
		if arg.Spec != accessToken.Spec && arg.Spec != progress.Spec && arg.Spec != atomically.Spec && (arg.Spec != charset.Spec || c.route.pattern != uploadPath) {
			args = append(args, arg.Name+"="+arg.Text)
		}
	}
	slices.Sort(args)
	return &ingest.Idempotency{Key: key, Request: fmt.Sprintf("%q", append(meaning, args...))}
}

// receipt tells how far a write came whose reply was never read, as after a cancelled upload.
func (s *Server) receipt(c *call) error {
	if s.Settings.IdempotencyWindow == 0 {
		return problem.RouteNotFound.New("this gateway keeps no receipts, since its --idempotency-window is 0")
	}
	req := c.NewWrite()
	req.Idempotency = &ingest.Idempotency{Key: c.PathValue("idempotency_key")}
	stored, err := s.Writes.Stored(c.r.Context(), req)
	if err != nil {
		return err
	}
	return c.ReplyJSON(http.StatusOK, stored)
}

var (
	bareKey     = regexp.MustCompile(`^[!#-+\--~]+$`)
	quotedKey   = regexp.MustCompile(`^"([ !#-\[\]-~]|\\["\\])+"$`)
	unescapeKey = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
)
