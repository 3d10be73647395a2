package handlers

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"nullgate/internal/codec"
	"nullgate/internal/ingest"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/table"
)

// pathKey returns the key that the path names. Base64 is for keys such as "..",
// which clients take out of a path however they are escaped.
func (c *call) pathKey() []byte {
	text := c.PathValue("*")
	if format, _ := keyPart.format.In(c.query.Request); format != codec.Base64 {
		c.query.Refuse(text == "", "the path has no key after /keys/, as when a shell variable is unset; for the empty key, add key.format=base64")
		return append([]byte{}, text...)
	}
	key, err := codec.DecodeBase64([]byte(text))
	if err != nil {
		c.query.Fail(problem.InvalidParameter.New("key.format=base64 says that the key in the path is base64, but it is not: %v", err))
	}
	return key
}

// writeKey serves PUT and DELETE.
func (s *Server) writeKey(c *call) error {
	deletes := c.r.Method == http.MethodDelete
	req, key := c.keyRequest(deletes && c.r.Header["If-Match"] != nil)
	value := codec.Value{Key: key}
	if keepHeaders.Get(&c.query) {
		row, err := c.readKey(req, key)
		if err == nil {
			value.Headers = slices.Clip(row.Headers)
		} else if problem.From(err).Status != http.StatusNotFound {
			return err
		}
	}
	req.Decoder, req.OneKey = value, true
	req.Condition = c.condition()
	req.MustExist = deletes // or a misspelt topic would look like a delete that worked
	_, err := c.storeAndReply(req)
	return err
}

// keyRequest returns the call's write and its key. On a topic whose keys must fit a schema,
// base64 can still name a key as it is stored, for a call that only finds what is there already.
func (c *call) keyRequest(findsOnly bool) (*ingest.Request, []byte) {
	q, key := &c.query, c.pathKey()
	asked, _ := keyPart.format.In(q.Request)
	ofTopic, _ := keyPart.format.In(q.Topic)
	if !findsOnly || asked != codec.Base64 || ofTopic != codec.Schema {
		return c.NewWrite(), key
	}
	q.Request = q.Request.Without(keyPart.format.Spec)
	req := c.NewWrite()
	req.Key = ingest.Part{}
	return req, key
}

func (s *Server) getKey(c *call) error {
	row, err := c.readKey(c.keyRequest(true))
	if err == nil {
		c.replyValue(row)
	}
	return err
}

// readKey returns a key's row, which lasts until the reply is out.
func (c *call) readKey(req *ingest.Request, key []byte) (table.Row, error) {
	ctx, query := c.r.Context(), c.newQuery()
	if c.query.Err != nil {
		return table.Row{}, c.query.Err
	}
	if query.Scope != nil && req.Key.Schema {
		return table.Row{}, record.ErrSchemaKeys
	}
	forms, err := c.server.Writes.EncodeKey(ctx, req, key)
	if err != nil {
		return table.Row{}, err
	}
	lease := c.lease()
	c.afterReply(lease.Release)
	return c.server.Tables.Get(ctx, query, forms, &lease)
}

func (c *call) replyValue(r table.Row) {
	header := c.Header()
	contentType, decoded := []string{"application/octet-stream"}, r.Decoded != nil && r.Decoded.Value.SchemaID != 0 && r.Decoded.Value.Error == ""
	if decoded {
		contentType = typeJSON
	}
	tag := entityTag(r.Topic.ID, r.Partition, r.Offset, decoded)
	header.Set("ETag", tag)
	header.Set("Cache-Control", "private, no-cache")
	header.Set("Record-Partition", strconv.Itoa(int(r.Partition)))
	header.Set("Record-Offset", strconv.FormatInt(r.Offset, 10))
	header.Set("Record-Timestamp", time.UnixMilli(r.Timestamp).UTC().Format("2006-01-02T15:04:05.000Z"))
	if decoded && r.Decoded.Value.Message != "" {
		header.Set("Record-Message", r.Decoded.Value.Message)
	}
	// The value is anybody's text. It must never run as a page of the console's origin.
	header["X-Content-Type-Options"] = noSniff
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
	if c.hasVersion(tag) {
		c.WriteHeader(http.StatusNotModified)
		return
	}
	c.Reply(http.StatusOK, contentType, r.Value)
}
