package restproxy

import "testing"

var jacksonForms = map[string]string{
	`"a\ud800b\\u\t\b\f\r"`:          `"a\uD800b\\u\t\b\f\r"`,
	`"a b"`:                          `"a b"`,
	`{ "a" : [1, true , null] }`:     `{"a":[1,true,null]}`,
	`"\u00e9\/\u0041\u001f\u000a\""`: `"é/A\u001F\n\""`,
	`{"🙂":"\ud83d\ude42"}`:           `{"\uD83D\uDE42":"\uD83D\uDE42"}`,
	`[1.10,1e3,-0,-0.0,0.001,0.0001,1E7,12345678.9,-7,false]`: `[1.1,1000.0,0,-0.0,0.001,1.0E-4,1.0E7,1.23456789E7,-7,false]`,
	`123456789012345678901234567890`:                          `123456789012345678901234567890`,
}

func TestJSONIsStoredAsJacksonWritesIt(t *testing.T) {
	for text, want := range jacksonForms {
		if got := string(reserialize([]byte(text))); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
