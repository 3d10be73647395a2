package main

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// recordStarts is how a record's line begins, in each format.
var recordStarts = map[string]string{"ndjson": `{"key"`, "sse": `data: {"key"`, "lines": `{`}

// read takes a whole topic, again and again. Its rate counts every record that is
// there, delivered or not.
type read struct {
	// format is ndjson if empty.
	format, query string
	// keeps picks the records that must arrive. If nil, they are those with values.
	keeps           func(kgo.Record) bool
	snapshot, group bool
	paged           bool   // it follows the cursors of pages
	encoding        string // to accept, which must be zstd or gzip
	via             transport
}

func hasValue(r kgo.Record) bool { return r.Value != nil }

func (r read) expected(t *topic) (n int) {
	keeps := r.keeps
	if keeps == nil {
		keeps = hasValue
	}
	for _, record := range t.deck() {
		if keeps(record) {
			n++
		}
	}
	if r.snapshot {
		return n
	}
	return n * t.copies() * max(t.Topics, 1)
}

func (r read) path(t *topic) string {
	route := "stream"
	if r.snapshot {
		route = "snapshot"
	}
	path := fmt.Sprintf("/v1/topics/%s/%s?follow=false&format=%s&%s", t.name(0), route, r.format, r.query)
	if t.Topics > 1 {
		path = fmt.Sprintf("/v1/stream?follow=false&format=%s&topics=%s&%s", r.format, strings.Join(t.names(), ","), r.query)
	}
	if t.Last > 0 {
		path += fmt.Sprint("&last=", t.Last)
	}
	if r.group { // a new one, which starts from the beginning
		path += "&group=" + rand.Text()
	}
	return path
}

// open returns the reply to a GET, decompressed.
func (r read) open(t *target, c conn, path string) (io.Reader, error) {
	if r.encoding == "" {
		return open(c, t.get(path))
	}
	body, err := open(c, t.newRequest(http.MethodGet, path, http.Header{"Accept-Encoding": {r.encoding}}, nil))
	if err != nil {
		return nil, err
	}
	return decompressors[r.encoding], decompressors[r.encoding].Reset(body)
}

func (r read) prepare(t *target) (round, error) {
	if r.paged {
		return t.passes(r.via, r.pagesOf(t)), nil
	}
	r.format = cmp.Or(r.format, "ndjson")
	want, lines := r.expected(t.topic), bufio.NewReaderSize(nil, 256<<10)
	pass := func(c conn, _ int) error {
		body, err := r.open(t, c, r.path(t.topic))
		if err != nil {
			return err
		}
		lines.Reset(body)
		got, err := countLines(lines, recordStarts[r.format])
		return errors.Join(err, checkCount("records in the reply", got, want))
	}
	return t.passes(r.via, pass), r.checkDecoded(t)
}

// checkDecoded guards against a fast wrong answer: a value that its schema cannot
// decode still arrives, as base64.
func (r read) checkDecoded(t *target) error {
	if t.topic.Shape.Schema == "" {
		return nil
	}
	line, err := t.fetch(t.get(r.path(t.topic) + "&limit=1"))
	if err == nil && !bytes.Contains(line, []byte(`"plan":`)) {
		err = fmt.Errorf("the value is not decoded: %s", line)
	}
	return err
}

func (t *target) passes(via transport, pass func(c conn, n int) error) round {
	return func(length time.Duration) (figures, error) {
		return t.timed(t.topic.records()*max(t.topic.Topics, 1), func() (latencies, error) { return t.loop(via, 1, length, pass) })
	}
}

// countLines counts the whole lines that begin with start, however long they are.
func countLines(in *bufio.Reader, start string) (n int, _ error) {
	for {
		line, err := in.ReadSlice('\n')
		// A heartbeat is a space before the line.
		wanted := bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte(start))
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = in.ReadSlice('\n')
		}
		switch {
		case errors.Is(err, io.EOF):
			return n, nil
		case err != nil:
			return n, err
		case wanted:
			n++
		}
	}
}

func (r read) pagesOf(t *target) func(conn, int) error {
	want := r.expected(t.topic)
	var text bytes.Buffer
	return func(c conn, _ int) error {
		got := 0
		for p := (page{Cursor: "earliest", More: true}); p.More; got += p.records {
			text.Reset()
			body, err := r.open(t, c, fmt.Sprintf(recordsPath, t.topic.name(0))+r.query+"&from="+p.Cursor)
			if err == nil {
				_, err = text.ReadFrom(body)
			}
			if err == nil {
				p, err = skimPage(text.Bytes())
			}
			if err != nil {
				return err
			}
		}
		return checkCount("records in the pages", got, want)
	}
}

type page struct {
	Cursor  string
	More    bool
	records int
}

// skimPage counts records by the ends of their timestamps, and parses only what
// follows them. Parsing it all would cost more than the gateway spends.
func skimPage(body []byte) (p page, _ error) {
	end := max(bytes.LastIndexByte(body, ']'), 0)
	p.records = bytes.Count(body[:end], []byte(`Z"`))
	err := json.Unmarshal(append([]byte(`{"":[`), body[end:]...), &p)
	return p, err
}

// idle leaves a ready gateway alone.
type idle struct{}

func (idle) prepare(t *target) (round, error) {
	_, err := t.fetch(t.get("/readyz"))
	return func(length time.Duration) (figures, error) {
		time.Sleep(length)
		return figures{}, nil
	}, err
}
