package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// retryScenarios are meant for real Kafka, where a commit has its real cost.
func retryScenarios() []scenario {
	kept := topicSpec{Use: live} // kfake must keep the receipts
	pair := func(w write) []contender {
		keyed, atomic := w, w
		keyed.keyed, atomic.atomic = true, true
		return []contender{nullgate("plain", kept, w), nullgate("Idempotency-Key", kept, keyed), nullgate("atomic", kept, atomic)}
	}
	alone := oneRecord
	alone.callers = 1
	latency := scenario{name: "retry/one-connection", about: "1 record a request, 1 connection", contenders: pair(alone)}
	for _, c := range latency.contenders[1:] {
		latency.ratios = append(latency.ratios, ratio{metric: p50, of: c.name, against: latency.contenders[0].name})
	}
	return []scenario{
		compare("retry/one-record", "1 record a request, 64 connections", pair(oneRecord)),
		latency,
		compare("retry/batches", "1,000 lines a request", pair(bulk(lineBody))),
		compare("retry/upload", "A 200 MB file of lines through `curl -X POST -T`", []contender{
			nullgate("plain", kept, upload{bytes: 2e8}), nullgate("Idempotency-Key", kept, upload{bytes: 2e8, keyed: true}),
		}),
		rememberedKeys(),
	}
}

func rememberedKeys() scenario {
	topic := topicSpec{Use: stored, Partitions: 1, Topics: 2, Receipts: 5_000_000}
	plain, load := nullgate("plain read", topic, receiptsRead{}), nullgate("first keyed write", topic, firstKeyedWrite{}).as(program{receipts: true})
	return scenario{
		name: "retry/remembered", about: "A new replica, and a receipts topic of 5,000,000 keys", fresh: true, huge: true,
		contenders: []contender{plain, load},
		ratios:     []ratio{{metric: p50, of: load.name, against: plain.name}},
	}
}

// withNewKey returns a copy of the request with a key in a header, which has not been used.
func (r *request) withNewKey(header string) *request {
	line, rest, _ := bytes.Cut(r.wire, []byte("\r\n"))
	return &request{method: r.method, path: r.path, wire: slices.Concat(line, []byte("\r\n"+header+": "+rand.Text()+"\r\n"), rest)}
}

// fillWithReceipts writes claims and receipts as the gateway does, though in larger transactions.
func (t *topic) fillWithReceipts(ctx context.Context) error {
	client, err := newClient(t.Broker, kgo.TransactionalID(t.Prefix))
	if err != nil {
		return err
	}
	defer client.Close()
	const perTransaction, headSize, bodySize = 5000, 8 + 16 + 1, 150
	var out outbox
	for range t.Receipts / perTransaction {
		records := make([]kgo.Record, 2*perTransaction)
		for i := range perTransaction {
			id, value := rand.Text()[:16], make([]byte, headSize+bodySize)
			copy(value[8:], id)
			records[i], records[perTransaction+i] = kgo.Record{Key: []byte("k1_" + id), Value: []byte{}}, kgo.Record{Key: []byte("r1_" + id), Value: value}
		}
		if err := cmp.Or(client.BeginTransaction(), out.produce(ctx, client, t.name(0), records), client.EndTransaction(ctx, kgo.TryCommit)); err != nil {
			return err
		}
	}
	return nil
}

// receiptsRead reads a receipts topic as any other. Its rate counts keys.
type receiptsRead struct{}

func (receiptsRead) prepare(t *target) (round, error) {
	return t.timedOnce(t.topic.Receipts, func() error {
		c, err := t.dialRaw()
		if err != nil {
			return err
		}
		defer c.Close()
		var lines lineCounter // which may count the other contender's key too
		err = call(c, t.get("/v1/topics/"+t.topic.name(0)+"/stream?from=earliest&follow=false&events=false"), &lines)
		return cmp.Or(err, checkCount("lines", min(int(lines), 2*t.topic.Receipts), 2*t.topic.Receipts))
	}), nil
}

type lineCounter int

func (n *lineCounter) Write(p []byte) (int, error) {
	*n += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// firstKeyedWrite waits for the gateway to have read the receipts, with a repeat that adds none.
type firstKeyedWrite struct{}

func (firstKeyedWrite) prepare(t *target) (round, error) {
	r := t.newRequest(http.MethodPut, fmt.Sprintf("/v1/topics/%s/keys/a", t.topic.name(1)), http.Header{"Idempotency-Key": {"first"}}, []byte("1"))
	return t.timedOnce(t.topic.Receipts, func() error {
		if err := eventually(patience, func() error { _, err := t.fetch(r); return err }); err != nil {
			return err
		}
		gauge, err := t.gauges()
		return cmp.Or(err, checkCount("millions of remembered keys", int(gauge("idempotency_keys")/1e6), t.topic.Receipts/1e6))
	}), nil
}
