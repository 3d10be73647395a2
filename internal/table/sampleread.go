package table

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"nullgate/internal/kafka"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// refresh has a sample read what has been written since it last did, wherever the leader answers.
func (s *Service) refresh(m *sample, name string) error {
	bounds, err := s.Cluster.ReachableBounds(s.ctx, name)
	if err != nil {
		return err
	}
	m.mu.Lock()
	if !m.describes(bounds.Topic) {
		m.hashes, m.hasKeys, m.partitions = slices.Clone(kafka.Partitioners), false, make([]sampled, len(bounds.Ends))
		m.at = time.Time{} // or it would vouch for every hash until it has been read
	}
	m.topic = bounds.Topic
	m.mu.Unlock()

	err = s.readSample(m, bounds, sampleRecords, func(p int32) int64 { return bounds.Starts[p].Offset })
	if err == nil {
		err = s.readSample(m, bounds, math.MaxInt, func(p int32) int64 { return bounds.HighWatermarks[p].Offset - sampleTail })
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil && m.at.IsZero() && !m.hasKeys && slices.ContainsFunc(bounds.Ends, func(end record.Position) bool { return !bounds.Has(end.Partition) }) {
		return problem.KafkaUnavailable.New("a leader of topic %s does not answer, and the other partitions do not show where its keys are; try again, or add partition=hash", name)
	}
	denied := errors.Is(err, problem.KafkaDenied)
	if denied && !m.denied {
		s.Log.Warn("Kafka does not let the gateway read a topic, so tombstones written to it go by the hash alone, and may miss their keys", "topic", name)
	}
	if err == nil || denied {
		m.at, m.denied = bounds.At, denied
		return nil
	}
	return err
}

// readSample reads every partition that has more, from an offset on, until about most
// records have been seen. Each gets at least one fetch.
func (s *Service) readSample(m *sample, bounds *kafka.Bounds, most int, from func(partition int32) int64) error {
	seen := 0
	for visited := map[int32]bool{}; ; {
		byLeader := map[int32][]record.Position{}
		m.mu.Lock()
		// With one partition, all that there is to learn is whether it has keys.
		undecided := len(m.hashes) > 0 && (len(m.partitions) > 1 || !m.hasKeys)
		for i := range m.partitions {
			p, partition := &m.partitions[i], int32(i)
			p.advance(from(partition))
			if leader := bounds.Topic.Leader(partition); p.next < bounds.HighWatermarks[i].Offset && undecided && (seen < most || !visited[partition]) {
				byLeader[leader] = append(byLeader[leader], record.Position{Partition: partition, Epoch: record.NoEpoch, Offset: p.next})
			}
		}
		m.mu.Unlock()
		if len(byLeader) == 0 {
			return nil
		}
		for leader, positions := range byLeader {
			failure := kafka.ErrNothingFetched
			req := kafka.FetchRequest{Topic: bounds.Topic, Leader: leader, Positions: positions, MaxBytes: sampleBytes, Uncommitted: true}
			err := s.Cluster.Fetch(s.ctx, req, func(chunks []kafka.Chunk) {
				m.mu.Lock()
				defer m.mu.Unlock()
				for i := range chunks {
					chunk := &chunks[i]
					if next := max(chunk.Next.Offset, chunk.Start); next > chunk.From.Offset {
						m.check(chunk)
						m.partitions[chunk.From.Partition].advance(next)
						seen, visited[chunk.From.Partition], failure = seen+len(chunk.Records), true, nil
					} else if chunk.Err != nil && failure != nil {
						failure = chunk.Err
					}
				}
			})
			if err := cmp.Or(err, failure); err != nil {
				return err
			}
		}
	}
}

// check keeps the hashes that explain a chunk's values. Tombstones tell nothing,
// since partition=all puts them everywhere.
func (m *sample) check(chunk *kafka.Chunk) {
	m.hashes = slices.DeleteFunc(m.hashes, func(hash kafka.Partitioner) bool {
		router := m.topic.Router(hash)
		for i := range chunk.Records {
			if r := &chunk.Records[i]; r.Key != nil && !r.IsTombstone() && !chunk.IsMarker(i) {
				m.hasKeys = true
				if router.Hash(r.Key) != r.Partition {
					return true
				}
			}
		}
		return false
	})
}

// dropIdle forgets samples that nobody uses, and refusals that have run out.
func (s *Service) dropIdle() {
	for topic, m := range s.samples.Range {
		if time.Since(time.Unix(m.(*sample).used.Load(), 0)) > idleAfter {
			s.samples.Delete(topic)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.refusals, func(_ string, r refusal) bool { return time.Now().After(r.until) })
}
