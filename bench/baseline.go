package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/twmb/franz-go/pkg/kgo"
)

// baseline is the gateway that one would write first, on chi and encoding/json:
// a shared producer, and a consumer for each stream. It has no metrics, access
// control or memory budget to pay for, and its SSE ids name just one partition.
type baseline struct {
	broker   string
	producer *kgo.Client
}

func newBaseline(broker string) (http.Handler, error) {
	producer, err := newClient(broker)
	b := baseline{broker, producer}
	router := chi.NewRouter()
	router.Use(middleware.Recoverer)
	router.Post("/v1/topics/{topic}/records", b.produce)
	router.Get("/v1/topics/{topic}/stream", b.stream)
	return router, err
}

type baselineRecord struct {
	Key       string          `json:"key"`
	Value     json.RawMessage `json:"value"`
	Topic     string          `json:"topic"`
	Partition int32           `json:"partition"`
	Offset    int64           `json:"offset"`
	Timestamp time.Time       `json:"timestamp"`
}

func (b baseline) produce(w http.ResponseWriter, r *http.Request) {
	posted, err := parseBaselineBody(r.Header.Get("Content-Type"), http.MaxBytesReader(w, r.Body, 32<<20))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	topic, records := chi.URLParam(r, "topic"), make([]*kgo.Record, len(posted))
	for i, p := range posted {
		if string(p.Value) == "null" {
			p.Value = nil
		}
		records[i] = &kgo.Record{Topic: topic, Key: []byte(p.Key), Value: p.Value}
	}
	if err := b.producer.ProduceSync(context.WithoutCancel(r.Context()), records...).FirstErr(); err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"topic": topic, "produced": len(records)}) // the caller has gone
}

func parseBaselineBody(contentType string, in io.Reader) (records []baselineRecord, _ error) {
	body, err := io.ReadAll(in)
	switch {
	case err != nil:
	case contentType == "text/plain":
		for line := range bytes.Lines(body) {
			key, value, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte("\t"))
			if string(value) == "NULL" {
				value = nil
			}
			records = append(records, baselineRecord{Key: string(key), Value: value})
		}
	case bytes.HasPrefix(body, []byte("[")):
		err = json.Unmarshal(body, &records)
	default:
		for decoder := json.NewDecoder(bytes.NewReader(body)); err == nil && decoder.More(); {
			records = append(records, baselineRecord{})
			err = decoder.Decode(&records[len(records)-1])
		}
	}
	return records, err
}

func (b baseline) stream(w http.ResponseWriter, r *http.Request) {
	last, _ := strconv.ParseInt(r.FormValue("last"), 10, 64) // 0 if absent
	sse := r.FormValue("format") == "sse"
	out := bufio.NewWriterSize(w, 32<<10)
	encoder := json.NewEncoder(out)
	err := consume(r.Context(), b.broker, chi.URLParam(r, "topic"), last, func(records []*kgo.Record) error {
		for _, k := range records {
			if k.Value == nil {
				continue
			}
			if sse {
				fmt.Fprintf(out, "id: %d:%d\ndata: ", k.Partition, k.Offset)
			}
			if err := encoder.Encode(baselineRecord{string(k.Key), k.Value, k.Topic, k.Partition, k.Offset, k.Timestamp}); err != nil {
				return err
			}
			if sse {
				_ = out.WriteByte('\n') // Flush reports it
			}
		}
		if err := out.Flush(); err != nil {
			return err
		}
		return http.NewResponseController(w).Flush()
	})
	if err != nil {
		panic(http.ErrAbortHandler)
	}
}
