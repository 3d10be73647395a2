package codec

import (
	"bytes"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"nullgate/internal/record"
)

// CloudEvents reads events by their HTTP binding, and stores each by the binary mode of
// their Kafka binding: the data is the value, and each attribute is a header.
type CloudEvents struct {
	Raw
	Header http.Header // the request's, of an event in binary mode
	Mode   EventMode
}

// EventMode is how a request holds its events.
type EventMode int

// The modes.
const (
	BinaryMode     EventMode = iota // attributes in headers, and the data as the body
	StructuredMode                  // a JSON object
	BatchMode                       // an array of those
)

const (
	maxAttributes   = 64
	attributePrefix = "ce_"
	contentTypeKey  = "content-type"
)

// Decode implements Decoder.
func (c *CloudEvents) Decode(body []byte, b *Batch) error {
	s := &c.scan
	if c.Mode == BinaryMode {
		b.Unit = ByIndex
		s.Start(nil)
		b.ScanRecord(s, 0, func(r *record.Record) { c.binary(body, r) })
		if s.Fault != nil {
			return s.Fault
		}
		return nil
	}
	return b.Scan(body, s, func() {
		if c.Mode == StructuredMode {
			b.ScanRecord(s, 0, c.structured)
		} else {
			s.Elements("a batch of events", func(i int) { b.ScanRecord(s, i, c.structured) })
		}
	})
}

func (c *CloudEvents) binary(body []byte, r *record.Record) {
	r.Headers = make([]record.Header, 0, 8)
	for name, values := range c.Header {
		if attribute, ok := strings.CutPrefix(name, "Ce-"); ok {
			for _, value := range values {
				c.addAttribute(r, strings.ToLower(attribute), unescapeAttribute(value))
			}
		}
	}
	if contentType := c.Header.Get("Content-Type"); contentType != "" {
		c.addAttribute(r, "datacontenttype", []byte(contentType))
	}
	slices.SortFunc(r.Headers, func(a, b record.Header) int { return strings.Compare(a.Key, b.Key) })
	c.finish(r, dataOf(body))
}

// In HTTP's quoted strings, a backslash only stands for the character after it (RFC 9110, section 5.6.4).
var (
	quotedString = regexp.MustCompile(`^"([^"\\]|\\.)*"$`)
	quotedPair   = regexp.MustCompile(`\\(.)`)
)

// unescapeAttribute undoes a header's quotes and percent-encoding. Some SDKs encode
// nothing, so a percent sign that is no escape stays.
func unescapeAttribute(value string) []byte {
	if strings.HasPrefix(value, `"`) && quotedString.MatchString(value) {
		value = quotedPair.ReplaceAllString(value[1:len(value)-1], "$1")
	}
	if decoded, err := url.PathUnescape(value); err == nil {
		value = decoded
	}
	return append([]byte{}, value...)
}

func (c *CloudEvents) structured(r *record.Record) {
	s := &c.scan
	var text, binary []byte
	var seen fieldSet
	s.Members("an event", func(name []byte) {
		switch next := s.peek(); {
		case string(name) == "data":
			text = s.Text()
			seen.add(hasValue, name, s)
		case s.SkipNull(): // which is an attribute that is not set
		case string(name) == "data_base64":
			binary = s.Binary("data_base64")
			seen.add(hasValue, name, s)
		case next == '"':
			c.addAttribute(r, string(name), s.Unquoted("an attribute"))
		case next == '{' || next == '[':
			s.Text()
			s.Fail("the attribute %q must be a string, a number or a boolean; anything else goes in data", excerpt(name))
		default:
			c.addAttribute(r, string(name), s.Text())
		}
	})
	if text == nil || s.Fault != nil {
		c.finish(r, binary)
		return
	}
	contentType := attribute(r, contentTypeKey)
	if contentType == nil { // which in JSON implies this, and in the binary mode does not
		contentType = []byte("application/json")
		c.addAttribute(r, "datacontenttype", contentType)
	}
	if text[0] == '"' && !jsonType.Match(contentType) {
		var inner Scanner
		inner.Start(text)
		text = inner.Unquoted("data")
		s.keep(inner.Fault)
	} else if spansLines(text) {
		text = compact(text)
	}
	c.finish(r, text)
}

var jsonType = regexp.MustCompile(`(?i)^[^;]*[/+]json\s*(;|$)`)

func attribute(r *record.Record, key string) []byte {
	for _, h := range r.Headers {
		if h.Key == key {
			return h.Value
		}
	}
	return nil
}

func (c *CloudEvents) addAttribute(r *record.Record, name string, value []byte) {
	s, key := &c.scan, attributePrefix+name
	if name == "datacontenttype" {
		key = contentTypeKey
	}
	switch {
	case name == "" || strings.ContainsFunc(name, func(c rune) bool { return (c < 'a' || c > 'z') && (c < '0' || c > '9') }):
		s.Fail("%q cannot name an attribute of an event, which has only lower-case letters and digits", excerpt(name))
	case name == "data":
		s.Fail(`"data" cannot name an attribute of an event; send the data as the body`)
	case len(r.Headers) == maxAttributes:
		s.Fail("an event may have %d attributes", maxAttributes)
	case attribute(r, key) != nil:
		s.Fail("the event has the attribute %s twice", excerpt(name))
	case key == contentTypeKey && bytes.HasPrefix(bytes.ToLower(value), []byte("application/cloudevents")):
		s.Fail("the event's data is itself an event, which a consumer would take for the whole of it; send that one alone")
	case !utf8.Valid(value):
		s.Fail("the attribute %s is not UTF-8", excerpt(name))
	default:
		s.AddHeader(r, []byte(key), value)
	}
}

// finish checks an event's attributes, and gives its record a key and a value. data is nil if it has none.
func (c *CloudEvents) finish(r *record.Record, data []byte) {
	s := &c.scan
	for _, key := range [...]string{"ce_specversion", "ce_id", "ce_source", "ce_type"} {
		if len(attribute(r, key)) == 0 {
			s.Fail("the event lacks %[1]s; every CloudEvent has specversion, id, source and type, in binary mode as headers such as ce-%[1]s", key[len(attributePrefix):])
		}
	}
	if version := string(attribute(r, "ce_specversion")); version != "1.0" && version != "0.3" {
		s.Fail("specversion %q is not 1.0 or 0.3", excerpt(version))
	}
	if at := attribute(r, "ce_time"); at != nil {
		if _, err := time.Parse(time.RFC3339, strings.ToUpper(string(at))); err != nil {
			s.Fail("the event's time %q is not in RFC 3339, such as 2027-01-02T10:00:00Z", excerpt(at))
		}
	}
	r.Value = c.valueOf(data)
	if c.Key == nil && c.KeyField == nil {
		r.Key = attribute(r, "ce_partitionkey")
	} else {
		s.keep(c.findKeyInBytes(data, r))
	}
}
