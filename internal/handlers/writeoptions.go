package handlers

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"

	"nullgate/internal/codec"
	"nullgate/internal/ingest"
	"nullgate/internal/kafka"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/schema"
)

// writeOptions reads what every write takes.
func (c *call) writeOptions() ingest.Options {
	q := &c.query
	return ingest.Options{
		Topic:       c.topic,
		Caller:      c.caller,
		Placement:   parsed(q, "partition", ingest.Placement{}, parsePlacement),
		Partitioner: oneOf(q, "partitioner", kafka.Murmur2, kafka.CRC32, kafka.FNV1a),
		KeySchema:   c.schemaChoice(&keyPart),
		ValueSchema: c.schemaChoice(&valuePart),
		Trace:       c.trace(),
	}
}

func parsePlacement(text string) (ingest.Placement, error) {
	switch text {
	case "auto":
		return ingest.Placement{Override: true, Partition: record.AnyPartition}, nil
	case "all":
		return ingest.Placement{Everywhere: true}, nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return ingest.Placement{}, errors.New("must be a partition's number, auto or all")
	}
	return ingest.Placement{Override: true, Partition: int32(n)}, nil
}

// part names the parameters that keys and values each have.
type part struct{ name, format, subject, version, id string }

var (
	keyPart   = part{"key", "key.format", "key.subject", "key.version", "key.schema.id"}
	valuePart = part{"value", "value.format", "value.subject", "value.version", "value.schema.id"}
)

// format reads a part's format. Where the operator chose a schema, that stands.
func (c *call) format(p *part) codec.Format {
	format := oneOf(&c.query, p.format, codec.Auto, codec.String, codec.Base64, codec.Schema)
	if c.schemaEnforced(p) && format != codec.Schema {
		c.query.fail(problem.InvalidParameter.New("the operator has set %s=schema on this topic; leave the parameter out", p.format))
	}
	if format == codec.Schema && c.server.Registry == nil {
		c.query.fail(problem.InvalidParameter.New("%s=schema needs a registry; start the gateway with --schema-registry", p.format))
	}
	return format
}

func (c *call) schemaEnforced(p *part) bool {
	format, _ := c.query.ofTopic(p.format)
	return codec.Format(format) == codec.Schema
}

// schemaChoice returns nil for a part that is written as it comes.
func (c *call) schemaChoice(p *part) *ingest.SchemaChoice {
	q := &c.query
	if c.format(p) != codec.Schema {
		for _, name := range [...]string{p.subject, p.version, p.id} {
			if _, given := q.given(name); given {
				q.fail(problem.InvalidParameter.New("%s has no effect without %s=schema", name, p.format))
			}
		}
		return nil
	}
	choice := &ingest.SchemaChoice{Enforced: c.schemaEnforced(p), Ref: schema.Ref{
		Subject: c.topic + "-" + p.name,
		Version: int(q.number(p.version, 0, 1, math.MaxInt32)),
		ID:      int(q.number(p.id, 0, 1, math.MaxInt32)),
	}}
	if subject, ok := q.lookup(p.subject); ok {
		choice.Ref.Subject = subject
	}
	if choice.Enforced {
		_, version := q.ofTopic(p.version)
		_, id := q.ofTopic(p.id)
		choice.Pinned = version || id
		for _, name := range [...]string{p.subject, p.version, p.id} {
			if _, given := q.given(name); given && (choice.Pinned || name == p.subject) {
				q.fail(problem.InvalidParameter.New("the operator has chosen this topic's %s schema; leave %s out", p.name, name))
			}
		}
	}
	return choice
}

var traceparent = regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)

// trace returns the request's W3C trace context as record headers, if wanted.
func (c *call) trace() (headers []record.Header) {
	if !c.server.Settings.Traceparent {
		return nil
	}
	if parent := c.r.Header.Get("Traceparent"); traceparent.MatchString(parent) {
		headers = append(headers, record.Header{Key: "traceparent", Value: []byte(parent)})
		if state := c.r.Header.Get("Tracestate"); state != "" && len(state) <= 512 {
			headers = append(headers, record.Header{Key: "tracestate", Value: []byte(state)})
		}
	}
	return slices.Clip(headers)
}

// lineOptions are the parameters of the line format.
var lineOptions = []string{
	"parse.key", "key.separator", "parse.headers", "headers.delimiter", "headers.separator", "headers.key.separator",
	"ignore.error", "null.marker", "keep.empty.lines",
}

// lineLayout reads the options that writing and printing lines share.
func (q *query) lineLayout() codec.LineFormat {
	f := codec.DefaultLineFormat
	f.KeySeparator = q.separator("key.separator", f.KeySeparator)
	f.HeadersDelimiter = q.separator("headers.delimiter", f.HeadersDelimiter)
	f.HeadersSeparator = q.separator("headers.separator", f.HeadersSeparator)
	f.HeadersKeySeparator = q.separator("headers.key.separator", f.HeadersKeySeparator)
	f.KeepEmptyLines = q.bool("keep.empty.lines", false)
	f.Marker = q.bytes("null.marker")
	return f
}

func (q *query) separator(name string, otherwise []byte) []byte {
	if text, ok := q.lookup(name); ok {
		return codec.UnescapeSeparator(text)
	}
	return otherwise
}

func (q *query) lineFormat() codec.LineFormat {
	f := q.lineLayout()
	f.ParseKey, f.ParseHeaders, f.IgnoreError = q.bool("parse.key", false), q.bool("parse.headers", false), q.bool("ignore.error", false)
	if marker, ok := q.ofTopic("null.marker"); ok && f.Marker == nil {
		f.Marker = append(codec.Marker{}, marker...)
	}
	return f
}

// jsonFormat takes its marker from the request alone: JSON has a null of its
// own, and a topic's marker would turn what a read returned into a tombstone.
func (q *query) jsonFormat(options *ingest.Options) *codec.JSONFormat {
	f := &codec.JSONFormat{
		Marker:    q.bytes("null.marker"),
		Plain:     !q.bool("envelope", true),
		KeyField:  parsed(q, "key.field", nil, codec.ParsePointer),
		KeySchema: options.KeySchema != nil, ValueSchema: options.ValueSchema != nil,
	}
	if _, given := q.given("key.field"); given && !f.Plain {
		q.fail(problem.InvalidParameter.New("key.field takes the key from a plain value; add envelope=false"))
	}
	return f
}
