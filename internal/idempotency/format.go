// Package idempotency makes a retry safe on any replica, with no state in the
// gateway. A topic holds claims and receipts, and its order decides between rivals.
package idempotency

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/klauspost/compress/snappy"

	"nullgate/internal/kafka"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// The receipts topic is a stored format. A record's key is a prefix, which has the
// version, and an ID. A claim's value is empty. A receipt's value is:
//
//	8 bytes   a hash of the caller's name
//	16 bytes  a hash of the request
//	uvarint   the offset of the receipt that it replaces, plus one
//	the rest  the body, as a Snappy block
const (
	claimPrefix   = "k1_"
	receiptPrefix = "r1_"
)

// ID is a hash of what is claimed: an idempotency key, or the right to write a record's key.
type ID [16]byte

// Hash returns a hash of some parts, in which their boundaries count.
func Hash(parts ...[]byte) ID {
	sum := sha256.New()
	for _, part := range parts {
		sum.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		sum.Write(part)
	}
	return ID(sum.Sum(nil))
}

// Key is an idempotency key, as one caller uses it on one topic.
type Key struct {
	id     ID
	caller uint64
	// shared says that all callers are this one, as without authentication.
	shared bool
}

// NewKey returns a caller's key. A topic that is recreated starts with none used.
func NewKey(caller string, shared bool, topic *kafka.Topic, key string) *Key {
	name := Hash([]byte(caller))
	return &Key{Hash([]byte("key"), name[:], []byte(topic.Name), topic.ID[:], []byte(key)), binary.BigEndian.Uint64(name[:]), shared}
}

// LockOf returns what conditional writes of a record's key claim.
func LockOf(topic *kafka.Topic, key []byte) *ID {
	return new(Hash([]byte("lock"), []byte(topic.Name), topic.ID[:], key))
}

// Receipt is the record of a request that was stored.
type Receipt struct {
	Request ID
	// Body is the writer's own, and must hold no record's key or value.
	Body []byte

	offset int64
}

// noReceipt is the offset of one that does not exist.
const noReceipt = -1

func (r *Receipt) offsetOrNone() int64 {
	if r == nil {
		return noReceipt
	}
	return r.offset
}

func newRecord(prefix string, id ID, value []byte) record.Record {
	return record.Record{Key: append([]byte(prefix), id[:]...), Value: value, Timestamp: record.NoTimestamp}
}

func (r *Receipt) record(key *Key, replaces int64) record.Record {
	value := append(binary.BigEndian.AppendUint64(nil, key.caller), r.Request[:]...)
	value = binary.AppendUvarint(value, uint64(replaces+1))
	return newRecord(receiptPrefix, key.id, append(value, snappy.Encode(nil, r.Body)...))
}

// entry is what a replica notes of a claim or a receipt as it reads the topic.
type entry struct {
	offset, timestamp int64
	isReceipt         bool
	caller            uint64
	replaces          int64
}

const receiptHead = 8 + len(ID{})

// parse reports false for a record that is not one of ours. It also returns a receipt's compressed body.
func parse(r *record.Record) (id ID, e entry, body []byte, ok bool) {
	if len(r.Key) != len(claimPrefix)+len(id) {
		return id, e, nil, false
	}
	prefix := string(r.Key[:len(claimPrefix)])
	id, e = ID(r.Key[len(claimPrefix):]), entry{offset: r.Offset, timestamp: r.Timestamp}
	if prefix != receiptPrefix || len(r.Value) <= receiptHead {
		return id, e, nil, prefix == claimPrefix
	}
	replaces, size := binary.Uvarint(r.Value[receiptHead:])
	e.isReceipt, e.caller, e.replaces = true, binary.BigEndian.Uint64(r.Value), int64(replaces)-1
	return id, e, r.Value[receiptHead+max(size, 0):], size > 0
}

// readReceipt returns the receipt in a record, or nil if it is of another ID.
func readReceipt(r *record.Record, want ID) (*Receipt, error) {
	id, e, body, ok := parse(r)
	if !ok || !e.isReceipt || id != want {
		return nil, nil
	}
	const mostExpansion = 22 // a Snappy copy of 3 bytes makes 64 at most
	if size, err := snappy.DecodedLen(body); err == nil && size <= mostExpansion*len(body) {
		if body, err = snappy.Decode(nil, body); err == nil {
			return &Receipt{Request: ID(r.Value[8:]), Body: body, offset: r.Offset}, nil
		}
	}
	return nil, problem.ReceiptsUnusable.New("nothing was written, since this key's receipt, at offset %d of the receipts topic, is damaged; an operator must let only the gateway write to that topic", r.Offset)
}
