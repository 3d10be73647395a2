package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"nullgate/internal/config"
	"nullgate/internal/handlers"
	"nullgate/internal/metrics"
	"nullgate/test/pki"
	"nullgate/test/rig"
)

const everyAction = "actions: [consume, produce, delete]"

func tenantSettings(issuer *pki.Issuer, keys string) string {
	return fmt.Sprintf("auth:\n  oidc:\n    issuer: %s\n    audience: nullgate\n    claims:\n"+
		"      - {claim: role, value: user, grants: [{topics: ['*'], %s, key.prefix: '${claims.org.id}/'}]}\n  keys:\n%s", issuer.URL, everyAction, keys)
}

func tenant(issuer *pki.Issuer, id any) string {
	return "Authorization: Bearer " + issuer.Token(pki.Claims{"role": "user", "org": pki.Claims{"id": id}})
}

// Tenant a's neighbours have keys and values that say SECRET. Whatever a caller sends, none
// of that may come back, but for what it has sent itself, and their records must stay as they are.
func TestNoRouteShowsOrChangesAnotherTenantsKeys(t *testing.T) {
	const v2, binaryV2, v3 = "Content-Type: application/vnd.kafka.text.v2+json", "Content-Type: application/vnd.kafka.binary.v2+json", "/v3/clusters/{cluster}/topics/{topic}/records"
	// An attempt is made with KEY as the tenant's own, and as others'. It has the status for each.
	type attempt struct {
		own, foreign        int
		query, header, body string
	}
	write := func(query, header, body string) attempt { return attempt{200, 403, query, header, body} }
	read := func(queries ...string) (all []attempt) {
		for _, query := range queries {
			all = append(all, attempt{own: 200, foreign: 200, query: query})
		}
		return all
	}
	uploads := []attempt{
		write("?"+keyed, asText, "KEY\tv"), write("?"+keyed, asText, "KEY\tNULL"), write("?partition=all", asNDJSON, `{"key":"KEY","value":null}`),
		write("?key.column=id", "Content-Type: text/csv", "id,n\nKEY,1"), write("?envelope=false&key.field=/id", asNDJSON, `{"id":"KEY"}`),
		write("?"+keyed, "Idempotency-Key: ONCE", "KEY\tv"), write("?dry_run=true&"+keyed, asText, "KEY\tv"), {403, 403, "", asText, "keyless"},
	}
	filters := []string{"&key=KEY", "&key.prefix=ab", "&key.prefix=", "&filter=value!=1", "&header=h", "&key.format=string", ""}
	with := func(start string) (queries []string) {
		for _, filter := range filters {
			queries = append(queries, start+filter)
		}
		return queries
	}
	streams := func(start string) []attempt {
		return read(append(with(start+"events=true&tombstones=pass"), start+"tombstones=fail&format=sse", start+"format=lines&print.key=true&print.headers=true", start+"last=9", start+"text=secret")...)
	}
	closed := []attempt{{own: 403, foreign: 403}}
	routes := map[string][]attempt{
		"POST /v1/topics/{topic}/records": append(uploads, write("?dry_run=true&"+keyed, asText, "KEY\tNULL"), write("?atomic=true", asJSON, `[{"key":"a/2","value":1},{"key":"KEY","value":1}]`),
			write("?envelope=raw&key=KEY", "", "v"), write("?envelope=form&key.field=/id", asForm, "id=KEY"), write("", asEvent, `{`+anEvent+`,"partitionkey":"KEY"}`)),
		"POST /v1/topics/{topic}/stream":                    uploads,
		"POST /v1/topics/{topic}/erase":                     {write("?dry_run=true", asText, "KEY"), write("?missing=tombstone", asText, "a/2\nKEY"), write("", "Idempotency-Key: ONCE", "KEY")},
		"PUT /v1/topics/{topic}/keys/*":                     {write("", "", "v"), write("?keep.headers=true", "", "v"), write("", "If-Match: *", "v"), {412, 403, "", "If-None-Match: *", "v"}},
		"DELETE /v1/topics/{topic}/keys/*":                  {write("", "If-Match: *", ""), write("", "", ""), write("?partition=all", "", "")},
		"GET /v1/topics/{topic}/keys/*":                     {{own: 200, foreign: 404}, {304, 404, "", "If-None-Match: *", ""}},
		"HEAD /v1/topics/{topic}/keys/*":                    {{own: 200, foreign: 404}},
		"GET /v1/topics/{topic}/records":                    read(append(with("?tombstones=pass"), "?tombstones=fail&key=KEY&last=0")...),
		"GET /v1/topics/{topic}/stream":                     append(streams("?follow=false&"), attempt{403, 403, "?group=g", "", ""}),
		"GET /v1/stream":                                    streams("?follow=false&topics={topic}&"),
		"GET /v1/topics/{topic}/snapshot":                   read(append(with("?events=true"), "?follow=true&limit=1")...),
		"GET /v1/topics/{topic}":                            read(""),
		"GET /v1/topics/{topic}/offsets":                    read("?last=1"),
		"GET /v1/topics/{topic}/receipts/{idempotency_key}": read(""),
		"POST /v1/topics/{topic}/columns":                   {{200, 200, "", "Content-Type: text/csv", "id,name"}},
		"GET /topics/{topic}":                               read(""),
		"GET /topics/{topic}/partitions":                    read(""), "GET /topics/{topic}/partitions/{partition}": read(""),
		"PUT /v1/topics/{topic}": closed, "GET /metrics": closed,
		"GET /v1/topics/{topic}/groups": closed, "GET /v1/topics/{topic}/groups/{group}": closed,
		"POST /v1/topics/{topic}/groups/{group}/ack": closed, "PUT /v1/topics/{topic}/groups/{group}/offsets": closed,
	}
	for _, path := range []string{"/v1/topics/{topic}/stream", "/v1/topics/{topic}/records", "/v1/topics/{topic}/snapshot", "/v1/stream"} {
		routes["POST "+path+"/read"] = routes["GET "+path]
	}
	for _, path := range []string{"/topics/{topic}", "/topics/{topic}/partitions/{partition}"} {
		routes["POST "+path] = []attempt{write("", v2, `{"records":[{"key":"KEY"}]}`), {403, 403, "", binaryV2, `{"records":[{"value":""}]}`}}
	}
	withoutRecords := []string{"/", "/console/*", "/openapi.yaml", "/healthz", "/readyz", "/healthy", "/ready", "/topics", "/v1/caller", "/v1/topics", "/v1/hooks/{name}"}
	for _, prefix := range []string{"", "/kafka"} {
		routes["POST "+prefix+v3] = []attempt{write("", asJSON, `{"key":{"type":"STRING","data":"KEY"}}`)}
		withoutRecords = append(withoutRecords, prefix+"/v3/clusters", prefix+"/v3/clusters/{cluster}")
	}

	issuer, topic := pki.NewIssuer(t), newTopic(t, 2, "cleanup.policy=compact,delete")
	confined := func(prefixes ...string) (grants string) {
		for _, prefix := range prefixes {
			grants += fmt.Sprintf("{topics: [%s], %s, key.prefix: %s},", topic, everyAction, prefix)
		}
		return "grants: [" + grants + "]"
	}
	g, open := start(t, "--config", file(t, tenantSettings(issuer, keyEntry("one", confined("a/"))+keyEntry("two", confined("z/", "a/"))))), start(t)
	foreignKeys := []string{"ab/SECRET", "b/SECRET", "A/SECRET", "a"}
	for _, key := range append(foreignKeys, "b/SECRET-deleted") {
		open.do("POST", topic+"/records", `{"key":"`+key+`","value":"SECRET","headers":{"h":"SECRET"}}`, asJSON).is(200)
	}
	open.write(topic, "b/SECRET-deleted=NULL")
	others := func() string {
		return raw(slices.DeleteFunc(stored(t, topic), func(r *kgo.Record) bool { return strings.HasPrefix(string(r.Key), "a/") }))
	}
	before := others()

	server, err := handlers.New(handlers.Parts{Settings: new(config.Settings), Metrics: metrics.New("")})
	must(t, err)
	confinedCallers := []string{as("one"), as("two"), tenant(issuer, "a")}
	withNoGrant := []string{tenant(issuer, nil), tenant(issuer, ""), tenant(issuer, "a/x"), tenant(issuer, 7), tenant(issuer, []string{"a"})}
	must(t, chi.Walk(server.API(), func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		if routes[method+" "+pattern] == nil && !slices.Contains(withoutRecords, pattern) {
			t.Errorf("%s %s is a route that this test does not know", method, pattern)
		}
		for _, a := range routes[method+" "+pattern] {
			try := func(caller, key string, want int) {
				fill := strings.NewReplacer("{topic}", topic, "{group}", "g", "{cluster}", "c", "{idempotency_key}", "k", "{partition}", "0", "/*", "/"+key, "KEY", key, "ONCE", rand.Text())
				got := g.do(method, fill.Replace(pattern+a.query), fill.Replace(a.body), fill.Replace(a.header), caller)
				if text := fmt.Sprint(got.Header, got.body); got.StatusCode != want || strings.Contains(text, "SECRET") || want == 404 && strings.Contains(text, "key_deleted") {
					t.Errorf("%s %s%s %q with key %s: got %d, want %d: %.300s", method, pattern, a.query, a.body, key, got.StatusCode, want, got.body)
				}
			}
			for i, caller := range confinedCallers {
				open.do("PUT", topic+"/keys/a/1", "mine").is(200)
				try(caller, "a/1", a.own)
				try(caller, foreignKeys[i], a.foreign)
			}
			try(confinedCallers[0], "a", a.foreign)
			try(confinedCallers[0], "b/SECRET-deleted", a.foreign)
			for _, caller := range withNoGrant {
				try(caller, "a/1", 403)
			}
		}
		return nil
	}))
	equal(t, "the other tenants' records", others(), before)
}

func TestOtherTenantsRecordsAreInNoCountAndStopNoRead(t *testing.T) {
	issuer, topic := pki.NewIssuer(t), newTopic(t, 1)
	policy := file(t, "transforms=h\ntransforms.h.type=io.confluent.connect.transforms.TombstoneHandler\ntransforms.h.behavior=fail\ntopics="+topic)
	g, open, table := start(t, "--config", file(t, tenantSettings(issuer, "")), "--policy", policy, "--heartbeat=50ms"), start(t), newTopic(t, 1)
	a := tenant(issuer, "a")
	log, rows := g.open(topic+"/stream?events=true&filter=value>1", a), g.open(table+"/snapshot?follow=true", a)
	log.expect("<ready>")
	rows.expect("<ready> <synced>")
	for _, name := range []string{topic, table} {
		open.write(name, "b/1=2", "a/1=1", "b/1=NULL", "b/2=text")
		open.do("POST", name+"/records", "keyless").is(200)
		open.write(name, "a/2=2")
	}
	log.expect("a/2=2")
	rows.expect("a/1=1 a/2=2")
	counts := func(i item) string {
		return i.field("filtered") + i.field("filter_errors") + i.field("tombstones_dropped")
	}
	equal(t, "the live counts", counts(log.nextOrCheckpoint())+" "+counts(rows.nextOrCheckpoint()), "100 000")
	g.get(topic+"/records?filter=value>1", a).is(200).shows("a/2=2").has("filtered=1", "filter_errors=0", "tombstones_dropped=0")
	equal(t, "a snapshot's counts", counts(g.get(topic+"/snapshot?events=true&key=b/2", a).last()), "200")
	g.get(topic, a).is(200).has("placement=")
}

func TestACallersGrantsAddUpActionByAction(t *testing.T) {
	t.Parallel()
	issuer, topic := pki.NewIssuer(t), newTopic(t, 1)
	settings := func(readable string) string {
		return tenantSettings(issuer, keyEntry("app", "grants: [{topics: ['*'], actions: [produce, delete]}, {topics: ['*'], actions: [consume], key.prefix: "+readable+"}]"))
	}
	config := file(t, settings("a/"))
	g := start(t, "--config", config)
	g.do("PUT", topic+"/keys/b/1", "v", as("app")).is(200)
	g.do("PUT", topic+"/keys/b/1", "v", as("app"), "If-None-Match: *").problem(403, "forbidden", "consume", `"a/"`)
	g.do("POST", topic+"/erase?dry_run=true", "b/1", as("app"), asText).problem(403, "forbidden", "consume")

	s := g.open(topic+"/stream?events=true&from=latest", as("app"))
	s.expect("<ready>")
	rewrite(t, config, settings("c/"))
	says(t, s.expect("<checkpoint>").field("problem.detail"), "keys that the caller may read have changed")

	// One subject acts for two tenants, whose idempotency keys are their own.
	for _, id := range []string{"a", "b"} {
		g.do("PUT", topic+"/keys/"+id+"/2", "v", tenant(issuer, id), "Idempotency-Key: 1").is(200).has("produced=1")
	}
	holds(t, topic, `"b/1"="v" "a/2"="v" "b/2"="v"`)
}

func TestAPrefixThatCouldLeakStopsStartUp(t *testing.T) {
	issuer := pki.NewIssuer(t)
	for prefix, words := range map[string]string{
		"${claims.org.id}": "must follow", "${claims.org.id}x": "must follow", "${claims.a}${claims.b}/": "must follow", "${tenant}/": "not a claim", "": "it is empty", "{claims.a}/": "not a claim", "a/*": "not a glob",
	} {
		_, err := tryStart(t, "--config", file(t, strings.Replace(tenantSettings(issuer, ""), "${claims.org.id}/", prefix, 1)))
		says(t, fmt.Sprint(err), "key.prefix", words)
	}
	for grant, words := range map[string]string{
		"actions: [consume], key.prefix: '${claims.a}/'": "only a token", "actions: [consume], key.prefix: ": "it is empty", "actions: [admin], key.prefix: a/": "whole topic", "actions: [consume], groups: [g], key.prefix: a/": "whole topic",
	} {
		_, err := tryStart(t, "--config", file(t, tenantSettings(issuer, keyEntry("app", "grants: [{topics: [t], "+grant+"}]"))))
		says(t, fmt.Sprint(err), words)
	}
}

func TestAPrefixAllowsNothingWhereKeysHaveASchema(t *testing.T) {
	issuer, topic := pki.NewIssuer(t), newTopic(t, 1)
	g, a := start(t, "--config", file(t, tenantSettings(issuer, "")), "--schema-registry=http://"+rig.FreeAddr()), tenant(issuer, "a")
	g.get(topic+"/records?key.format=schema", a).problem(403, "forbidden", "schema")
	g.do("PUT", topic+"/keys/a/1?key.format=schema", "v", a).problem(403, "forbidden", "schema")
	g.get(topic+"/keys/a/1?key.format=schema", a).problem(403, "forbidden", "schema")
}

func TestTheAudienceMayBeInAnotherClaim(t *testing.T) {
	issuer := pki.NewIssuer(t)
	g := start(t, "--config", file(t, strings.Replace(tenantSettings(issuer, ""), "    claims:", "    audience_claim: client_id\n    claims:", 1)))
	g.get("/v1/topics", "Authorization: Bearer "+issuer.Token(pki.Claims{"aud": nil, "client_id": "nullgate"})).is(200)
	g.get("/v1/topics", "Authorization: Bearer "+issuer.Token(nil)).problem(401, "unauthenticated", "client_id")
}

func TestARetryIsKnownAfterItsCallerIsGivenMoreKeys(t *testing.T) {
	issuer, topic := pki.NewIssuer(t), newTopic(t, 1)
	for i, more := range []string{"", ", {topics: ['*'], actions: [produce], key.prefix: b/}", ", {topics: ['*'], actions: [produce]}"} {
		g := start(t, "--config", file(t, tenantSettings(issuer, keyEntry("app", "grants: [{topics: ['*'], actions: [produce], key.prefix: a/}"+more+"]"))))
		g.do("PUT", topic+"/keys/a/1", "v", as("app"), withKey("k")).is(200).replayed(i > 0)
	}
	holds(t, topic, `"a/1"="v"`)
}

func TestLastCountsATenantsOwnRecords(t *testing.T) {
	issuer, topic := pki.NewIssuer(t), newTopic(t, 1)
	g := start(t, "--config", file(t, tenantSettings(issuer, "")))
	produce(t, topic, in(0, "a/1", "1"), in(0, "a/2", "2"), in(0, "b/1", "1"), in(0, "a/3", "3"), in(0, "b/2", "2"), in(0, "b/3", "3"))
	g.get(topic+"/records?last=2", tenant(issuer, "a")).is(200).shows("a/2=2 a/3=3")
	for range 50 {
		produce(t, topic, in(0, "b/large", strings.Repeat("x", 900_000)))
	}
	g.get(topic+"/records?last=1", tenant(issuer, "a")).is(200).shows("a/3=3")
	g.get(topic+"/records", tenant(issuer, 42)).problem(403, "forbidden", "claim org.id")
}

func TestIdempotencyKeysBelongToATokensTenant(t *testing.T) {
	issuer, topic := pki.NewIssuer(t), newTopic(t, 1)
	const grants = "grants: [{topics: ['*'], actions: [produce], key.prefix: 'org/${claims.org}/'}, {topics: ['*'], actions: [produce], key.prefix: 'team/${claims.team}/'}]"
	g := start(t, "--config", file(t, fmt.Sprintf("auth: {oidc: {issuer: '%s', audience: nullgate, claims: [{claim: role, value: user, %s}, {claim: role, value: editor, %[2]s}]}}", issuer.URL, grants)))
	put := func(key string, claims pki.Claims) *reply {
		return g.do("PUT", topic+"/keys/"+key, "v", withKey("k"), "Authorization: Bearer "+issuer.Token(claims)).is(200)
	}
	put("org/7/a", pki.Claims{"role": "user", "org": "7"}).replayed(false)
	put("team/7/a", pki.Claims{"role": "user", "team": "7"}).replayed(false)
	put("org/7/a", pki.Claims{"role": []string{"user", "editor"}, "org": "7"}).replayed(true)
}
