package kafka

import (
	"math"
	"strconv"
	"strings"
	"time"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// Topic is what the brokers last said of a topic. It is never changed.
type Topic struct {
	Name       string
	ID         [16]byte
	Internal   bool
	Partitions []Partition
	TopicConfig

	loaded, configured time.Time
	cluster            *Cluster
	history            *history
}

// Planned describes a topic that a write is about to create.
func Planned(name string) *Topic {
	return &Topic{Name: name, Partitions: make([]Partition, 1), TopicConfig: newTopicConfig(topicSettings{})}
}

// Exists is false of a planned topic.
func (t *Topic) Exists() bool { return !t.loaded.IsZero() }

// Partition says who leads a partition. Leader is -1 while nobody does.
type Partition struct {
	Leader, Epoch int32
}

// Leader returns the broker that leads a partition, or -1. Just after
// partitions are added, one broker may know of more than another.
func (t *Topic) Leader(partition int32) int32 {
	if int(partition) >= len(t.Partitions) {
		return -1
	}
	return t.Partitions[partition].Leader
}

// TopicConfig holds the settings of a topic that bear on the gateway.
type TopicConfig struct {
	CleanupPolicy               string // "" if the gateway may not ask
	MaxMessageBytes             int
	DeleteRetention             time.Duration
	RetentionMs, RetentionBytes int64  // -1 for no limit
	MaxCompactionLag            *int64 // in ms; nil if there is none
	// Config is what a topic like this one would be created with; nil if the gateway may not ask.
	Config map[string]string

	brokerTime          bool  // the broker stamps records itself
	maxBefore, maxAfter int64 // how far a timestamp may be from now, in ms
}

// maxRecordBytes caps a topic's own limit, below what a client can send or fetch.
const maxRecordBytes = 64 << 20

const defaultMaxMessageBytes = 1048588

// newTopicConfig reads settings by name. For those that are missing, tombstones may
// go at once, and the broker is left to judge records.
func newTopicConfig(described topicSettings) TopicConfig {
	settings := described.all
	for _, name := range []string{"cleanup.policy", "max.message.bytes"} { // a copy needs these, whatever its brokers' defaults
		if value := settings[name]; value != "" {
			described.own[name] = value
		}
	}
	number := func(name string, otherwise int64) int64 {
		if n, err := strconv.ParseInt(settings[name], 10, 64); err == nil {
			return n
		}
		return otherwise
	}
	difference := number("message.timestamp.difference.max.ms", math.MaxInt64) // before Kafka 3.6
	var maxLag *int64
	if n := number("max.compaction.lag.ms", math.MaxInt64); n < math.MaxInt64 {
		maxLag = &n
	}
	return TopicConfig{
		Config:           described.own,
		MaxCompactionLag: maxLag,
		RetentionMs:      number("retention.ms", -1),
		RetentionBytes:   number("retention.bytes", -1),
		CleanupPolicy:    settings["cleanup.policy"],
		MaxMessageBytes:  int(min(number("max.message.bytes", defaultMaxMessageBytes), maxRecordBytes)),
		DeleteRetention:  time.Duration(min(number("delete.retention.ms", 0), math.MaxInt64/1_000_000)) * time.Millisecond,
		brokerTime:       settings["message.timestamp.type"] == "LogAppendTime",
		maxBefore:        number("message.timestamp.before.max.ms", difference),
		maxAfter:         number("message.timestamp.after.max.ms", difference),
	}
}

// ConfigKnown is false if the gateway may not see the settings.
func (c *TopicConfig) ConfigKnown() bool { return c.CleanupPolicy != "" }

// Compacted reports whether the broker keeps only each key's latest record.
func (c *TopicConfig) Compacted() bool { return strings.Contains(c.CleanupPolicy, "compact") }

// MayBeCompacted is also true if the gateway may not ask.
func (c *TopicConfig) MayBeCompacted() bool { return !c.ConfigKnown() || c.Compacted() }

// What a record needs in a batch of its own, at most, beyond its bytes.
const (
	batchFraming  = 128
	headerFraming = 10
)

// StoredSize is what a record counts against a topic's limit.
func StoredSize(r *record.Record) int { return r.Size() + headerFraming*len(r.Headers) }

// MaxRecordBytes is the largest key and value that the topic may take.
func (t *Topic) MaxRecordBytes() int {
	if t.Exists() && !t.ConfigKnown() {
		return maxRecordBytes - batchFraming
	}
	return t.MaxMessageBytes - batchFraming
}

// CheckID refuses work that would go wrong unnoticed if the topic were recreated.
func (t *Topic) CheckID(work string) error {
	if t.ID == [16]byte{} {
		return problem.KafkaTooOld.New("the brokers give topic %s no id, as Kafka does from version 2.8, so the gateway could not tell if it were recreated, and cannot %s", t.Name, work)
	}
	return nil
}

// Check refuses records that a broker would: it would fail their whole batch,
// with other callers' records in it. It returns the index of the first such record.
func (t *Topic) Check(records []record.Record) (int, *problem.Problem) {
	if t.Internal {
		return 0, problem.RecordRejected.New("%s is one of Kafka's internal topics, which only brokers write to", t.Name)
	}
	compacted, most := t.Compacted(), t.MaxRecordBytes()
	for i := range records {
		r := &records[i]
		var fault *problem.Problem
		switch size := StoredSize(r); {
		case size > most:
			fault = problem.RecordTooLarge.New("the record has %d bytes and topic %s takes %d; shorten it, or raise the topic's max.message.bytes", size, t.Name, most)
		case compacted && r.Key == nil:
			fault = problem.RecordRejected.New("topic %s is compacted, so every record needs a key; give one (for lines, set parse.key=true)", t.Name)
		case int(r.Partition) >= len(t.Partitions):
			fault = problem.RecordRejected.New("topic %s has no partition %d, only 0 to %d; create it with enough partitions, or set partition=auto to let the key choose", t.Name, r.Partition, len(t.Partitions)-1)
		case r.Timestamp != record.NoTimestamp && !t.brokerTime:
			fault = t.checkTime(r.Timestamp)
		}
		if fault != nil {
			return i, fault
		}
	}
	return 0, nil
}

func (t *Topic) checkTime(millis int64) *problem.Problem {
	switch ahead := millis - time.Now().UnixMilli(); {
	case ahead > t.maxAfter:
		return problem.RecordRejected.New("timestamp %d is further ahead than topic %s allows (message.timestamp.after.max.ms is %d); timestamps count milliseconds", millis, t.Name, t.maxAfter)
	case -ahead > t.maxBefore:
		return problem.RecordRejected.New("timestamp %d is older than topic %s allows (message.timestamp.before.max.ms is %d); timestamps count milliseconds", millis, t.Name, t.maxBefore)
	}
	return nil
}

// CheckName refuses what cannot be a topic's name, so that no broker is asked.
func CheckName(name string) error {
	illegal := func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '.' && c != '_' && c != '-'
	}
	if name == "" || name == "." || name == ".." || len(name) > 249 || strings.ContainsFunc(name, illegal) {
		return problem.InvalidTopic.New("%.60q cannot name a topic; use 1 to 249 ASCII letters, digits, dots, underscores and hyphens", name)
	}
	return nil
}
