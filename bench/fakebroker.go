package main

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"net/netip"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// playBroker runs kfake, doing as little as the topic's use allows.
func playBroker(ctx context.Context, r role) error {
	options := []kfake.Opt{kfake.Ports(int(netip.MustParseAddrPort(r.Addr).Port()))}
	switch r.Topic.Use {
	case written:
		options = append(options, kfake.BlackholeProduce())
	case scanned:
		options = append(options, kfake.SyntheticFetch(kfake.SyntheticBatch{Batch: recordBatch(r.Topic.deck())}))
	}
	cluster, err := kfake.NewCluster(options...)
	if err != nil {
		return err
	}
	defer cluster.Close()
	<-ctx.Done()
	return nil
}

// recordBatch is the records as a default producer sends them: one batch, in snappy.
func recordBatch(records []kgo.Record) []byte {
	var plain []byte
	for i, r := range records {
		wire := kmsg.Record{OffsetDelta: int32(i), TimestampDelta64: int64(i), Key: r.Key, Value: r.Value}
		for _, h := range r.Headers {
			wire.Headers = append(wire.Headers, kmsg.Header{Key: h.Key, Value: h.Value})
		}
		wire.Length = int32(len(wire.AppendTo(nil)) - 1) // less the length itself, 0 so far
		plain = wire.AppendTo(plain)
	}
	last, now := len(records)-1, time.Now().UnixMilli()
	batch := (&kmsg.RecordBatch{
		Magic: 2, Attributes: int16(kgo.CodecSnappy), ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		FirstTimestamp: now, MaxTimestamp: now + int64(last), LastOffsetDelta: int32(last),
		NumRecords: int32(len(records)), Records: s2.EncodeSnappy(nil, plain),
	}).AppendTo(nil)
	// The length and the checksum each cover all that follows them.
	const lengthAt, checksumAt = 8, 17
	binary.BigEndian.PutUint32(batch[lengthAt:], uint32(len(batch[lengthAt+4:])))
	binary.BigEndian.PutUint32(batch[checksumAt:], crc32.Checksum(batch[checksumAt+4:], crc32.MakeTable(crc32.Castagnoli)))
	return batch
}
