package schema

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"nullgate/internal/jsonsyntax"
)

// text writes the value that a JSON string stands for, which may be a number.
func (w *protoWriter) text(f *protoField, text []byte) error {
	switch {
	case f.kind == protoreflect.StringKind:
		w.out = protowire.AppendBytes(w.out, text)
		return nil
	case f.kind == protoreflect.BytesKind:
		return w.base64(text)
	case f.enum != nil:
		if number, ok := f.enum.numbers[string(text)]; ok {
			w.out = binary.AppendUvarint(w.out, uint64(number))
			return nil
		}
	case isNonFinite(text), isNumber(text):
		return w.number(f, text)
	}
	return f.misfit()
}

func isNumber(text []byte) bool {
	first := jsonsyntax.At(text, 0)
	return (first == '-' || first-'0' <= 9) && jsonsyntax.SkipValue(text, 0, 0) == len(text)
}

var errNotBase64 = errors.New("expected a string of base64")

// base64 takes either alphabet, with or without padding, as the JSON mapping asks.
func (w *protoWriter) base64(text []byte) (err error) {
	encoding := base64.RawStdEncoding
	if bytes.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	defer w.close(w.open())
	if w.out, err = encoding.AppendDecode(w.out, bytes.TrimRight(text, "=")); err != nil {
		return errNotBase64
	}
	return nil
}

func (w *protoWriter) number(f *protoField, number []byte) error {
	var n uint64
	var ok bool
	switch kind := integerKinds[f.kind]; {
	case f.kind == protoreflect.FloatKind:
		w.out, ok = appendFloat(w.out, number, 32)
	case f.kind == protoreflect.DoubleKind:
		w.out, ok = appendFloat(w.out, number, 64)
	case kind.bits == 0:
	case f.wire == protowire.VarintType:
		n, ok = kind.parse(number)
		ok = ok && (f.enum == nil || f.enum.allows(int32(n)))
		w.out = binary.AppendUvarint(w.out, kind.store(n))
	default:
		n, ok = kind.parse(number)
		w.out = binary.LittleEndian.AppendUint64(w.out, n)[:len(w.out)+kind.bits/8]
	}
	if !ok {
		return f.misfit()
	}
	return nil
}

// parse takes a whole number in any of JSON's forms, such as 1e3 and 1.0.
func (k integerKind) parse(number []byte) (uint64, bool) {
	if n, ok := k.parseDigits(string(number)); ok {
		return n, true
	}
	if _, _, err := splitExponent(string(number)); err != nil {
		return 0, false
	}
	value, ok := new(big.Rat).SetString(string(number))
	if !ok || !value.IsInt() {
		return 0, false
	}
	return k.parseDigits(value.Num().String())
}

func (k integerKind) parseDigits(digits string) (uint64, bool) {
	if k.signed {
		n, err := strconv.ParseInt(digits, 10, k.bits)
		return uint64(n), err == nil
	}
	n, err := strconv.ParseUint(digits, 10, k.bits)
	return n, err == nil
}

// misfit is the error for JSON that is not what a field wants.
func (f *protoField) misfit() error {
	switch kind := integerKinds[f.kind]; {
	case f.enum != nil:
		return fmt.Errorf("expected one of %s", strings.Join(slices.Sorted(maps.Keys(f.enum.numbers)), ", "))
	case kind.signed:
		return fmt.Errorf("expected a whole number of %d bits", kind.bits)
	case kind.bits != 0:
		return fmt.Errorf("expected a whole number of %d bits, from 0 up", kind.bits)
	case f.kind == protoreflect.BoolKind:
		return errors.New("expected true or false")
	case f.kind == protoreflect.StringKind:
		return errors.New("expected a string")
	case f.kind == protoreflect.BytesKind:
		return errNotBase64
	}
	return fmt.Errorf("expected a number in a %v's range", f.kind)
}
