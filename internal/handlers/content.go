package handlers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nullgate/internal/codec"
	"nullgate/internal/ingest"
	"nullgate/internal/problem"
)

// mediaType returns the body's type, in lower case, and its charset, if named.
func (c *call) mediaType() (mediaType, charset string) {
	header := c.r.Header.Get("Content-Type")
	if !strings.Contains(header, ";") {
		return strings.ToLower(header), ""
	}
	mediaType, params, _ := mime.ParseMediaType(header)
	return cmp.Or(mediaType, header), params["charset"]
}

// charset returns the charset that the query names, else the type's, else the topic's.
func (c *call) charset(ofType string) (codec.Charset, error) {
	given, _ := c.query.given("charset")
	ofTopic, _ := c.query.ofTopic("charset")
	name := cmp.Or(given, ofType, ofTopic)
	if name == "" {
		return codec.Charset{}, nil
	}
	return codec.ParseCharset(name)
}

// readBytes reads the whole body, decompressed, into w.
func (c *call) readBytes(w *ingest.Write) ([]byte, error) {
	declared := int(min(max(c.r.ContentLength, 0), int64(c.server.Settings.MaxBodyBytes)))
	if err := c.caller.AdmitBytes(declared); err != nil {
		return nil, err
	}
	content, size := io.Reader(&c.body), c.r.ContentLength
	if c.r.Header.Get("Content-Encoding") != "" {
		// Compressed input that yields nothing must end too.
		inflated, err := c.inflate(http.MaxBytesReader(nil, io.NopCloser(content), 2*int64(c.server.Settings.MaxBodyBytes)+1024))
		if err != nil {
			return nil, err
		}
		defer inflated.Close()
		content, size = inflated, -1
	}
	data, err := w.ReadBody(content, size)
	if err == nil && len(data) > declared {
		err = c.caller.AdmitBytes(len(data) - declared)
	}
	return data, err
}

// readText is readBytes for text, which it returns as UTF-8.
func (c *call) readText(w *ingest.Write, charset codec.Charset) ([]byte, error) {
	data, err := c.readBytes(w)
	if err != nil {
		return nil, err
	}
	charset, mark := charset.Override(data)
	if w.Charset = charset; charset.IsUTF8() {
		return data[mark:], nil
	}
	return w.ReadBody(charset.NewReader(bytes.NewReader(bytes.Clone(data[mark:]))), -1)
}

// maxDocument is the size of a body that holds settings and not records.
const maxDocument = 256 << 10

// readDocument reads a small JSON body, if there is one, whatever its stated
// type. It is called once every parameter has been read.
func (c *call) readDocument(into any, example string) error {
	if err := c.query.done(); err != nil {
		return err
	}
	limited := &io.LimitedReader{R: &c.body, N: maxDocument + 1}
	decoder := json.NewDecoder(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	err := decoder.Decode(into)
	if err == nil && decoder.More() {
		err = errors.New("something follows the object")
	}
	switch _, told := errors.AsType[*problem.Problem](err); {
	case limited.N == 0:
		return problem.BodyTooLarge.New("this body may have %d bytes", maxDocument)
	case told:
		return err
	case err != nil && !errors.Is(err, io.EOF):
		return problem.InvalidBody.New("the body must be JSON such as %s: %v", example, err)
	}
	return nil
}
