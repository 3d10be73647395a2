package record

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"
)

// NoEpoch marks a position whose leader epoch is unknown.
const NoEpoch int32 = -1

// Position is the next offset to read in a partition. Epoch is the leader
// epoch of what lies before it, by which a truncated log is noticed (KIP-320).
type Position struct {
	Partition int32
	Epoch     int32
	Offset    int64
}

// Cursor is a reader's place in a topic. It holds all that any replica needs to
// carry on. Users store its text, so a change to the encoding needs a new prefix.
type Cursor struct {
	TopicID   [16]byte
	Positions []Position // in order of partition
	// Whole says that the reader wants every partition, later ones too.
	Whole bool
	// Done marks the last event of a stream that is not worth reopening.
	Done bool
	// AsOf is a time, in seconds, at which a live snapshot's reader had seen
	// everything. It is zero in other cursors.
	AsOf int64
	// Member makes the cursor an ack token.
	Member *Member
}

// Member is a stream's seat in a consumer group, for one generation.
type Member struct {
	Group, ID  string
	Generation int32
}

const (
	cursorPrefix = "c1_"
	ackPrefix    = "a1_"

	flagWhole = 1 << 0
	flagDone  = 1 << 1
)

var errMalformed = errors.New("it is cut short or altered")

// IsCursor reports whether text is meant as a cursor.
func IsCursor(text string) bool { return strings.HasPrefix(text, cursorPrefix) }

// Clone returns a copy that does not move when c does.
func (c *Cursor) Clone() *Cursor {
	clone := *c
	clone.Positions = slices.Clone(c.Positions)
	return &clone
}

// Find returns the position in a partition, or nil.
func (c *Cursor) Find(partition int32) *Position {
	i, ok := slices.BinarySearchFunc(c.Positions, partition, func(p Position, want int32) int { return int(p.Partition - want) })
	if !ok {
		return nil
	}
	return &c.Positions[i]
}

func (c *Cursor) String() string { return string(c.Append(nil)) }

// Append adds the cursor's URL-safe text to dst.
func (c *Cursor) Append(dst []byte) []byte {
	var flags byte
	if c.Whole {
		flags |= flagWhole
	}
	if c.Done {
		flags |= flagDone
	}
	var scratch [512]byte
	raw := append(append(scratch[:0], flags), c.TopicID[:]...)
	raw = binary.AppendUvarint(raw, uint64(c.AsOf))
	raw = binary.AppendUvarint(raw, uint64(len(c.Positions)))
	for _, p := range c.Positions {
		if !c.Whole { // a whole cursor's partitions count up from 0
			raw = binary.AppendUvarint(raw, uint64(p.Partition))
		}
		raw = binary.AppendUvarint(raw, uint64(p.Epoch+1))
		raw = binary.AppendUvarint(raw, uint64(p.Offset))
	}
	prefix := cursorPrefix
	if m := c.Member; m != nil {
		prefix = ackPrefix
		raw = binary.AppendUvarint(raw, uint64(m.Generation))
		raw = append(binary.AppendUvarint(raw, uint64(len(m.Group))), m.Group...)
		raw = append(binary.AppendUvarint(raw, uint64(len(m.ID))), m.ID...)
	}
	return base64.RawURLEncoding.AppendEncode(append(dst, prefix...), raw)
}

// ParseCursor reads the text of a cursor.
func ParseCursor(text string) (*Cursor, error) { return parse(text, cursorPrefix) }

// ParseAck reads the text of an ack token.
func ParseAck(text string) (*Cursor, error) { return parse(text, ackPrefix) }

func parse(text, prefix string) (*Cursor, error) {
	encoded, ok := strings.CutPrefix(text, prefix)
	if !ok {
		return nil, errors.New("it should start with " + prefix)
	}
	raw, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || len(raw) < 17 {
		return nil, errMalformed
	}
	c := &Cursor{Whole: raw[0]&flagWhole != 0, Done: raw[0]&flagDone != 0, TopicID: [16]byte(raw[1:17])}
	in := fields(raw[17:])
	c.AsOf = in.number(math.MaxInt64)
	for i := range in.number(int64(len(in) / 2)) {
		p := Position{Partition: int32(i)}
		if !c.Whole {
			p.Partition = int32(in.number(math.MaxInt32))
		}
		p.Epoch, p.Offset = int32(in.number(math.MaxInt32)-1), in.number(math.MaxInt64)
		if i > 0 && p.Partition <= c.Positions[i-1].Partition {
			return nil, errMalformed
		}
		c.Positions = append(c.Positions, p)
	}
	if prefix == ackPrefix {
		c.Member = &Member{Generation: int32(in.number(math.MaxInt32)), Group: in.text(), ID: in.text()}
	}
	// Whatever was missing, left over or out of range shows up here.
	if c.String() != text {
		return nil, errMalformed
	}
	return c, nil
}

// fields is the unread part of a cursor. A field that is missing or out of
// range reads as its zero value.
type fields []byte

func (f *fields) number(limit int64) int64 {
	n, size := binary.Uvarint(*f)
	if size <= 0 || n > uint64(limit) {
		return 0
	}
	*f = (*f)[size:]
	return int64(n)
}

func (f *fields) text() string {
	n := min(int(f.number(math.MaxInt16)), len(*f))
	text := string((*f)[:n])
	*f = (*f)[n:]
	return text
}
