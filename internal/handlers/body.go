package handlers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nullgate/internal/codec"
	"nullgate/internal/ingest"
	"nullgate/internal/problem"
)

const (
	// minRate is the slowest that a body may come, in bytes a second, after a
	// head start of one stall timeout.
	minRate = 8 << 10
	// selfDiscarded is how much of an unread body net/http reads past by itself.
	selfDiscarded = 256 << 10
)

// body reads a request's body under deadlines. Its errors are problems.
type body struct {
	call *call
	read int64
	// endless bodies may pause for as long as they like.
	endless bool
	ended   atomic.Bool
	// lingers says that the reply went out before the body had ended.
	lingers bool
}

func (b *body) start(c *call) {
	b.call = c
	b.ended.Store(c.r.ContentLength == 0)
}

func (b *body) makeEndless() {
	b.endless = true
	_ = b.call.control.SetReadDeadline(time.Time{})
	_ = b.call.control.EnableFullDuplex() // HTTP/2 always is
}

func (b *body) Read(p []byte) (int, error) {
	c := b.call
	if b.read > 0 && !b.endless && !b.ended.Load() {
		earned := time.Duration(b.read/minRate) * time.Second
		_ = c.control.SetReadDeadline(c.started.Add(min(time.Since(c.started), earned) + c.server.Settings.StallTimeout))
	}
	n, err := c.r.Body.Read(p)
	b.read += int64(n)
	c.series.Received.Add(float64(n))
	if err == nil {
		return n, nil
	}
	b.ended.Store(true)
	switch {
	case errors.Is(err, io.EOF):
		return n, io.EOF
	case errors.Is(err, os.ErrDeadlineExceeded):
		return n, problem.BodyTimeout.New("the body stalled, or came at under %d bytes a second; to send records as they arise, POST them to /stream", minRate)
	}
	return n, problem.InvalidBody.New("the body was cut off after %d bytes", b.read)
}

// abandon prepares for a reply to a body that has not been read to its end.
func (b *body) abandon() {
	c := b.call
	small := c.r.ContentLength >= 0 && c.r.ContentLength <= selfDiscarded
	if !b.endless && (small || b.ended.Load()) {
		return
	}
	b.lingers = true
	b.closeAfterwards()
	_ = c.control.EnableFullDuplex()
	patience := c.server.Settings.StallTimeout
	if c.server.draining.Err() != nil { // a silent upload must not hold up the stop
		patience = time.Second
	}
	_ = c.control.SetReadDeadline(time.Now().Add(patience))
}

// closeAfterwards keeps what is left of the body from being read as a request.
func (b *body) closeAfterwards() {
	if b.call.r.ProtoMajor == 1 { // in HTTP/2 the header would end other streams too
		b.call.Header().Set("Connection", "close")
	}
}

// linger reads the rest of an abandoned body. Many clients read no reply until
// they have sent everything, and closing on them would lose it. A body of no
// stated length may never end, so it gets one stall timeout in all.
func (b *body) linger() {
	c := b.call
	if !b.lingers || b.ended.Load() || b.read == 0 && c.r.Header.Get("Expect") != "" {
		return
	}
	b.endless = c.r.ContentLength < 0
	_, _ = io.Copy(io.Discard, b)
}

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
