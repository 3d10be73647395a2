package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"nullgate/test/rig"
)

// spawn runs the gateway's binary in dir.
func spawn(t *testing.T, dir string, args ...string) (*gw, *rig.Process) {
	t.Helper()
	program, err := binary()
	must(t, err)
	addr := rig.FreeAddr()
	process, err := rig.StartGateway(program, dir, addr, args...)
	must(t, err)
	g := &gw{t: t, url: "http://" + addr, client: &http.Client{Transport: new(http.Transport), Timeout: patience}}
	t.Cleanup(func() {
		g.client.CloseIdleConnections()
		process.Stop()
	})
	return g, process
}

// command runs the binary to its end, and returns what it printed.
func command(t *testing.T, dir string, args ...string) (output string, ok bool) {
	program, err := binary()
	must(t, err)
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

func says(t *testing.T, output string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(output, word) {
			t.Errorf("%q is not in:\n%.3000s", word, output)
		}
	}
}

func TestTheEmbeddedBrokerKeepsItsDataThroughAStopAndAKill(t *testing.T) {
	dir := t.TempDir()
	g, process := spawn(t, dir)
	g.write("auto", "a=1", "b=", "a=NULL")
	g.do("PUT", "made", `{"partitions":3,"config":{"cleanup.policy":"compact"}}`).is(201)
	g.do("PUT", "slip", `{"config":{"cleanup.polcy":"compact"}}`).problem(400, "invalid_topic", `did you mean "cleanup.policy"`)
	g.do("PUT", "slip", `{"config":{"cleanup.policy":"compacted"}}`).problem(400, "invalid_topic")
	cursor := g.get("auto/records?limit=1").field("cursor")
	g.ack("auto", "g", g.open("auto/stream?group=g").expect("a=1").field("ack")).is(200)
	output, ok := command(t, dir, "--listen=127.0.0.1:0", "--embedded-port=0")
	equal(t, "a second gateway starts on the folder", ok, false)
	says(t, output, "in use by another gateway")

	for round, signal := range []os.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL} {
		g.do("POST", "made/records?"+keyed, numbered(5000), asText).is(200)
		g.do("POST", "made/records?atomic=true&"+keyed, numbered(10), asText).is(200)
		g.write(fmt.Sprint("new", round), "a=1")
		must(t, process.Signal(signal))
		equal(t, "a clean exit after "+signal.String(), process.Wait().Success(), signal == syscall.SIGTERM)

		g, process = spawn(t, dir)
		g.get("auto/records?tombstones=pass&from=" + cursor).is(200).shows("b= a=null")
		g.get("made/records?limit=100000&key=k7").is(200).has(fmt.Sprint("delivered=", 2*(round+1)), fmt.Sprint("filtered=", 5008*(round+1)))
		g.get("made").has("cleanup_policy=compact")
		g.get(fmt.Sprint("new", round, "/records")).shows("a=1")
		g.get("auto/groups/g").is(200).has("partitions.0.offset=1")
	}
}

// testdata/stored-v1 was written by format version 1, and is never written again.
func TestWhatAnEarlierVersionStoredOpens(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	must(t, os.CopyFS(dir, os.DirFS("testdata/stored-v1/data")))
	cursor, err := os.ReadFile("testdata/stored-v1/cursor")
	must(t, err)
	g := start(t, "--data-dir", dir, "--tombstones=pass")
	g.get("users/records").is(200).shows(`alice={"plan":"pro"} bob= alice=null carol=3`).has("records.0.headers.0.value=null")
	g.get("users/records?from=" + strings.TrimSpace(string(cursor))).is(200).shows("alice=null carol=3")
	g.get("users/groups/mailer").is(200).has("partitions.0.offset=1")
	g.get("users").has("cleanup_policy=compact")
}

func TestCommands(t *testing.T) {
	dir := t.TempDir()
	output, _ := command(t, dir, "check", "--brokers", brokers, "--policy", file(t, onlyPublic+"topics=usres"))
	says(t, output, "settings: ok", "brokers: ok", "public", "topic usres, which does not exist")
	output, ok := command(t, dir, "check", "--brokers", rig.FreeAddr())
	equal(t, "check passes with no broker", ok, false)
	says(t, output, "connection refused")
	output, _ = command(t, dir, "check")
	says(t, output, "embedded")
	output, _ = command(t, dir, "--listen=:0")
	says(t, output, "--embedded", "--no-auth")
	output, _ = command(t, dir, "version")
	says(t, output, "nullgate ")
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the commands left %v behind", left)
	}

	output, _ = command(t, dir, "key", "new", "importer")
	parts := strings.Split(output, "\n\n")
	g := start(t, "--config", file(t, parts[len(parts)-1]))
	g.get("/v1/topics", "Authorization: Bearer "+parts[1]).is(200)
}
