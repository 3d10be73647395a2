//go:build kafka

package e2e

import (
	"testing"

	"nullgate/test/secured"
)

// Package dial tests each mechanism and each failure. This is the way from the flags to them.
func TestASecuredCluster(t *testing.T) {
	t.Parallel()
	broker, dir := secured.Start(t), t.TempDir()
	login := func(user, password string) []string {
		return []string{"--brokers", broker.SASL, "--kafka-tls-ca", broker.CA.CertFile, "--kafka-sasl=scram-sha-512", "--kafka-username", user, "--kafka-password-file", file(t, password+"\n")}
	}
	g := start(t, login(secured.DeniedUser, secured.Password)...)
	s := g.open(secured.OpenTopic + "/stream?group=g&tombstones=pass")
	g.do("POST", secured.OpenTopic+"/records?atomic=true&"+keyed, "a\tNULL").is(200)
	s.expect("a=null")
	g.do("POST", secured.DeniedTopic+"/records", "a").problem(403, "kafka_denied", "ACL")
	g.get(secured.DeniedTopic+"/stream").problem(403, "kafka_denied", "ACL")
	start(t, login(secured.User, "wrong")...).do("POST", secured.OpenTopic+"/records", "a").problem(503, "kafka_unavailable", "password")
	start(t, "--brokers", broker.Astray, "--produce-timeout=2s").do("POST", secured.OpenTopic+"/records", "a").problem(504, "produce_timeout", "advertises "+broker.Nowhere)

	for want, args := range map[string][]string{
		"brokers: ok": login(secured.User, secured.Password),
		"password":    login(secured.User, "wrong"),
		"certificate": {"--brokers", broker.TLS, "--kafka-tls"},
		"advertises":  {"--brokers", broker.Astray},
		"ACL":         append(login(secured.DeniedUser, secured.Password), "--config", file(t, "topics: [{name: "+secured.DeniedTopic+"}]")),
	} {
		output, ok := command(t, dir, append([]string{"check"}, args...)...)
		says(t, output, want)
		equal(t, "check passes with "+output, ok, want == "brokers: ok")
	}
}
