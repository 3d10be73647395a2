package kafka

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// An offset's metadata says if it has been reset, so that no token from before can undo that.
// It has the first generation that started from the reset, or until then notStarted.
const (
	resetMark  = "reset before generation "
	notStarted = math.MaxInt32
)

// Commits is a group's positions in the partitions of a topic where it has one.
type Commits struct {
	record.Cursor
	resets map[int32]int32 // by partition, the generation in its mark
}

// Start commits where a member begins, in the partitions that have no offset or have been reset.
// A mark of a later generation counts as a new reset: generations start again when a group
// changes its protocol, or its offsets are copied to another cluster.
func (c *Cluster) Start(ctx context.Context, topic *Topic, current *Commits, start *record.Cursor) error {
	var fresh []record.Position
	for _, at := range start.Positions {
		if current.resets[at.Partition] > start.Member.Generation {
			current.resets[at.Partition] = start.Member.Generation
		} else if current.Find(at.Partition) != nil {
			continue
		}
		fresh = append(fresh, at)
	}
	return c.commit(ctx, topic, *start.Member, fresh, current.resets)
}

// Committed returns a group's commits.
func (c *Cluster) Committed(ctx context.Context, group string, topic *Topic) (*Commits, error) {
	commits, err := c.commitsOf(ctx, topic, group)
	return commits[group], err
}

func (c *Cluster) commitsOf(ctx context.Context, topic *Topic, groups ...string) (map[string]*Commits, error) {
	return detach(ctx, c, func(ctx context.Context) (all map[string]*Commits, err error) {
		all = make(map[string]*Commits, len(groups))
		fetched := c.admin.FetchManyOffsets(ctx, groups...)
		for _, group := range groups {
			reply, answered := fetched[group]
			if !answered {
				return nil, kerr.CoordinatorNotAvailable
			} else if !errors.Is(reply.Err, kerr.GroupIDNotFound) {
				err = cmp.Or(err, reply.Err)
			}
			commits := &Commits{Cursor: record.Cursor{TopicID: topic.ID}, resets: map[int32]int32{}}
			for partition := range int32(len(topic.Partitions)) {
				at, found := reply.Fetched.Lookup(topic.Name, partition)
				err = cmp.Or(err, at.Err)
				if found && at.At >= 0 {
					commits.Positions = append(commits.Positions, record.Position{Partition: partition, Epoch: at.LeaderEpoch, Offset: at.At})
				}
				if mark, reset := strings.CutPrefix(at.Metadata, resetMark); reset {
					generation, _ := strconv.ParseInt(mark, 10, 32) // another client's text voids nothing
					commits.resets[partition] = int32(generation)
				}
			}
			all[group] = commits
		}
		return all, err
	})
}

// nobodyIn is the member whose commits brokers take only while the group is empty.
func nobodyIn(group string) record.Member { return record.Member{Group: group, Generation: -1} }

// commit stores positions as a member of a group.
func (c *Cluster) commit(ctx context.Context, topic *Topic, member record.Member, positions []record.Position, resets map[int32]int32) error {
	if len(positions) == 0 {
		return nil
	}
	commit := kmsg.OffsetCommitRequestTopic{Topic: topic.Name, TopicID: topic.ID}
	for _, at := range positions {
		p := kmsg.NewOffsetCommitRequestTopicPartition()
		p.Partition, p.Offset, p.LeaderEpoch = at.Partition, at.Offset, at.Epoch
		if generation, reset := resets[at.Partition]; reset {
			p.Metadata = new(resetMark + strconv.Itoa(int(generation)))
		}
		commit.Partitions = append(commit.Partitions, p)
	}
	req := kmsg.NewPtrOffsetCommitRequest()
	req.Group, req.MemberID, req.Generation = member.Group, member.ID, member.Generation
	req.Topics = []kmsg.OffsetCommitRequestTopic{commit}
	resp, err := request[*kmsg.OffsetCommitResponse](ctx, c, c.client, req)
	if err != nil {
		return err
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if isAny(kerr.ErrorForCode(p.ErrorCode), staleMember) {
				return problem.StaleAck.New("a member joined or left group %q since this token was made, so nothing was committed; the records will come again", member.Group)
			}
			if err := failed(p.ErrorCode); err != nil {
				return err
			}
		}
	}
	return nil
}

var staleMember = []error{kerr.UnknownMemberID, kerr.IllegalGeneration, kerr.RebalanceInProgress, kerr.StaleMemberEpoch, kerr.GroupIDNotFound}
