package e2e

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"testing"

	"nullgate/internal/record"
)

func TestEveryKeyIsReachable(t *testing.T) {
	g := start(t)
	for _, key := range []string{"plain", "a/b//c/", "a b+c", "100%", "%2F", "ключ 鍵", "\x00\xff", "?x#y;z", "..", "", "keys/a"} {
		topic := newTopic(t, 1)
		path := topic + "/keys/" + cmp.Or(url.PathEscape(key), "?key.format=base64")
		g.do("PUT", path, "<script>\xff\n", "Content-Type: text/html").is(200).has("produced=1", "tombstones=0")
		for _, read := range []string{path, topic + "/keys/" + base64.URLEncoding.EncodeToString([]byte(key)) + "?key.format=base64"} {
			r := g.get(read).is(200)
			equal(t, "the value", r.body, "<script>\xff\n")
			equal(t, "what keeps a browser from running it", r.Header.Get("Content-Type")+r.Header.Get("X-Content-Type-Options")+r.Header.Get("Content-Security-Policy"),
				"application/octet-streamnosniffsandbox; default-src 'none'")
		}
		g.do("PUT", path, "").is(200).has("tombstones=0")
		equal(t, "an empty value", g.get(path).is(200).body, "")
		g.do("DELETE", path, "").is(200).has("tombstones=1")
		g.get(path).problem(404, "key_deleted")
		g.get(topic+"/keys/x"+url.PathEscape(key)).problem(404, "key_not_found")
		holds(t, topic, fmt.Sprintf(`%[1]q="<script>\xff\n" %[1]q="" %[1]q=null`, key))
	}
}

func TestIfNoneMatch(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	g.do("PUT", topic+"/keys/a/b", "1").is(200)
	tag := g.get(topic + "/keys/a%2Fb").is(200).Header.Get("ETag")
	g.get(topic+"/keys/a/b", `If-None-Match: "other", W/`+tag).is(304)
	g.get(topic+"/keys/a/b", `If-None-Match: "other"`, "If-None-Match: "+tag).is(304)
	g.get(topic+"/keys/a/b", "If-None-Match: *").is(304)
	g.get(topic+"/keys/a/b", "If-None-Match: no list of tags, "+tag).is(200)
	g.do("PUT", topic+"/keys/a/b", "2").is(200)
	equal(t, "the new value", g.get(topic+"/keys/a/b", "If-None-Match: "+tag).is(200).body, "2")
	equal(t, "HEAD", g.do("HEAD", topic+"/keys/a/b", "").is(200).Header.Get("Record-Offset"), "1")
}

func TestADeleteThatMissesShowsAsAKeyStillAlive(t *testing.T) {
	g, topic := start(t), newTopic(t, 12, "cleanup.policy=compact")
	g.do("PUT", topic+"/keys/myKey1?partition=3", "1").is(200)
	g.do("DELETE", topic+"/keys/myKey1?partition=hash", "").is(200).has("partitions.0.partition=7")
	equal(t, "the value", g.get(topic+"/keys/myKey1").is(200).body, "1")
	g.get(topic + "/snapshot").is(200).shows("myKey1=1")
	g.do("DELETE", topic+"/keys/myKey1?partition=all", "").is(200).has("produced=12")
	g.get(topic+"/keys/myKey1").problem(404, "key_deleted")
	g.get(topic + "/snapshot").is(200).shows("")
}

func TestAKeyIsFoundHoweverFarBack(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	g.do("POST", topic+"/records?"+keyed, "k0\tolder\n"+numbered(30_000), asText).is(200)
	for _, i := range []int{0, 1, 8495, 8496, 24879, 24880, 28975, 28976, 29999} { // around the edges of the windows
		equal(t, "the value", g.get(fmt.Sprint(topic, "/keys/k", i)).is(200).body, fmt.Sprint("v", i))
	}
}

func TestAKeyInTwoPartitionsHasItsNewestValue(t *testing.T) {
	g, topic := start(t), newTopic(t, 2, "retention.ms=-1")
	g.do("POST", topic+"/records", `[{"key":"a","value":"newer, but deep","partition":1,"timestamp":2000},{"key":"b","value":"older","partition":1,"timestamp":500}]`, asJSON).is(200)
	g.do("POST", topic+"/records?partition=1&"+keyed, numbered(10_000), asText).is(200)
	g.do("POST", topic+"/records?partition=0", `[{"key":"a","value":"older","timestamp":1000},{"key":"b","value":"newer","timestamp":3000}]`, asJSON).is(200)
	equal(t, "a", g.get(topic+"/keys/a").is(200).body, "newer, but deep")
	equal(t, "b", g.get(topic+"/keys/b").is(200).body, "newer")
}

func TestASnapshotIsWhatCompactionWouldLeave(t *testing.T) {
	g, topic := start(t, "--tombstones=fail"), newTopic(t, 1)
	g.write(topic, "a=1", "b=1", "NULL=keyless", "c=1", "b=NULL", "a=2", "d=NULL", "d=", "e=1", "e=NULL", "e=3")
	end := g.get(topic + "/snapshot?events=true").is(200).shows("<ready> c=1 a=2 d= e=3 <end>").last()
	g.get(topic + "/snapshot?" + filter(`value == 1`)).is(200).shows("c=1")
	g.get(topic+"/keys/a?"+filter(`value == 1`)).problem(404, "key_not_found")
	equal(t, "as lines", g.get(topic+"/snapshot?format=lines&print.key=true&key=a&key=b").body, "a\t2\n")
	g.write(topic, "f=4")
	g.get(topic + "/stream?follow=false&from=" + end.field("cursor")).shows("f=4")
}

func TestASnapshotOverTheBudgetIsRefused(t *testing.T) {
	g, topic := start(t, "--memory-budget=16MiB"), newTopic(t, 1)
	g.do("POST", topic+"/stream?"+keyed, numbered(60_000)).is(200)
	g.get(topic+"/snapshot").problem(422, "snapshot_too_large", "key.prefix")
	equal(t, "rows", len(g.get(topic+"/snapshot?key.prefix=k599").is(200).items()), 111)
}

func TestALiveTableResetsWhenItMayHaveMissedADelete(t *testing.T) {
	g, topic := start(t), newTopic(t, 1, "cleanup.policy=compact", "delete.retention.ms=600000")
	g.write(topic, "a=1", "b=2")
	s := g.open(topic+"/snapshot?follow=true", wantSSE)
	halfway := s.expect("<ready> a=1")
	synced := s.expect("b=2 <synced>")
	g.write(topic, "a=NULL")
	s.expect("a=null")

	old, err := record.ParseCursor(synced.id)
	must(t, err)
	old.AsOf -= 601
	for id, want := range map[string]string{synced.id: "<ready> a=null", halfway.id: "<ready> <reset> b=2 <synced>", old.String(): "<ready> <reset> b=2 <synced>"} {
		g.open(topic+"/snapshot?follow=true", wantSSE, "Last-Event-ID: "+id).expect(want)
	}
	g.open(topic + "/snapshot?follow=true&from=" + synced.field("cursor")).expect("<ready> a=null")
}

func TestAFormatThatAKeyRouteCannotHonourIsRefused(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	g.do("PUT", topic+"/keys/YQ?key.format=base64&value.format=base64", "dg==").problem(400, "invalid_parameter", "value.format")
	g.get(topic+"/keys/a?value.format=base64").problem(400, "invalid_parameter", "value.format")
	g.get(topic+"/keys/a?tombstones=fail").problem(400, "unknown_parameter")
	holds(t, topic, "")
}
