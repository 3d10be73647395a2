package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// Chunk is all the committed records of a partition from From up to Next. Next
// also passes transaction markers and the gaps that compaction leaves, so a
// read knows exactly when it has reached an end.
type Chunk struct {
	From, Next record.Position
	Records    []record.Record
	// The partition's log start, last stable offset and high watermark at the time, if the broker told.
	Start, End, HighWatermark int64
	// Compacted says that the cleaner has removed records of this stretch.
	Compacted bool
	Size      int // the memory that it holds
	// Err is why there is nothing. It lasts unless it is problem.KafkaUnavailable.
	Err error

	origins []origin // of an uncommitted fetch's records; nil if all are plain
}

// remoteWait is how long a broker may take to find records that are known to exist.
// Before KIP-1018 a fetch's wait was also its timeout for reading from tiered storage.
const remoteWait = 500 * time.Millisecond

// FetchRequest asks one leader for records.
type FetchRequest struct {
	Topic     *Topic
	Leader    int32
	Positions []record.Position // those that come first get the room first
	MaxBytes  int32
	// MayBeAtEnd says that there may be no records, and that none is to be waited for.
	MayBeAtEnd bool
	// Uncommitted reads up to the high watermark, with aborted records and markers.
	Uncommitted bool
}

// ErrNothingFetched is the error of a fetch that brought no records though some are there.
var ErrNothingFetched error = problem.KafkaUnavailable.New("a broker returns nothing from a partition that has records")

// errThrottled is the answer to a fetch over a quota. The client holds its next request back by itself.
var errThrottled error = problem.KafkaUnavailable.New("a quota has the broker hold records back")

// IsMarker reports whether record i of an uncommitted fetch ends a transaction.
func (c *Chunk) IsMarker(i int) bool { return c.origins != nil && c.origins[i].marker }

// Fetcher has its own connections, so its waiting holds up nobody else.
type Fetcher struct {
	cluster      *Cluster
	client       *kgo.Client
	decompressor kgo.Decompressor
}

// NewFetcher returns a Fetcher, which is safe for concurrent use.
func (c *Cluster) NewFetcher() *Fetcher {
	client := c.newClient(kgo.MaxDecompressBatchBytes(maxRecordBytes))
	return &Fetcher{c, client, client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)}
}

// Close ends the fetcher's connections.
func (f *Fetcher) Close() { f.client.Close() }

// Fetch returns a chunk for each position, in order. An empty chunk does not
// mean that the partition has ended. Ending ctx closes the connection.
func (f *Fetcher) Fetch(ctx context.Context, req FetchRequest) []Chunk {
	replies, err := f.send(ctx, req)
	chunks := make([]Chunk, len(req.Positions))
	decompressor := &cappedDecompressor{Decompressor: f.decompressor}
	for i, from := range req.Positions {
		chunk := &chunks[i]
		chunk.From, chunk.Next, chunk.Err = from, from, err
		chunk.End, chunk.HighWatermark = unknownEnd, unknownEnd // a full or throttled reply leaves partitions out
		if reply := replies[from.Partition]; reply != nil {
			chunk.Err = f.decode(ctx, &req, reply, decompressor, chunk)
		}
	}
	return chunks
}

func (f *Fetcher) send(ctx context.Context, req FetchRequest) (map[int32]*kmsg.FetchResponseTopicPartition, error) {
	topic := kmsg.FetchRequestTopic{Topic: req.Topic.Name, TopicID: req.Topic.ID}
	for _, from := range req.Positions {
		topic.Partitions = append(topic.Partitions, fetchFrom(req.Topic, from, req.MaxBytes))
	}
	fetch := kmsg.NewPtrFetchRequest()
	fetch.Topics, fetch.IsolationLevel = []kmsg.FetchRequestTopic{topic}, committed
	if req.Uncommitted {
		fetch.IsolationLevel = uncommitted
	}
	fetch.MinBytes, fetch.MaxBytes, fetch.MaxWaitMillis = 1, req.MaxBytes, int32(remoteWait.Milliseconds())
	if req.MayBeAtEnd {
		fetch.MaxWaitMillis = 0
	}
	resp, err := f.request(ctx, req.Leader, fetch)
	if err != nil {
		return nil, err
	}
	if resp.ThrottleMillis > 0 && len(resp.Topics) == 0 {
		return nil, errThrottled
	}
	replies := map[int32]*kmsg.FetchResponseTopicPartition{}
	for _, t := range resp.Topics {
		for i := range t.Partitions {
			replies[t.Partitions[i].Partition] = &t.Partitions[i]
		}
	}
	return replies, nil
}

func fetchFrom(topic *Topic, from record.Position, maxBytes int32) kmsg.FetchRequestTopicPartition {
	p := kmsg.NewFetchRequestTopicPartition()
	p.Partition, p.FetchOffset, p.PartitionMaxBytes = from.Partition, from.Offset, maxBytes
	if int(from.Partition) < len(topic.Partitions) { // a tail may learn of a new partition before the catalog does
		p.CurrentLeaderEpoch = topic.Partitions[from.Partition].Epoch
	}
	return p
}

func (f *Fetcher) request(ctx context.Context, leader int32, fetch *kmsg.FetchRequest) (*kmsg.FetchResponse, error) {
	if leader < 0 {
		return nil, explain(kerr.LeaderNotAvailable)
	}
	resp, err := fetch.RequestWith(ctx, f.client.Broker(int(leader)))
	if err != nil {
		f.client.ForceMetadataRefresh() // the broker may be back at another address
		return nil, explain(err)
	}
	return resp, failed(resp.ErrorCode)
}

func (f *Fetcher) decode(ctx context.Context, req *FetchRequest, reply *kmsg.FetchResponseTopicPartition, decompressor *cappedDecompressor, chunk *Chunk) error {
	topic, from := req.Topic, chunk.From
	if reply.ErrorCode == kerr.OffsetOutOfRange.Code {
		if req.Uncommitted { // whose callers go on from there; the reply does not say
			starts, err := f.cluster.listOffsets(ctx, topic, []int32{from.Partition}, listEarliest, uncommitted)
			if err != nil {
				return err
			}
			chunk.Start = starts[from.Partition].Offset
		}
		return unlessDeposed(topic.Partitions[from.Partition].Epoch, from, gone(from, "the log no longer covers it"))
	}
	if err := failed(reply.ErrorCode); err != nil {
		return err
	}
	chunk.Start, chunk.End, chunk.HighWatermark = reply.LogStartOffset, reply.LastStableOffset, reply.HighWatermark
	isolation := kgo.ReadCommitted()
	if req.Uncommitted {
		isolation = kgo.ReadUncommitted()
	}
	sizeBefore := decompressor.total
	pool := recordPools.Get().(*recordPool)
	defer pool.recycle()
	parsed, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
		Offset: from.Offset, IsolationLevel: isolation, KeepControlRecords: req.Uncommitted, Topic: topic.Name, Partition: from.Partition, Pools: []kgo.Pool{pool},
	}, reply, decompressor, func(kgo.FetchBatchMetrics) { decompressor.total += pool.weigh() })
	if next == from.Offset {
		if parsed.Err != nil && !errors.Is(parsed.Err, errEnough) {
			return problem.UnreadableBatch.New("the batch at partition %d, offset %d cannot be read: %v; start past it with from=PARTITION:OFFSET", from.Partition, from.Offset, parsed.Err)
		}
		return nil
	}
	first, last, compacted := readBatchHeaders(reply.RecordBatches, from.Offset, next)
	if err := f.cluster.checkEpoch(ctx, topic.Name, req.Leader, from, first); err != nil {
		return err
	}
	chunk.Next.Offset, chunk.Next.Epoch, chunk.Compacted = next, last, compacted
	chunk.Records = make([]record.Record, len(parsed.Records))
	chunk.Size = len(reply.RecordBatches) + decompressor.total - sizeBefore
	for i, in := range parsed.Records {
		r := &chunk.Records[i]
		r.Key, r.Value, r.Headers, r.Timestamp = in.Key, in.Value, in.Headers, in.Timestamp.UnixMilli()
		r.Partition, r.Offset, r.Epoch = in.Partition, in.Offset, in.LeaderEpoch
		if req.Uncommitted && (in.Attrs.IsTransactional() || in.Attrs.IsControl()) {
			if chunk.origins == nil {
				chunk.origins = slices.Repeat([]origin{{producer: noProducer}}, len(chunk.Records))
			}
			chunk.origins[i] = origin{in.ProducerID, in.Attrs.IsControl()}
		}
	}
	return nil
}

// readBatchHeaders returns the leader epochs of the first batch and of the last one
// below next, and whether offsets are missing. The records tell neither: markers
// and aborted batches yield none.
func readBatchHeaders(batches []byte, from, next int64) (firstEpoch, lastEpoch int32, compacted bool) {
	// Where the fields lie in a batch's header. Older formats have only the first two.
	const length, epoch, format, lastOffsetDelta, count, size = 8, 12, 16, 23, 57, 61
	number := func(at int) int64 { return int64(int32(binary.BigEndian.Uint32(batches[at:]))) }
	firstEpoch, lastEpoch = record.NoEpoch, record.NoEpoch
	for i := 0; i+format < len(batches); i += epoch + int(number(i+length)) {
		offset := int64(binary.BigEndian.Uint64(batches[i:]))
		if offset >= next {
			break
		}
		if batches[i+format] < 2 || i+size > len(batches) {
			compacted = true // for all we know
			continue
		}
		lastEpoch = int32(number(i + epoch))
		if i == 0 {
			firstEpoch = lastEpoch
		}
		span := number(i+lastOffsetDelta) + 1
		compacted = compacted || offset > from || number(i+count) < span
		from = offset + span
	}
	return firstEpoch, lastEpoch, compacted
}
