// Package jsonsyntax checks JSON and finds where its values end, in one pass and without
// building them: a general tokenizer would be a record's largest cost. It does not check UTF-8.
package jsonsyntax

import (
	"encoding/binary"
	"math/bits"
)

// A function that is given the index of a token returns the index after it, or one of these.
const (
	Invalid = -1
	TooDeep = -2
)

// MaxDepth is the deepest nesting that encoding/json and jx accept.
const MaxDepth = 10000

// Valid reports whether text is one value, with nothing but white space around it.
func Valid(text []byte) bool {
	end := SkipValue(text, SkipSpace(text, 0), MaxDepth)
	return end >= 0 && SkipSpace(text, end) == len(text)
}

// SkipSpace passes any white space at i.
func SkipSpace(text []byte, i int) int {
	for uint(i) < uint(len(text)) && text[i] <= ' ' && (text[i] == ' ' || text[i] == '\n' || text[i] == '\t' || text[i] == '\r') {
		i++
	}
	return i
}

// At returns 0, which starts no token, past the end.
func At(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

// SkipValue passes the value at i, in which objects and arrays may be nested depth deep.
func SkipValue(text []byte, i, depth int) int {
	switch c := At(text, i); c {
	case '"':
		return skipRestOfString(text, i+1)
	case '{', '[':
		if depth == 0 {
			return TooDeep
		}
		return skipContainer(text, i, c+2, depth-1) // in ASCII, each bracket's partner is two on
	case 't':
		return skipWord(text, i, "true")
	case 'f':
		return skipWord(text, i, "false")
	case 'n':
		return skipWord(text, i, "null")
	}
	return skipNumber(text, i)
}

// skipContainer is where a record's time goes, so it passes over plain strings without a call.
func skipContainer(text []byte, i int, closer byte, depth int) int {
	i = SkipSpace(text, i+1)
	if At(text, i) == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if At(text, i) != '"' {
				return Invalid
			}
			if i = skipShortPlain(text, i+1); At(text, i) == '"' {
				i++
			} else if i = skipRestOfString(text, i); i < 0 {
				return i
			}
			if At(text, i) != ':' {
				if i = SkipSpace(text, i); At(text, i) != ':' {
					return Invalid
				}
			}
			i = SkipSpace(text, i+1)
		}
		switch c := At(text, i); {
		case c == '"':
			i = skipRestOfString(text, i+1)
		case c-'0' < 10:
			i = skipNumber(text, i)
		default:
			i = SkipValue(text, i, depth)
		}
		if i < 0 {
			return i
		}
		i = SkipSpace(text, i)
		switch At(text, i) {
		case ',':
			i = SkipSpace(text, i+1)
		case closer:
			return i + 1
		default:
			return Invalid
		}
	}
}

var isPlain = tableOf(func(c byte) bool { return c >= ' ' && c != '"' && c != '\\' })

func skipShortPlain(text []byte, i int) int {
	for uint(i) < uint(len(text)) && isPlain[text[i]] {
		i++
	}
	return i
}

func skipWord(text []byte, i int, word string) int {
	if end := i + len(word); end <= len(text) && string(text[i:end]) == word {
		return end
	}
	return Invalid
}

func skipNumber(text []byte, i int) int {
	if At(text, i) == '-' {
		i++
	}
	if At(text, i) == '0' {
		i++
	} else {
		i = skipDigits(text, i)
	}
	if At(text, i) == '.' {
		i = skipDigits(text, i+1)
	}
	if At(text, i)|0x20 == 'e' {
		i++
		if At(text, i) == '+' || At(text, i) == '-' {
			i++
		}
		i = skipDigits(text, i)
	}
	return i
}

func skipDigits(text []byte, start int) int {
	i := start
	for uint(i) < uint(len(text)) && text[i]-'0' < 10 {
		i++
	}
	if i == start {
		return Invalid
	}
	return i
}

func skipRestOfString(text []byte, i int) int {
	for {
		if i+8 > len(text) {
			i = skipShortPlain(text, i)
		} else if marks := specialBytes(binary.LittleEndian.Uint64(text[i : i+8])); marks != 0 {
			i += bits.TrailingZeros64(marks) / 8
		} else {
			i += 8
			continue
		}
		switch At(text, i) {
		case '"':
			return i + 1
		case '\\':
			if escapes[At(text, i+1)] != 0 {
				i += 2
				continue
			} else if _, i = ReadEscape(text, i); i > 0 {
				continue
			}
		}
		return Invalid
	}
}

// SkipPlain passes what a string holds as it is: all but quotes, backslashes and
// control characters. It tests eight bytes at a time.
func SkipPlain(text []byte, i int) int {
	for ; i+8 <= len(text); i += 8 {
		if marks := specialBytes(binary.LittleEndian.Uint64(text[i : i+8])); marks != 0 {
			return i + bits.TrailingZeros64(marks)/8
		}
	}
	return skipShortPlain(text, i)
}

// specialBytes has its lowest bit in the word's first quote, backslash or control character, and is 0 if there is none.
func specialBytes(word uint64) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	// Subtracting borrows, and so sets the high bit, in the first byte that is too small. The first
	// XOR makes a space of the quote, which brings it next to the control characters.
	return (((word ^ ones*2) - ones*'!') | ((word ^ ones*'\\') - ones)) &^ word & highs
}

// AppendCompact appends valid JSON less its white space. Unlike json.Compact it
// does not parse the text again, and the text may lie in dst's spare room.
func AppendCompact(dst, text []byte) []byte {
	kept := 0
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		} else if text[i] <= ' ' {
			dst, kept = append(dst, text[kept:i]...), i+1
		}
	}
	return append(dst, text[kept:]...)
}
