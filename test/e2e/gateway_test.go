package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"nullgate/internal/config"
	"nullgate/internal/gateway"
)

// patience is how long a test waits for anything, on a slow and busy machine.
const patience = 60 * time.Second

// gw is a gateway that runs in the test's process.
type gw struct {
	t        *testing.T
	url, ops string
	client   *http.Client
	log      *logBuffer
	stop     func()
}

// start runs a gateway on the shared cluster, unless the arguments name another.
func start(t *testing.T, args ...string) *gw {
	t.Helper()
	g, err := tryStart(t, args...)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func tryStart(t *testing.T, args ...string) (*gw, error) {
	if !slices.Contains(args, "--brokers") && !slices.Contains(args, "--data-dir") {
		args = append(args, "--brokers", brokers)
	}
	cli, err := config.Parse(append(args, "--listen=127.0.0.1:0", "--embedded-port=0"))
	if err != nil {
		return nil, err
	}
	g := &gw{t: t, log: new(logBuffer), client: &http.Client{Transport: new(http.Transport), Timeout: patience}}
	program, err := gateway.New(&cli.Settings, gateway.NewLogger(&cli.Settings, g.log))
	if err != nil {
		return nil, err
	}
	listeners, err := program.Listen()
	must(t, err)
	if g.url = "http://" + listeners.API.Addr().String(); listeners.Ops != nil {
		g.ops = "http://" + listeners.Ops.Addr().String()
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- program.Serve(ctx, listeners) }()
	g.stop = sync.OnceFunc(func() {
		g.client.CloseIdleConnections()
		cancel()
		if err := <-served; err != nil {
			t.Error(err)
		}
		program.Close()
		eventually(t, "the memory budget is given back", func() bool { return program.Budget.Used() == 0 })
		if strings.Contains(g.log.String(), "panic") || strings.Contains(g.log.String(), "code=internal") {
			t.Errorf("the gateway's log:\n%.4000s", g.log)
		}
	})
	t.Cleanup(g.stop)
	return g, nil
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// request sends a request. A path that does not start with a slash is under
// /v1/topics/, and headers are "Name: value".
func (g *gw) request(ctx context.Context, method, path string, body io.Reader, headers ...string) (*http.Response, error) {
	if !strings.HasPrefix(path, "/") {
		path = "/v1/topics/" + path
	}
	req, err := http.NewRequestWithContext(ctx, method, g.url+path, body)
	if err != nil {
		return nil, err
	}
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			req.Host = value
		} else if name != "" {
			req.Header.Add(name, value)
		}
	}
	return g.client.Do(req)
}

// send makes a call, and checks the whole reply against openapi.yaml.
func (g *gw) send(method, path string, body io.Reader, headers ...string) *reply {
	g.t.Helper()
	resp, err := g.request(context.Background(), method, path, body, headers...)
	must(g.t, err)
	return readReply(g.t, resp)
}

func (g *gw) do(method, path, body string, headers ...string) *reply {
	g.t.Helper()
	return g.send(method, path, strings.NewReader(body), headers...)
}

func (g *gw) get(path string, headers ...string) *reply {
	g.t.Helper()
	return g.do("GET", path, "", headers...)
}

const (
	asJSON   = "Content-Type: application/json"
	asNDJSON = "Content-Type: application/x-ndjson"
	asText   = "Content-Type: text/plain"
	asForm   = "Content-Type: application/x-www-form-urlencoded"
	wantSSE  = "Accept: text/event-stream"
	keyed    = "parse.key=true&null.marker=NULL"
)

// write stores "key=value" pairs, where the value NULL makes a tombstone.
func (g *gw) write(topic string, pairs ...string) {
	g.t.Helper()
	g.do("POST", topic+"/records?key.separator==&"+keyed, strings.Join(pairs, "\n"), asText).is(200)
}

// metric returns the value of a series, given as it is exposed, or -1.
func (g *gw) metric(series string, headers ...string) float64 {
	g.t.Helper()
	match := regexp.MustCompile(`(?m)^nullgate_` + regexp.QuoteMeta(series) + ` (.*)$`).FindStringSubmatch(g.get("/metrics", headers...).is(200).body)
	if match == nil {
		return -1
	}
	value, err := strconv.ParseFloat(match[1], 64)
	must(g.t, err)
	return value
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %.2000s\nwant %.2000s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func file(t *testing.T, content string) string {
	name := filepath.Join(t.TempDir(), "file")
	rewrite(t, name, content)
	return name
}

// rewrite replaces a file in one step, as Kubernetes does.
func rewrite(t *testing.T, name, content string) {
	must(t, os.WriteFile(name+".new", []byte(content), 0o600))
	must(t, os.Rename(name+".new", name))
}
