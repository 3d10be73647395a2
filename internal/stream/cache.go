package stream

import (
	"container/list"
	"slices"
	"sort"
	"sync"
	"time"

	"nullgate/internal/kafka"
	"nullgate/internal/record"
)

const (
	// chunkLife bounds how long a record outlives its deletion from the log.
	chunkLife = 5 * time.Second
	// chunkCost is what a cached chunk takes beyond its records.
	chunkCost = 512
)

// cache holds recent chunks, and drops the oldest past a number of bytes. It
// waits for no reader: a slow one finds its chunk gone and fetches it again.
type cache struct {
	limit int

	mu     sync.RWMutex
	shelf  map[shelfKey][]*chunk // in order of From
	oldest list.List             // of *chunk
	size   int
}

type shelfKey struct {
	topic     feedKey
	partition int32
}

type chunk struct {
	kafka.Chunk
	key   shelfKey
	added time.Time
	age   *list.Element // nil once dropped
}

func newCache(limit int) *cache { return &cache{limit: limit, shelf: map[shelfKey][]*chunk{}} }

func (c *cache) add(topic feedKey, fetched kafka.Chunk) {
	ch := &chunk{Chunk: fetched, key: shelfKey{topic, fetched.From.Partition}, added: time.Now()}
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.size+ch.Size > c.limit && c.oldest.Len() > 0 {
		c.unshelve(c.oldest.Front().Value.(*chunk))
	}
	shelf := c.shelf[ch.key]
	c.shelf[ch.key] = slices.Insert(shelf, upTo(shelf, ch.From.Offset), ch)
	ch.age = c.oldest.PushBack(ch)
	c.size += ch.Size + chunkCost
}

// upTo counts the chunks that start at or before offset.
func upTo(shelf []*chunk, offset int64) int {
	return sort.Search(len(shelf), func(i int) bool { return shelf[i].From.Offset > offset })
}

// find returns the chunk that covers a position, and its records from there on.
func (c *cache) find(topic feedKey, at record.Position) (*chunk, []record.Record) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	shelf := c.shelf[shelfKey{topic, at.Partition}]
	n := upTo(shelf, at.Offset)
	if n == 0 || shelf[n-1].Next.Offset <= at.Offset {
		return nil, nil
	}
	ch := shelf[n-1]
	read := before(ch.Records, at.Offset)
	// If a later leader wrote what lies before the position, the log may have been
	// truncated under this reader. Its own fetch will find out.
	epoch := ch.From.Epoch
	if read > 0 {
		epoch = ch.Records[read-1].Epoch
	}
	if at.Epoch != record.NoEpoch && epoch > at.Epoch {
		return nil, nil
	}
	return ch, ch.Records[read:]
}

// before counts the records below offset.
func before(records []record.Record, offset int64) int {
	return sort.Search(len(records), func(i int) bool { return records[i].Offset >= offset })
}

// drop removes the chunk that covers a position.
func (c *cache) drop(topic feedKey, at record.Position) {
	if ch, _ := c.find(topic, at); ch != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.unshelve(ch)
	}
}

// forget drops a partition's chunks.
func (c *cache) forget(topic feedKey, partition int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := (shelfKey{topic, partition}); len(c.shelf[key]) > 0; {
		c.unshelve(c.shelf[key][0])
	}
}

func (c *cache) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for e := c.oldest.Front(); e != nil && time.Since(e.Value.(*chunk).added) > chunkLife; e = c.oldest.Front() {
		c.unshelve(e.Value.(*chunk))
	}
}

func (c *cache) unshelve(ch *chunk) {
	if ch.age == nil {
		return
	}
	c.oldest.Remove(ch.age)
	ch.age, c.size = nil, c.size-ch.Size-chunkCost
	switch shelf := c.shelf[ch.key]; {
	case len(shelf) == 1:
		delete(c.shelf, ch.key)
	case shelf[0] == ch: // the usual case, and one that moves nothing
		shelf[0], c.shelf[ch.key] = nil, shelf[1:]
	default:
		i := slices.Index(shelf, ch)
		c.shelf[ch.key] = slices.Delete(shelf, i, i+1)
	}
}

func (c *cache) bytes() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.size
}
