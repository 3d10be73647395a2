//go:build kafka

package e2e

import (
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"nullgate/test/rig"
)

// feed runs a program on an input, and returns its standard output.
func feed(t *testing.T, cmd *exec.Cmd, input string) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd.Args, err, out, &stderr)
	}
	return string(out)
}

func kafkaTool(class string, args ...string) *exec.Cmd {
	return rig.Java("org.apache.kafka.tools."+class, append([]string{"--bootstrap-server", brokers}, args...)...)
}

func kcat(args ...string) *exec.Cmd {
	return exec.Command("kcat", append([]string{"-b", brokers, "-q"}, args...)...)
}

func TestTheConsoleProducerStoresTheSameBytesInTheSamePartitions(t *testing.T) {
	t.Parallel()
	g := start(t)
	for _, c := range []struct{ options, file string }{
		{"parse.key=true null.marker=NULL", "a\t1\r\nkey\tNULL\r\nb\t\n\tempty key\nc\tnull\nd\tNULL \nключ\t値🙂\ne\tx\ty\rf\tNULL" + "\n" + numbered(200)},
		{"parse.key=true parse.headers=true null.marker=\\N key.separator=; headers.separator=\\| ignore.error=true", "h:1|n:\\N|e:|flag|\tk1;v\n\\N\tk2;\\N\nk3;no headers\n"},
	} {
		theirs, ours := newTopic(t, 12), newTopic(t, 12)
		args, query := []string{"--topic", theirs}, url.Values{}
		for option := range strings.FieldsSeq(c.options) {
			name, value, _ := strings.Cut(option, "=")
			args, query[name] = append(args, "--reader-property", option), []string{value}
		}
		feed(t, kafkaTool("ConsoleProducer", args...), c.file)
		g.do("POST", ours+"/records?"+query.Encode(), c.file, asForm).is(200)
		placed := func(topic string) (lines []string) {
			for _, r := range stored(t, topic) {
				lines = append(lines, fmt.Sprint(r.Partition, ":", r.Offset, raw([]*kgo.Record{r})))
			}
			return lines
		}
		equal(t, "records stored", len(placed(theirs)) >= 3, true)
		equal(t, c.options, fmt.Sprint(placed(ours)), fmt.Sprint(placed(theirs)))
	}
}

func TestTheConsoleConsumerPrintsTheSameLines(t *testing.T) {
	t.Parallel()
	g, topic := start(t), newTopic(t, 1)
	g.do("POST", topic+"/records?parse.headers=true&"+keyed, "h:1,n:NULL\ta\tv\nNULL\tNULL\t\nNULL\tb\tNULL\n").is(200)
	options := []string{"print.key=true", "print.headers=true", "print.partition=true", "print.offset=true", "print.timestamp=true", "key.separator=|", "null.literal=-"}
	args := []string{"--topic", topic, "--partition", "0", "--offset", "earliest", "--max-messages", "3"}
	for _, option := range options {
		args = append(args, "--formatter-property", option)
	}
	equal(t, "the lines", g.get(topic+"/stream?follow=false&tombstones=pass&format=lines&"+strings.Join(options, "&")).body, feed(t, kafkaTool("consumer.ConsoleConsumer", args...), ""))
}

func TestKcatSeesOurTombstonesAndWeDeleteItsKeys(t *testing.T) {
	t.Parallel()
	g, topic, filled := start(t), newTopic(t, 1), newTopic(t, 12, "cleanup.policy=compact")
	g.write(topic, "a=NULL", "b=", "NULL=null", "=v")
	equal(t, "key and value lengths", feed(t, kcat("-C", "-e", "-t", topic, "-f", "%K %S,"), ""), "1 -1,1 0,-1 4,0 1,")

	feed(t, kcat("-P", "-t", filled, "-K", "\t"), numbered(300))
	equal(t, "live keys", len(g.get(filled+"/snapshot").items()), 300)
	g.do("POST", filled+"/records?partitioner=crc32&"+keyed, regexp.MustCompile(`v\d+`).ReplaceAllString(numbered(300), "NULL")).is(200)
	g.get(filled + "/snapshot").is(200).shows("")
}

func TestWhatTheJavaClientWroteIsRead(t *testing.T) {
	t.Parallel()
	g, topic := start(t), newTopic(t, 1)
	following := g.open(topic + "/stream?tombstones=pass")
	feed(t, rig.Java("testdata/Write.java", brokers, topic), "")
	var want []string
	for _, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		want = append(want, codec+"="+strings.Repeat("plain", 100), codec+"=committed", codec+"=null")
	}
	following.expect(strings.Join(want, " "))
	g.get(topic + "/records?tombstones=pass").is(200).shows(strings.Join(want, " ")).has("more=false")
	codecs := map[uint8]bool{}
	for _, r := range stored(t, topic) {
		codecs[r.Attrs.CompressionType()] = true
	}
	equal(t, "codecs in the log", len(codecs), 5)
}

func TestAReallyCompactedTopicIsReadToItsEnd(t *testing.T) {
	t.Parallel()
	g, topic := start(t, "--tombstones=pass"), newTopic(t, 1, "cleanup.policy=compact", "segment.ms=50", "min.cleanable.dirty.ratio=0", "delete.retention.ms=0")
	g.write(topic, "a=1", "b=1", "kept=1", "a=2", "b=NULL")
	inGap := g.get(topic + "/records?limit=1").field("cursor")
	// Aborted transactions roll the segments, and leave a tail with nothing to read.
	c := client(t, kgo.TransactionalID(topic), kgo.DefaultProduceTopic(topic))
	eventually(t, "the cleaner has run twice", func() bool {
		must(t, c.BeginTransaction())
		must(t, c.ProduceSync(t.Context(), kgo.KeyStringRecord("kept", "aborted")).FirstErr())
		must(t, c.EndTransaction(t.Context(), kgo.TryAbort))
		time.Sleep(100 * time.Millisecond)
		return raw(stored(t, topic)) == `"kept"="1" "a"="2"`
	})
	eventually(t, "the cache has let the old records go", func() bool { return g.get(topic+"/records").field("delivered") == "2" })
	g.get(topic + "/stream?follow=false&events=true").shows("<ready> kept=1 a=2 <end>")
	g.get(topic + "/records?from=" + inGap).shows("kept=1 a=2").has("more=false")
	g.get(topic + "/records?from=0:4").shows("").has("more=false")
	g.get(topic + "/snapshot").shows("kept=1 a=2")
	equal(t, "a key's value", g.get(topic+"/keys/kept").is(200).body, "1")
}

func TestKafkasToolsSeeAnOrdinaryGroup(t *testing.T) {
	t.Parallel()
	g, topic := start(t), newTopic(t, 1)
	g.write(topic, "a=1", "b=2", "c=3")
	s := g.open(topic + "/stream?group=" + topic)
	g.ack(topic, topic, s.expect("a=1").field("ack")).is(200)
	described := feed(t, kafkaTool("consumer.group.ConsumerGroupCommand", "--describe", "--group", topic), "")
	says(t, strings.Join(strings.Fields(described), " "), topic+" 0 1 3 2 nullgate-") // partition, offset, end, lag, member
	s.close()
	equal(t, "what a Java consumer reads next", feed(t, kafkaTool("consumer.ConsoleConsumer", "--topic", topic, "--group", topic, "--max-messages", "1"), ""), "2\n")
	g.get(topic + "/stream?follow=false&group=" + topic).is(200).shows("c=3")
}

func TestTimestampsThatTheBrokerWouldRefuseAreA422(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	g.do("POST", topic+"/records", fmt.Sprintf(`[{"value":1},{"value":2,"timestamp":%d}]`, time.Now().UnixMicro()), asJSON).problem(422, "record_rejected", "milliseconds")
	holds(t, topic, "")
}

// nginx has its defaults, but for its idle timeout: 60 s against our 10 s
// heartbeat is scaled down to 1.2 s against 0.2 s.
func TestNginxNeitherBuffersNorCutsAStream(t *testing.T) {
	t.Parallel()
	g, topic, dir, addr := start(t, "--heartbeat=200ms"), newTopic(t, 1), t.TempDir(), rig.FreeAddr()
	config := fmt.Sprintf(`daemon off; master_process off; pid %[1]s/pid; events {}
		http { access_log off; client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
			server { listen %[2]s; location / { proxy_pass %[3]s; proxy_read_timeout 1200ms; } } }`, dir, addr, g.url)
	nginx, err := rig.Start(exec.Command("nginx", "-e", "stderr", "-c", file(t, config)), filepath.Join(dir, "log"))
	must(t, err)
	defer nginx.Stop()
	must(t, nginx.Await(patience, func() error { return rig.Listening(addr) }))
	proxied := &gw{t: t, url: "http://" + addr, client: g.client}
	sse, ndjson := proxied.open(topic+"/stream", wantSSE), proxied.open(topic+"/stream")
	sse.expect("<ready>")
	time.Sleep(3 * time.Second)
	proxied.write(topic, "a=1")
	sse.expect("a=1")
	ndjson.expect("a=1")
}
