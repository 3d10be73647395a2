package idempotency

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"strings"
	"testing"

	"nullgate/internal/record"
)

// FuzzStoredRecord checks that what is written is read back, and that any record which
// passes for a receipt gives one that is the same when it is stored again.
func FuzzStoredRecord(f *testing.F) {
	key := &Key{id: idOf(1), caller: 7}
	for _, seed := range []record.Record{(&Receipt{Request: idOf(2), Body: bytes.Repeat([]byte("{}\n"), 50)}).record(key, 300), newRecord(claimPrefix, key.id, nil)} {
		f.Add(seed.Key, seed.Value)
	}
	f.Fuzz(func(t *testing.T, storedKey, value []byte) {
		survives := func(receipt *Receipt, key *Key, replaces int64) {
			stored := receipt.record(key, replaces)
			id, e, _, ok := parse(&stored)
			again, err := readReceipt(&stored, key.id)
			if !ok || id != key.id || e != (entry{timestamp: record.NoTimestamp, isReceipt: true, caller: key.caller, replaces: replaces}) ||
				err != nil || again.Request != receipt.Request || !bytes.Equal(again.Body, receipt.Body) {
				t.Fatalf("%+v after %d came back as %+v, %+v, %v", receipt, replaces, again, e, err)
			}
		}
		survives(&Receipt{Request: Hash(storedKey), Body: value}, key, int64(len(storedKey))-1)

		r := &record.Record{Key: storedKey, Value: value}
		id, e, _, ok := parse(r)
		if isClaim := bytes.Equal(storedKey, newRecord(claimPrefix, id, nil).Key); isClaim != (ok && !e.isReceipt) {
			t.Fatalf("the key %q gave %+v, %v", storedKey, e, ok)
		}
		if receipt, err := readReceipt(r, id); err == nil && (receipt != nil) != (ok && e.isReceipt) {
			t.Fatalf("%+v, %v was read as %+v", e, ok, receipt)
		} else if err == nil && receipt != nil {
			survives(receipt, &Key{id: id, caller: e.caller}, e.replaces)
		}
	})
}

func TestADamagedReceiptIsNamedAndTakesNoMemory(t *testing.T) {
	r := newRecord(receiptPrefix, idOf(1), binary.AppendUvarint(make([]byte, receiptHead+1), 1<<30))
	r.Offset = 41
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := readReceipt(&r, idOf(1))
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), "offset 41") || taken >= 1<<30 {
		t.Errorf("got %v, with %d bytes allocated", err, taken)
	}
}
