package handlers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"mime"
	"slices"
	"strconv"
	"strings"

	"nullgate/internal/codec"
	"nullgate/internal/ingest"
	"nullgate/internal/param"
	"nullgate/internal/problem"
)

func envelopeParam() param.Of[ingest.Envelope] {
	named := param.Choice("envelope", "", ingest.Records, ingest.Plain, ingest.Raw, ingest.Form, ingest.CloudEvents)
	return named.Rewrite(func(text string) string {
		if truth, err := strconv.ParseBool(strings.TrimSpace(text)); err == nil {
			return strconv.FormatBool(truth)
		}
		return text
	})
}

// parseSplit returns nil for false.
func parseSplit(text string) (*codec.Pointer, error) {
	switch strings.ToLower(text) {
	case "true":
		return codec.WholeDocument, nil
	case "false":
		return nil, nil
	}
	if pointer, err := codec.ParsePointer(text); err == nil {
		return pointer, nil
	}
	return nil, errors.New("must be true, false, or a JSON Pointer to an array, such as /alerts")
}

// newRecordsWrite is NewWrite for a body of records in one of our own formats, or in its sender's.
func (c *call) newRecordsWrite() (req *ingest.Request, err error) {
	req = c.NewWrite()
	text, badCharset := c.TextBody()
	options := c.bodyOptions(req)
	options.Charset = text.Charset
	if req.Decoder, err = ingest.NewDecoder(c.MediaType(), options); err != nil {
		return nil, cmp.Or(badCharset, err)
	}
	form, isForm := req.Decoder.(*codec.Form)
	if ingest.TakesText(req.Decoder) {
		req.Body = text
	} else if !isForm {
		badCharset = nil
	}
	if req.Idempotency != nil {
		req.Idempotency.Request += c.headersThatAreStored(options)
		if isForm {
			req.Idempotency.Boundary = form.Boundary
		}
	}
	return req, badCharset
}

// bodyOptions reads how a body is decoded, and refuses what the request sets to no effect.
func (c *call) bodyOptions(req *ingest.Request) *ingest.Options {
	q := &c.query
	kind, set := envelope.Lookup(q)
	if !set {
		kind = ingest.ImpliedEnvelope(c.MediaType(), c.r.Header)
	}
	// JSON has a null of its own, so a topic's marker would turn what a read returned into a tombstone.
	marker, _ := nullMarker.In(q.Request)
	o := &ingest.Options{
		Envelope: kind, Header: c.r.Header, EmptyIsTombstone: empty.Get(q) == "tombstone",
		Lines: lineFormat(q), LinesGiven: q.Request.AnyOf(lineParams...) != "", PlainGiven: kind == ingest.Plain && (q.Request.AnyOf(envelope.Spec) != "" || split.Get(q) != nil),
		JSON: codec.JSONFormat{Marker: marker, Plain: kind == ingest.Plain, Split: split.Get(q), KeySchema: req.Key.Schema, ValueSchema: req.Value.Schema},
	}
	c.addTableOptions(o)
	o.IdleSeparator = cmp.Or(idleSeparator(q, parseKey, keySeparator.Spec), idleSeparator(q, parseHeaders, headersDelimiter.Spec, headersSeparator.Spec, headersKeySeparator.Spec))
	refuse := func(name, why string) {
		if name != "" {
			q.Fail(problem.InvalidParameter.New("%s %s", name, why).With("parameter", name))
		}
	}
	switch kind {
	case ingest.Records:
		refuse(q.Request.AnyOf(plainParams...), "is for a value that comes with no record around it; set envelope=false for JSON, or another envelope")
		return o
	case ingest.Plain:
	default:
		refuse(q.Request.AnyOf(framingParams...), "has no effect with envelope="+string(kind)+"; leave it out, or set envelope=true")
		q.Refuse(o.JSON.Split != nil && q.Request.AnyOf(split.Spec) != "", "split takes a JSON array apart; set envelope=false")
	}
	if kind == ingest.Plain || kind == ingest.Form {
		refuse(q.Request.AnyOf(empty.Spec), "is for envelope=raw and envelope=cloudevents")
	}
	if o.PlainGiven && c.MediaType() == "text/plain" {
		refuse(q.Request.AnyOf(framingParams...), "is for lines, but with envelope=false the body is JSON; leave it out, or set envelope=true")
	}
	if kind == ingest.Plain && !o.PlainGiven && !strings.Contains(c.MediaType(), "json") { // the topic's envelope is for its JSON
		refuse(q.Request.AnyOf(plainParams...), "is for JSON; add -H 'Content-Type: application/json'")
		return o
	}
	c.addKeyOptions(&o.JSON)
	return o
}

// addKeyOptions reads where a plain value's key comes from. The request's choice stands in place of its topic's.
func (c *call) addKeyOptions(f *codec.JSONFormat) {
	q := &c.query
	source := cmp.Or(q.Request.AnyOf(keySources...), q.Topic.AnyOf(keySources...))
	q.Refuse(q.Request.Count(keySources...) > 1, "key, key.header and key.field each say where the key is; give one")
	f.KeyOptional = keyMissing.Get(q) == "null"
	switch source {
	case givenKey.Name:
		f.Key = givenKey.Get(q)
	case keyField.Name:
		f.KeyField = keyField.Get(q)
	case keyHeader.Name:
		name := keyHeader.Get(q)
		switch values := c.r.Header.Values(name); {
		case q.Request.AnyOf(keyHeader.Spec) != "" && credential.MatchString(strings.ToLower(name)): // which a proxy may have added
			q.Fail(problem.InvalidParameter.New("key.header names %.60s, which may hold a credential or a cookie, and so is never stored unless the operator sets that for the topic", name))
		case len(values) == 1:
			f.Key = append([]byte{}, values[0]...)
		case len(values) > 1 || !f.KeyOptional:
			q.Fail(problem.InvalidHeader.New("key.header names %.60s, which the request must have once; send it, or set key.missing=null to store the record with no key", name))
		}
	}
}

// headersThatAreStored is the part of a request's meaning that is neither in its URL nor in its body.
func (c *call) headersThatAreStored(o *ingest.Options) (meaning string) {
	if o.JSON.Key != nil {
		meaning = strconv.Quote(string(o.JSON.Key))
	}
	if o.Envelope != ingest.CloudEvents {
		return meaning
	}
	for _, name := range slices.Sorted(maps.Keys(c.r.Header)) {
		if strings.HasPrefix(name, "Ce-") {
			meaning += fmt.Sprintf("%s%q", name, c.r.Header[name])
		}
	}
	return meaning
}

// addTableOptions reads how a body is decoded if it is a table.
func (c *call) addTableOptions(options *ingest.Options) {
	q := &c.query
	// A topic's marker is for its lines, and whoever saved the spreadsheet may not know of it.
	marker, _ := nullMarker.In(q.Request)
	options.Table = codec.TableFormat{KeyColumn: keyColumn.Get(q), ValueColumn: valueColumn.Get(q), Separator: csvSeparator.Get(q), Marker: marker}
	given := q.Request
	if kind, _ := envelope.In(given); kind == ingest.Records { // which only sets a topic's envelope aside
		given = given.Without(envelope.Spec)
	}
	options.TableOnly, options.NotForTables = given.AnyOf(tableParams...), given.AnyOf(nonTableParams...)
	if c.MediaType() == "text/csv" { // RFC 4180 lets the type say that the first row is data
		_, stated, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type"))
		q.Refuse(strings.EqualFold(stated["header"], "absent"), "Content-Type says header=absent, but a table needs a header row; add one")
	}
}

// idleSeparator is the fault of a separator for a part of the line that nothing says to parse.
// The whole line would be a value, and a line that was meant as a tombstone would delete nothing.
func idleSeparator(q *param.Query, parse param.Of[bool], separators ...*param.Spec) error {
	name := q.Request.AnyOf(separators...)
	if _, stated := parse.Lookup(q); stated || name == "" {
		return nil
	}
	return problem.InvalidParameter.New("%s has no effect without %s=true; add that, or leave it out", name, parse.Name).With("parameter", name)
}

func lineFormat(q *param.Query) codec.LineFormat {
	return codec.LineFormat{
		ParseKey: parseKey.Get(q), ParseHeaders: parseHeaders.Get(q), IgnoreError: ignoreError.Get(q), KeepEmptyLines: keepEmptyLines.Get(q),
		KeySeparator: keySeparator.Get(q), HeadersDelimiter: headersDelimiter.Get(q), HeadersSeparator: headersSeparator.Get(q),
		HeadersKeySeparator: headersKeySeparator.Get(q), Marker: nullMarker.Get(q),
	}
}
