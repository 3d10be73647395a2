//go:build kafka

package faults

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"nullgate/test/rig"
)

var cgroup = flag.String("cgroup", "", "a memory cgroup's folder, under which each hold's gateway gets a cgroup with a real limit")

const (
	memoryCap = 256 << 20
	// budget is what the gateway makes of that limit.
	budget = memoryCap * 4 / 10
)

// capped is a gateway that must stay under memoryCap, and its broker.
type capped struct {
	t     *testing.T
	addr  string
	admin *kadm.Client
}

// startCapped also has the test fail if the gateway dies or passes the cap.
func startCapped(t *testing.T, args ...string) *capped {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, topic))
	must(t, err)
	t.Cleanup(broker.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...))
	must(t, err)
	t.Cleanup(client.Close)

	c, dir := &capped{t, rig.FreeAddr(), kadm.NewClient(client)}, t.TempDir()
	program, args := binary, append(args, "--brokers", broker.ListenAddrs()[0], "--produce-timeout", patience.String())
	if *cgroup == "" {
		args = append(args, "--memory-budget", strconv.Itoa(budget))
	} else {
		program = confine(t, dir)
	}
	gateway, err := rig.StartGateway(program, dir, c.addr, args...)
	must(t, err)
	t.Cleanup(func() {
		defer gateway.Stop()
		peak, err := peakMemory(gateway.Pid)
		if t.Logf("peak memory: %d MiB of %d", peak>>20, memoryCap>>20); err != nil || peak >= memoryCap {
			t.Errorf("the gateway did not stay alive under the cap (%v): %.2000s", err, gateway.Output())
		}
	})
	if got := c.metric("nullgate_memory_budget_bytes"); got != budget {
		t.Fatalf("the memory budget is %d, want %d", got, budget)
	}
	return c
}

// confine returns a script that runs the gateway in a new cgroup.
func confine(t *testing.T, dir string) (script string) {
	group, err := os.MkdirTemp(*cgroup, "nullgate")
	must(t, err)
	t.Cleanup(func() { must(t, os.Remove(group)) })
	limit := exec.Command("sh", "-c", `for f in memory.max memory.limit_in_bytes; do [ ! -e $f ] || echo $0 >$f; done`, strconv.Itoa(memoryCap))
	limit.Dir = group
	must(t, limit.Run())
	script = filepath.Join(dir, "confined.sh")
	must(t, os.WriteFile(script, fmt.Appendf(nil, "#!/bin/sh -e\necho $$ >'%s/cgroup.procs'\nexec '%s' \"$@\"\n", group, binary), 0o700))
	return script
}

// peakMemory is the peak resident size, less the program's own file: the kernel
// would drop those pages sooner than kill it. A process that has ended has none.
func peakMemory(pid int) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	var peak, file int
	_, err = fmt.Sscanf(strings.Join(memoryFields.FindAllString(string(status), -1), " "), "VmHWM: %d RssFile: %d", &peak, &file)
	return (peak - file) << 10, err
}

var memoryFields = regexp.MustCompile(`(VmHWM|RssFile):\s+\d+`)

func (c *capped) metric(prefix string) int { return scrape(c.t, c.addr).sum(c.t, prefix) }

// stored is the number of records that the broker has.
func (c *capped) stored() int {
	ends, err := c.admin.ListEndOffsets(c.t.Context(), topic)
	must(c.t, err)
	return int(ends[topic][0].Offset)
}

func (c *capped) awaitIdle() {
	await(c.t, "the budget is free", func() error {
		used := c.metric("nullgate_memory_used_bytes")
		return unless(used == 0, "%d bytes are in use", used)
	})
}

// call sends lines, or nothing, to a path under /v1/topics/. It may be used by any goroutine.
func (c *capped) call(method, path, encoding string, body io.Reader) (w Write) {
	req, _ := http.NewRequestWithContext(c.t.Context(), method, "http://"+c.addr+"/v1/topics/"+path, body) // the URL is valid
	req.Header.Set("Content-Type", "text/plain")
	req.Header.Set("Content-Encoding", encoding)
	resp, err := pooled.RoundTrip(req)
	if err == nil {
		defer resp.Body.Close()
		err = w.readReply(resp.StatusCode, resp.Body)
	}
	if err != nil {
		c.t.Errorf("%s %s: %v", method, path, err)
	} else if w.Status == http.StatusServiceUnavailable && (w.Reply.Code != "overloaded" || (resp.Header.Get("Retry-After") != "") != (w.Reply.Produced == 0)) {
		c.t.Errorf("%s %s: got 503 %s with %v, want overloaded, with Retry-After if nothing is stored", method, path, w.Reply.Code, resp.Header)
	}
	return w
}

var pooled = &http.Transport{MaxIdleConnsPerHost: 16, ResponseHeaderTimeout: patience}
