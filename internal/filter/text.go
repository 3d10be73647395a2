package filter

import (
	"bytes"
	"encoding/binary"
	"sync"
)

var lowered = sync.Pool{New: func() any { return new([]byte) }}

// containsInLowerCase is bytes.Contains(bytes.ToLower(text), part). A search spends
// most of its time here, so ASCII is lowered eight bytes at a time, with no allocation.
func containsInLowerCase(text, part []byte) bool {
	const each, highBits = 0x0101010101010101, 0x8080808080808080
	buffer := lowered.Get().(*[]byte)
	defer lowered.Put(buffer)
	*buffer = append(append((*buffer)[:0], text...), make([]byte, 7)...)
	for rest := *buffer; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		if word&highBits != 0 {
			return bytes.Contains(bytes.ToLower(text), part)
		}
		capitals := (word + (0x80-'A')*each) &^ (word + (0x7F-'Z')*each) & highBits
		binary.LittleEndian.PutUint64(rest, word|capitals>>2)
	}
	return bytes.Contains((*buffer)[:len(text)], part)
}
