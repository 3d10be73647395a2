package handlers

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"nullgate/internal/codec"
	"nullgate/internal/ingest"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/stream"
)

// syntax is what a body's type says of it.
type syntax int

const (
	untyped syntax = iota // lines, unless that is ambiguous
	lines
	jsonLines
	jsonDocument
)

// input says how to read a body of records.
type input struct {
	syntax  syntax
	charset codec.Charset
	lines   codec.LineFormat
	json    *codec.JSONFormat
	// lineOptions says that the request set one, and so knows that it sends lines.
	lineOptions bool
}

func (c *call) input(options *ingest.Options) (in input, err error) {
	q := &c.query
	mediaType, charset := c.mediaType()
	switch mediaType {
	case "", "application/x-www-form-urlencoded": // curl's default
	case "text/plain", "text/tab-separated-values":
		in.syntax = lines
	case "application/x-ndjson", "application/jsonl", "application/ndjson", "application/x-jsonlines":
		in.syntax = jsonLines
	case "application/json":
		in.syntax = jsonDocument
	default:
		if in.syntax = jsonDocument; !strings.HasSuffix(mediaType, "+json") {
			return in, problem.UnsupportedMediaType.New("Content-Type %.60q is not supported; send lines as text/plain, or records as application/json or application/x-ndjson", mediaType)
		}
	}
	if in.charset, err = c.charset(charset); err != nil {
		return in, err
	}
	in.lines, in.json = q.lineFormat(), q.jsonFormat(options)
	for _, p := range [...]*part{&keyPart, &valuePart} {
		if format, given := q.given(p.format); given && !strings.EqualFold(format, string(codec.Schema)) {
			q.fail(problem.InvalidParameter.New("on a write, %s can only be schema; send binary data as JSON with %s_base64", p.format, p.name))
		}
	}
	if in.syntax > lines {
		return in, nil
	}
	if _, given := q.given("envelope"); given && in.json.Plain {
		return in, problem.UnsupportedMediaType.New("envelope=false is for JSON; use curl --json @FILE URL, or add -H 'Content-Type: application/x-ndjson' for one value a line")
	}
	in.lineOptions = slices.ContainsFunc(q.params, func(p param) bool { return slices.Contains(lineOptions, p.name) })
	return in, in.lines.Validate()
}

var readParameters = regexp.MustCompile(`^(from|last|follow|limit|partitions|format|events|tombstones|group|filter|header|key\.prefix)=[^\n]*$`)

// lineDecoder returns the decoder of the body's lines. The start of the body is
// enough to tell whether an untyped one is ambiguous.
func (in *input) lineDecoder(text []byte) (codec.LineDecoder, error) {
	if in.syntax == jsonLines {
		return in.json, nil
	}
	if in.syntax == untyped {
		if reason := in.lines.Ambiguity(text, in.lineOptions); reason != "" {
			return nil, problem.AmbiguousBody.New("%s", reason)
		}
		if !in.lineOptions && readParameters.Match(text) {
			return nil, problem.AmbiguousBody.New("the body looks like the parameters of a read, which curl -d posts unless you add -G. To store it, add -H 'Content-Type: text/plain'")
		}
	}
	return new(in.lines), nil
}

func (in *input) decode(text []byte, w *ingest.Write) error {
	if len(text) == 0 {
		return problem.InvalidBody.New("the body is empty; with curl, send a file by --data-binary @FILE")
	}
	if in.syntax == jsonDocument {
		return w.AddJSON(text, in.json)
	}
	decoder, err := in.lineDecoder(text)
	if err != nil {
		return err
	}
	return w.AddLines(text, decoder)
}

func (s *Server) produce(c *call) error {
	options := c.writeOptions()
	options.Atomic = c.query.bool("atomic", false)
	dryRun, each := c.query.bool("dry_run", false), oneOf(&c.query, "results", "summary", "each") == "each"
	in, err := c.input(&options)
	if err != nil {
		return err
	}
	w, err := c.beginWrite(options)
	if err != nil {
		return err
	}
	defer w.Close()
	text, err := c.readText(w, in.charset)
	if err != nil {
		return err
	}
	if err := in.decode(text, w); err != nil {
		return err
	}
	if dryRun {
		return c.preview(w)
	}
	return c.store(w, each)
}

// beginWrite starts a write, once every parameter has been read.
func (c *call) beginWrite(options ingest.Options) (*ingest.Write, error) {
	if err := c.query.done(); err != nil {
		return nil, err
	}
	return c.server.Writes.Begin(options)
}

// store writes the records and replies with the receipt.
func (c *call) store(w *ingest.Write, each bool) error {
	receipt := ingest.NewReceipt(c.topic)
	if err := receipt.Add(w, w.Store(c.r.Context())); err != nil {
		return err
	}
	var records []byte
	if each {
		records = jsonArray(w.Placed(), func(dst []byte, r *record.Record) []byte {
			dst = strconv.AppendInt(append(dst, `{"partition":`...), int64(r.Partition), 10)
			return append(strconv.AppendInt(append(dst, `,"offset":`...), r.Offset, 10), '}')
		})
	}
	c.reply(http.StatusOK, typeJSON, receipt.JSON(records))
	return nil
}

// preview replies with the records that would be written.
func (c *call) preview(w *ingest.Write) error {
	if err := w.Check(c.r.Context()); err != nil {
		return err
	}
	w.Preview()
	receipt, size := ingest.NewReceipt(c.topic), 0
	receipt.EmptyLines = int64(w.EmptyLines)
	for _, r := range w.Placed() {
		if size += r.Size(); r.IsTombstone() {
			receipt.Tombstones++
		}
	}
	const escaped = 6 // the most that JSON makes of a byte
	if err := w.Lease.Take(escaped * size); err != nil {
		return err
	}
	json, decode := codec.NewRecordJSON(c.topic, codec.Auto, codec.Auto), stream.NewDecode(c.r.Context(), c.server.Registry, w.KeySchema != nil, w.ValueSchema != nil)
	var err error
	records := jsonArray(w.Placed(), func(dst []byte, r *record.Record) []byte {
		if decode != nil && err == nil { // to show it as a read would
			r, err = decode(r)
		}
		return json.Append(dst, r)
	})
	if err == nil {
		c.reply(http.StatusOK, typeJSON, receipt.JSON(records))
	}
	return err
}

func jsonArray(records []record.Record, appendOne func([]byte, *record.Record) []byte) []byte {
	array := []byte{'['}
	for i := range records {
		if i > 0 {
			array = append(array, ',')
		}
		array = appendOne(array, &records[i])
	}
	return append(array, ']')
}
