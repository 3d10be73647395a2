package handlers

import (
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

const maxGroupName = 249

func (c *call) checkGroup() {
	if c.group == "" || len(c.group) > maxGroupName || !utf8.ValidString(c.group) || strings.ContainsFunc(c.group, unicode.IsControl) {
		c.query.fail(problem.InvalidParameter.New("a group's name is text of 1 to %d bytes", maxGroupName))
	}
}

type groupOffset struct {
	Partition int32  `json:"partition"`
	Offset    *int64 `json:"offset"` // null where the group has committed none
	EndOffset int64  `json:"end_offset"`
	Lag       int64  `json:"lag"`
}

func (s *Server) describeGroup(c *call) error {
	c.checkGroup()
	if err := c.query.done(); err != nil {
		return err
	}
	bounds, err := s.Cluster.Bounds(c.topic)
	if err != nil {
		return err
	}
	committed, err := s.Cluster.Committed(c.group, bounds.Topic)
	if err != nil {
		return err
	}
	state, members, err := s.Cluster.GroupMembers(c.group)
	if err != nil {
		return err
	}
	if len(committed.Positions) == 0 && members == 0 {
		return problem.GroupNotFound.New("group %q has no members and no offsets in topic %s; a stream with group=NAME starts one", c.group, c.topic)
	}
	var lag int64
	partitions := make([]groupOffset, len(bounds.Ends))
	for i, end := range bounds.Ends {
		p, next := groupOffset{Partition: end.Partition, EndOffset: end.Offset}, bounds.Starts[i].Offset
		if at := committed.Find(end.Partition); at != nil {
			p.Offset, next = &at.Offset, at.Offset
		}
		p.Lag = max(end.Offset-next, 0)
		partitions[i], lag = p, lag+p.Lag
	}
	return c.replyJSON(http.StatusOK, struct {
		Topic      string        `json:"topic"`
		Group      string        `json:"group"`
		State      string        `json:"state"`
		Members    int           `json:"members"`
		Lag        int64         `json:"lag"`
		Partitions []groupOffset `json:"partitions"`
	}{c.topic, c.group, state, members, lag, partitions})
}

func (s *Server) ack(c *call) error {
	c.checkGroup()
	var body struct {
		Ack string `json:"ack"`
	}
	if err := c.readDocument(&body, `{"ack":"TOKEN"}`); err != nil {
		return err
	}
	token, err := record.ParseAck(body.Ack)
	if err != nil {
		return problem.InvalidAck.New("the ack token is not valid: %v; send it exactly as the stream gave it", err)
	}
	if token.Member.Group != c.group {
		return problem.InvalidAck.New("the token is for another group than %q", c.group)
	}
	committed, err := s.Cluster.Ack(c.topic, token)
	if err != nil {
		return err
	}
	type offset struct {
		Partition int32 `json:"partition"`
		Offset    int64 `json:"offset"`
	}
	offsets := make([]offset, len(committed))
	for i, at := range committed {
		offsets[i] = offset{at.Partition, at.Offset}
	}
	return c.replyJSON(http.StatusOK, map[string]any{"topic": c.topic, "group": c.group, "partitions": offsets})
}
