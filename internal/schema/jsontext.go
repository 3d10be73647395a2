package schema

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
)

func validJSON(text []byte) bool {
	var in jx.Decoder
	in.ResetBytes(text)
	return in.Skip() == nil && atEnd(&in)
}

// atEnd reports whether only white space is left.
func atEnd(in *jx.Decoder) bool {
	return in.Next() == jx.Invalid && errors.Is(in.Skip(), io.EOF)
}

// appendCompact appends valid JSON less its white space. Unlike json.Compact it
// does not parse the text again, and the text may lie in dst's spare room.
func appendCompact(dst, text []byte) []byte {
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

// maxDigits limits a number that is worked out exactly, and its exponent.
const maxDigits = 1000

var errTooManyDigits = fmt.Errorf("the number has more than %d digits", maxDigits)

func splitExponent(number string) (mantissa string, exponent int, err error) {
	mantissa = number
	if e := strings.IndexAny(number, "eE"); e >= 0 {
		mantissa = number[:e]
		exponent, err = strconv.Atoi(number[e+1:])
	}
	if err != nil || len(mantissa) > maxDigits || exponent > maxDigits || exponent < -maxDigits {
		return "", 0, errTooManyDigits
	}
	return mantissa, exponent, nil
}
