package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr"

	"nullgate/test/pki"
)

func TestConditionsOnAKey(t *testing.T) {
	indexed, scanning, topic := start(t), start(t, "--memory-budget=16MiB"), newTopic(t, 12, compact)
	indexed.do("POST", topic+"/stream?"+keyed, numbered(200_000), asText).is(200) // too many for the second's index
	for i, g := range []*gw{indexed, scanning} {
		key := fmt.Sprint("key", i)
		path := topic + "/keys/" + key
		g.do("PUT", path, "0", "If-Match: *").problem(412, "precondition_failed")
		g.do("DELETE", path, "", `If-Match: "0-0-0"`).problem(412, "precondition_failed")
		produce(t, topic, in(2, key, "older"))
		time.Sleep(2 * time.Millisecond)
		produce(t, topic, in(3, key, "1"))
		first := g.get(path).is(200).Header.Get("ETag")
		for _, header := range []string{"If-None-Match: *", "If-None-Match: W/" + first, "If-Match: W/" + first} {
			g.do("PUT", path, "0", header).problem(412, "precondition_failed")
		}
		second := g.do("PUT", path, "2", `If-Match: "other", `+first).is(200).has("partitions.0.partition=3").Header.Get("ETag")
		equal(t, "the ETag of a read", g.get(path).is(200).Header.Get("ETag"), second)
		g.do("PUT", path, "0", "If-Match: "+first).problem(412, "precondition_failed")
		g.do("DELETE", path, "", "If-Match: "+second).is(200).has("tombstones=2")
		g.do("PUT", path, "3", "If-None-Match: *").is(200)
		equal(t, "the value", g.get(path).body, "3")
	}
	says(t, scanning.log.String(), "has no key index")
	for _, r := range stored(t, topic) {
		equal(t, "a refused value is stored", string(r.Value) == "0", false)
	}
}

func TestConditionsThatCannotBeHonouredAreRefused(t *testing.T) {
	topic := newTopic(t, 1)
	g := start(t, "--config", file(t, "auth:\n  keys:\n"+keyEntry("all", grant("*", "produce, delete, consume, admin"))+keyEntry("writer", grant("*", "produce, delete"))))
	for _, route := range []string{"POST /records", "POST /stream", "POST /erase", "PUT "} {
		method, path, _ := strings.Cut(route, " ")
		g.do(method, topic+path, "a", "If-None-Match: *", as("all")).problem(400, "invalid_header", "only on a PUT or DELETE")
	}
	g.do("POST", "/topics/"+topic, `{"records":[{}]}`, v2("json"), "If-Match: *", as("all")).is(400)
	for _, tag := range []string{"", "unquoted", `"a" "b"`, `*, "a"`} {
		g.do("PUT", topic+"/keys/a", "1", "If-Match: "+tag, as("all")).problem(400, "invalid_header", "quotes")
	}
	g.do("PUT", topic+"/keys/a?partition=0", "1", "If-None-Match: *", as("all")).problem(400, "invalid_parameter", "partition")
	g.do("PUT", topic+"/keys/a", "1", "If-None-Match: *", as("writer")).problem(403, "forbidden", "consume")
	g.do("DELETE", topic+"/keys/a", "", "If-Match: *", as("writer")).problem(403, "forbidden", "consume")
	holds(t, topic, "")
}

func TestAConditionTellsNothingOfAHiddenKey(t *testing.T) {
	topic := newTopic(t, 1)
	produce(t, topic, in(0, "hidden", "1"))
	g := start(t, "--policy", file(t, onlyPublic))
	equal(t, "the reply", g.do("PUT", topic+"/keys/hidden", "2", "If-Match: *").is(412).body, g.do("PUT", topic+"/keys/absent", "2", "If-Match: *").is(412).body)
}

func TestARepeatOfAConditionalWriteGetsItsReplyAndNotA412(t *testing.T) {
	g, other, topic := start(t), start(t), newTopic(t, 3)
	first := g.do("PUT", topic+"/keys/a", "1", "If-None-Match: *", withKey("k")).is(200)
	g.do("PUT", topic+"/keys/a", "2").is(200)
	equal(t, "the ETag", other.do("PUT", topic+"/keys/a", "1", "If-None-Match: *", withKey("k")).is(200).replayed(true).Header.Get("ETag"), first.Header.Get("ETag"))
	other.do("PUT", topic+"/keys/a", "1", "If-None-Match: *", withKey("another")).is(412)
	other.do("PUT", topic+"/keys/a", "3", "If-Match: *", withKey("another")).is(200) // a refused request uses no key
}

func TestACounterLosesNoUpdate(t *testing.T) {
	gateways, topic := []*gw{start(t), start(t)}, newTopic(t, 3, compact)
	path := topic + "/keys/counter"
	gateways[0].do("PUT", path, "0").is(200)
	var clients sync.WaitGroup
	for i := range 6 {
		clients.Go(func() {
			for added := 0; added < 10 && !t.Failed(); {
				read := gateways[i%2].get(path).is(200)
				n, _ := strconv.Atoi(read.body)
				switch r := gateways[i%2].do("PUT", path, fmt.Sprint(n+1), "If-Match: "+read.Header.Get("ETag")); r.StatusCode {
				case 200:
					added++
				case 409, 412:
				default:
					t.Errorf("got %s", r.body)
				}
			}
		})
	}
	clients.Wait()
	equal(t, "the counter", gateways[1].get(path).body, "60")
}

func TestAPlainWriteThatComesBetweenFailsTheCondition(t *testing.T) {
	cluster, addr := ownCluster(t)
	g, other := start(t, "--brokers", addr), client(t, kgo.SeedBrokers(addr), kgo.DefaultProduceTopic("t"))
	tag := g.do("PUT", "t/keys/a?partition=0", "1").is(200).Header.Get("ETag")
	var produces atomic.Int32
	cluster.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if produces.Add(1) == 2 { // after the claim and the test
			cluster.SleepControl(func() { _ = other.ProduceSync(t.Context(), in(0, "a", "between")) })
		}
		return nil, nil, false
	})
	g.do("PUT", "t/keys/a", "2", "If-Match: "+tag).problem(412, "precondition_failed")
	equal(t, "committed", raw(storedAt(t, addr, "t")), `"a"="1" "a"="between"`)
}

func TestAConditionIsNotTestedOnAKeyInAnOpenTransaction(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	end := transaction(t, topic, in(0, "a", "1"))
	g.do("PUT", topic+"/keys/a", "2", "If-None-Match: *").problem(409, "in_progress")
	g.do("PUT", topic+"/keys/b", "2", "If-None-Match: *").is(200)
	end(kgo.TryCommit)
	g.do("PUT", topic+"/keys/a", "2", "If-None-Match: *").is(412)
}

// The two are asked for side by side, and another replica may commit between the answers.
func TestReceiptsLoadThoughTheirStableOffsetIsPastTheHighWatermark(t *testing.T) {
	cluster, addr := ownCluster(t)
	g, other := start(t, "--brokers", addr, "--idempotency-window=0"), start(t, "--brokers", addr)
	for range 3 {
		other.do("PUT", "t/keys/a", "1", `If-None-Match: "other"`).is(200)
	}
	cluster.ControlKey(kmsg.ListOffsets.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		list := req.(*kmsg.ListOffsetsRequest)
		if list.Topics[0].Topic == "t" || list.IsolationLevel != 0 {
			return nil, nil, false
		}
		early := list.ResponseKind().(*kmsg.ListOffsetsResponse)
		early.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: list.Topics[0].Topic, Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Offset: 0}}}}
		return early, nil, true
	})
	g.do("PUT", "t/keys/a", "2", "If-Match: *").is(200)
}

func TestConditionalWritesShareCommitsAndSurviveARivalOfOne(t *testing.T) {
	t.Parallel()
	const writes = 60
	cluster, addr := ownCluster(t)
	g, other := start(t, "--brokers", addr), client(t, kgo.SeedBrokers(addr), kgo.DefaultProduceTopic("t"))
	commits := slowCommits(cluster)
	// Every fifth condition fails.
	putAll := func(value string, first int) {
		var callers sync.WaitGroup
		for i := first; i < writes; i++ {
			callers.Go(func() {
				if path := fmt.Sprint("t/keys/", i); i%5 == 4 {
					g.do("PUT", path, value, "If-Match: *").is(412)
				} else {
					g.do("PUT", path, value, `If-None-Match: "other"`).is(200)
				}
			})
		}
		callers.Wait()
	}
	putAll("1", 0)
	if commits.Load() >= writes*4/5 {
		t.Errorf("%d writes took %d commits", writes*4/5, commits.Load())
	}

	// Key 0 changes all the time, so its conditional writes abort what they share.
	ctx, stop := context.WithCancel(t.Context())
	var rivals sync.WaitGroup
	rivals.Go(func() {
		for ctx.Err() == nil {
			other.ProduceSync(ctx, in(0, "0", "plain"))
		}
	})
	rivals.Go(func() {
		for ctx.Err() == nil {
			g.do("PUT", "t/keys/0", "rival", "If-Match: *")
		}
	})
	for _, value := range []string{"2", "3", "4"} {
		putAll(value, 1)
	}
	stop()
	rivals.Wait()
	values := map[string]string{}
	for _, r := range storedAt(t, addr, "t") {
		values[string(r.Key)] += string(r.Value)
	}
	for i := 1; i < writes; i++ {
		equal(t, fmt.Sprint("the values of key ", i), values[fmt.Sprint(i)], map[bool]string{false: "1234"}[i%5 == 4])
	}
}

func TestAConditionThatWaitsForTheRegistryHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	cluster, addr := ownCluster(t)
	issuer, r := pki.NewIssuer(t), registry(t, "t", sr.Schema{Schema: `"int"`})
	r.SeedSchema("older", 1, 9, sr.Schema{Schema: `"long"`})
	g := start(t, "--brokers", addr, "--schema-registry", r.URL(), "--config", file(t, "topics: [{name: t, value.format: schema}]\n"+tenantSettings(issuer, "")))
	caller := tenant(issuer, "a")
	must(t, client(t, kgo.SeedBrokers(addr), kgo.DefaultProduceTopic("t")).ProduceSync(t.Context(), in(0, "a/slow", "\x00\x00\x00\x00\x09\x02")).FirstErr())
	slowCommits(cluster)
	answer := make(chan struct{})
	r.Intercept(func(_ http.ResponseWriter, req *http.Request) bool {
		if strings.Contains(req.URL.Path, "/ids/9") {
			<-answer
		}
		return false
	})
	var others, slow sync.WaitGroup
	for i := range 16 {
		others.Go(func() {
			for n := range 10 {
				if i == 0 && n == 3 {
					slow.Go(func() { g.do("PUT", "t/keys/a/slow", "2", "If-Match: *", withKey("k"), caller).is(200) })
				}
				g.do("PUT", fmt.Sprint("t/keys/a/", i, "-", n), "1", "If-None-Match: *", caller).is(200)
			}
		})
	}
	others.Wait() // If they had waited for the registry, it would have timed out by now.
	close(answer)
	slow.Wait()
}
