package embedded

import (
	"slices"
	"strings"

	"nullgate/internal/problem"
	"nullgate/internal/suggest"
)

// topicSettings are those of Apache Kafka 4.
var topicSettings = strings.Fields(`cleanup.policy compression.type compression.gzip.level compression.lz4.level
	compression.zstd.level delete.retention.ms file.delete.delay.ms flush.messages flush.ms
	follower.replication.throttled.replicas index.interval.bytes leader.replication.throttled.replicas
	local.retention.bytes local.retention.ms max.compaction.lag.ms max.message.bytes message.timestamp.after.max.ms
	message.timestamp.before.max.ms message.timestamp.type min.cleanable.dirty.ratio min.compaction.lag.ms
	min.insync.replicas preallocate remote.log.copy.disable remote.log.delete.on.disable remote.storage.enable
	retention.bytes retention.ms segment.bytes segment.index.bytes segment.jitter.ms segment.ms
	unclean.leader.election.enable`)

// CheckTopicConfig refuses the slips that real Kafka would, and kfake does not.
func CheckTopicConfig(config map[string]string) error {
	for name, value := range config {
		if !slices.Contains(topicSettings, name) {
			return problem.InvalidTopic.New("Kafka has no topic setting %.100q%s", name, suggest.Nearest(name, topicSettings))
		}
		if name == "cleanup.policy" && !slices.Contains([]string{"delete", "compact", "compact,delete", "delete,compact"}, strings.ReplaceAll(value, " ", "")) {
			return problem.InvalidTopic.New("cleanup.policy %.100q must be delete, compact, or both with a comma", value)
		}
	}
	return nil
}
