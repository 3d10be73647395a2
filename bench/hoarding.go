package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

// chartPod is the gateway as the chart runs it, in a container of 512 MiB.
var chartPod = program{budget: "204MiB", goMemoryLimit: "409MiB"}

func hoarding() scenario {
	s := scenario{
		name: "memory/hoarding", fresh: true, huge: true,
		about: "One caller takes what memory it can of the chart's pod. The figures are of others' small writes, each read back from a stream",
	}
	add := func(name string, n int, load hoard, bystander byte) {
		for _, n := range []int{n, 10 * n} {
			c := nullgate(fmt.Sprint(n, " ", name), topicSpec{Use: live, Partitions: 1, Topics: 2}, hoarder{load, n, bystander}).as(chartPod)
			s.contenders = append(s.contenders, c)
		}
	}
	add("filtered streams", 30, filterOneLargeRecord, 1)
	add("unfinished uploads", 4, unfinishedBodies("stream"), 1)
	add("dribbled posts", 14, unfinishedBodies("records"), 1)
	// Without authentication, streams from one address are one caller's, so these have none beside them.
	add("idle streams on 2,000 partitions", 3000, idleStreams(2000, false), 2)
	add("topics with a stream each", 2000, idleStreams(1, true), 2)
	return s
}

// idleStreams opens streams until the gateway has refused a hundred, on one new topic or on one each.
func idleStreams(partitions int32, topicEach bool) hoard {
	return func(t *target, dial func() (*rawConn, error), n int) error {
		for i, refused, name := 0, 0, ""; i < n && refused < 100; i++ {
			if name == "" || topicEach {
				name = "idle-" + rand.Text()
				if _, err := t.fetch(t.newRequest(http.MethodPut, "/v1/topics/"+name, nil, fmt.Appendf(nil, `{"partitions":%d}`, partitions))); !strings.Contains(fmt.Sprint(err), ": 201 ") {
					return fmt.Errorf("creating a topic: %w", err)
				}
			}
			c, err := dial()
			if err != nil {
				return err
			}
			if status, _, err := c.roundTrip(t.get("/v1/topics/" + name + "/stream")); err != nil {
				return err
			} else if status != http.StatusOK {
				refused++
				c.Close()
			}
		}
		return nil
	}
}

// hoard puts n requests on the first topic. Their connections stay open after it returns.
type hoard func(t *target, dial func() (*rawConn, error), n int) error

// hoarder is a hoard, beside two callers whose every request must succeed.
type hoarder struct {
	load hoard
	n    int
	// bystander ends the address of the first of them. With 1 it is the hoarder's, as behind a proxy.
	bystander byte
}

func (h hoarder) prepare(t *target) (round, error) {
	return func(length time.Duration) (figures, error) {
		var conns []*rawConn
		dial := func() (*rawConn, error) {
			c, err := t.dialRaw()
			if err == nil {
				conns = append(conns, c)
			}
			return c, err
		}
		defer func() {
			for _, c := range conns {
				c.Close()
			}
		}()
		return t.timed(1, func() (latencies, error) {
			ctx, stop := context.WithCancel(context.Background())
			var (
				callers sync.WaitGroup
				took    [2]latencies
				errs    [3]error
			)
			for i := range took {
				callers.Go(func() { took[i], errs[i] = bystand(ctx, t, net.IPv4(127, 0, 0, h.bystander+byte(i))) })
			}
			if errs[2] = h.load(t, dial, h.n); errs[2] == nil {
				time.Sleep(length)
			}
			stop()
			callers.Wait()
			return append(took[0], took[1]...), errors.Join(errs[:]...)
		})
	}, nil
}

// filterOneLargeRecord has each stream parse a record of 80,000 items, and checks that each delivers it.
func filterOneLargeRecord(t *target, dial func() (*rawConn, error), n int) error {
	path := "/v1/topics/" + t.topic.name(0)
	follow := t.get(path + "/stream?last=0&filter=" + url.QueryEscape(`has(value.items) && value.items.exists(item, item.sku.startsWith("A-"))`))
	errs := make([]error, n)
	var readers sync.WaitGroup
	value := `{"items":[{"sku":"A-1"}` + strings.Repeat(`,{"sku":"B"}`, 79_999) + `]}`
	for i := range n {
		c, err := dial()
		if err != nil {
			return err
		}
		body, err := open(c, follow)
		if err != nil {
			return err
		}
		readers.Go(func() { errs[i] = awaitLine(bufio.NewReader(body), value) })
	}
	if _, err := t.fetch(t.newRequest(http.MethodPut, path+"/keys/large", nil, []byte(value))); err != nil {
		return err
	}
	readers.Wait()
	return errors.Join(errs...)
}

// unfinishedBodies sends 10 MiB of one line on each connection. Ever smaller bodies
// then take what those have left, and last, each connection sends one more byte.
func unfinishedBodies(route string) hoard {
	return func(t *target, dial func() (*rawConn, error), n int) error {
		var conns []*rawConn
		filler := bytes.Repeat([]byte("x"), 41<<20/4)
		// The gateway may refuse any of them, and stop reading.
		send := func(c *rawConn, head string, size int) {
			_ = c.SetDeadline(time.Now().Add(5 * time.Second))
			_, _ = fmt.Fprintf(c, "%s%x\r\n", head, size)
			_, _ = c.Write(filler[:size])
			_, _ = io.WriteString(c, "\r\n")
		}
		head := fmt.Sprintf("POST /v1/topics/%s/%s HTTP/1.1\r\nHost: %s\r\nContent-Type: text/plain\r\nTransfer-Encoding: chunked\r\n\r\n", t.topic.name(0), route, t.addr)
		for size := len(filler); size > 0; size, n = size/4, 8 {
			var senders sync.WaitGroup
			for range n {
				c, err := dial()
				if err != nil {
					return err
				}
				conns = append(conns, c)
				senders.Go(func() { send(c, head, size) })
			}
			senders.Wait()
			time.Sleep(200 * time.Millisecond) // for the gateway to read them
		}
		for _, c := range conns {
			send(c, "", 1)
		}
		return nil
	}
}

// bystand holds a stream of the second topic and writes to it, until ctx ends. Each write
// comes with a new stream too. It returns how long each took to be read back.
func bystand(ctx context.Context, t *target, from net.IP) (took latencies, _ error) {
	transport := &http.Transport{DialContext: (&net.Dialer{LocalAddr: &net.TCPAddr{IP: from}}).DialContext}
	defer transport.CloseIdleConnections()
	client := http.Client{Transport: transport, Timeout: patience}
	send := func(method, path, body string) (io.ReadCloser, error) {
		req, _ := http.NewRequest(method, "http://"+t.addr+"/v1/topics/"+t.topic.name(1)+path, strings.NewReader(body)) // the URL is valid
		resp, err := client.Do(req)
		if err != nil {
			return nil, err
		}
		if resp.StatusCode != http.StatusOK {
			defer resp.Body.Close()
			text, _ := io.ReadAll(resp.Body) // whatever came helps
			return nil, fmt.Errorf("the caller at %s got %s for %s %s: %s", from, resp.Status, method, path, text)
		}
		return resp.Body, nil
	}
	finish := func(body io.ReadCloser, err error) error {
		if err != nil {
			return err
		}
		defer body.Close()
		_, err = io.Copy(io.Discard, body)
		return err
	}
	held, err := send(http.MethodGet, "/stream?last=0", "")
	if err != nil {
		return nil, err
	}
	defer held.Close()
	lines := bufio.NewReader(held)
	for ; err == nil && (ctx.Err() == nil || took == nil); time.Sleep(20 * time.Millisecond) {
		start := time.Now()
		value := fmt.Sprint(from, " at ", start.UnixNano())
		if err = finish(send(http.MethodPost, "/records", value)); err == nil {
			err = awaitLine(lines, value)
		}
		took = append(took, time.Since(start))
		if err == nil {
			err = finish(send(http.MethodGet, "/stream?last=1&follow=false", ""))
		}
	}
	return took, err
}

// awaitLine reads a stream until a line holds the text.
func awaitLine(lines *bufio.Reader, text string) error {
	var last string
	for !strings.Contains(last, text) {
		line, err := lines.ReadString('\n')
		if err != nil {
			return fmt.Errorf("a stream ended after %.300q: %w", last, err)
		}
		last = line
	}
	return nil
}
