package kafka

import (
	"bytes"
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"nullgate/internal/record"
)

const (
	// pollWait is how long a broker may hold a long poll.
	pollWait = time.Second
	// A partition that is added cuts the poll short, which costs its connection. So for
	// a while after one has joined other topics, polls are brief instead.
	briefWait = 50 * time.Millisecond
	briefFor  = 2 * time.Second

	pollBytes          = 4 << 20
	pollPartitionBytes = 1 << 20
)

// LongPoll waits at one broker for new records in any number of topics. It keeps a
// fetch session (KIP-227), so a request and its reply name only the partitions that
// have changed. Next is for one goroutine, and the other methods for any.
type LongPoll struct {
	fetcher        *Fetcher
	leader         int32
	session, epoch int32

	mu        sync.Mutex
	topics    map[string]*polledTopic
	names     map[[16]byte]string // of the topics, since newer brokers reply with ids
	changed   map[*polledPartition]struct{}
	addedAt   time.Time
	interrupt context.CancelFunc // of a poll that is not brief
	added     chan struct{}
}

type polledTopic struct {
	*Topic
	partitions map[int32]*polledPartition
}

type polledPartition struct {
	topic        *polledTopic
	wanted, sent record.Position
	removed      bool
}

// PolledChunk is a chunk with its topic.
type PolledChunk struct {
	Topic *Topic
	Chunk
}

// LongPoll returns a poll of one broker, with no partitions yet.
func (f *Fetcher) LongPoll(leader int32) *LongPoll {
	return &LongPoll{
		fetcher: f, leader: leader, added: make(chan struct{}, 1),
		topics: map[string]*polledTopic{}, names: map[[16]byte]string{}, changed: map[*polledPartition]struct{}{},
	}
}

// Add has a partition polled from a position, with the topic's leader epoch.
func (p *LongPoll) Add(topic *Topic, from record.Position) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.topics[topic.Name]
	if t != nil && t.ID != topic.ID { // a session cannot have both
		for _, old := range t.partitions {
			p.remove(old)
		}
	}
	if t = p.topics[topic.Name]; t == nil {
		t = &polledTopic{partitions: map[int32]*polledPartition{}}
		p.topics[topic.Name], p.names[topic.ID] = t, topic.Name
	}
	if t.Topic == nil || len(topic.Partitions) >= len(t.Partitions) { // one broker may know of fewer than another
		t.Topic = topic
	}
	if t.partitions[from.Partition] == nil {
		t.partitions[from.Partition] = &polledPartition{topic: t, sent: record.Position{Offset: -1}}
	}
	partition := t.partitions[from.Partition]
	if partition.wanted, p.changed[partition] = from, struct{}{}; len(p.topics) > 1 {
		p.addedAt = time.Now()
	}
	if p.interrupt != nil {
		p.interrupt()
	}
	select {
	case p.added <- struct{}{}:
	default:
	}
}

func (p *LongPoll) find(topic *Topic, partition int32) *polledPartition {
	if t := p.topics[topic.Name]; t != nil && t.ID == topic.ID {
		return t.partitions[partition]
	}
	return nil
}

// Has reports whether a partition is polled. Adding another topic of the same name ends that.
func (p *LongPoll) Has(topic *Topic, partition int32) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.find(topic, partition) != nil
}

// Advance moves a partition on, if it is still polled.
func (p *LongPoll) Advance(topic *Topic, to record.Position) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if partition := p.find(topic, to.Partition); partition != nil && partition.wanted != to {
		partition.wanted, p.changed[partition] = to, struct{}{}
	}
}

// Remove ends the polling of a partition.
func (p *LongPoll) Remove(topic *Topic, partition int32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if found := p.find(topic, partition); found != nil {
		p.remove(found)
	}
}

func (p *LongPoll) remove(partition *polledPartition) {
	t := partition.topic
	partition.removed, p.changed[partition] = true, struct{}{}
	if delete(t.partitions, partition.wanted.Partition); len(t.partitions) == 0 {
		delete(p.topics, t.Name)
		delete(p.names, t.ID)
	}
}

// Next waits until there is something to poll, and polls once. It returns the partitions
// that have news, if any, and a time at which the others had none, unless that is zero.
func (p *LongPoll) Next(ctx context.Context) (chunks []PolledChunk, currentAt time.Time, _ error) {
	polling, cancel := context.WithCancel(ctx)
	defer cancel()
	req := p.request(cancel)
	if req == nil {
		select {
		case <-p.added:
		case <-ctx.Done():
		}
		return nil, currentAt, nil
	}
	asked := time.Now()
	resp, err := p.fetcher.request(polling, p.leader, req)
	if err != nil {
		p.epoch = 0 // which replaces the session
		if polling.Err() != nil {
			err = nil
		} else if resp != nil {
			p.session = 0
		}
		return nil, currentAt, err
	}
	if p.session, p.epoch = resp.SessionID, max(p.epoch+1, 1); p.session == 0 { // the broker has no room for one
		p.epoch = 0
	}
	if resp.ThrottleMillis == 0 {
		currentAt = asked
	}
	return p.decode(ctx, resp), currentAt, nil
}

// request returns nil if there is nothing to poll.
func (p *LongPoll) request(interrupt context.CancelFunc) *kmsg.FetchRequest {
	p.mu.Lock()
	defer p.mu.Unlock()
	req := kmsg.NewPtrFetchRequest()
	// A broker tells an idle partition's end only when it is new to the session, and it
	// forgets last. So one that was removed and added again waits for the next request.
	postponed := map[*polledPartition]struct{}{}
	defer func() { p.changed = postponed }()
	for partition := range p.changed {
		if !partition.removed {
			continue
		}
		t := partition.topic
		req.ForgottenTopics = append(req.ForgottenTopics, kmsg.FetchRequestForgottenTopic{Topic: t.Name, TopicID: t.ID, Partitions: []int32{partition.wanted.Partition}})
		if again := p.find(t.Topic, partition.wanted.Partition); again != nil {
			postponed[again] = struct{}{}
			delete(p.changed, again)
		} else if now := p.topics[t.Name]; now != nil && now.ID != t.ID { // a broker may know a topic by its name
			p.epoch = 0
		}
	}
	if len(p.topics) == 0 {
		p.epoch = 0
		return nil
	}
	if p.epoch == 0 {
		req.ForgottenTopics = nil
		clear(postponed)
		for _, t := range p.topics {
			for _, partition := range t.partitions {
				p.changed[partition] = struct{}{}
			}
		}
	}
	req.Topics = p.changedTopics()
	wait := briefWait
	if p.interrupt = nil; len(postponed) > 0 {
		wait = 0
	} else if time.Since(p.addedAt) > briefFor {
		wait, p.interrupt = pollWait, interrupt
	}
	req.SessionID, req.SessionEpoch, req.IsolationLevel = p.session, p.epoch, committed
	req.MinBytes, req.MaxBytes, req.MaxWaitMillis = 1, pollBytes, int32(wait.Milliseconds())
	return req
}

// changedTopics lists them in no order, so that none is always last in line for the room in a reply.
func (p *LongPoll) changedTopics() (topics []kmsg.FetchRequestTopic) {
	places := map[*polledTopic]int{}
	for partition := range p.changed {
		if partition.removed {
			continue
		}
		t := partition.topic
		if _, listed := places[t]; !listed {
			places[t], topics = len(topics), append(topics, kmsg.FetchRequestTopic{Topic: t.Name, TopicID: t.ID})
		}
		partition.sent = partition.wanted
		topics[places[t]].Partitions = append(topics[places[t]].Partitions, fetchFrom(t.Topic, partition.sent, pollPartitionBytes))
	}
	return topics
}

func (p *LongPoll) decode(ctx context.Context, resp *kmsg.FetchResponse) []PolledChunk {
	var chunks []PolledChunk
	var replies []*kmsg.FetchResponseTopicPartition
	p.mu.Lock()
	p.interrupt = nil
	for _, answered := range resp.Topics {
		t := p.topics[answered.Topic]
		if answered.Topic == "" {
			t = p.topics[p.names[answered.TopicID]]
		}
		for i := 0; i < len(answered.Partitions) && t != nil; i++ {
			if partition := t.partitions[answered.Partitions[i].Partition]; partition != nil && partition.sent.Offset >= 0 {
				chunks, replies = append(chunks, PolledChunk{t.Topic, Chunk{From: partition.sent, Next: partition.sent}}), append(replies, &answered.Partitions[i])
			}
		}
	}
	p.mu.Unlock()
	unshare(replies)
	decompressor := &cappedDecompressor{Decompressor: p.fetcher.decompressor}
	for _, i := range rand.Perm(len(chunks)) { // the cap may leave the last ones for the next poll
		chunks[i].Err = p.fetcher.decode(ctx, &FetchRequest{Topic: chunks[i].Topic, Leader: p.leader}, replies[i], decompressor, &chunks[i].Chunk)
	}
	return chunks
}

// unshare copies out the batches of each partition that has less than half of a reply's.
// Its chunk would keep the whole reply in memory, and the cache counts only its part.
func unshare(replies []*kmsg.FetchResponseTopicPartition) {
	total := 0
	for _, reply := range replies {
		total += len(reply.RecordBatches)
	}
	for _, reply := range replies {
		if len(reply.RecordBatches) < total/2 {
			reply.RecordBatches = bytes.Clone(reply.RecordBatches)
		}
	}
}
