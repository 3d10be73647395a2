package tombstone

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// setting is one key and value, as a file has it.
type setting struct {
	key, value string
	// fault says why the value cannot be trusted. It matters only if the key is ours.
	fault error
}

// parseSettings returns a connector configuration's settings in order, repeats included.
func parseSettings(data []byte) ([]setting, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("the file is not text; save it as UTF-8")
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	switch start := strings.TrimSpace(text); {
	case strings.HasPrefix(start, "{"):
		return parseObject(text)
	case strings.HasPrefix(start, `"`):
		return parseObject("{" + text + "}")
	default:
		return parseProperties(text)
	}
}

// trailingComma also matches strings, so as to step over the commas in them.
var trailingComma = regexp.MustCompile(`("(?:[^"\\]|\\.)*")|,(\s*(?:[}\]]|$))`)

func parseObject(text string) ([]setting, error) {
	data := []byte(trailingComma.ReplaceAllString(text, "$1$2"))
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		line := 1 + bytes.Count(data[:max(fault.Offset-1, 0)], []byte("\n"))
		return nil, fmt.Errorf(`line %d: %w; write each setting as "name": "value", with commas between and every backslash doubled`, line, fault)
	}
	return appendMembers(nil, jx.DecodeBytes(data))
}

func appendMembers(settings []setting, d *jx.Decoder) ([]setting, error) {
	err := d.Obj(func(d *jx.Decoder, key string) (err error) {
		s := setting{key: key}
		switch kind := d.Next(); {
		case key == "config" && kind == jx.Object:
			settings, err = appendMembers(settings, d)
			return err
		case kind == jx.String:
			s.value, err = d.Str()
		case kind == jx.Bool, kind == jx.Number:
			var raw jx.Raw
			raw, err = d.Raw()
			s.value = raw.String()
		default:
			s.fault, err = fmt.Errorf(`the value is a JSON %s; write a string, such as "a" or "a,b"`, kind), d.Skip()
		}
		settings = append(settings, s)
		return err
	})
	return settings, err
}

// The grammar of java.util.Properties. Libraries for it keep quiet about repeated
// keys and dropped backslashes, either of which can switch a guard off.
var (
	propertyLine   = regexp.MustCompile(`^((?:[^\\=: \t\f]|\\.)*)[ \t\f]*[=:]?[ \t\f]*(.*)`)
	propertyEscape = regexp.MustCompile(`\\(?:u[[:xdigit:]]{4}|.)`)
	ourLine        = regexp.MustCompile(`^(?:transforms|predicates|topics)(?:\.\S+)?\s*[=:]`)
)

func parseProperties(text string) ([]setting, error) {
	var settings []setting
	var continued strings.Builder
	for i, line := range strings.Split(text+"\n", "\n") {
		line = strings.TrimLeft(line, " \t\f")
		if continued.Len() == 0 && (line == "" || line[0] == '#' || line[0] == '!') {
			continue
		}
		if continued.Len() > 0 && ourLine.MatchString(line) {
			return nil, fmt.Errorf("line %d: the backslash at its end swallows the next setting; remove it, or double it", i)
		}
		if continued.Len() == 0 && line[0] == '"' {
			return nil, fmt.Errorf(`line %d is JSON, but the file does not begin as JSON; remove the comment or text at its top, or write name=value throughout`, i+1)
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			continued.WriteString(line[:len(line)-1])
			continue
		}
		parts := propertyLine.FindStringSubmatch(continued.String() + line)
		continued.Reset()
		key, _ := unescape(parts[1])
		value, fault := unescape(parts[2])
		settings = append(settings, setting{key, value, fault})
	}
	return settings, nil
}

// unescape reads text as Java does, and reports a backslash that Java would
// drop: the pattern \d+ would quietly become d+.
func unescape(text string) (plain string, fault error) {
	plain = propertyEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if strings.ContainsAny(escape[1:], `\=:#! `) {
			return escape[1:]
		}
		char, _, _, err := strconv.UnquoteChar(escape, 0)
		if err != nil || !strings.ContainsAny(escape[1:2], "tnrfu") {
			fault = fmt.Errorf(`a properties file reads %s as %s; write \%[1]s to keep the backslash`, escape, escape[1:])
			return escape[1:]
		}
		return string(char)
	})
	return plain, fault
}
