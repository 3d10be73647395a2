package kafka

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// Committed returns a group's positions in the partitions where it has one.
func (c *Cluster) Committed(group string, topic *Topic) (*record.Cursor, error) {
	asked := kmsg.OffsetFetchRequestTopic{Topic: topic.Name}
	for i := range topic.Partitions {
		asked.Partitions = append(asked.Partitions, int32(i))
	}
	req := kmsg.NewPtrOffsetFetchRequest()
	req.Group, req.Topics = group, []kmsg.OffsetFetchRequestTopic{asked}
	resp, err := request[*kmsg.OffsetFetchResponse](c, req)
	if err != nil {
		return nil, err
	}
	cursor := &record.Cursor{TopicID: topic.ID}
	if resp.ErrorCode == kerr.GroupIDNotFound.Code {
		return cursor, nil
	}
	err = failed(resp.ErrorCode)
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode != 0 {
				err = failed(p.ErrorCode)
			} else if p.Offset >= 0 {
				cursor.Positions = append(cursor.Positions, record.Position{Partition: p.Partition, Epoch: p.LeaderEpoch, Offset: p.Offset})
			}
		}
	}
	slices.SortFunc(cursor.Positions, func(a, b record.Position) int { return int(a.Partition - b.Partition) })
	return cursor, err
}

// Ack commits the positions of a token, which may be forged, wherever they are
// ahead of the group's. It returns the group's positions afterwards.
func (c *Cluster) Ack(name string, token *record.Cursor) ([]record.Position, error) {
	bounds, err := c.Bounds(name)
	if err != nil {
		return nil, err
	}
	if token.TopicID != bounds.Topic.ID {
		return nil, problem.InvalidAck.New("the token is for another topic, or for %s before it was deleted", name)
	}
	current, err := c.Committed(token.Member.Group, bounds.Topic)
	if err != nil {
		return nil, err
	}
	positions := slices.Clone(token.Positions)
	for i, p := range positions {
		if int(p.Partition) >= len(bounds.Ends) {
			return nil, beyondTheEnd(p)
		}
		if end := bounds.Ends[p.Partition]; p.Offset > end.Offset {
			return nil, unlessDeposed(end.Epoch, p, beyondTheEnd(p))
		}
		if at := current.Find(p.Partition); at != nil && at.Offset > p.Offset {
			positions[i] = *at
		}
	}
	err = c.Commit(bounds.Topic, *token.Member, positions)
	if errors.Is(err, problem.StaleAck) {
		// The stream may have closed. Brokers take a commit from nobody only
		// while the group is empty, when no one else has these records.
		err = c.Commit(bounds.Topic, record.Member{Group: token.Member.Group, Generation: -1}, positions)
	}
	return positions, err
}

func beyondTheEnd(p record.Position) error {
	return problem.InvalidAck.New("the token lies beyond the end of partition %d; send it exactly as the stream gave it", p.Partition)
}

// Commit stores positions as a member of a group.
func (c *Cluster) Commit(topic *Topic, member record.Member, positions []record.Position) error {
	if len(positions) == 0 {
		return nil
	}
	commit := kmsg.OffsetCommitRequestTopic{Topic: topic.Name, TopicID: topic.ID}
	for _, at := range positions {
		p := kmsg.NewOffsetCommitRequestTopicPartition()
		p.Partition, p.Offset, p.LeaderEpoch = at.Partition, at.Offset, at.Epoch
		commit.Partitions = append(commit.Partitions, p)
	}
	req := kmsg.NewPtrOffsetCommitRequest()
	req.Group, req.MemberID, req.Generation = member.Group, member.ID, member.Generation
	req.Topics = []kmsg.OffsetCommitRequestTopic{commit}
	resp, err := request[*kmsg.OffsetCommitResponse](c, req)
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

// GroupMembers returns the state of a group and the number of its members.
func (c *Cluster) GroupMembers(group string) (state string, members int, err error) {
	ctx, cancel := context.WithTimeout(c.ctx, requestTimeout)
	defer cancel()
	groups, err := kadm.NewClient(c.admin).DescribeGroups(ctx, group)
	if err == nil && !errors.Is(groups[group].Err, kerr.GroupIDNotFound) {
		err = groups[group].Err
	}
	if err != nil {
		return "", 0, explain(err)
	}
	return groups[group].State, len(groups[group].Members), nil
}
