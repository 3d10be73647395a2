package main

import (
	"bytes"
	"net/url"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// compare rates each contender against the first.
func compare(name, about string, contenders []contender) scenario {
	s := scenario{name: name, about: about, contenders: contenders}
	for _, c := range contenders[1:] {
		s.ratios = append(s.ratios, ratio{metric: rate, of: c.name, against: contenders[0].name})
	}
	return s
}

func features() []scenario {
	return append([]scenario{
		{
			name: "memory/idle", about: "A gateway that has reached its broker and has nothing to do", fresh: true,
			contenders: []contender{nullgate("", sink, idle{})},
		},
		hoarding(),
		filters(),
		snapshot("1m", "1,000,000 records over 100,000 keys", 100_000),
		snapshot("10m", "10,000,000 records over 1,000,000 keys", 1_000_000),
		bigUpload(),
		apiKey(),
	}, slices.Concat(schemaScenarios(), keyScenarios(), retryScenarios(), tenantScenarios())...)
}

func filters() scenario {
	topic := topicSpec{Use: scanned, Shape: shape{Headers: 2}}
	key := topic.Shape.records(1)[0].Key
	filter := func(variant, query string, keeps func(kgo.Record) bool) contender {
		return nullgate(variant, topic, read{query: query, keeps: keeps})
	}
	return compare("filter/scan", "Records scanned by one NDJSON stream, each with two headers", []contender{
		nullgate("unfiltered", topic, read{}),
		filter("one key", "key="+string(key), func(r kgo.Record) bool { return bytes.Equal(r.Key, key) }),
		filter("key prefix that keeps all", "key.prefix=user-", hasValue),
		filter("header that keeps a quarter", "header=tag-1:eu-west", func(r kgo.Record) bool { return string(r.Headers[1].Value) == "eu-west" }),
		filter("CEL that keeps a third", "filter="+url.QueryEscape(`value.plan == "pro"`),
			func(r kgo.Record) bool { return bytes.Contains(r.Value, []byte(`"plan":"pro"`)) }),
	})
}

func snapshot(name, about string, keys int) scenario {
	topic := topicSpec{Use: stored, Shape: shape{Tombstones: true}, Keys: keys, Copies: 10}
	plain, folded := nullgate("plain read", topic, read{}), nullgate("snapshot", topic, read{snapshot: true})
	return scenario{
		name: "snapshot/" + name, about: about + ", a tenth of them deleted", huge: keys >= 1_000_000,
		contenders: []contender{plain, folded},
		ratios:     []ratio{{metric: p50, of: folded.name, against: plain.name}},
	}
}

func bigUpload() scenario {
	file := nullgate("upload", sink, upload{bytes: 2e9})
	s := compare("upload/2gb", "A 2 GB file of lines through `curl -X POST -T`, and 1,000 lines a request",
		[]contender{nullgate("batches", sink, bulk(lineBody)), file})
	s.huge = true
	return s
}

func apiKey() scenario {
	anyone, keyed := nullgate("no auth", sink, oneRecord), nullgate("API key", sink, oneRecord).as(program{apiKey: true})
	s := compare("auth/api-key", "1 record a request, 64 connections", []contender{anyone, keyed})
	s.ratios = append(s.ratios, ratio{metric: cpu, of: keyed.name, against: anyone.name})
	return s
}
