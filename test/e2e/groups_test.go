package e2e

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"nullgate/internal/record"
)

func (g *gw) ack(topic, group, token string) *reply {
	g.t.Helper()
	return g.do("POST", topic+"/groups/"+group+"/ack", `{"ack":"`+token+`"}`, asForm)
}

func TestAGroupCommitsOnlyWhatIsAckedOnAnyReplica(t *testing.T) {
	g, other, topic := start(t), start(t), newTopic(t, 1)
	group := topic
	g.get(topic+"/groups/"+group).problem(404, "group_not_found")
	g.write(topic, "a=1", "b=2", "c=3")
	s := g.open(topic + "/stream?group=" + group)
	a, b := s.expect("a=1"), s.expect("b=2")
	s.expect("c=3")
	g.get(topic+"/groups/"+group).is(200).has("members=1", "lag=3", "partitions.0.offset=0")

	other.ack(topic, group, b.field("ack")).is(200).has("partitions.0.offset=2")
	other.ack(topic, group, a.field("ack")).is(200).has("partitions.0.offset=2")
	s.close()
	eventually(t, "the member has left", func() bool { return g.get(topic+"/groups/"+group).field("members") == "0" })

	again := other.get(topic + "/stream?from=latest&follow=false&events=true&group=" + group).is(200).shows("<ready> c=3 <end>")
	eventually(t, "an ack after the stream closed is taken", func() bool { return g.ack(topic, group, again.last().field("ack")).StatusCode == 200 })
	g.get(topic+"/groups/"+group).has("lag=0", "partitions.0.offset=3")
}

func TestANewGroupsStartIsCommitted(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	g.write(topic, "old=0")
	path := topic + "/stream?follow=false&from=latest&group=" + topic
	g.get(path).is(200).shows("")
	g.write(topic, "a=1")
	g.get(path).is(200).shows("a=1")
}

func TestAJoinSharesThePartitionsAndVoidsTokens(t *testing.T) {
	t.Parallel()
	g, other, topic := start(t), start(t), newTopic(t, 2)
	group, both := topic, `[{"key":"p0","value":1,"partition":0},{"key":"p1","value":1,"partition":1}]`
	g.do("POST", topic+"/records", both, asJSON).is(200)
	first := g.open(topic+"/stream?group="+group, wantSSE)
	first.expect("<ready>")
	first.next()
	stale := first.next()

	second := other.open(topic + "/stream?group=" + group)
	first.expect("<rebalanced>")
	mine, theirs := first.next(), second.next()
	equal(t, "the two members got the same record", mine.field("key") == theirs.field("key"), false)
	g.ack(topic, group, stale.field("ack")).problem(409, "stale_ack")
	g.ack(topic, group, mine.field("ack")).is(200)

	second.close()
	first.expect("<rebalanced> " + theirs.String())
	g.ack(topic, group, theirs.field("ack")).problem(409, "stale_ack")
	g.get(topic + "/groups/" + group).has("lag=1")
}

func TestAGroupSkipsATombstoneByAckingIt(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	g.write(topic, "a=NULL", "b=2")
	path := topic + "/stream?follow=false&tombstones=fail&group=" + topic
	failure := g.get(path).is(200).shows("<failure>").last()
	eventually(t, "the ack is taken", func() bool { return g.ack(topic, topic, failure.field("problem.skip_ack")).StatusCode == 200 })
	g.get(path).is(200).shows("b=2")
}

func TestTokensAreUntrusted(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	g.write(topic, "a=1")
	token := g.open(topic + "/stream?group=" + topic).next().field("ack")
	forged := func(change func(*record.Cursor)) string {
		c, err := record.ParseAck(token)
		must(t, err)
		change(c)
		return c.String()
	}
	for _, bad := range []string{
		"", token[:len(token)-3], g.get(topic + "/records").field("cursor"),
		forged(func(c *record.Cursor) { c.Positions[0].Offset = 2 }),
		forged(func(c *record.Cursor) { c.Positions[0].Partition = 1 }),
		forged(func(c *record.Cursor) { c.TopicID[0]++ }),
		forged(func(c *record.Cursor) { c.Member.Group = "another" }),
	} {
		g.ack(topic, topic, bad).problem(400, "invalid_ack")
	}
	g.ack(topic, topic, forged(func(c *record.Cursor) { c.Member.ID = "somebody" })).problem(409, "stale_ack")
	g.do("POST", topic+"/groups/g/ack", `{"token":"x"}`).problem(400, "invalid_body", `{"ack":"TOKEN"}`)
	g.get(fmt.Sprint(topic, "/groups/", topic)).has("lag=1")
	for _, query := range []string{"group=", "group=g&partitions=0", "group=g&from=0:0", "group=g&format=lines"} {
		g.get(topic+"/stream?"+query).problem(400, "invalid_parameter")
	}
}

// Generations start again when a group changes its protocol, or its offsets are copied to another cluster.
func TestTheMarkOfAResetInALaterGenerationVoidsNoNewToken(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	g.write(topic, "a=1")
	g.get(topic + "/stream?follow=false&group=other-" + topic).is(200) // after which there is a coordinator
	copied := kadm.Offsets{topic: {0: {Topic: topic, LeaderEpoch: -1, Metadata: "reset before generation 40"}}}
	must(t, admin(t).CommitAllOffsets(t.Context(), topic, copied))
	g.ack(topic, topic, g.open(topic+"/stream?group="+topic).expect("a=1").field("ack")).is(200)
}

func TestALateAckDoesNotBringADeletedGroupBack(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	g.write(topic, "a=1")
	path := topic + "/stream?follow=false&group=" + topic
	token := g.get(path).is(200).last().field("ack")
	eventually(t, "the group is deleted", func() bool {
		_, err := admin(t).DeleteGroup(t.Context(), topic)
		return err == nil
	})
	g.ack(topic, topic, token).problem(409, "stale_ack", "deleted")
	g.get(path).is(200).shows("a=1")
}

// With Describe on the cluster, Kafka lists also the groups that it will not describe.
func TestAGroupThatKafkaDeniesIsLeftOutOfTheList(t *testing.T) {
	cluster, addr := ownCluster(t)
	other := start(t, "--brokers", addr)
	for _, group := range []string{"denied", "mine"} {
		other.do("PUT", "t/groups/"+group+"/offsets", `{"to":"earliest"}`).is(200)
	}
	describing := []kmsg.Key{kmsg.FindCoordinator, kmsg.DescribeGroups, kmsg.ConsumerGroupDescribe, kmsg.OffsetFetch}
	cluster.Fault(kfake.Fault{Keys: describing, Group: "denied", Err: kerr.GroupAuthorizationFailed, Count: -1})
	g := start(t, "--brokers", addr)
	g.get("t/groups").is(200).has("groups.0.group=mine", "groups.1=")
	g.get("t/groups/denied").problem(403, "kafka_denied")
}
