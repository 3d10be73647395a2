package jsonsyntax

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// escapes has the byte that each short escape stands for.
var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// hexValues is negative for a byte that is no hex digit.
var hexValues = tableOf(func(c byte) rune {
	if n, err := strconv.ParseUint(string(c), 16, 4); err == nil {
		return rune(n)
	}
	return -1
})

// spellings has each byte as a string holds it, with that text's length in the top byte.
var spellings = tableOf(func(c byte) uint64 {
	text := []byte{c}
	if short := bytes.IndexByte(escapes[:], c); c > 0 && c != '/' && short >= 0 {
		text = []byte{'\\', byte(short)}
	} else if c < ' ' {
		text = fmt.Appendf(nil, `\u%04x`, c)
	}
	word := [8]byte{7: byte(len(text))}
	copy(word[:], text)
	return binary.LittleEndian.Uint64(word[:])
})

func tableOf[T any](entry func(byte) T) (table [256]T) {
	for c := range table {
		table[c] = entry(byte(c))
	}
	return table
}

// ReadEscape returns the UTF-16 code unit that the escape at i stands for.
func ReadEscape(text []byte, i int) (unit rune, end int) {
	c := At(text, i+1)
	if escapes[c] != 0 {
		return rune(escapes[c]), i + 2
	}
	if c == 'u' && i+6 <= len(text) {
		if unit = hexValues[text[i+2]]<<12 | hexValues[text[i+3]]<<8 | hexValues[text[i+4]]<<4 | hexValues[text[i+5]]; unit >= 0 {
			return unit, i + 6
		}
	}
	return 0, Invalid
}

// AppendUnescaped appends the bytes that a string's contents stand for, from i up to a quote, a control
// character or the end of text, and returns that index. Half of a surrogate pair is Invalid, like any
// bad escape, where other parsers quietly turn it into U+FFFD.
func AppendUnescaped(dst, text []byte, i int) (_ []byte, end int) {
	for uint(i) < uint(len(text)) {
		if i+8 <= len(text) { // copy a word, and step back to its first byte that needs attention
			word := binary.LittleEndian.Uint64(text[i : i+8])
			plain := bits.TrailingZeros64(specialBytes(word)) / 8
			dst, i = binary.LittleEndian.AppendUint64(dst, word)[:len(dst)+plain], i+plain
			if plain == 8 {
				continue
			}
		}
		if c := text[i]; c != '\\' {
			if !isPlain[c] {
				break
			}
			dst, i = append(dst, c), i+1
		} else if c := escapes[At(text, i+1)]; c != 0 {
			dst, i = append(dst, c), i+2
		} else {
			var char rune
			char, i = readRune(text, i)
			dst = utf8.AppendRune(dst, char)
		}
	}
	return dst, i
}

// Unescape replaces every escape in valid JSON, or in a part of it. It fails on half of a surrogate pair.
func Unescape(text []byte) (_ []byte, ok bool) {
	dst, i := AppendUnescaped(make([]byte, 0, len(text)), text, 0) // no escape is shorter than what it stands for
	for 0 <= i && i < len(text) {
		dst, i = AppendUnescaped(append(dst, text[i]), text, i+1)
	}
	return dst, i >= 0
}

// readRune is ReadEscape that joins a surrogate pair.
func readRune(text []byte, i int) (c rune, end int) {
	if c, end = ReadEscape(text, i); !utf16.IsSurrogate(c) {
		return c, end
	}
	var low rune
	if At(text, end) == '\\' {
		low, end = ReadEscape(text, end)
	}
	if c = utf16.DecodeRune(c, low); c == utf8.RuneError {
		return c, Invalid
	}
	return c, end
}

// AppendEscaped appends UTF-8 text as a string's contents. Where escapes are many, a
// processor cannot predict them, so each byte is looked up and none is tested.
func AppendEscaped(dst, text []byte) []byte {
	var room [256 + 8]byte // so that a word fits at any index that a byte holds
	for len(text) > 0 {
		piece, n := text[:min(len(text), 40)], byte(0)
		for _, c := range piece {
			spelling := spellings[c]
			binary.LittleEndian.PutUint64(room[n:int(n)+8], spelling)
			n += byte(spelling >> 56)
		}
		plain := SkipPlain(text, len(piece))
		dst, text = append(append(dst, room[:n]...), text[len(piece):plain]...), text[plain:]
	}
	return dst
}
