package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kgo"
)

func valueOf(r kgo.Record) []byte { return r.Value }

func withKeyHeader(r kgo.Record, _ []byte) http.Header { return http.Header{"X-Key": {string(r.Key)}} }

func structuredCloudEvent(r kgo.Record) []byte {
	return fmt.Appendf(nil, `{"specversion":"1.0","id":"%[1]s","source":"/shop","type":"order.paid","partitionkey":"%[1]s","data":%[2]s}`, r.Key, r.Value)
}

func asMultipart(r kgo.Record) []byte {
	const part = "--b\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n"
	return fmt.Appendf(nil, part+part+"--b--\r\n", "id", r.Key, "note", r.Value)
}

func v3Record(r kgo.Record) []byte {
	return fmt.Appendf(nil, `{"key":{"type":"STRING","data":"%s"},"value":{"type":"JSON","data":%s}}`, r.Key, r.Value)
}

func asCloudEvent(r kgo.Record, _ []byte) http.Header {
	return http.Header{"Ce-Specversion": {"1.0"}, "Ce-Id": {string(r.Key)}, "Ce-Source": {"/shop"}, "Ce-Type": {"order.paid"}, "Ce-Partitionkey": {string(r.Key)}}
}

func asForm(r kgo.Record) []byte {
	return []byte(url.Values{"id": {string(r.Key)}, "note": {string(r.Value)}}.Encode())
}

const hookSecret = "the benchmark's secret"

func signedByGitHub(_ kgo.Record, body []byte) http.Header {
	mac := hmac.New(sha256.New, []byte(hookSecret))
	mac.Write(body)
	return http.Header{"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))}}
}

// hookSettings writes a settings file. If that fails, the gateway says so.
func (t *target) hookSettings() string {
	secret, settings := filepath.Join(t.lab.dir, "hook.secret"), filepath.Join(t.lab.dir, "hook.yaml")
	_ = os.WriteFile(secret, []byte(hookSecret), 0o600)
	_ = os.WriteFile(settings, fmt.Appendf(nil, "hooks: [{name: %[1]s, topic: %[1]s, verify: github, secret_file: %s, key.field: /id}]", t.topic.name(0), secret), 0o600)
	return settings
}
