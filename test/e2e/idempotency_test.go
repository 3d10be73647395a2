package e2e

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func withKey(key string) string { return "Idempotency-Key: " + key }

func (r *reply) replayed(want bool) *reply {
	r.t.Helper()
	equal(r.t, "Idempotent-Replayed of "+r.body, r.Header.Get("Idempotent-Replayed") == "true", want)
	return r
}

func TestARepeatOfEveryKindOfWriteStoresNothingAndGetsTheFirstReply(t *testing.T) {
	first, second := start(t), start(t)
	for _, c := range []struct{ method, path, header, body, want string }{
		{"POST", "TOPIC/records?" + keyed, asText, "a\t1\n\nb\tNULL", `"a"="1" "b"=null`},
		{"POST", "TOPIC/records?results=each", asJSON, `[{"value":""},{"value":null}]`, `null="" null=null`},
		{"POST", "TOPIC/records?results=each", asJSON, `[]`, ""},
		{"POST", "TOPIC/stream?key.column=id&value.column=v", "Content-Type: text/csv", "id,v\na,1", `"a"="1"`},
		{"POST", "TOPIC/stream", asText, "\n", ""},
		{"PUT", "TOPIC/keys/a", "", "1", `"a"="1"`},
		{"DELETE", "TOPIC/keys/a", "", "", `"a"=null`},
		{"POST", "TOPIC/erase", asText, "secret\nold", `"old"=null`},
		{"POST", "/topics/TOPIC", v2("text"), `{"records":[{"key":"a","value":"1"},{}]}`, `"a"="1" null=null`},
		{"POST", "/v3/clusters/c/topics/TOPIC/records", asJSON, `{"value":{"type":"STRING","data":"secret"}}`, `null="secret"`},
	} {
		topic := newTopic(t, 1)
		path := strings.Replace(c.path, "TOPIC", topic, 1)
		first.write(topic, "old=0")
		reply := first.do(c.method, path, c.body, c.header, withKey("k-1")).is(200).replayed(false)
		for _, g := range []*gw{second, first} {
			again := g.do(c.method, path, c.body, c.header, withKey(`"k-1"`)).is(200).replayed(true)
			equal(t, c.path, again.body+again.Header.Get("ETag"), reply.body+reply.Header.Get("ETag"))
		}
		eventually(t, "the markers are written", func() bool { return first.get(topic+"/records").field("held_back") == "0" })
		holds(t, topic, strings.TrimSpace(`"old"="0" `+c.want))
	}
	equal(t, "replays", second.metric("idempotent_replays_total"), 10)

	for _, r := range stored(t, "_nullgate.receipts") {
		body, _ := snappy.Decode(nil, r.Value[min(25, len(r.Value)):])
		if bytes.Contains(slices.Concat(r.Key, r.Value, body), []byte("secret")) {
			t.Errorf("a receipt holds a record's key or value: %q", r.Value)
		}
	}
}

func TestTheSameKeyAtTheSameMomentStoresOnce(t *testing.T) {
	gateways, topic := []*gw{start(t), start(t), start(t)}, newTopic(t, 3)
	const keys = 60
	var callers sync.WaitGroup
	replies := make([][]*reply, keys)
	for key := range keys {
		replies[key] = make([]*reply, 2*len(gateways))
		for i := range replies[key] {
			callers.Go(func() {
				replies[key][i] = gateways[i%len(gateways)].do("POST", topic+"/records?"+keyed, fmt.Sprint("k", key, "\tv"), asText, withKey(fmt.Sprint(key)))
			})
		}
	}
	callers.Wait()
	for _, rivals := range replies {
		firsts := 0
		for _, r := range rivals {
			equal(t, "a rival's reply", r.is(200).body, rivals[0].body)
			if r.Header.Get("Idempotent-Replayed") == "" {
				firsts++
			}
		}
		equal(t, "replies that are no replay", firsts, 1)
	}
	equal(t, "records, committed or not", len(stored(t, topic)), keys)
}

func TestAKeyIsForOneRequest(t *testing.T) {
	topic, other := newTopic(t, 1), newTopic(t, 1)
	g := start(t, "--config", file(t, "auth:\n  keys:\n"+keyEntry("a", "in_url: true, "+grant("*", "produce, admin"))+keyEntry("b", grant("*", "produce"))))
	key := withKey("k")
	g.do("POST", topic+"/records?dry_run=true", "dry", key, as("a")).is(200)
	g.do("POST", topic+"/records?parse.key=true", "refused", key, as("a")).is(400)
	g.do("POST", topic+"/stream?parse.key=true", "refused", key, as("a")).is(400)
	g.do("POST", topic+"/records?ignore.error=true&parse.key=true", "1", key, as("a")).is(200).replayed(false)
	g.do("POST", topic+"/records?parse.key=true&atomic=true&ignore.error=true&results=summary&access_token=SECRET-a", "1", key).is(200).replayed(true)
	for _, c := range []struct{ method, path, body string }{
		{"POST", "/records?ignore.error=true&parse.key=true", "2"}, {"POST", "/records", "1"}, {"POST", "/stream?ignore.error=true&parse.key=true", "1"}, {"PUT", "/keys/a", "1"},
	} {
		g.do(c.method, topic+c.path, c.body, key, as("a")).problem(422, "idempotency_key_reused")
	}
	equal(t, "conflicts", g.metric(`write_conflicts_total{code="idempotency_key_reused"}`, as("a")), 4)
	g.do("POST", topic+"/records", "3", key, as("b")).is(200).replayed(false)
	g.do("POST", other+"/records", "4", key, as("a")).is(200).replayed(false)
	holds(t, topic, `null="1" null="3"`)

	deleteTopic(t, other)
	createTopic(t, other, 1)
	eventually(t, "the new topic is written to", func() bool {
		return g.do("POST", other+"/records", "4", key, as("a")).replayed(false).StatusCode == 200
	})
	holds(t, other, `null="4"`)
}

func TestARepeatThatWouldNowBeRefusedStillGetsItsReply(t *testing.T) {
	topic := newTopic(t, 1)
	start(t).do("POST", topic+"/records", "1\n2", withKey("k")).is(200)
	start(t, "--max-records=1").do("POST", topic+"/records", "1\n2", withKey("k")).is(200).replayed(true)
}

func TestKeysThatCannotBeHonouredAreRefused(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	for _, key := range []string{"", `""`, "two words", "a,b", `"open`, `"a"b"`, "é", strings.Repeat("k", 256)} {
		g.do("POST", topic+"/records", "a", withKey(key)).problem(400, "invalid_header", "Idempotency-Key")
	}
	g.do("POST", topic+"/records", "a", withKey("a"), withKey("b")).problem(400, "invalid_header", "once")
	says(t, g.do("POST", "/v3/clusters/c/topics/"+topic+"/records", "{} {}", asJSON, withKey("k")).is(400).body, "stream cannot have")
	g.do("POST", "/v3/clusters/c/topics/"+topic+"/records", " ", asJSON, withKey("k")).is(422)
	holds(t, topic, "")
	g.do("POST", topic+"/records", "a", withKey(`"two \"words\""`)).is(200)

	for _, path := range []string{"", "/records", "/stream", "/snapshot", "/keys/a"} {
		g.get("_nullgate.receipts"+path).problem(403, "forbidden")
	}
	g.do("POST", "/topics/_nullgate.receipts", `{"records":[{}]}`, v2("json")).is(403)
	equal(t, "the receipts are listed", strings.Contains(g.get("/v1/topics").body, "_nullgate"), false)
}

func TestAReceiptsTopicThatCouldForgetEarlyIsRefused(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	for setting, words := range map[string]string{compact: "is compacted", "retention.bytes=1000000": "retention.bytes", "retention.ms=3600000": "less than the --idempotency-window"} {
		g := start(t, "--idempotency-topic", newTopic(t, 1, setting))
		g.do("POST", topic+"/records", "a", withKey("k")).problem(422, "receipts_unusable", words)
		g.do("POST", topic+"/stream", "a", withKey("k")).problem(422, "receipts_unusable", words)
	}
	holds(t, topic, "")

	receipts := newTopic(t, 2)
	g := start(t, "--idempotency-topic", receipts)
	g.do("POST", topic+"/records", "a", withKey("k")).is(200)
	grow(t, receipts, 7)
	for _, replica := range []*gw{g, start(t, "--idempotency-topic", receipts)} {
		replica.do("POST", topic+"/records", "a", withKey("k")).is(200).replayed(true)
	}
	altered, err := admin(t).AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "retention.bytes", Value: new("1000000")}}, receipts)
	must(t, cmp.Or(err, altered[0].Err))
	eventually(t, "the change is noticed", func() bool {
		return g.do("POST", topic+"/records", "b", withKey(rand.Text())).field("code") == "receipts_unusable"
	})
}

func TestAClusterWithoutTransactionsRefusesKeysAndConditions(t *testing.T) {
	t.Parallel()
	for failure, code := range map[*kerr.Error]string{kerr.TransactionalIDAuthorizationFailed: "kafka_denied", kerr.UnsupportedVersion: "transactions_unavailable"} {
		cluster, addr := ownCluster(t)
		cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID}, Err: failure, Count: -1})
		g := start(t, "--brokers", addr)
		for _, header := range []string{withKey("k"), "If-None-Match: *"} {
			says(t, g.do("PUT", "t/keys/a", "1", header).has("code="+code).body, "transactions")
		}
		equal(t, "stored", len(storedAt(t, addr, "t")), 0)
	}
}

func TestKeysAreForgottenAfterTheWindowOrIgnoredWithoutOne(t *testing.T) {
	t.Parallel()
	topic := newTopic(t, 1)
	g := start(t, "--idempotency-window=1s", "--idempotency-topic", topicName(t))
	began := time.Now()
	g.do("POST", topic+"/records", "1", withKey("k")).is(200)
	equal(t, "keys are counted", g.do("POST", topic+"/records", "1", withKey("k")).StatusCode == 200 && g.metric("idempotency_keys") == 1 || time.Since(began) > time.Second, true)
	eventually(t, "the key can be used anew", func() bool { return g.do("POST", topic+"/records", "2", withKey("k")).StatusCode == 200 })
	equal(t, "it was remembered for the window", time.Since(began) > time.Second, true)
	eventually(t, "none is remembered", func() bool { return g.metric("idempotency_keys") == 0 })

	ignoring := start(t, "--idempotency-window=0")
	for range 2 {
		ignoring.do("POST", topic+"/records", "3", withKey("not valid")).is(200).replayed(false)
	}
	holds(t, topic, `null="1" null="2" null="3" null="3"`)
}

func TestAnUploadSentAgainGoesOnFromWhereItStopped(t *testing.T) {
	first, second, topic := start(t), start(t), newTopic(t, 1)
	path, header := topic+"/stream?key.column=id&value.column=v", "Content-Type: text/csv"
	const start = "\ufeffid,v\r\né,\"two\r\nlines\"\r\n\r\nb,2\r\n"
	first.do("POST", path, start+"bad\r\nd,4", header, withKey("k")).problem(400, "invalid_record").has("acked_line=5", "produced=2")
	for _, other := range []string{"id,v\r\n", strings.Replace(start, "two", "owt", 1) + "c,3\r\n", "id;v\n" + strings.Repeat("x;y;z\n", 100)} {
		second.do("POST", path, other, header, withKey("k")).problem(422, "idempotency_key_reused")
	}
	mended := start + "c,3\r\nd,4"
	reply := second.do("POST", path, gzipped(mended), header, "Content-Encoding: gzip", withKey("k")).is(200).replayed(false).
		has("skipped_lines=5", "acked_line=7", fmt.Sprint("acked_bytes=", len(mended)), "produced=4", "empty_lines=1", "partitions.0.count=4")
	equal(t, "the replay", first.do("POST", path, mended, header, withKey("k")).is(200).replayed(true).body, reply.body)
	equal(t, "with progress", first.do("POST", path+"&progress=true", mended, header, withKey("k")).is(200).replayed(true).last().field("produced"), "4")
	for _, longer := range []string{"4", "\r\ne,5"} {
		first.do("POST", path, mended+longer, header, withKey("k")).problem(422, "idempotency_key_reused")
	}
	holds(t, topic, `"é"="two\nlines" "b"="2" "c"="3" "d"="4"`)
}

func TestUploadsCutAtRandomGiveTheFileExactly(t *testing.T) {
	gateways, random := []*gw{start(t, "--create-topics"), start(t, "--create-topics")}, mathrand.New(mathrand.NewPCG(810, 4))
	topic, body := topicName(t), numbered(120_000)
	path := topic + "/stream?" + keyed
	for cut := 0; cut < len(body); cut += random.IntN(len(body) / 4) {
		g := gateways[random.IntN(2)]
		conn := g.dial(strings.Replace(head("POST", path, len(body)), "\r\n", "\r\n"+withKey("k")+"\r\n", 1) + body[:cut])
		must(t, conn.(*net.TCPConn).CloseWrite())
		g.answer(conn, path).problem(400, "invalid_body", "cut off")
	}
	reply := gateways[0].do("POST", path, body, withKey("k")).is(200).has("produced=120000", "acked_line=120000")
	equal(t, "lines were skipped", len(reply.field("skipped_lines")) > 4, true)
	var got strings.Builder
	for _, r := range stored(t, topic) {
		fmt.Fprintf(&got, "%s\t%s\n", r.Key, r.Value)
	}
	equal(t, "the topic equals the file", got.String() == body, true)
}

func TestARepeatOfAnUndecidedRequestWaitsAndIsToldToComeBack(t *testing.T) {
	t.Parallel()
	cluster, addr := ownCluster(t)
	g, other := start(t, "--brokers", addr), start(t, "--brokers", addr, "--produce-timeout=1s")
	ending, release := make(chan struct{}), make(chan struct{})
	cluster.ControlKey(kmsg.EndTxn.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.DropControl()
		close(ending)
		cluster.SleepControl(func() { <-release })
		return nil, nil, false
	})
	var first sync.WaitGroup
	first.Go(func() { g.do("POST", "t/records", "1", withKey("k")).replayed(false).has("produced=1") })
	<-ending
	equal(t, "Retry-After", other.do("POST", "t/records", "1", withKey("k")).problem(409, "in_progress").Header.Get("Retry-After"), "1")
	close(release)
	first.Wait()
	other.do("POST", "t/records", "1", withKey("k")).is(200).replayed(true)
	equal(t, "stored", raw(storedAt(t, addr, "t")), `null="1"`)
}

func TestKeysWorkOnTheEmbeddedBrokerAndOutlastAKill(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	g, process := spawn(t, dir)
	reply := g.do("POST", "t/records", "1", withKey("k")).is(200)
	process.Stop()
	g, _ = spawn(t, dir)
	equal(t, "the replay", g.do("POST", "t/records", "1", withKey("k")).is(200).replayed(true).body, reply.body)
	g.do("PUT", "t/keys/a", "2", "If-None-Match: *").is(200)
	g.get("t/records").shows("null=1 a=2")
}
