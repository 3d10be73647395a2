package handlers

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nullgate/internal/codec"
	"nullgate/internal/ingest"
	"nullgate/internal/problem"
)

// MediaType returns the body's type, in lower case and without its parameters.
func (c *call) MediaType() string {
	mediaType, _, _ := strings.Cut(c.r.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// headerList returns a header that is a list, whether it came on one line or on several.
func (c *call) headerList(name string) string { return strings.Join(c.r.Header[name], ", ") }

// TextBody describes a body of text, in the charset that the query names, else the type's, else the topic's.
func (c *call) TextBody() (body ingest.Body, err error) {
	body = ingest.Body{Text: true, Charset: charset.Get(&c.query)}
	if header := c.r.Header.Get("Content-Type"); strings.Contains(header, ";") && c.query.Request.AnyOf(charset.Spec) == "" {
		if _, params, _ := mime.ParseMediaType(header); params["charset"] != "" {
			body.Charset, err = codec.ParseCharset(params["charset"])
		}
	}
	return body, err
}

// openBody gives a write's body the request's bytes.
func (c *call) openBody(body *ingest.Body) error {
	body.Reader, body.Size = &c.body, c.r.ContentLength
	body.Source, body.StallTimeout = &c.body, c.server.Settings.StallTimeout
	if body.Endless {
		c.body.makeEndless()
	}
	return c.decompress(body, strings.ToLower(c.headerList("Content-Encoding")))
}

// maxDocument is the size of a body that holds settings and not records.
const maxDocument = 256 << 10

// readDocument reads a small JSON body, if there is one, whatever its stated type.
func (c *call) readDocument(into any, example string) error {
	limited := &io.LimitedReader{R: &c.body, N: maxDocument + 1}
	decoder := json.NewDecoder(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	err := decoder.Decode(into)
	if err == nil {
		_, err = decoder.Token()
		if _, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax || err == nil {
			err = errors.New("something follows the object")
		}
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok { // whose own message speaks of Go's types
		err = fmt.Errorf("%s cannot be this %.60s", cmp.Or(wrong.Field, "the body"), wrong.Value)
	}
	switch _, isProblem := errors.AsType[*problem.Problem](err); {
	case limited.N == 0:
		return problem.BodyTooLarge.New("this body may have %d bytes", maxDocument)
	case isProblem:
		return err
	case err != nil && !errors.Is(err, io.EOF):
		return problem.InvalidBody.New("the body must be JSON such as %s: %v", example, err)
	}
	return nil
}
