package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// routes compares each feature with the plain use of each route that offers it, small and at ten times the size.
func routes() (scenarios []scenario) {
	for _, times := range []int{1, 10} {
		for _, s := range slices.Concat(batchRoutes(1000*times), singleRoutes(100*times), readRoutes(100*times)) {
			s.name = fmt.Sprintf("route/%s/%dx", s.name, times)
			scenarios = append(scenarios, s)
		}
	}
	return scenarios
}

func (w write) withKey() write {
	w.keyed = true
	return w
}

func (w write) withQuery(query string) write {
	w.query = query
	return w
}

func batchRoutes(records int) []scenario {
	const plain = recordsPath + "envelope=false&key.field=/id&"
	kept, about := topicSpec{Use: live}, showCount(float64(records))+" records a request" // kfake must keep the receipts
	batch := func(route string, format bodyFormat) write {
		format.path = strings.Replace(format.path, "/records", route, 1)
		return write{format: format, batch: records, callers: bulkCallers}
	}
	onBoth := func(route string) []contender {
		return []contender{
			nullgate("NDJSON", kept, batch(route, ndjsonBody)),
			nullgate("Idempotency-Key", kept, batch(route, ndjsonBody).withKey()),
			nullgate("dry run", kept, batch(route, ndjsonBody).withQuery("dry_run=true")),
			nullgate("CSV value column", kept, batch(route, cellBody)),
			nullgate("CSV rows as JSON", kept, batch(route, rowBody)),
			nullgate("plain values", kept, batch(route, bodyFormat{plain, "application/x-ndjson", "", "\n", "\n", valueOf})),
		}
	}
	return []scenario{
		compare("post-records", about, append(onBoth("/records"),
			nullgate("split array", kept, batch("/records", bodyFormat{plain + "split=true", "application/json", "[", ",", "]", valueOf})),
			nullgate("CloudEvents batch", kept, batch("/records", bodyFormat{recordsPath, "application/cloudevents-batch+json", "[", ",", "]", structuredCloudEvent})),
			nullgate("REST Proxy v2", kept, batch("", v2Body)),
			nullgate("REST Proxy v2, Idempotency-Key", kept, batch("", v2Body).withKey()))),
		compare("post-stream", about, onBoth("/stream")),
	}
}

func singleRoutes(size int) []scenario {
	kept, about := topicSpec{Use: live, Shape: shape{Size: size}}, "1 value of "+showBytes(float64(size))+" a request, 64 connections"
	single := func(path, contentType string, body func(kgo.Record) []byte, headers func(kgo.Record, []byte) http.Header) write {
		return write{format: bodyFormat{path: path, contentType: contentType, record: body}, batch: 1, callers: oneRecord.callers, headers: headers}
	}
	const asJSON, form = "application/json", recordsPath + "envelope=form&key.field=/id"
	hook := single("/v1/hooks/%s?", asJSON, valueOf, signedByGitHub).withKey()
	hook.idHeader = "X-GitHub-Delivery"
	v3 := single("/v3/clusters/any/topics/%s/records", asJSON, v3Record, nil)

	table := kept
	table.Use, table.Compacted, table.Keys, table.Copies = stored, true, 100_000, 1
	deleted := table
	deleted.Keys++ // which gives it a topic of its own
	onKey := func(method string, body func(kgo.Record) []byte, header http.Header) write {
		w := single("/v1/topics/%s/keys/", asJSON, body, func(kgo.Record, []byte) http.Header { return header })
		w.keyMethod = method
		return w
	}
	put, remove := onKey(http.MethodPut, valueOf, nil), onKey(http.MethodDelete, func(kgo.Record) []byte { return nil }, nil)
	return []scenario{
		compare("post-one", about, []contender{
			nullgate("a record", kept, oneRecord),
			nullgate("Idempotency-Key", kept, oneRecord.withKey()),
			nullgate("raw", kept, single(recordsPath+"envelope=raw&key.header=X-Key", asJSON, valueOf, withKeyHeader)),
			nullgate("binary CloudEvent", kept, single(recordsPath, asJSON, valueOf, asCloudEvent)),
			nullgate("structured CloudEvent", kept, single(recordsPath, "application/cloudevents+json", structuredCloudEvent, nil)),
			nullgate("form", kept, single(form, "application/x-www-form-urlencoded", asForm, nil)),
			nullgate("multipart form", kept, single(form, "multipart/form-data; boundary=b", asMultipart, nil)),
			nullgate("signed hook", kept, hook).as(program{hook: true}),
			nullgate("REST Proxy v3", kept, v3),
			nullgate("REST Proxy v3, Idempotency-Key", kept, v3.withKey()),
		}),
		compare("key", about+", to a compacted topic of 100,000 keys", []contender{
			nullgate("PUT", table, put),
			nullgate("PUT, Idempotency-Key", table, put.withKey()),
			nullgate("PUT, If-Match", table, onKey(http.MethodPut, valueOf, http.Header{"If-Match": {"*"}})),
			nullgate("PUT, keep.headers", table, put.withQuery("keep.headers=true")),
			nullgate("DELETE", deleted, remove),
			nullgate("DELETE, Idempotency-Key", deleted, remove.withKey()),
		}),
	}
}

func readRoutes(size int) (scenarios []scenario) {
	topic := topicSpec{Use: stored, Shape: shape{Size: size}}
	topic.Keys, topic.Copies = scanBytes/topic.Shape.weight(), 1
	several := topic
	several.Topics, several.Keys = 4, topic.Keys/4
	for _, route := range []struct {
		name  string
		topic topicSpec
		read  read
	}{
		{"stream", topic, read{}}, {"pages", topic, read{paged: true}}, {"snapshot", topic, read{snapshot: true}},
		{"topics", several, read{}}, {"group", topic, read{group: true}},
	} {
		with := func(variant, encoding, query string, keeps func(kgo.Record) bool) contender {
			r := route.read
			r.encoding, r.query, r.keeps = encoding, query, keeps
			return nullgate(variant, route.topic, r)
		}
		contenders := []contender{
			with("plain", "", "", nil),
			with("zstd", "zstd", "", nil),
			with("gzip", "gzip", "", nil),
			with("text", "", "text=TEAM", func(r kgo.Record) bool { return bytes.Contains(r.Value, []byte("team")) }),
			with("key_json", "", "filter="+url.QueryEscape("key_json == null"), nil),
		}
		if !route.read.group {
			contenders = append(contenders, with("a grant's key prefix", "", "", nil).as(program{apiKey: true}))
		}
		if !route.read.group && !route.read.snapshot {
			contenders = append(contenders, with("until", "", "until=1ms", nil))
		}
		scenarios = append(scenarios, compare("get-"+route.name, "A whole topic, with values of "+showBytes(float64(size)), contenders))
	}
	return scenarios
}
