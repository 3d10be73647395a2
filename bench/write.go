package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// write posts batches of records from several connections.
type write struct {
	format          bodyFormat
	batch, callers  int
	query, encoding string
	atomic, keyed   bool
	via             transport
	// headers, if set, gives a request those of its first record.
	headers func(first kgo.Record, body []byte) http.Header
	// idHeader is the one in which a keyed write has its key, if not Idempotency-Key.
	idHeader string
	// keyMethod, if set, is sent to the first record's own URL, which follows the format's path.
	keyMethod string
}

// batches returns some megabytes of different batches, and one for each topic at least.
func (t topicInfo) batches(size int) [][]kgo.Record {
	n := max(min(4<<20/(size*t.Shape.weight()), 1024), 4, t.Topics)
	return slices.Collect(slices.Chunk(t.Shape.records(n*size), size))
}

func (w write) requests(t *target) (requests []*request) {
	header := http.Header{"Content-Type": {w.format.contentType}}
	if w.encoding != "" {
		header.Set("Content-Encoding", w.encoding)
	}
	if w.atomic {
		w.query += "atomic=true"
	}
	for i, batch := range t.topic.batches(w.batch) {
		body := w.format.encode(batch)
		if w.encoding != "" {
			body = compressors[w.encoding](body)
		}
		own := header.Clone()
		if w.headers != nil {
			maps.Copy(own, w.headers(batch[0], body))
		}
		path := fmt.Sprintf(w.format.path, t.topic.name(i))
		if w.keyMethod != "" {
			path += string(batch[0].Key) + "?"
		}
		requests = append(requests, t.newRequest(cmp.Or(w.keyMethod, http.MethodPost), path+w.query, own, body))
	}
	return requests
}

func (w write) prepare(t *target) (round, error) {
	requests, offsets, markers := w.requests(t), w.batch, 0
	switch {
	case t.role.Name == emptyRole || strings.Contains(w.query, "dry_run"):
		offsets = 0
	case w.atomic || w.keyed || w.keyMethod != "":
		markers = min(w.batch, t.topic.partitions()) * (1 + w.batch/500) // an upload has several transactions
	}
	return t.warmed(func(length time.Duration) (figures, error) {
		return t.timedWrites(w.batch, offsets, markers, func() (latencies, error) {
			return t.loop(w.via, w.callers, length, func(c conn, n int) error {
				r := requests[n%len(requests)]
				if w.keyed {
					r = r.withNewKey(cmp.Or(w.idHeader, "Idempotency-Key"))
				}
				return call(c, r, io.Discard)
			})
		})
	})
}

// timedWrites is timed, and checks that each call took so many of the broker's
// offsets. It may take some more for the markers of a commit, which calls can share.
func (t *target) timedWrites(perCall, offsets, markers int, calls func() (latencies, error)) (figures, error) {
	before, err := t.topic.end()
	if err != nil {
		return nil, err
	}
	var took latencies
	measured, err := t.timed(perCall, func() (_ latencies, err error) {
		took, err = calls()
		return took, err
	})
	if err != nil {
		return nil, err
	}
	return measured, t.topic.checkGrowth(before, len(took)*offsets, len(took)*markers)
}

// upload sends one file of lines with curl.
type upload struct {
	bytes int
	keyed bool
}

func (u upload) prepare(t *target) (round, error) {
	const deck = 30_000
	lines := lineBody.encode(t.topic.Shape.records(deck))
	copies := u.bytes/len(lines) + 1
	path, url := filepath.Join(t.lab.dir, "upload.tsv"), fmt.Sprintf("http://%s/v1/topics/%s/stream?%s", t.addr, t.topic.name(0), lineOptions)
	return func(time.Duration) (figures, error) {
		// The file goes before the kernel spends a later round on writing it out.
		defer os.Remove(path)
		if err := writeCopies(path, lines, copies); err != nil {
			return nil, err
		}
		args, markers := []string{"-X", "POST", "-T", path, "-H", "Content-Type: " + lineBody.contentType, url}, 0
		if u.keyed {
			args, markers = append(args, "-H", "Idempotency-Key: "+rand.Text()), copies*deck/100
		}
		return t.timedWrites(deck*copies, deck*copies, markers, func() (latencies, error) {
			return closedLoop(1, 1, 0, func(int, int) error { return curl(args...) })
		})
	}, nil
}

func curl(args ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	out, err := exec.CommandContext(ctx, "curl", append(args, "-sS", "--fail-with-body", "--noproxy", "*")...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("curl: %w: %s", err, out)
	}
	return nil
}

func writeCopies(path string, text []byte, copies int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for range copies {
		if _, err := file.Write(text); err != nil {
			return err
		}
	}
	return nil
}
