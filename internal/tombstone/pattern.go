package tombstone

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
)

// pattern is a Java regular expression for a whole topic name.
type pattern struct {
	source string
	regex  *regexp.Regexp
}

func (p *pattern) matches(topic string) bool {
	return slices.Equal(p.regex.FindStringIndex(topic), []int{0, len(topic)})
}

// compilePattern accepts only what Go and Java match alike on topic names, which are ASCII.
func compilePattern(source string) (*pattern, error) {
	if err := checkConstructs(source); err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("%w; write a regular expression, such as orders-.*", err)
	}
	if err := checkTree(tree, false); err != nil {
		return nil, err
	}
	regex := regexp.MustCompile(source) // It has just been parsed.
	regex.Longest()
	return &pattern{source, regex}, nil
}

// construct is Java syntax that Go refuses or, worse, reads as something else.
type construct struct {
	name  string
	start *regexp.Regexp
}

func startsWith(expr string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + expr + `)`) }

var (
	anywhere = []construct{
		{"back-reference", startsWith(`\\[1-9k]`)},
		{"named character class", startsWith(`\\[pP](?:\{[^}]*\}|.)?`)},
		{"empty quotation", startsWith(`\\Q\\E`)},
		{"escape", startsWith(`\\[^dDwWsSbBAzQ[:punct:]]`)},
		{"character outside ASCII", startsWith(`[^[:ascii:]]`)},
	}
	inClass = slices.Concat(anywhere, []construct{
		{"class intersection", startsWith(`&&`)},
		{"nested class", startsWith(`\[`)},
	})
	outsideClass = slices.Concat(anywhere, []construct{
		{"lookahead", startsWith(`\(\?[=!]`)},
		{"lookbehind", startsWith(`\(\?<[=!]`)},
		{"atomic group", startsWith(`\(\?>`)},
		{"flag", startsWith(`\(\?[ims-]*[A-Za-hj-ln-rt-z]`)},
		{"repeated flag", startsWith(`\(\?[ims-]*\)[*+?{]`)},
		{"possessive quantifier", startsWith(`[*+?}]\+`)},
	})
	// A bracket that comes first in a class does not close it.
	patternToken = startsWith(`(?s)\\Q.*?(?:\\E|$)|\\.|\[\^?\]?|.`)
)

func checkConstructs(source string) error {
	refused := outsideClass
	for rest := source; rest != ""; {
		for _, c := range refused {
			if found := c.start.FindString(rest); found != "" {
				return fmt.Errorf("the %s %s cannot be matched here as Java matches it; write the pattern without it", c.name, found)
			}
		}
		token := patternToken.FindString(rest)
		switch token[0] {
		case '[':
			refused = inClass
		case ']':
			refused = outsideClass
		}
		rest = rest[len(token):]
	}
	return nil
}

func checkTree(tree *syntax.Regexp, counted bool) error {
	switch tree.Op {
	case syntax.OpLiteral:
		// Quotes, commas, spaces and comments would make a pattern that never matches.
		if i := slices.IndexFunc(tree.Rune, notInTopicNames); i >= 0 {
			return fmt.Errorf("no topic's name has the character %q; remove it, and put | between alternatives", tree.Rune[i])
		}
	case syntax.OpRepeat:
		counted = true
	case syntax.OpBeginText, syntax.OpEndText, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		// Java leaves a loop at its first empty round, even short of the count.
		if counted {
			return errors.New("an anchor in a counted repetition cannot be matched here as Java matches it; move it out")
		}
	}
	for _, sub := range tree.Sub {
		if err := checkTree(sub, counted); err != nil {
			return err
		}
	}
	return nil
}

func notInTopicNames(c rune) bool { return !syntax.IsWordChar(c) && c != '.' && c != '-' }
