package ingest

import (
	"cmp"
	"net/http"
	"strings"

	"nullgate/internal/codec"
	"nullgate/internal/problem"
)

// Options are a request's say in how its body is read. Each format uses its own.
type Options struct {
	Lines codec.LineFormat
	JSON  codec.JSONFormat
	Table codec.TableFormat
	// These say that the request itself, and not its topic, set a line option, or envelope=false. A topic's split counts as that too.
	LinesGiven, PlainGiven bool
	// These name a parameter of the request that only a table takes, and one that no table takes.
	TableOnly, NotForTables string
	// IdleSeparator is a fault if the body is lines.
	IdleSeparator error

	// Envelope says what is around a value. With any but Records and Plain, the media type chooses nothing.
	Envelope Envelope
	Header   http.Header
	Charset  codec.Charset
	// EmptyIsTombstone is for Raw and CloudEvents.
	EmptyIsTombstone bool
}

// formats has the decoder of each media type.
var formats = map[string]func(*Options) (codec.Decoder, error){
	"":                                  untyped,
	"application/x-www-form-urlencoded": untyped, // curl's default
	"application/octet-stream":          untyped, // a generated client's
	"text/plain":                        lines,
	"text/tab-separated-values":         tabSeparated,
	"text/csv":                          csvTable,
	"application/x-ndjson":              jsonLines,
	"application/ndjson":                jsonLines,
	"application/jsonl":                 jsonLines,
	"application/x-jsonlines":           jsonLines,
	"application/json":                  jsonDocument,
}

// NewDecoder returns the decoder of a media type, which is in lower case.
func NewDecoder(mediaType string, options *Options) (codec.Decoder, error) {
	format := formats[mediaType]
	if envelope := envelopes[options.Envelope]; envelope != nil {
		return envelope(mediaType, options)
	} else if mediaType == "text/plain" && options.PlainGiven { // which is all that sendBeacon can send a string as
		format = jsonDocument
	}
	if format == nil && strings.HasSuffix(mediaType, "+json") {
		format = jsonDocument
	}
	if format == nil {
		return nil, problem.UnsupportedMediaType.New("Content-Type %.60q is not supported; send lines as text/plain, a table as text/csv, records as application/json or application/x-ndjson, or any body as one value with envelope=raw", mediaType)
	}
	decoder, err := format(options)
	if _, isTable := decoder.(*codec.Table); err == nil && !isTable {
		err = options.refuseTableOnly()
	}
	return decoder, err
}

func jsonDocument(o *Options) (codec.Decoder, error) { return &o.JSON, nil }
func lines(o *Options) (codec.Decoder, error)        { return codec.NewLines(&o.Lines), o.checkLines() }

func jsonLines(o *Options) (codec.Decoder, error) {
	if o.JSON.Plain && o.JSON.Split != nil {
		return nil, problem.InvalidParameter.New("split is for one JSON document, and NDJSON has a value on each line already; set split=false, or send application/json").With("parameter", "split")
	}
	return codec.NewLines(&o.JSON), nil
}

func untyped(o *Options) (codec.Decoder, error) {
	return codec.NewUntyped(&o.Lines, o.LinesGiven), o.checkLines()
}

func csvTable(o *Options) (codec.Decoder, error) {
	if o.NotForTables != "" {
		return nil, problem.InvalidParameter.New("%s is not for tables; leave it out, and name columns with key.column and value.column", o.NotForTables).With("parameter", o.NotForTables)
	}
	return codec.NewTable(o.Table)
}

// tabSeparated is a table if a column is named. A request's line options outweigh its topic's columns.
func tabSeparated(o *Options) (codec.Decoder, error) {
	if o.Table.KeyColumn == "" && o.Table.ValueColumn == "" || o.TableOnly == "" && o.NotForTables != "" {
		return lines(o)
	}
	o.Table.PreferTabs = true
	return csvTable(o)
}

func (o *Options) checkLines() error {
	if o.PlainGiven {
		return problem.UnsupportedMediaType.New("envelope=false is for JSON; use curl --json @FILE URL, or add -H 'Content-Type: application/x-ndjson' for one value a line")
	}
	return cmp.Or(o.Lines.Validate(), o.IdleSeparator)
}

// NewKeyDecoder returns the decoder of a list of keys, for Erase.
func NewKeyDecoder(mediaType string, o *Options) (codec.Decoder, error) {
	var decoder codec.Decoder
	switch mediaType {
	case "text/csv", "text/tab-separated-values":
		o.Table.KeysOnly, o.Table.PreferTabs = true, mediaType != "text/csv"
		return csvTable(o)
	case "text/plain":
		decoder = codec.NewLines(codec.KeyLines{})
	case "", "application/x-www-form-urlencoded", "application/octet-stream":
		decoder = codec.UntypedKeys{}
	case "application/json":
		decoder = &codec.KeyArray{JSONFormat: o.JSON}
	default:
		return nil, problem.UnsupportedMediaType.New("Content-Type %.60q is not a list of keys; send one a line as text/plain, an array as application/json, or a table as text/csv", mediaType)
	}
	return decoder, o.refuseTableOnly()
}

func (o *Options) refuseTableOnly() error {
	if o.TableOnly == "" {
		return nil
	}
	return problem.InvalidParameter.New("%s is for tables; add -H 'Content-Type: text/csv'", o.TableOnly).With("parameter", o.TableOnly)
}
