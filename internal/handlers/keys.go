package handlers

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"nullgate/internal/codec"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/tombstone"
)

var urlSafe = strings.NewReplacer("+", "-", "/", "_", "=", "")

// pathKey returns the key that the path names. Base64 is for keys such as "..",
// which clients take out of a path however they are escaped.
func (c *call) pathKey() []byte {
	text := c.pathValue("*")
	if format, _ := c.query.given(keyPart.format); !strings.EqualFold(format, string(codec.Base64)) {
		return append([]byte{}, text...)
	}
	key, err := base64.RawURLEncoding.AppendDecode([]byte{}, []byte(urlSafe.Replace(text)))
	if err != nil {
		c.query.fail(problem.InvalidParameter.New("key.format=base64 says that the key in the path is base64, but it is not: %v", err))
	}
	return key
}

// writeKey serves PUT and DELETE.
func (s *Server) writeKey(c *call) error {
	key, options, deleting := c.pathKey(), c.writeOptions(), c.r.Method == http.MethodDelete
	options.MustExist = deleting // or a misspelt topic would look like a delete that worked
	w, err := c.beginWrite(options)
	if err != nil {
		return err
	}
	defer w.Close()
	r := w.Begin(0)
	if r.Key = key; !deleting {
		if r.Value, err = c.readBytes(w); err != nil {
			return err
		}
	}
	if err := w.Commit(nil); err != nil {
		return err
	}
	return c.store(w, false)
}

func (s *Server) getKey(c *call) error {
	v, key, keySchema := c.view(), c.pathKey(), c.schemaChoice(&keyPart)
	if err := c.open(v); err != nil {
		return err
	}
	ctx := c.r.Context()
	var err error
	if keySchema != nil {
		if key, err = keySchema.EncodeKey(ctx, s.Registry, 0, nil, key); err != nil {
			return err
		}
	}
	r, err := c.latest(ctx, v, key)
	if err != nil {
		return err
	}
	s.Metrics.Topic(c.topic).Read(1, 0, 0)
	c.replyValue(v, r)
	return nil
}

var errKeyNotFound = problem.KeyNotFound.New("the topic has no value for this key that the policy and the filters let through")

// latest returns the key's live record. One that is hidden looks just like none.
func (c *call) latest(ctx context.Context, v *view, key []byte) (*record.Record, error) {
	r, err := c.server.Reads.Latest(ctx, v.bounds, key)
	if decode := c.decoder(ctx, v); decode != nil && r != nil {
		r, err = decode(r)
	}
	switch {
	case err != nil:
		return nil, err
	case r == nil || v.chain.Hides(r):
		return nil, errKeyNotFound
	case r.IsTombstone():
		return nil, problem.KeyDeleted.New("the key was deleted by the tombstone at partition %d, offset %d", r.Partition, r.Offset).
			With("partition", r.Partition).With("offset", r.Offset)
	case v.chain.Select(r) != tombstone.Deliver:
		return nil, errKeyNotFound
	}
	return r, nil
}

func (c *call) replyValue(v *view, r *record.Record) {
	header := c.Header()
	contentType, form := []string{"application/octet-stream"}, ""
	if r.Decoded != nil && r.Decoded.Value.SchemaID != 0 && r.Decoded.Value.Error == "" {
		contentType, form = typeJSON, "-json"
	}
	tag := fmt.Sprintf(`"%x-%d-%d%s"`, v.bounds.Topic.ID[:8], r.Partition, r.Offset, form)
	header.Set("ETag", tag)
	header.Set("Cache-Control", "private, no-cache")
	header.Set("Record-Partition", strconv.Itoa(int(r.Partition)))
	header.Set("Record-Offset", strconv.FormatInt(r.Offset, 10))
	header.Set("Record-Timestamp", time.UnixMilli(r.Timestamp).UTC().Format("2006-01-02T15:04:05.000Z"))
	// The value is anybody's text. It must never run as a page of the console's origin.
	header["X-Content-Type-Options"] = noSniff
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	if known := c.r.Header.Get("If-None-Match"); known == "*" || strings.Contains(known, tag) {
		c.WriteHeader(http.StatusNotModified)
		return
	}
	c.reply(http.StatusOK, contentType, r.Value)
}
