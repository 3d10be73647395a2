package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// saved is a read's NDJSON, from rows of partition, second, key and value.
func saved(rows ...string) (text string) {
	for _, row := range rows {
		cells := strings.Fields(row)
		text += fmt.Sprintf(`{"partition":%s,"timestamp":"2027-01-02T10:00:0%sZ","key":%q,"value":%s}`+"\n", cells[0], cells[1], cells[2], cells[3])
	}
	return text
}

func TestMergingPartitionsLosesNoLiveValue(t *testing.T) {
	t.Parallel()
	g := start(t)
	for _, route := range []string{"/records?partition=auto", "/stream?partition=auto", "/records?partition=0"} {
		for _, lossy := range []string{
			saved("1 3 a 2", "4 2 a null"),
			saved("1 3 a 2", "4 1 a 1"),
			saved("4 1 a 1", "1 3 a 2", "4 2 a null"),
		} {
			topic := newTopic(t, 1, "cleanup.policy=compact")
			g.do("POST", topic+route, lossy, asNDJSON).problem(422, "record_rejected", "snapshot").has(fmt.Sprint("line=", strings.Count(lossy, "\n")))
			if strings.Contains(route, "stream") {
				equal(t, "the value", g.get(topic+"/keys/a").body, "2")
			}
		}
		topic := newTopic(t, 1, "cleanup.policy=compact")
		g.do("POST", topic+route, saved("4 1 a 1", "4 2 a null", "1 3 a 2", "1 1 b 1", "4 2 b 2", "5 1 c null"), asNDJSON).is(200)
		holds(t, topic, `"a"="1" "a"=null "a"="2" "b"="1" "b"="2" "c"=null`)
	}
	g.do("POST", newTopic(t, 1)+"/records?partition=auto", saved("1 3 a 2", "4 1 a 1"), asNDJSON).is(200) // where no value replaces another

	topic, begun := newTopic(t, 1, "cleanup.policy=compact"), saved("1 3 a 2")
	g.do("POST", topic+"/stream?partition=auto", begun+"broken\n", asNDJSON, withKey("k")).is(400)
	g.do("POST", topic+"/stream?partition=auto", begun+saved("4 2 a null"), asNDJSON, withKey("k")).problem(422, "record_rejected", "snapshot")
	holds(t, topic, `"a"="2"`)
}

func TestAPageThatDroppedTombstonesIsNotRestored(t *testing.T) {
	t.Parallel()
	g, topic, target := start(t), newTopic(t, 1), newTopic(t, 1)
	g.write(topic, "a=1", "a=NULL")
	g.do("POST", target+"/records", g.get(topic+"/records").body, asJSON).problem(400, "incomplete_body", "tombstones=pass")
	g.do("POST", target+"/records", g.get(topic+"/records?tombstones=pass").body, asJSON).is(200)
	holds(t, target, `"a"="1" "a"=null`)
}

func TestAnEmptyUploadDoesNotUseItsKeyUp(t *testing.T) {
	t.Parallel()
	g, topic := start(t), newTopic(t, 1)
	g.do("POST", topic+"/stream", "", asNDJSON, withKey("k")).problem(400, "invalid_body", "empty")
	g.do("POST", topic+"/stream", saved("0 1 a 1"), asNDJSON, withKey("k")).is(200)
	holds(t, topic, `"a"="1"`)
}

func TestAnUploadThatCannotResumeSaysWhatIsStored(t *testing.T) {
	t.Parallel()
	g, topic := start(t), newTopic(t, 1)
	g.do("POST", topic+"/stream?"+keyed, "a\t1\nb\t2\nbroken\n", asText, withKey("k")).is(400)
	for query, body := range map[string]string{keyed: "a\t1\r\nb\t2\r\nc\t3\r\n", keyed + "&ignore.error=true": "a\t1\nb\t2\nc\t3\n"} {
		g.do("POST", topic+"/stream?"+query, body, asText, withKey("k")).problem(422, "idempotency_key_reused", "first 2 lines").has("acked_line=2")
	}
	holds(t, topic, `"a"="1" "b"="2"`)
}

func TestSlipsThatWouldLookLikeADeleteAreRefused(t *testing.T) {
	t.Parallel()
	g, topic := start(t), newTopic(t, 1)
	for _, method := range []string{"DELETE", "PUT", "GET"} {
		g.do(method, topic+"/keys/", "").problem(400, "invalid_parameter", "no key")
	}
	g.do("POST", topic+"/records?key.separator=:&null.marker=NULL", "a:NULL", asText).problem(400, "invalid_parameter", "parse.key=true")
	g.do("POST", topic+"/stream?headers.delimiter=|", "h:1|v", asText).problem(400, "invalid_parameter", "parse.headers=true")
	g.do("POST", topic+"/records?key.separator=:&parse.key=false", "a:1", asText).is(200)
	g.do("DELETE", topic+"/keys/?key.format=base64", "").is(200)
	holds(t, topic, `null="a:1" ""=null`)
}
