package codec

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// The gateway never builds a JSON value: it only needs to know where one ends,
// and that it is valid. These functions do just that, in one pass: a general
// tokenizer would be the largest cost of a record. FuzzJSON holds them
// to encoding/json. Each takes the index at which its token starts and returns
// the index after it, or one of these.
const (
	invalid = -1
	tooDeep = -2
)

func skipSpace(text []byte, i int) int {
	for i < len(text) && text[i] <= ' ' && (text[i] == ' ' || text[i] == '\n' || text[i] == '\t' || text[i] == '\r') {
		i++
	}
	return i
}

// at returns 0, which starts no token, past the end.
func at(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

func skipValue(text []byte, i, depth int) int {
	switch c := at(text, i); c {
	case '"':
		return skipString(text, i)
	case '{', '[':
		if depth == MaxNesting {
			return tooDeep
		}
		return skipContainer(text, i, c+2, depth+1) // in ASCII, each bracket's partner is two on
	case 't':
		return skipWord(text, i, "true")
	case 'f':
		return skipWord(text, i, "false")
	case 'n':
		return skipWord(text, i, "null")
	}
	return skipNumber(text, i)
}

func skipContainer(text []byte, i int, closer byte, depth int) int {
	if i = skipSpace(text, i+1); at(text, i) == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if at(text, i) != '"' {
				return invalid
			}
			if i = skipString(text, i); i < 0 {
				return i
			}
			if i = skipSpace(text, i); at(text, i) != ':' {
				return invalid
			}
			i = skipSpace(text, i+1)
		}
		if i = skipValue(text, i, depth); i < 0 {
			return i
		}
		switch i = skipSpace(text, i); at(text, i) {
		case ',':
			i = skipSpace(text, i+1)
		case closer:
			return i + 1
		default:
			return invalid
		}
	}
}

func skipWord(text []byte, i int, word string) int {
	if end := i + len(word); end <= len(text) && string(text[i:end]) == word {
		return end
	}
	return invalid
}

func skipNumber(text []byte, i int) int {
	if at(text, i) == '-' {
		i++
	}
	if at(text, i) == '0' {
		i++
	} else {
		i = skipDigits(text, i)
	}
	if at(text, i) == '.' {
		i = skipDigits(text, i+1)
	}
	if at(text, i)|0x20 == 'e' {
		if i++; at(text, i) == '+' || at(text, i) == '-' {
			i++
		}
		i = skipDigits(text, i)
	}
	return i
}

func skipDigits(text []byte, start int) int {
	i := start
	for at(text, i)-'0' < 10 {
		i++
	}
	if i == start {
		return invalid
	}
	return i
}

func skipString(text []byte, i int) int {
	for i++; ; {
		switch i = skipPlain(text, i); at(text, i) {
		case '"':
			return i + 1
		case '\\':
			if _, i = readEscape(text, i); i > 0 {
				continue
			}
		}
		return invalid
	}
}

// skipPlain passes what a string holds as it is: all but quotes, backslashes and
// control characters. It tests eight bytes at a time.
func skipPlain(text []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		// Subtracting borrows, and so sets the high bit, in the first byte that is too small.
		if found := ((word - ones*' ') | ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones)) &^ word & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func readEscape(text []byte, i int) (unit rune, end int) {
	c := at(text, i+1)
	if escapes[c] != 0 {
		return rune(escapes[c]), i + 2
	}
	if c == 'u' && i+6 <= len(text) {
		if n, err := strconv.ParseUint(string(text[i+2:i+6]), 16, 16); err == nil {
			return rune(n), i + 6
		}
	}
	return 0, invalid
}

// unescape returns the bytes of a valid string's contents. It fails on half a
// surrogate pair, which other parsers quietly turn into U+FFFD.
func unescape(contents []byte) (text []byte, ok bool) {
	text = make([]byte, 0, len(contents))
	for {
		i := bytes.IndexByte(contents, '\\')
		if i < 0 {
			return append(text, contents...), true
		}
		c, end := readEscape(contents, i)
		if utf16.IsSurrogate(c) {
			var low rune
			if at(contents, end) == '\\' {
				low, end = readEscape(contents, end)
			}
			if c = utf16.DecodeRune(c, low); c == utf8.RuneError {
				return text, false
			}
		}
		text, contents = utf8.AppendRune(append(text, contents[:i]...), c), contents[end:]
	}
}
