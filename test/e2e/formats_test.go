package e2e

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
)

// curl -d @FILE takes the line breaks out of a file.
func TestAFileThatCurlHasJoinedIsRefused(t *testing.T) {
	const byCurl = "User-Agent: curl/8.14.1"
	g, topic := start(t), newTopic(t, 1)
	g.write(topic, "a=1", "b=2")
	for _, headers := range [][]string{{asForm}, {asForm, byCurl}, {asText, byCurl}, {byCurl}} {
		g.do("POST", topic+"/erase?missing=tombstone", "ab", headers...).problem(415, "ambiguous_body", "--data-binary")
	}
	g.do("POST", topic+"/erase", `["a"]`, asForm, byCurl).problem(415, "ambiguous_body", "looks like JSON")
	for _, route := range []string{"/records", "/stream", "/erase"} {
		g.do("POST", topic+route+"?key.column=id", "id,na,1b,2", asCSV).problem(400, "invalid_record", "--data-binary")
	}
	holds(t, topic, `"a"="1" "b"="2"`)
	for body, headers := range map[string][]string{"a\n": {asForm, byCurl}, `["a"]`: {asJSON, byCurl}, "a": {asText}} {
		g.do("POST", topic+"/erase?dry_run=true", body, headers...).is(200).has("alive=1")
	}
}

func TestKeysInAListAreTakenAsTheyAreWritten(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	g.write(topic, `{"key":1}=1`)
	g.do("POST", topic+"/erase?key.format=base64", "YQ==Yg==\n", asText).problem(400, "invalid_record", "base64")
	g.do("POST", topic+"/erase", `["{\"key\":1}"]`, asJSON).is(200).has("alive=1")
}

const asMultipart = "Content-Type: multipart/form-data; boundary=B"

func formPart(headers, content string) string {
	return "--B\r\nContent-Disposition: form-data; " + headers + "\r\n\r\n" + content + "\r\n"
}

func TestAMultipartFormIsStoredWholeOrRefused(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	path, whole := topic+"/records?envelope=form", formPart("name=a", "1")+formPart("name=b", "2")+"--B--"
	for size := range len(whole) {
		g.do("POST", path, whole[:size], asMultipart).problem(400, "invalid_body", "multipart")
	}
	for headers, words := range map[string]string{
		"filename=f": "no name",
		`name="a`:    "no name",
		"name=a\r\nContent-Transfer-Encoding: base64": "Content-Transfer-Encoding",
	} {
		g.do("POST", path, formPart(headers, "MQ==")+"--B--", asMultipart).problem(400, "invalid_body", words)
	}
	g.do("POST", path, formPart("name=a; filename=\"\xe9\"", "")+"--B--", asMultipart).problem(400, "invalid_text", "charset")
	holds(t, topic, "")
}

func TestAPartOfAFormMayHaveItsOwnCharset(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	body := formPart("name=a\r\nContent-Type: text/plain; charset=UTF-8", "é") + formPart("name=b", "\xe9") +
		formPart("name=c; filename=\"\xe9\"\r\nContent-Type: x/y; charset=binary\r\nContent-Transfer-Encoding: Binary", "\xe9") + "--B--"
	g.do("POST", topic+"/records?envelope=form&charset=windows-1252", body, asMultipart).is(200)
	equal(t, "the value", string(stored(t, topic)[0].Value), `{"a":"é","b":"é","c":{"filename":"é","content_type":"x/y; charset=binary","base64":"6Q=="}}`)
}

func TestAnEventsHeadersAreUnquotedAsHTTPQuotesThem(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	g.do("POST", topic+"/records", "x", inBinaryMode("ce-data: 1")...).problem(400, "invalid_record", `"data"`)
	g.do("POST", topic+"/records", "x", inBinaryMode(`ce-a: "\n\/\\%41"`, `ce-b: "x" or "y"`)...).is(200)
	holds(t, topic, `null="x","ce_a":"n/\\A","ce_b":"\"x\" or \"y\"","ce_id":"1","ce_source":"/s","ce_specversion":"1.0","ce_type":"t"`)
}

func TestAnEventWithEmptyDataDeletesNothing(t *testing.T) {
	g := start(t)
	for _, data := range []string{`"data":""`, `"data_base64":""`} {
		topic := newTopic(t, 1)
		g.do("POST", topic+"/records?empty=tombstone&key=k", `{`+anEvent+`,"datacontenttype":"text/plain",`+data+`}`, asEvent).is(200)
		holds(t, topic, `"k"=""`+attributes+`,"content-type":"text/plain"`)
	}
}

func TestSplitRefusesAPointerThatItCannotFollowSafely(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	path := topic + "/records?envelope=false&split="
	g.do("POST", path+"/a", `{"a":[1],"a":[2]}`, asJSON).problem(400, "invalid_record", `"a" twice`)
	g.do("POST", path+strings.Repeat("/0", 201), strings.Repeat("[", 202)+"1"+strings.Repeat("]", 202), asJSON).problem(400, "invalid_parameter", "split")
	holds(t, topic, "")
}

func TestAHookMayTakeItsIdFromIdempotencyKey(t *testing.T) {
	topic := newTopic(t, 1)
	g := start(t, "--config", hookOn(t, topic, file(t, "s"), "verify: hmac, signature.header: X-Sig, id.header: Idempotency-Key"))
	for range 2 {
		g.do("POST", "/v1/hooks/h", "x", fmt.Sprintf("X-Sig: %x", signature(sha256.New, "s", "x")), "Idempotency-Key: event 1").is(200)
	}
	g.do("POST", "/v1/hooks/h", "x").problem(401, "bad_signature", "has no signature")
	holds(t, topic, `null="x"`)
}

func TestConditionsAreListsAsHTTPHasThem(t *testing.T) {
	g, path := start(t), newTopic(t, 1)+"/keys/a"
	tag := g.do("PUT", path, "1").is(200).Header.Get("ETag")
	g.do("PUT", path, "0", "If-None-Match: ,").problem(400, "invalid_header")
	tag = g.do("PUT", path, "2", `If-Match: , "é,", ,`+tag+",").is(200).Header.Get("ETag")
	g.do("PUT", path, "3", `If-Match: "other"`, "If-Match: "+tag, withKey("k")).is(200)
	g.do("PUT", path, "3", `If-Match: "other"`, withKey("k")).problem(422, "idempotency_key_reused")
}

func TestAReplyHasTheCodingThatItsCallerPrefers(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	for accepted, coding := range map[string]string{"*, zstd\t;\tq=0": "gzip", "x-gzip": "gzip", "identity, gzip;q=0.5": "", "identity, gzip": "gzip", "zstd;q=nan, gzip;q=nan": ""} {
		resp, err := g.request(t.Context(), "GET", topic+"/snapshot", nil, "Accept-Encoding: "+accepted)
		must(t, err)
		undone(t, resp)
		equal(t, "the coding for "+accepted, resp.Header.Get("Content-Encoding"), coding)
	}
}

func TestACompressedValueThatIsCutOffIsRefused(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	for coding, whole := range map[string]string{"gzip": gzipped("value"), "zstd": zstded("value")} {
		for size := 1; size < 2*len(whole); size++ {
			if size != len(whole) { // two streams may follow each other
				r := g.do("PUT", topic+"/keys/a", (whole + whole)[:size], "Content-Encoding: "+coding)
				equal(t, fmt.Sprint("the status for ", size, " bytes of ", coding), r.StatusCode, 400)
			}
		}
	}
	holds(t, topic, "")
}

func TestASettingsBodyIsOneObjectOfTheRightShape(t *testing.T) {
	g := start(t)
	for body, words := range map[string]string{
		`{} {}`: "follows", `{}}`: "follows", `{}],"partitions":6}`: "follows",
		`{"partitions":"6"}`: "partitions cannot be this string", `[]`: "the body cannot be this array",
	} {
		g.do("PUT", topicName(t), body).problem(400, "invalid_body", words)
	}
}

func TestARowOfDataIsNotTakenForTheHeader(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	g.do("POST", topic+"/records?key.column=1", "id,name\n1,Ann\n2,Bo\n", asCSV).problem(400, "invalid_record", `no column "1"`, `"id", "name"`)
	g.do("POST", topic+"/stream?key.column=email", "E-mail;via\na@example.com;post\nb@example.com;email\nc@example.com;post\n", asCSV).problem(400, "invalid_record", `no column "email"`)
	g.do("POST", topic+"/records?key.column=id", ",name,kind\n0,a,id\n1,b,y\n", asCSV).problem(400, "invalid_record", `no column "id"`)
	holds(t, topic, "")
	g.do("POST", topic+"/records?key.column=id&value.column=name", "Users, by id,,\nid,name,age\n1,Ann,30\n", asCSV).is(200)
	holds(t, topic, `"1"="Ann"`)
}

func TestCommonSlipsAreToldTheirMend(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	g.do("POST", topic+"/records", "PK\x03\x04\x14\x00\x06\x00\n", asCSV).problem(400, "invalid_text", "save it as CSV")
	g.do("POST", topic+"/stream", "\x1f\x8b\x08\x08\n", asText).problem(400, "invalid_text", "Content-Encoding: gzip")
	g.do("POST", topic+"/records?envelope=false&key.field=/id", `[{"id":1}]`, asJSON).problem(400, "invalid_record", "split=true")
	g.do("POST", "/consumers/workers", "{}", v2("json")).problem(404, "route_not_found", "group=NAME")
}

func TestAnUploadGoesOnOnceItsCharsetIsNamed(t *testing.T) {
	g, topic := start(t), newTopic(t, 1)
	g.do("POST", topic+"/stream", "a\nb\xe9\n", asText, withKey("k")).problem(400, "invalid_text")
	g.do("POST", topic+"/stream?charset=windows-1252", "a\nb\xe9\n", asText, withKey("k")).is(200)
	g.do("POST", topic+"/stream?charset=windows-1251", "a\nb\xe9\n", asText, withKey("k")).problem(422, "idempotency_key_reused")
	holds(t, topic, `null="a" null="bé"`)
}
