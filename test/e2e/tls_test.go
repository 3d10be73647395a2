package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"nullgate/test/pki"
)

func TestHTTP2WithCertificatesAndTokens(t *testing.T) {
	ca, issuer, topic := pki.NewCA(t), pki.NewIssuer(t), newTopic(t, 1)
	cert := ca.Server("127.0.0.1")
	g := start(t, "--tls-cert", cert.CertFile, "--tls-key", cert.KeyFile, "--tls-client-ca", ca.CertFile, "--heartbeat=100ms", "--stall-timeout=2s", "--config", file(t, `
auth:
  certificates: [{subject: CN=loader, `+grant("*", "produce")+`}]
  oidc: {issuer: "`+issuer.URL+`", audience: `+pki.Audience+`, claims: [{claim: sub, value: alice, `+grant("*", "consume")+`}]}`))
	g.url = strings.Replace(g.url, "http:", "https:", 1)
	g.client.Transport = &http.Transport{TLSClientConfig: ca.ClientConfig(ca.Client("loader")), ForceAttemptHTTP2: true}
	g.get(topic+"/records").problem(403, "forbidden")

	token := issuer.Token(pki.Claims{"exp": time.Now().Add(5 * time.Second).Unix()})
	s := g.open(topic+"/stream?access_token="+token, wantSSE)
	silent := g.open(topic+"/stream?format=lines&key=b", "Authorization: Bearer "+issuer.Token(nil)) // whose heartbeat writes nothing
	equal(t, "the protocol", s.Proto, "HTTP/2.0")
	in, answered := g.pipe(topic + "/stream?" + keyed)
	fmt.Fprint(in, "a\t1\n")
	s.expect("<ready> a=1")
	expired := s.expect("<failure>") // after longer than a stall, with both sides idle
	equal(t, "why the stream ended", expired.field("problem.code"), "unauthenticated")
	g.get(topic+"/stream?access_token="+token, wantSSE, "Last-Event-ID: "+expired.id).is(204)

	fmt.Fprint(in, "b\t2\na\tNULL\n")
	line, err := silent.lines.ReadString('\n')
	must(t, err)
	equal(t, "the line", line, "2\n")
	readReply(t, <-answered).problem(403, "forbidden", "delete").has("acked_line=2")
	in.Close()
	g.get(topic+"/stream?follow=false&from="+expired.field("cursor"), "Authorization: Bearer "+issuer.Token(nil)).is(200).shows("b=2")
}
