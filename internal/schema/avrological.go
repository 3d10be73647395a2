package schema

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"nullgate/internal/jsonsyntax"
)

// applyLogicalType ignores one that is unknown, misplaced or invalid, as Avro prescribes.
func (t *avroType) applyLogicalType(node avroNode) {
	name := node.text("logicalType")
	switch c, isClock := clocks[name]; {
	case isClock && t.kind == c.kind:
		t.clock, t.takes = &c, stringShape|numberShape
		t.wanted = fmt.Sprintf("a %s such as %q", name, c.format(nil, c.example()))
	case name == "decimal" && (t.kind == avroBytes || t.kind == avroFixed):
		t.applyDecimal(node)
	case name == "uuid" && (t.kind == avroString || t.kind == avroFixed && t.size == 16):
		t.uuid, t.wanted = true, `a UUID such as "123e4567-e89b-12d3-a456-426614174000"`
	case name == "duration" && t.kind == avroFixed && t.size == 12:
		part := &avroType{kind: avroUint32, size: 4, takes: numberShape, wanted: "a whole number from 0 to 4294967295"}
		t.kind, t.takes, t.wanted = avroRecord, objectShape|stringShape, "an object with months, days and milliseconds"
		t.index = map[string]int{}
		for i, name := range []string{"months", "days", "milliseconds"} {
			t.fields, t.index[name] = append(t.fields, avroField{name, labelOf(name), part, true, make([]byte, 4)}), i
		}
	}
}

func (t *avroType) applyDecimal(node avroNode) {
	d := decimal{precision: node.count("precision")}
	if _, given := node["scale"]; given {
		d.scale = node.count("scale")
	}
	tooLong := t.kind == avroFixed && float64(d.precision) > float64(8*t.size-1)*math.Log10(2)
	if d.precision < 1 || d.scale < 0 || d.scale > min(d.precision, maxDigits) || tooLong {
		return
	}
	t.decimal, t.takes = &d, stringShape|numberShape
	t.wanted = fmt.Sprintf("a decimal with at most %d digits before the point and %d after", d.precision-d.scale, d.scale)
}

// A clock is a logical type that counts units of time.
type clock struct {
	kind   avroKind
	unit   time.Duration
	layout string
}

const (
	day = 24 * time.Hour

	timeOfDay = "15:04:05.999999999"
	localTime = time.DateOnly + "T" + timeOfDay
)

var clocks = map[string]clock{
	"date":                   {avroInt, day, time.DateOnly},
	"time-millis":            {avroInt, time.Millisecond, timeOfDay},
	"time-micros":            {avroLong, time.Microsecond, timeOfDay},
	"timestamp-millis":       {avroLong, time.Millisecond, time.RFC3339Nano},
	"timestamp-micros":       {avroLong, time.Microsecond, time.RFC3339Nano},
	"timestamp-nanos":        {avroLong, time.Nanosecond, time.RFC3339Nano},
	"local-timestamp-millis": {avroLong, time.Millisecond, localTime},
	"local-timestamp-micros": {avroLong, time.Microsecond, localTime},
	"local-timestamp-nanos":  {avroLong, time.Nanosecond, localTime},
}

var errTooFine = errors.New("it has more digits of a second than the field keeps; round it first")

// finerThanNanos reports whether a valid time has digits that time.Parse drops without a word.
func finerThanNanos(text []byte) bool {
	const nanoDigits = 9
	point := bytes.IndexByte(text, '.')
	if point < 0 {
		point = bytes.IndexByte(text, ',')
	}
	if point < 0 || len(text) <= point+nanoDigits+1 {
		return false
	}
	for i := point + 1; jsonsyntax.At(text, i)-'0' <= 9; i++ {
		if i > point+nanoDigits && text[i] != '0' {
			return true
		}
	}
	return false
}

func (c *clock) example() time.Time { return time.Date(2026, 1, 31, 14, 30, 0, 0, time.UTC) }

func (c *clock) format(dst []byte, at time.Time) []byte { return at.AppendFormat(dst, c.layout) }

func (c *clock) time(count int64) time.Time {
	if c.unit == day {
		return time.Unix(count*int64(day/time.Second), 0).UTC()
	}
	perSecond := int64(time.Second / c.unit)
	return time.Unix(count/perSecond, count%perSecond*int64(c.unit)).UTC()
}

// writable reports whether count has a form in the clock's layout.
func (c *clock) writable(count int64) bool {
	if c.layout == timeOfDay {
		return count >= 0 && count < int64(day/c.unit)
	}
	const year0, year10000 = -62167219200, 253402300800
	second := c.time(count).Unix()
	return second >= year0 && second < year10000
}

// count parses the text of a t that has a clock.
func (t *avroType) count(text []byte) (int64, error) {
	c, written := t.clock, string(text)
	if date := len(time.DateOnly); len(written) > date && written[date] == ' ' {
		written = written[:date] + "T" + written[date+1:] // RFC 3339 allows the space, and SQL writes it
	}
	at, err := time.Parse(c.layout, written)
	if err != nil {
		return 0, t.misfit()
	}
	if c.layout == timeOfDay {
		at = at.AddDate(1970, 0, 0)
	}
	if c.unit == day {
		return at.Unix() / int64(day/time.Second), nil
	}
	if at.Nanosecond()%int(c.unit) != 0 || finerThanNanos(text) {
		return 0, errTooFine
	}
	count := at.Unix()*int64(time.Second/c.unit) + int64(at.Nanosecond())/int64(c.unit)
	if !c.time(count).Equal(at) {
		return 0, errors.New("it is outside the years 1678 to 2261, which nanoseconds can count")
	}
	return count, nil
}

// A decimal is stored as its digits without the point, in two's complement.
type decimal struct{ precision, scale int }

// appendUnscaled appends a number in the fewest bytes, or in t.size for a fixed.
func (t *avroType) appendUnscaled(dst, number []byte) ([]byte, error) {
	mantissa, exponent, err := splitExponent(string(number))
	if err != nil {
		return nil, t.misfit()
	}
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := whole + fraction
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return nil, t.misfit()
	}
	digits = strings.TrimLeft(digits, "0")
	significant := strings.TrimRight(digits, "0")
	zeros := len(digits) - len(significant) + exponent - len(fraction) + t.decimal.scale
	var n big.Int
	if significant != "" {
		if zeros < 0 || len(significant)+zeros > min(t.decimal.precision, maxDigits) {
			return nil, t.misfit()
		}
		n.SetString(significant+strings.Repeat("0", zeros), 10)
	}
	if negative = negative && n.Sign() != 0; negative {
		n.Sub(&n, big.NewInt(1)) // -n is n-1 with every bit flipped
	}
	size := n.BitLen()/8 + 1
	if t.kind == avroFixed {
		if size > t.size || t.size > maxDigits {
			return nil, t.misfit()
		}
		size = t.size
	}
	dst = append(dst, make([]byte, size)...)
	if stored := n.FillBytes(dst[len(dst)-size:]); negative {
		for i := range stored {
			stored[i] ^= 0xff
		}
	}
	return dst, nil
}

func (t *avroType) appendDecimal(dst, stored []byte) (_ []byte, f fidelity, _ error) {
	if len(stored) > maxDigits {
		return nil, 0, errTooManyDigits
	}
	var n big.Int
	if n.SetBytes(stored); len(stored) > 0 && stored[0] >= 0x80 {
		n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))), &n)
		dst = append(dst, '-')
	}
	start, scale := len(dst), t.decimal.scale
	dst = n.Append(dst, 10)
	switch digits := len(dst) - start; {
	case len(stored) == 0 || digits > t.decimal.precision || max(digits, scale)+len("-0.") > maxDigits:
		f = unfit
	case t.kind == avroBytes && len(stored) > 1 && stored[0] == byte(int8(stored[1])>>7): // it only repeats the sign
		f = equivalent
	}
	if scale == 0 {
		return dst, f, nil
	}
	for len(dst)-start <= scale {
		dst = slices.Insert(dst, start, '0')
	}
	return slices.Insert(dst, len(dst)-scale, '.'), f, nil
}

// uuidGroups are the sizes in bytes of a UUID's parts, which hyphens divide.
var uuidGroups = [...]int{4, 2, 2, 2, 6}

func parseUUID(text []byte) (id [16]byte, ok bool) {
	rest := id[:]
	for _, size := range uuidGroups {
		var group []byte
		if group, text, ok = bytes.Cut(text, []byte("-")); len(group) != 2*size {
			return id, false
		}
		if _, err := hex.Decode(rest, group); err != nil {
			return id, false
		}
		rest = rest[size:]
	}
	return id, !ok // no hyphen follows the last part
}

func appendUUID(dst, id []byte) []byte {
	for _, size := range uuidGroups {
		dst, id = append(hex.AppendEncode(dst, id[:size]), '-'), id[size:]
	}
	return dst[:len(dst)-1]
}
