package codec

import (
	"bytes"
	"encoding/json"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"strings"

	"nullgate/internal/problem"
)

// MaxFields is the most fields that a form may have.
const MaxFields = 10_000

// Form is the Decoder of a posted HTML form, which it makes a JSON object.
type Form struct {
	*JSONFormat        // for its key and its marker
	Boundary    string // of multipart/form-data; empty if it is URL-encoded
	Charset     Charset

	names  []string            // in the order in which they first came
	values map[string][][]byte // as JSON
	fields int
}

// Decode implements Decoder.
func (f *Form) Decode(body []byte, b *Batch) error {
	const copies = 3 // a field as it was sent, as JSON, and in the object
	if err := b.Lease.Take(copies * len(body)); err != nil {
		return err
	}
	f.values = map[string][][]byte{}
	read := f.readURLEncoded
	if f.Boundary != "" {
		read = f.readMultipart
	}
	if err := read(body, b); err != nil {
		return err
	}
	object := []byte{'{'}
	for i, name := range f.names {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(AppendString(object, []byte(name)), ':')
		if values := f.values[name]; len(values) == 1 {
			object = append(object, values[0]...)
		} else {
			object = append(append(append(object, '['), bytes.Join(values, []byte(","))...), ']')
		}
	}
	object = append(object, '}')
	r := b.Begin(0)
	r.Value = object
	return b.Commit(f.findKey(r.Value, r))
}

// readURLEncoded does not use net/url's parser, which loses the order and refuses a semicolon.
func (f *Form) readURLEncoded(body []byte, b *Batch) error {
	if looksLikeJSON(body) {
		return problem.AmbiguousBody.New("the body looks like JSON and not a form; send it with curl --json and envelope=false")
	}
	body = bytes.TrimRight(bytes.TrimPrefix(body, []byte("\xEF\xBB\xBF")), jsonSpace) // as a file has them; in a field, white space is escaped
	for pair := range strings.SplitSeq(string(body), "&") {
		if pair == "" {
			continue
		}
		rawName, rawValue, _ := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(rawName)
		value, valueErr := url.QueryUnescape(rawValue)
		if nameErr != nil || valueErr != nil {
			return problem.InvalidBody.New("the form's field %q has a %% that is no escape; write a percent sign as %%25, as curl --data-urlencode does", excerpt(rawName))
		}
		if err := f.addText(name, []byte(value), f.Charset, b); err != nil {
			return err
		}
	}
	return nil
}

func (f *Form) readMultipart(body []byte, b *Batch) error {
	const broken = "the body is not whole multipart/form-data with the boundary in its Content-Type: %.100v"
	if !bytes.Contains(body, []byte("--"+f.Boundary+"--")) { // mime/multipart takes a cut in a part's headers for the end
		return problem.InvalidBody.New(broken, "the closing boundary is missing")
	}
	for parts := multipart.NewReader(bytes.NewReader(body), f.Boundary); ; {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped one means that the body was cut short
			return nil
		}
		var content []byte
		if err == nil {
			content, err = io.ReadAll(part)
		}
		if err != nil {
			return problem.InvalidBody.New(broken, err)
		}
		if err := f.addPart(part, content, b); err != nil {
			return err
		}
	}
}

func (f *Form) addPart(part *multipart.Part, content []byte, b *Batch) (err error) {
	name, contentType := part.FormName(), part.Header.Get("Content-Type")
	if name == "" {
		return problem.InvalidBody.New(`part %d of the form has no name; give it a header such as Content-Disposition: form-data; name="email"`, f.fields+1)
	}
	switch encoding := strings.ToLower(part.Header.Get("Content-Transfer-Encoding")); encoding {
	case "", "7bit", "8bit", "binary": // NextPart has undone quoted-printable
	default:
		return problem.InvalidBody.New("the form's field %q has the Content-Transfer-Encoding %q; send its bytes as they are", excerpt(name), excerpt(encoding))
	}
	if part.FileName() != "" {
		return f.addFile(name, part.FileName(), contentType, content, b)
	}
	charset := f.Charset
	if _, stated, _ := mime.ParseMediaType(contentType); stated["charset"] != "" { // RFC 7578, section 4.5
		if charset, err = ParseCharset(stated["charset"]); err != nil {
			return err
		}
	}
	return f.addText(name, content, charset, b)
}

func (f *Form) addFile(name, fileName, contentType string, content []byte, b *Batch) error {
	text, err := formText([]byte(fileName), f.Charset, name, b)
	if err != nil {
		return err
	}
	asJSON, _ := json.Marshal(struct { // of plain values, which cannot fail
		Name        string `json:"filename"`
		ContentType string `json:"content_type"`
		Bytes       []byte `json:"base64"`
	}{string(text), contentType, content})
	return f.add(name, asJSON, b)
}

func (f *Form) addText(name string, value []byte, charset Charset, b *Batch) error {
	text, err := formText(value, charset, name, b)
	switch {
	case err != nil:
		return err
	case f.Marker.matches(text):
		return f.add(name, []byte("null"), b)
	}
	return f.add(name, AppendString(nil, text), b)
}

func (f *Form) add(rawName string, asJSON []byte, b *Batch) error {
	if f.fields++; f.fields > MaxFields {
		return problem.RecordTooLarge.New("a form may have %d fields", MaxFields)
	}
	text, err := formText([]byte(rawName), f.Charset, rawName, b)
	if err != nil {
		return err
	}
	name := string(text)
	if f.values[name] == nil {
		f.names = append(f.names, name)
	}
	f.values[name] = append(f.values[name], asJSON)
	return nil
}

// formText returns a field's name or value as UTF-8, and pays for what escapes will add to it.
func formText(data []byte, charset Charset, field string, b *Batch) ([]byte, error) {
	text, _ := io.ReadAll(charset.NewReader(bytes.NewReader(data))) // what is not valid shows below
	if fault := charset.check(text); fault != nil {
		return nil, fault.New("the form's field %q: %s", excerpt(field), fault.Detail)
	}
	escaped := 0
	for _, c := range text {
		if c < ' ' || c == '"' || c == '\\' {
			escaped += len(`u0000`)
		}
	}
	return text, b.Lease.Take(HeaderCost + 2*escaped)
}
