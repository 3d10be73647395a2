package ingest

import (
	"mime"
	"net/http"
	"strings"

	"nullgate/internal/codec"
	"nullgate/internal/problem"
)

// Envelope is what a body has around its values.
type Envelope string

// The envelopes.
const (
	Records     Envelope = "true"
	Plain       Envelope = "false"
	Raw         Envelope = "raw"
	Form        Envelope = "form"
	CloudEvents Envelope = "cloudevents"
)

// envelopes has the decoders that go by the envelope, and not by the media type.
var envelopes = map[Envelope]func(mediaType string, o *Options) (codec.Decoder, error){
	Raw:         func(_ string, o *Options) (codec.Decoder, error) { return o.raw(), nil }, //nolint:unparam // the table's signature
	Form:        form,
	CloudEvents: cloudEvents,
}

func (o *Options) raw() codec.Raw {
	return codec.Raw{JSONFormat: &o.JSON, EmptyIsTombstone: o.EmptyIsTombstone}
}

func form(mediaType string, o *Options) (codec.Decoder, error) {
	decoder := &codec.Form{JSONFormat: &o.JSON, Charset: o.Charset}
	if mediaType == "multipart/form-data" {
		_, stated, _ := mime.ParseMediaType(o.Header.Get("Content-Type"))
		decoder.Boundary = stated["boundary"]
	}
	if decoder.Boundary == "" && mediaType != "application/x-www-form-urlencoded" {
		return nil, problem.UnsupportedMediaType.New("envelope=form takes application/x-www-form-urlencoded, or multipart/form-data with a boundary, and not %.60q", mediaType)
	}
	return decoder, nil
}

const cloudEventsType = "application/cloudevents"

// ImpliedEnvelope is that of a request for which neither it nor its topic names one.
func ImpliedEnvelope(mediaType string, header http.Header) Envelope {
	if strings.HasPrefix(mediaType, cloudEventsType) || header["Ce-Specversion"] != nil {
		return CloudEvents
	}
	return Records
}

func cloudEvents(mediaType string, o *Options) (codec.Decoder, error) {
	decoder := &codec.CloudEvents{Raw: o.raw(), Header: o.Header}
	switch format, structured := strings.CutPrefix(mediaType, cloudEventsType); {
	case !structured:
	case format == "+json":
		decoder.Mode = codec.StructuredMode
	case format == "-batch+json":
		decoder.Mode = codec.BatchMode
	default:
		return nil, problem.UnsupportedMediaType.New("of the formats of CloudEvents, only JSON is supported, and not %.60q; send the event in binary mode", mediaType)
	}
	return decoder, nil
}

// TakesText reports whether a decoder is to be given UTF-8, and not the body's bytes as they came.
func TakesText(decoder codec.Decoder) bool {
	switch d := decoder.(type) {
	case codec.Raw, *codec.Form:
		return false
	case *codec.CloudEvents:
		return d.Mode != codec.BinaryMode
	}
	return true
}
