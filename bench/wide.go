package main

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// wideInputs are each written and read beside the native client.
var wideInputs = []struct {
	name, about string
	topic       topicSpec
}{
	{"10b", "10-byte values", topicSpec{Shape: shape{Size: 10}}},
	{"10kb", "10 KB values", topicSpec{Shape: shape{Size: 10_000}}},
	{"900kb", "900 KB values", topicSpec{Shape: shape{Size: 900_000}}},
	{"escaped", "Text that needs escaping", topicSpec{Shape: shape{Kind: escapedText}}},
	{"scripts", "JSON values with other scripts", topicSpec{Shape: shape{Kind: otherScripts}}},
	{"binary", "Binary values, as base64", topicSpec{Shape: shape{Kind: randomBytes}}},
	{"headers", "20 headers a record", topicSpec{Shape: shape{Headers: 20}}},
	{"1-partition", "1 partition", topicSpec{Partitions: 1}},
	{"200-partitions", "200 partitions", topicSpec{Partitions: 200}},
}

func wide() []scenario {
	var writes, reads []scenario
	for _, input := range wideInputs {
		writes = append(writes, wideWrite(input.name, input.about, input.topic, input.topic.Shape.batch()))
		reads = append(reads, wideRead(input.name, input.about, input.topic))
	}
	writes = append(writes, wideWrite("500-topics", "500 topics", topicSpec{Partitions: 1, Topics: 500}, 100), writeOptions(),
		transports("wide/write/transports", "1 record a request, 64 connections", sink, func(via transport) work {
			w := oneRecord
			w.via = via
			return w
		}))
	reads = append(reads, behaviours(), formats(), pagesAndGroups(),
		transports("wide/read/transports", "One NDJSON stream", tombstoned, func(via transport) work { return read{via: via} }))
	return append(writes, reads...)
}

func wideWrite(name, about string, topic topicSpec, batch int) scenario {
	w := write{format: arrayBody, batch: batch, callers: bulkCallers}
	return compare("wide/write/"+name, fmt.Sprintf("%s, in JSON requests of %d", about, batch),
		[]contender{nativeProducer(topic, w), nullgate("", topic, w)})
}

func wideRead(name, about string, topic topicSpec) scenario {
	// A canned fetch is always full, so it would give a short partition mostly
	// records from past its end.
	if topic.Use = scanned; topic.partitions() > 10 {
		topic.Use = stored
	}
	return compare("wide/read/"+name, about+", in one NDJSON stream", []contender{nativeConsumer(topic), nullgate("", topic, read{})})
}

func writeOptions() scenario {
	variant := func(name string, change func(*write)) contender {
		w := bulk(arrayBody)
		change(&w)
		return nullgate(name, sink, w)
	}
	return compare("wide/write/options", "1,000 JSON records a request, unless it says otherwise", []contender{
		nullgate("plain", sink, bulk(arrayBody)),
		variant("gzip", func(w *write) { w.encoding = "gzip" }),
		variant("zstd", func(w *write) { w.encoding = "zstd" }),
		variant("atomic", func(w *write) { w.atomic = true }),
		variant("10,000 a request", func(w *write) { w.batch = 10_000 }),
	})
}

func transports(name, about string, topic topicSpec, over func(transport) work) scenario {
	return compare(name, about+", from net/http's client", []contender{
		nullgate("plain", topic, over(libraryHTTP1)),
		nullgate("TLS", topic, over(libraryHTTP1)).as(program{tls: true}),
		nullgate("HTTP2", topic, over(libraryHTTP2)).as(program{tls: true}),
	})
}

func behaviours() scenario {
	return compare("wide/read/behaviours", "One NDJSON stream, a tenth tombstones; none under `fail`, which would end it", []contender{
		nullgate("warn", tombstoned, read{query: "tombstones=warn"}),
		nullgate("ignore", tombstoned, read{query: "tombstones=ignore"}),
		nullgate("pass", tombstoned, read{query: "tombstones=pass", keeps: func(kgo.Record) bool { return true }}),
		nullgate("fail", topicSpec{Use: scanned}, read{query: "tombstones=fail"}),
	})
}

func formats() scenario {
	var contenders []contender
	for _, format := range []string{"ndjson", "sse", "lines"} {
		contenders = append(contenders, nullgate(format, tombstoned, read{format: format}))
	}
	return compare("wide/read/formats", "One stream, a tenth tombstones", contenders)
}

func pagesAndGroups() scenario {
	topic := topicSpec{Use: stored, Shape: tombstoned.Shape}
	return compare("wide/read/pages-groups", "A whole topic, a tenth tombstones", []contender{
		nullgate("stream", topic, read{}),
		nullgate("pages of 1,000", topic, read{paged: true}),
		nullgate("pages of 10,000", topic, read{paged: true, query: "limit=10000"}),
		nullgate("group", topic, read{group: true}),
	})
}
