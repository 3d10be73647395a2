package codec

import (
	"bytes"
	"encoding/base64"
	"strings"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// KeyLines is the LineDecoder of a list of keys, one a line, each exactly as it stands.
type KeyLines struct{}

// Blank implements LineDecoder.
func (KeyLines) Blank(line []byte) bool { return len(bytes.Trim(line, " \t")) == 0 }

// DecodeLine implements LineDecoder.
func (KeyLines) DecodeLine(line []byte, into *record.Record) *problem.Problem {
	into.Key = line
	return nil
}

// UntypedKeys reads a body with no content type as KeyLines, unless it may not be meant so.
type UntypedKeys struct{}

// Decode implements Decoder.
func (UntypedKeys) Decode(text []byte, b *Batch) error {
	if looksLikeJSON(text) {
		return problem.AmbiguousBody.New("the body looks like JSON but has no Content-Type. For an array of keys use: curl --json @FILE URL. For one key a line use: curl -H 'Content-Type: text/plain' --data-binary @FILE URL")
	}
	return NewLines(KeyLines{}).Decode(text, b)
}

// KeysFromCurl is the Decoder of one key a line from a caller that may be curl -d @FILE,
// which takes the line breaks out. What is left would be read as one key that does not exist.
type KeysFromCurl struct{ Decoder }

// Decode implements Decoder.
func (k KeysFromCurl) Decode(text []byte, b *Batch) error {
	err := k.Decoder.Decode(text, b)
	if err == nil && !spansLines(text) {
		return problem.AmbiguousBody.New(`the body has no line break, which is what curl -d @FILE makes of a list, so nothing was erased. Use: curl --data-binary @FILE URL. For one key use: curl --json '["KEY"]' URL`)
	}
	return err
}

// KeyArray is the Decoder of a JSON array of keys, each as the key of a record would be written.
type KeyArray struct{ JSONFormat }

// Decode implements Decoder.
func (a *KeyArray) Decode(text []byte, b *Batch) error {
	s := &a.scan
	return b.Scan(text, s, func() {
		s.Elements("a list of keys", func(i int) {
			b.ScanRecord(s, i, func(r *record.Record) {
				isObject := s.peek() == '{'
				if r.Key = a.key(); r.Key == nil {
					s.Fail("a key to erase cannot be null")
				} else if isObject && !a.KeySchema && bytes.HasPrefix(r.Key, []byte(`{"key":`)) {
					s.Fail(`the list takes keys, as in ["a","b"], and not records; if this object is a key, send one key a line as text/plain`)
				}
			})
		})
	})
}

var urlSafe = strings.NewReplacer("+", "-", "/", "_")

// DecodeBase64 reads a key in either alphabet, with or without padding.
func DecodeBase64(text []byte) ([]byte, error) {
	return base64.RawURLEncoding.AppendDecode([]byte{}, []byte(urlSafe.Replace(strings.TrimRight(string(text), "="))))
}
