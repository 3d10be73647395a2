package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr"

	"nullgate/internal/config"
	"nullgate/internal/gateway"
)

const compact = "cleanup.policy=compact"

// in returns a record for a partition. The value NULL makes a tombstone.
func in(partition int32, key, value string) *kgo.Record {
	r := &kgo.Record{Partition: partition, Key: []byte(key)}
	if value != "NULL" {
		r.Value = []byte(value)
	}
	return r
}

// tombstonesIn lists a topic's tombstones as key@partition.
func tombstonesIn(t *testing.T, topic string, options ...kgo.Opt) string {
	var all []string
	for _, r := range stored(t, topic, options...) {
		if r.Value == nil {
			all = append(all, fmt.Sprintf("%s@%d", r.Key, r.Partition))
		}
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

// transaction writes records and leaves their transaction open.
func transaction(t *testing.T, topic string, records ...*kgo.Record) (end func(kgo.TransactionEndTry)) {
	c := client(t, kgo.TransactionalID(topicName(t)), kgo.DefaultProduceTopic(topic), kgo.TransactionTimeout(2*patience))
	must(t, c.BeginTransaction())
	must(t, c.ProduceSync(t.Context(), records...).FirstErr())
	return func(try kgo.TransactionEndTry) {
		must(t, c.EndTransaction(t.Context(), try))
		c.Close()
	}
}

func grow(t *testing.T, topic string, partitions int) {
	grown, err := admin(t).UpdatePartitions(t.Context(), partitions, topic)
	must(t, cmp.Or(err, grown.Error()))
	awaitPartitions(t, topic, partitions)
}

// Of 12 partitions, murmur2 puts myKey1 in 7, and crc32 in 11.
func TestEveryWayToDeleteReachesWhereTheKeyIsAliveAndNowhereElse(t *testing.T) {
	t.Parallel()
	g := start(t)
	for _, c := range []struct{ method, path, header, body string }{
		{"DELETE", "/keys/myKey1", "", ""},
		{"POST", "/records?" + keyed, asText, "myKey1\tNULL"},
		{"POST", "/records?atomic=true", asJSON, `{"key":"myKey1","value":null}`},
		{"POST", "/records?partition=auto", asJSON, `{"key":"myKey1","value":null,"partition":9}`},
		{"POST", "/stream", asNDJSON, `{"key":"myKey1","value":null}`},
		{"POST", "/stream?key.column=id&value.column=v&null.marker=-", "Content-Type: text/csv", "id,v\nmyKey1,-\n"},
		{"POST", "/erase", asText, "myKey1"},
	} {
		topic := newTopic(t, 12, compact)
		produce(t, topic, in(1, "myKey1", "1"), in(3, "myKey1", "2"), in(4, "myKey1", "3"), in(4, "myKey1", "NULL"), in(5, "other", "4"))
		g.do(c.method, topic+c.path, c.body, c.header).is(200).has("produced=2")
		g.get(topic+"/keys/myKey1").problem(404, "key_deleted")
		equal(t, c.path, tombstonesIn(t, topic), "myKey1@1 myKey1@3 myKey1@4")
	}
}

func TestWhenATombstoneGoesByTheHash(t *testing.T) {
	t.Parallel()
	hashed := newTopic(t, 12, compact)
	g := start(t, "--config", file(t, "topics: [{name: "+hashed+", partition: hash}]"))
	const tombstone = `{"key":"myKey1","value":null}`
	for _, c := range []struct{ topic, method, path, header, body, want string }{
		{newTopic(t, 12, compact), "DELETE", "/keys/myKey1?partition=hash", "", "", "7"},
		{newTopic(t, 12, compact), "DELETE", "/keys/myKey1?partition=2", "", "", "2"},
		{newTopic(t, 12, compact), "POST", "/records", asJSON, `{"key":"myKey1","value":null,"partition":2}`, "2"},
		{newTopic(t, 12), "DELETE", "/keys/myKey1", "", "", "3"},
		{newTopic(t, 12), "POST", "/records", asJSON, tombstone, "7"},
		{newTopic(t, 12), "POST", "/records?partition=alive", asJSON, tombstone, "3"},
		{hashed, "DELETE", "/keys/myKey1", "", "", "7"},
		{hashed, "POST", "/records?partition=auto", asJSON, tombstone, "7"},
		{hashed, "POST", "/records?partition=alive", asJSON, tombstone, "3"},
	} {
		produce(t, c.topic, in(3, "myKey1", "1"))
		g.do(c.method, c.topic+c.path, c.body, c.header).is(200).has("produced=1", "partitions.0.partition="+c.want)
	}
	topic := newTopic(t, 12, compact)
	produce(t, topic, in(3, "myKey1", "1"))
	g.do("POST", "/topics/"+topic, `{"records":[{"key":"myKey1"}]}`, v2("text")).is(200).has("offsets.0.partition=7")
	g.do("POST", "/v3/clusters/c/topics/"+topic+"/records", `{"key":{"type":"STRING","data":"myKey1"}}`, asJSON).is(200).has("partition_id=7")
	g.do("DELETE", topic+"/keys/myKey1", "").is(200).has("produced=1", "partitions.0.partition=3")
	g.do("DELETE", topic+"/keys/myKey1?partitioner=crc32", "").is(200).has("produced=1", "partitions.0.partition=11") // alive nowhere

	if _, err := tryStart(t, "--config", file(t, "topics: [{name: a, partition: 3}]")); !strings.Contains(fmt.Sprint(err), "hash or alive") {
		t.Errorf("a topic's partition of 3 gave %v", err)
	}
}

func TestATombstoneCountsItsRequestsEarlierRecords(t *testing.T) {
	t.Parallel()
	g := start(t)
	const value, placed, tombstone = `{"key":"myKey1","value":1}` + "\n", `{"key":"myKey1","value":1,"partition":2}` + "\n", `{"key":"myKey1","value":null}` + "\n"
	filler := strings.Repeat(`{"key":"filler","value":0}`+"\n", 20_000) // which makes several batches of an upload
	for _, route := range []string{"/records", "/stream"} {
		for body, want := range map[string]string{
			placed + tombstone:                             "myKey1@2",
			placed + filler + value + filler + tombstone:   "myKey1@2 myKey1@7",
			placed + tombstone + value + tombstone + value: "myKey1@2 myKey1@7",
			tombstone + placed:                             "myKey1@7",
		} {
			topic := newTopic(t, 12, compact)
			g.do("POST", topic+route, body, asNDJSON).is(200)
			equal(t, fmt.Sprintf("%s %.120q", route, body), tombstonesIn(t, topic), want)
		}
	}
}

func TestPutMakesNoSecondRow(t *testing.T) {
	g, topic := start(t), newTopic(t, 12, compact)
	produce(t, topic, in(3, "myKey1", "1"))
	g.do("PUT", topic+"/keys/myKey1", "2").is(200).has("partitions.0.partition=3")
	g.get(topic + "/snapshot").shows("myKey1=2")
	g.do("DELETE", topic+"/keys/myKey1", "").is(200)
	g.do("PUT", topic+"/keys/myKey1", "3").is(200).has("partitions.0.partition=7")
}

func TestDeletesFollowATopicThatGrows(t *testing.T) {
	t.Parallel()
	g := start(t)
	for _, c := range []struct{ method, path, body, produced string }{
		{"DELETE", "/keys/a", "", "2"}, {"DELETE", "/keys/a?partition=all", "", "6"}, {"POST", "/records?" + keyed, "a\tNULL", "2"}, {"POST", "/erase", "a", "2"},
	} {
		topic := newTopic(t, 2, compact)
		g.write(topic, "a=1", "b=NULL")
		g.get(topic + "/keys/a").is(200)
		grow(t, topic, 6)
		produce(t, topic, in(5, "a", "2"))
		g.do(c.method, topic+c.path, c.body, asText).is(200).has("produced=" + c.produced)
		g.get(topic + "/snapshot").shows("")
	}
}

func TestTheSampleExplainsATopicAndNoticesOtherProducers(t *testing.T) {
	t.Parallel()
	g := start(t)
	for _, partitioner := range []string{"murmur2", "crc32", "fnv1a"} {
		topic := newTopic(t, 12, compact)
		g.get(topic).has("placement=null")
		start(t).do("POST", topic+"/records?partitioner="+partitioner+"&"+keyed, numbered(100), asText).is(200)
		g.get(topic).has("placement=" + partitioner)
		g.get(topic + "?placement=false").has("placement=")
	}

	// One stray key, in the middle of more than a sample reads.
	topic := newTopic(t, 12, compact)
	g.write(topic, "a=NULL")
	g.do("POST", topic+"/stream?"+keyed, numbered(250_000), asText).is(200)
	produce(t, topic, in(3, "myKey1", "1"))
	g.do("POST", topic+"/stream?"+keyed, numbered(50_000), asText).is(200)
	equal(t, "keys indexed while the hash is right", g.metric("index_keys"), 0)
	g.do("POST", topic+"/records?"+keyed, "myKey1\tNULL", asText).is(200).has("partitions.0.partition=3")
	g.get(topic).has("placement=mixed")
}

func TestKeysAreExactBehindAnOpenTransaction(t *testing.T) {
	t.Parallel()
	indexed, scanning := start(t), start(t, "--memory-budget=16MiB")
	topic := newTopic(t, 2, compact)
	indexed.do("POST", topic+"/stream?"+keyed, numbered(200_000), asText).is(200) // too many for the second's index
	produce(t, topic, in(0, "put", "old"), in(0, "deleted", "old"), in(0, "pending", "old"))
	end := transaction(t, topic, in(0, "pending", "new"), in(1, "unborn", "new"))
	indexed.do("PUT", topic+"/keys/put", "new").is(200)
	scanning.do("DELETE", topic+"/keys/deleted", "").is(200).has("partitions.0.partition=0")
	says(t, scanning.log.String(), "has no key index")
	for _, g := range []*gw{indexed, scanning} {
		equal(t, "the value", g.get(topic+"/keys/put").is(200).body, "new")
		equal(t, "what an open transaction would replace", g.get(topic+"/keys/pending").is(200).body, "old")
		g.get(topic+"/keys/deleted").problem(404, "key_deleted")
		g.get(topic+"/keys/unborn").problem(404, "key_not_found")
	}
	indexed.get(topic + "/records?last=0").has("held_back=4")
	equal(t, "held back in a snapshot", indexed.get(topic+"/snapshot?events=true&key=none&partitions=1").last().field("held_back"), "1")

	indexed.do("DELETE", topic+"/keys/unborn", "").is(200).has("produced=1", "partitions.0.partition=1")
	end(kgo.TryCommit)
	for _, g := range []*gw{indexed, scanning} {
		equal(t, "the committed value", g.get(topic+"/keys/pending").is(200).body, "new")
		g.get(topic+"/keys/unborn").problem(404, "key_deleted")
	}
	scanning.do("POST", topic+"/records?"+keyed, "put\tNULL", asText).problem(422, "index_too_large", "/erase", "partition=hash", "partition=all")
	scanning.do("POST", topic+"/erase", "put", asText).is(200).has("alive=1")
}

func TestAKeyReadSeesAnAtomicWriteThroughAnotherReplica(t *testing.T) {
	writer, reader, topic := start(t), start(t), newTopic(t, 3, compact)
	for i := range 60 {
		writer.do("POST", topic+"/records?atomic=true&"+keyed, fmt.Sprint("a\t", i), asText).is(200)
		equal(t, "the value", reader.get(topic+"/keys/a").is(200).body, fmt.Sprint(i))
	}
}

func TestKeyReadsDoNotReadTheTopicAgain(t *testing.T) {
	cluster, addr := ownCluster(t)
	g := start(t, "--brokers", addr)
	g.do("POST", "t/records?"+keyed, numbered(5000), asText).is(200)
	g.do("DELETE", "t/keys/k0", "").is(200) // which waits for the index
	g.get("t/keys/k0").is(404)
	var rereads atomic.Int64
	cluster.ControlKey(kmsg.Fetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		for _, p := range req.(*kmsg.FetchRequest).Topics[0].Partitions {
			if p.FetchOffset < 2400 { // of about 2,500 in each
				rereads.Add(1)
			}
		}
		return nil, nil, false
	})
	g.get("t/keys/missing").problem(404, "key_not_found")
	equal(t, "the value", g.get("t/keys/k7").is(200).body, "v7")
	equal(t, "fetches of old records", rereads.Load(), 0)
}

func TestAnIndexFollowsRetentionAndRecreation(t *testing.T) {
	g, topic := start(t), newTopic(t, 2)
	produce(t, topic, in(0, "old", "1"), in(0, "kept", "2"))
	g.do("DELETE", topic+"/keys/none?partition=alive", "").is(200)
	deleteRecords(t, topic, 0, 1)
	g.get(topic+"/keys/old").problem(404, "key_not_found")
	g.get(topic + "/keys/kept").is(200)

	deleteTopic(t, topic)
	g.get(topic+"/keys/kept").problem(404, "topic_not_found")
	createTopic(t, topic, 3)
	produce(t, topic, in(2, "new", "3"))
	g.get(topic+"/keys/kept").problem(404, "key_not_found")
	g.do("DELETE", topic+"/keys/new", "").is(200).has("partitions.0.partition=2")
}

func deleteRecords(t *testing.T, topic string, partition int32, below int64) {
	deleted, err := admin(t).DeleteRecords(t.Context(), kadm.Offsets{topic: {partition: {Topic: topic, Partition: partition, At: below}}})
	must(t, cmp.Or(err, deleted.Error()))
}

// holdFetches keeps fetches waiting at the broker until release.
func holdFetches(cluster *kfake.Cluster) (release func()) {
	gate := make(chan struct{})
	cluster.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.SleepControl(func() { <-gate })
		return nil, nil, false
	})
	return func() { close(gate) }
}

func TestADeleteThatOutwaitsItsIndexWritesNothing(t *testing.T) {
	t.Parallel()
	cluster, addr := ownCluster(t)
	g := start(t, "--brokers", addr, "--produce-timeout=1s")
	g.do("PUT", "t/keys/a?partition=1", "1").is(200)
	release := holdFetches(cluster)
	equal(t, "Retry-After", g.do("DELETE", "t/keys/a", "").problem(503, "indexing").Header.Get("Retry-After"), "1")
	release()
	g.do("DELETE", "t/keys/a", "").is(200)
	equal(t, "tombstones", tombstonesIn(t, "t", kgo.SeedBrokers(addr)), "a@1")
}

func TestWithoutTheReadACLADeleteIsRefusedAndRecordsGoByTheHash(t *testing.T) {
	cluster, addr := ownCluster(t)
	must(t, cluster.CreateTopic("c", 12, map[string]string{"cleanup.policy": "compact"}))
	g := start(t, "--brokers", addr)
	g.do("PUT", "c/keys/myKey1?partition=3", "1").is(200)
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	g.do("DELETE", "c/keys/myKey1", "").problem(403, "kafka_denied", "Read", "partition=hash", "partition=all")
	g.do("POST", "c/records?"+keyed, "myKey1\tNULL", asText).is(200).has("partitions.0.partition=7")
	g.do("PUT", "c/keys/myKey1", "2").is(200).has("partitions.0.partition=7")
	g.get("c").is(200).has("placement=")
	says(t, g.log.String(), "go by the hash alone")

	cli, err := config.Parse([]string{"--brokers", addr, "--config", file(t, "topics: [{name: c}]")})
	must(t, err)
	var out strings.Builder
	must(t, gateway.Check(t.Context(), cli.Settings, &out))
	says(t, out.String(), "Read: denied", "DELETE needs partition=hash")
}

func TestCachedValuesMakeWayForOtherWork(t *testing.T) {
	g, topic := start(t, "--memory-budget=16MiB"), newTopic(t, 2)
	value := strings.Repeat("x", 100_000)
	for i := range 150 {
		g.do("PUT", fmt.Sprint(topic, "/keys/", i), value).is(200)
	}
	g.do("DELETE", topic+"/keys/none", "").is(200)
	equal(t, "the cache is large", g.metric("index_value_bytes") > 6<<20, true)
	g.do("POST", newTopic(t, 1)+"/records", strings.Repeat(value+"\n", 80), asText).is(200)
	for i := range 150 {
		equal(t, "the value", g.get(fmt.Sprint(topic, "/keys/", i)).is(200).body, value)
	}
}

func TestALiveTableLosesKeysThatRetentionRemoves(t *testing.T) {
	t.Parallel()
	g, topic := start(t), newTopic(t, 1)
	g.write(topic, "old=1", "kept=2")
	s := g.open(topic + "/snapshot?follow=true")
	before := s.expect("<ready> old=1 kept=2 <synced>").field("cursor")
	deleteRecords(t, topic, 0, 1)
	after := s.expect("<reset> kept=2 <synced>").field("cursor")
	g.write(topic, "new=3")
	g.open(topic + "/snapshot?follow=true&from=" + before).expect("<ready> <reset> kept=2 new=3 <synced>")
	g.open(topic + "/snapshot?follow=true&from=" + after).expect("<ready> new=3")
}

func TestADeleteThatIsCompactedAwayUnseenStillDeletes(t *testing.T) {
	t.Parallel()
	cluster, addr := ownCluster(t)
	must(t, cluster.CreateTopic("c", 1, map[string]string{"cleanup.policy": "compact", "delete.retention.ms": "0"}))
	g, producer := start(t, "--brokers", addr), client(t, kgo.SeedBrokers(addr), kgo.DefaultProduceTopic("c"))
	g.write("c", "first=0")
	g.write("c", "gone=1")
	s := g.open("c/snapshot?follow=true")
	s.expect("<ready> first=0 gone=1 <synced>")
	eventually(t, "the index is built", func() bool { return g.get("c/keys/gone").StatusCode == 200 && g.metric("index_keys") == 2 })

	// No fetch gets through while the tombstone comes and goes.
	fault := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.NotLeaderForPartition, Count: -1})
	eventually(t, "the tail's last long poll has ended", func() bool { return fault.Hits() > 20 })
	for _, r := range []*kgo.Record{in(0, "gone", "NULL"), in(0, "last", "2")} {
		must(t, producer.ProduceSync(t.Context(), r).FirstErr())
	}
	time.Sleep(2 * time.Millisecond) // so that the tombstone is older than its retention
	cluster.Compact()
	fault.Remove()
	s.expect("<reset> first=0 last=2 <synced>")
	g.get("c/keys/gone").problem(404, "key_not_found")
}

// Schema id 1 is the key's first version, and 3 its second.
func TestAKeyIsFoundUnderEachVersionOfItsSchema(t *testing.T) {
	const first, second = "\x00\x00\x00\x00\x01\x02", "\x00\x00\x00\x00\x03\x02"
	setUp := func(pin ...string) (*gw, string) {
		topic := newTopic(t, 4, compact)
		r := registry(t, topic, sr.Schema{Schema: userAvro})
		r.SeedSchema(topic+"-key", 2, 3, sr.Schema{Schema: `{"type":"string","doc":"A user."}`})
		produce(t, topic, in(1, first+"a", "1"), in(2, first+"b", "2"), in(3, second+"b", "3"))
		return start(t, "--schema-registry", r.URL(), "--config", file(t, "topics: [{name: "+topic+", key.format: schema, "+strings.Join(pin, "")+"}]")), topic
	}
	g, topic := setUp()
	equal(t, "the newer version's", g.get(topic+"/keys/b").is(200).body, "3")
	tag := g.get(topic + "/keys/a").is(200).Header.Get("ETag")
	g.do("PUT", topic+"/keys/a", "0", "If-None-Match: *").is(412)
	g.do("PUT", topic+"/keys/a", "4", "If-Match: "+tag).is(200)
	g.do("PUT", topic+"/keys/a", "5").is(200)
	g.get(topic + "/snapshot").shows("a=5 b=2 b=3")
	g.do("DELETE", topic+"/keys/b?key.version=2", "").is(200).has("produced=1")
	g.do("DELETE", topic+"/keys/a", "").is(200).has("produced=1")
	g.get(topic+"/keys/a").problem(404, "key_deleted")
	g.get(topic + "/snapshot").shows("b=2")

	for _, c := range []struct{ method, path, body, header string }{
		{"DELETE", "/keys/b", "", asText}, {"DELETE", "/keys/b", "", "If-Match: *"}, {"DELETE", "/keys/b?partition=all", "", asText},
		{"POST", "/records?" + keyed, "b\tNULL", asText}, {"POST", "/stream?" + keyed, "b\tNULL", asText}, {"POST", "/erase", "b", asText},
	} {
		g, topic := setUp()
		g.do(c.method, topic+c.path, c.body, c.header).is(200)
		g.get(topic + "/snapshot").shows("a=1")
	}
	g, topic = setUp()
	g.do("POST", topic+"/erase?dry_run=true", "a\nb\nc").is(200).has("listed=3", "alive=2", "in_log=2", `not_found_keys=["c"]`)

	for _, pin := range []string{"key.version: 2", "key.schema.id: 3"} {
		g, topic = setUp(pin)
		g.do("DELETE", topic+"/keys/a", "").is(200)
		g.do("POST", topic+"/erase", "b", asText).is(200)
		g.get(topic + "/snapshot").shows("")
	}
}

// A consumer that decodes keys would drop the new row at a later tombstone of the old one.
func TestTheTombstoneOfAKeysFormerVersionKeepsItsPlaceInTheRequest(t *testing.T) {
	topic := newTopic(t, 1, compact)
	r := registry(t, topic, sr.Schema{Schema: userAvro})
	r.SeedSchema(topic+"-key", 2, 3, sr.Schema{Schema: `{"type":"string","doc":"A user."}`})
	produce(t, topic, in(0, "\x00\x00\x00\x00\x01\x02a", "1"))
	g := start(t, "--schema-registry", r.URL(), "--config", file(t, "topics: [{name: "+topic+", key.format: schema}]"))
	g.write(topic, "b=2", "a=NULL", "a=3")
	g.get(topic + "/records?tombstones=pass").shows("a=1 b=2 a=null a=null a=3")
}

func TestASampleThatStartsAfreshVouchesForNoHashUntilItHasRead(t *testing.T) {
	cluster, addr := ownCluster(t)
	must(t, cluster.CreateTopic("c", 2, map[string]string{"cleanup.policy": "compact"}))
	g := start(t, "--brokers", addr)
	g.do("POST", "c/records?"+keyed, numbered(20), asText).is(200)
	for range 30 { // so many that a recent sample is not read again
		g.do("PUT", "c/keys/other", "1").is(200)
	}
	_, err := kadm.NewClient(client(t, kgo.SeedBrokers(addr))).UpdatePartitions(t.Context(), 7, "c")
	must(t, err)
	g.get("c/offsets").is(200).has("partitions.6.partition=6")
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.NotLeaderForPartition, Count: -1})
	for range 3 {
		g.do("POST", "c/records?"+keyed, "k1\tNULL", asText).problem(503, "kafka_unavailable")
	}
}

func TestTombstonesFollowATopicThatGrowsUnderTheirRequest(t *testing.T) {
	g, topic := start(t), newTopic(t, 2, compact)
	g.do("POST", topic+"/records?"+keyed, numbered(20), asText).is(200)
	body, sender := io.Pipe()
	replied := make(chan *http.Response)
	go func() {
		resp, _ := g.request(t.Context(), "POST", topic+"/records?"+keyed, body, asText)
		replied <- resp
	}()
	_, _ = io.WriteString(sender, "\n")
	for range 30 { // so many that the sample is not read again
		g.do("PUT", topic+"/keys/other", "1").is(200)
	}
	grow(t, topic, 6)
	g.get(topic + "?placement=false").is(200)
	_, _ = io.WriteString(sender, regexp.MustCompile(`\t.*`).ReplaceAllString(numbered(20), "\tNULL"))
	must(t, sender.Close())
	must(t, (<-replied).Body.Close())
	g.get(topic + "/snapshot").shows("other=1")
}

func TestAPutThatCannotFindItsRowInTimeWritesNothing(t *testing.T) {
	t.Parallel()
	cluster, addr := ownCluster(t)
	g := start(t, "--brokers", addr, "--produce-timeout=1s")
	g.do("PUT", "t/keys/a?partition=1", "1").is(200)
	release := holdFetches(cluster)
	g.do("PUT", "t/keys/a?partition=alive", "2").problem(503, "indexing")
	release()
	equal(t, "the value", g.get("t/keys/a").body, "1")
}

func TestAPutIsReadBackThoughAnotherRowIsFromTheFuture(t *testing.T) {
	g, topic := start(t), newTopic(t, 4, compact)
	rows := []*kgo.Record{in(1, "a", "1"), in(2, "a", "2")}
	rows[0].Timestamp, rows[1].Timestamp = time.Now().Add(10*time.Minute), time.Now().Add(20*time.Minute)
	produce(t, topic, rows...)
	g.do("PUT", topic+"/keys/a", "3").is(200)
	equal(t, "the value", g.get(topic+"/keys/a").body, "3")
}

func TestAPinnedKeyIsFoundUnderEachVersionOfItsRecordsSubject(t *testing.T) {
	topic := newTopic(t, 2, compact)
	r := registry(t, topic, sr.Schema{Schema: userAvro})
	for version, doc := range []string{"old", "new"} {
		r.SeedSchema("Key", version+1, 5+version, sr.Schema{Schema: `{"type":"record","name":"Key","doc":"` + doc + `","fields":[{"name":"id","type":"string"}]}`})
	}
	produce(t, topic, in(1, "\x00\x00\x00\x00\x05\x02a", "1"))
	g := start(t, "--schema-registry", r.URL(), "--config", file(t, "topics: [{name: "+topic+", key.format: schema, key.schema.id: 6, key.subject.name.strategy: record_name}]"))
	g.do("POST", topic+"/erase", `[{"id":"a"}]`, asJSON).is(200).has("alive=1")
}
