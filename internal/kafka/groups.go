package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// Group is a consumer group, as far as it reads one topic.
type Group struct {
	Topic      string        `json:"topic"`
	Group      string        `json:"group"`
	State      string        `json:"state"`
	Members    int           `json:"members"`
	Lag        int64         `json:"lag"`
	Partitions []GroupOffset `json:"partitions"`
}

// GroupOffset is a group's place in one partition.
type GroupOffset struct {
	Partition int32  `json:"partition"`
	Offset    *int64 `json:"offset"` // nil where the group has committed none
	EndOffset int64  `json:"end_offset"`
	Lag       int64  `json:"lag"`
}

// DescribeGroup returns a group's state, offsets and lag.
func (c *Cluster) DescribeGroup(ctx context.Context, topic, name string) (*Group, error) {
	groups, err := c.DescribeGroups(ctx, topic, []string{name})
	if err != nil {
		return nil, err
	} else if len(groups) == 0 {
		return nil, problem.GroupNotFound.New("group %q has no members and no offsets in topic %s; a stream with group=NAME starts one", name, topic)
	}
	return groups[0], nil
}

// GroupNames lists the cluster's consumer groups that Kafka lets the gateway describe, in order.
func (c *Cluster) GroupNames(ctx context.Context) ([]string, error) {
	return detach(ctx, c, func(ctx context.Context) (names []string, _ error) {
		listed, err := c.admin.ListGroups(ctx)
		for _, g := range listed.Sorted() {
			if g.ProtocolType == "consumer" || g.ProtocolType == "" { // which has only ever committed
				names = append(names, g.Group)
			}
		}
		// With Describe on the cluster, the list has the others too. Finding a coordinator needs Describe on the group.
		coordinators := c.admin.FindGroupCoordinators(ctx, names...)
		return slices.DeleteFunc(names, func(name string) bool { return isAny(coordinators[name].Err, denials) }), err
	})
}

// DescribeGroups describes those of some groups that have offsets in a topic, or a member that reads it.
func (c *Cluster) DescribeGroups(ctx context.Context, topic string, names []string) ([]*Group, error) {
	bounds, err := c.Bounds(ctx, topic)
	if err != nil {
		return nil, err
	}
	groups := []*Group{}
	for some := range slices.Chunk(names, groupsAtOnce) {
		states, err := detach(ctx, c, func(ctx context.Context) (map[string]groupState, error) { return c.groupStates(ctx, some) })
		if err != nil {
			return nil, err
		}
		offsets, err := c.commitsOf(ctx, bounds.Topic, some...)
		if err != nil {
			return nil, err
		}
		for _, name := range some {
			if state := states[name]; len(offsets[name].Positions) > 0 || slices.Contains(state.topics, topic) {
				groups = append(groups, newGroup(bounds, name, state, &offsets[name].Cursor))
			}
		}
	}
	return groups, nil
}

// groupsAtOnce bounds a reply, which has their offsets in every topic.
const groupsAtOnce = 100

func newGroup(bounds *Bounds, name string, state groupState, committed *record.Cursor) *Group {
	g := &Group{Topic: bounds.Topic.Name, Group: name, State: state.name, Members: state.members}
	for i, end := range bounds.Ends {
		p, next := GroupOffset{Partition: end.Partition, EndOffset: end.Offset}, bounds.Starts[i].Offset
		if at := committed.Find(end.Partition); at != nil {
			p.Offset, next = &at.Offset, at.Offset
		}
		p.Lag = max(end.Offset-next, 0)
		g.Partitions, g.Lag = append(g.Partitions, p), g.Lag+p.Lag
	}
	return g
}

type groupState struct {
	name    string
	members int
	topics  []string // that they subscribe to
}

func (c *Cluster) groupStates(ctx context.Context, names []string) (map[string]groupState, error) {
	classic, err := c.admin.DescribeGroups(ctx, names...)
	states := map[string]groupState{}
	var others []string
	for name, g := range classic {
		if errors.Is(g.Err, kerr.GroupIDNotFound) || g.Err == nil && len(g.Members) == 0 { // as is also said of a live group of KIP-848's protocol
			others, g.Err = append(others, name), nil
		}
		states[name], err = groupState{cmp.Or(g.State, "Dead"), len(g.Members), g.JoinTopics()}, cmp.Or(err, g.Err)
	}
	if err != nil || others == nil {
		return states, err
	}
	newer, err := c.admin.DescribeConsumerGroups(ctx, others...)
	for name, g := range newer {
		if g.Err == nil {
			states[name] = groupState{g.State, len(g.Members), append(g.SubscribedTopics(), g.AssignedPartitions().Topics()...)}
		} else if kerr.IsRetriable(g.Err) {
			return nil, g.Err
		}
	}
	if isTooOld(err) || errors.Is(err, kerr.UnsupportedVersion) {
		err = nil
	}
	return states, err
}

// ResetGroup moves the offsets of a group that has no members.
func (c *Cluster) ResetGroup(ctx context.Context, topic *Topic, group string, to []record.Position) error {
	resets := map[int32]int32{}
	for _, at := range to {
		resets[at.Partition] = notStarted
	}
	defer c.acks.lock(nobodyIn(group))()
	err := c.commit(ctx, topic, nobodyIn(group), to, resets)
	if errors.Is(err, problem.StaleAck) {
		return problem.GroupConflict.New("group %q has members, so its offsets were not changed; stop its workers first", group)
	}
	return err
}
