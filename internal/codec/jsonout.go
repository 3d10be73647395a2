package codec

import (
	"encoding/base64"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"nullgate/internal/record"
)

// Format says how a key or a value is shown.
type Format string

// The formats. Auto embeds JSON objects and arrays, and uses base64 only for
// bytes that are not text.
const (
	Auto   Format = "auto"
	String Format = "string"
	Base64 Format = "base64"
	Schema Format = "schema"
)

// RecordJSON writes records in the form that JSONFormat reads back to the same
// bytes. It is for one goroutine.
type RecordJSON struct {
	key, value Format
	topic      []byte // from the end of the headers to the partition's number
	standard   bool

	validator jx.Decoder
	second    int64 // the last second written, and its text
	clock     []byte
}

// NewRecordJSON returns a writer of one topic's records.
func NewRecordJSON(topic string, key, value Format) *RecordJSON {
	return &RecordJSON{
		key: key, value: value,
		topic:    append(AppendString([]byte(`],"topic":`), []byte(topic)), `,"partition":`...),
		standard: key == Auto && value == Auto,
	}
}

// Append adds r to dst, on one line.
func (j *RecordJSON) Append(dst []byte, r *record.Record) []byte {
	if j.standard && r.JSON != nil {
		return append(dst, r.JSON...)
	}
	var decoded record.Decoded
	if r.Decoded != nil {
		decoded = *r.Decoded
	}
	dst = appendPart(append(dst, '{'), `"key`, r.Key, j.key, decoded.Key)
	if dst = append(dst, ','); j.value == Auto && j.embeddable(r.Value) {
		dst = append(append(dst, `"value":`...), r.Value...)
	} else {
		dst = appendPart(dst, `"value`, r.Value, j.value, decoded.Value)
	}
	dst = append(dst, `,"headers":[`...)
	for i, h := range r.Headers {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendBytes(append(dst, '{'), `"key`, append(make([]byte, 0, 32), h.Key...), String)
		dst = append(appendBytes(append(dst, ','), `"value`, h.Value, String), '}')
	}
	dst = appendCount(append(dst, j.topic...), int64(r.Partition))
	dst = appendCount(append(dst, `,"offset":`...), r.Offset)
	dst = j.appendTime(append(dst, `,"timestamp":`...), r.Timestamp)
	return append(dst, '}')
}

// embeddable reports whether value, put into a line of JSON, would read back as itself.
func (j *RecordJSON) embeddable(value []byte) bool {
	if len(value) < 2 {
		return false
	}
	if first, last := value[0], value[len(value)-1]; (first != '{' || last != '}') && (first != '[' || last != ']') {
		return false
	}
	if spansLines(value) || !utf8.Valid(value) || tooDeep(value) {
		return false
	}
	j.validator.ResetBytes(value)
	valid := j.validator.Skip() == nil && atEnd(&j.validator)
	j.validator.ResetBytes(nil) // or it would keep the record's whole chunk alive
	return valid
}

// appendPart writes a key or a value. The name has its opening quote only, so
// that a suffix can follow.
func appendPart(dst []byte, name string, data []byte, format Format, d record.Decoding) []byte {
	switch {
	case d.Error != "":
		dst = appendBytes(dst, name, data, Base64)
		return AppendString(append(append(append(dst, ','), name...), `_error":`...), []byte(d.Error))
	case d.SchemaID != 0:
		dst = append(append(append(dst, name...), `":`...), data...)
		return appendCount(append(append(append(dst, ','), name...), `_schema_id":`...), int64(d.SchemaID))
	}
	return appendBytes(dst, name, data, format)
}

func appendBytes(dst []byte, name string, data []byte, format Format) []byte {
	switch dst = append(dst, name...); {
	case data == nil:
		return append(dst, `":null`...)
	case format == Base64 || !utf8.Valid(data):
		return append(base64.StdEncoding.AppendEncode(append(dst, `_base64":"`...), data), '"')
	}
	return AppendString(append(dst, `":`...), data)
}

// AppendString adds UTF-8 text to dst as a JSON string.
func AppendString(dst, text []byte) []byte {
	w := jx.Writer{Buf: dst}
	w.ByteStr(text)
	return w.Buf
}

// appendCount writes null for a number that is not known yet.
func appendCount(dst []byte, n int64) []byte {
	if n < 0 {
		return append(dst, "null"...)
	}
	return strconv.AppendInt(dst, n, 10)
}

// Year10000 is the first millisecond that RFC 3339 cannot write.
const Year10000 = 253402300800000

func (j *RecordJSON) appendTime(dst []byte, millis int64) []byte {
	if millis < 0 || millis >= Year10000 {
		return appendCount(dst, millis)
	}
	if second := millis / 1000; second != j.second || j.clock == nil {
		j.second, j.clock = second, time.Unix(second, 0).UTC().AppendFormat(j.clock[:0], `"2006-01-02T15:04:05.`)
	}
	ms := millis % 1000
	return append(append(dst, j.clock...), byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10), 'Z', '"')
}
