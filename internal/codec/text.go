package codec

import (
	"bytes"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nullgate/internal/problem"
)

// Charset is the encoding of a body. The zero value is UTF-8.
type Charset struct{ encoding encoding.Encoding }

// ParseCharset looks a charset up by any name that browsers know.
func ParseCharset(name string) (Charset, error) {
	e, err := htmlindex.Get(strings.TrimSpace(name))
	if err != nil {
		return Charset{}, problem.UnsupportedMediaType.New("charset %q is unknown; use a name such as utf-8, utf-16le or windows-1252", name)
	}
	if e == unicode.UTF8 {
		e = nil
	}
	return Charset{e}, nil
}

var byteOrderMarks = []struct {
	mark    string
	charset Charset
}{
	{"\xEF\xBB\xBF", Charset{}},
	{"\xFF\xFE", Charset{unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}},
	{"\xFE\xFF", Charset{unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}},
}

// Override returns the charset that a byte-order mark at the start of a body
// declares, else c, and the length of the mark.
func (c Charset) Override(start []byte) (Charset, int) {
	for _, bom := range byteOrderMarks {
		if bytes.HasPrefix(start, []byte(bom.mark)) {
			return bom.charset, len(bom.mark)
		}
	}
	return c, 0
}

// IsUTF8 reports whether text in this charset needs no decoding.
func (c Charset) IsUTF8() bool { return c.encoding == nil }

// NewReader turns r into UTF-8.
func (c Charset) NewReader(r io.Reader) io.Reader {
	if c.IsUTF8() {
		return r
	}
	return transform.NewReader(r, c.encoding.NewDecoder())
}

// SourceLen is the number of bytes that decoded text took up in the body.
func (c Charset) SourceLen(text []byte) int {
	if c.IsUTF8() {
		return len(text)
	}
	source, _ := encoding.ReplaceUnsupported(c.encoding.NewEncoder()).Bytes(text)
	return len(source)
}

// check refuses decoded text that was not valid in the charset. A decoder
// leaves U+FFFD for what it cannot read. NUL is valid UTF-8, but is how UTF-16
// without a byte-order mark would be stored garbled.
func (c Charset) check(text []byte) *problem.Problem {
	switch {
	case bytes.HasPrefix(text, []byte("PK\x03\x04\x14\x00")):
		return problem.InvalidText.New("the body is a zip file, as an Excel workbook is; unpack it, or save it as CSV")
	case bytes.HasPrefix(text, []byte("\x1f\x8b")):
		return problem.InvalidText.New("the body is compressed; add -H 'Content-Encoding: gzip'")
	case bytes.IndexByte(text, 0) >= 0:
		return problem.InvalidText.New("the text holds a NUL byte; if the file is UTF-16 add charset=utf-16le or utf-16be, and send binary data as JSON with value_base64")
	case c.IsUTF8() && !utf8.Valid(text):
		return problem.InvalidText.New("the text is not valid UTF-8; name its encoding, as in charset=windows-1252, or send binary data as JSON with value_base64")
	case !c.IsUTF8() && bytes.ContainsRune(text, utf8.RuneError):
		return problem.InvalidText.New("the text is not valid in the charset that the request or its byte-order mark names; save it as UTF-8")
	}
	return nil
}

// excerpt shortens a caller's text for an error message.
func excerpt[T string | []byte](text T) string {
	const most = 60
	if len(text) <= most {
		return string(text)
	}
	return strings.ToValidUTF8(string(text[:most]), "") + "…"
}
