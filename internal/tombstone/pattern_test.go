package tombstone

import (
	"strings"
	"testing"
)

func TestPatternsMatchWholeNames(t *testing.T) {
	for _, tc := range []struct{ source, yes, no string }{
		{`orders|users`, "users", "orders2"},
		{`a|ab`, "ab", "b"},
		{`(?i)orders-\d{1,2}`, "ORDERS-12", "orders-123"},
		{`^(?<env>dev|prod)\.[^._]+$`, "dev.a", "dev.a.b"},
		{`\Qa.b`, "a.b", "axb"},
		{`[]a*+]+`, "aa", "b"},
	} {
		if p, err := compilePattern(tc.source); err != nil || !p.matches(tc.yes) || p.matches(tc.no) {
			t.Errorf("%s should match %s and not %s (error: %v)", tc.source, tc.yes, tc.no, err)
		}
	}
}

func TestPatternsThatJavaReadsOtherwiseAreRefusedByName(t *testing.T) {
	for source, want := range map[string]string{
		`(?!public).*`: "lookahead (?!",
		`.*(?<!-dlq)`:  "lookbehind (?<!",
		`(?>a)`:        "atomic group",
		`a*+`:          "possessive quantifier *+",
		`(a)\1`:        `back-reference \1`,
		`[a-z&&[^b]]`:  "class intersection",
		`[]a[b]]`:      "nested class",
		`[[:alpha:]]`:  "nested class",
		`\p{Alpha}+`:   `named character class \p{Alpha}`,
		`a\Z`:          `escape \Z`,
		`(?iU)a`:       "flag (?iU",
		`a(?i){2}`:     "repeated flag",
		`a*\Q\E+`:      "empty quotation",
		"(?i)\u212a":   "outside ASCII",
		`(^|a){2}`:     "anchor in a counted repetition",
		`a{,2}`:        "character '{'",
		`"orders"`:     `character '"'`,
		`a | b`:        "character ' '",
		`*`:            "write a regular expression",
		`a)|(b`:        "write a regular expression",
	} {
		if _, err := compilePattern(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}
