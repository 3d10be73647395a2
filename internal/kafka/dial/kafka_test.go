//go:build kafka

package dial

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"nullgate/test/pki"
	"nullgate/test/secured"
)

type cluster struct{ *secured.Broker }

func (c cluster) login(t *testing.T, mechanism, user, password string) Security {
	return Security{TLSCA: c.CA.CertFile, SASL: mechanism, Username: user, PasswordFile: pki.File(t, password+"\n")}
}

func (c cluster) oauth(t *testing.T, issuer *pki.Issuer, secret string) Security {
	s := oauthSettings(t, issuer, secret)
	s.TLSCA, s.OAuthScopes, s.OAuthExtensions = c.CA.CertFile, []string{"kafka"}, []string{"logicalCluster=one"}
	return s
}

func (c cluster) showing(cert pki.Cert) Security {
	return Security{TLSCA: c.CA.CertFile, TLSCert: cert.CertFile, TLSKey: cert.KeyFile}
}

func TestSecuredKafka(t *testing.T) {
	c := cluster{secured.Start(t)}
	t.Run("every way in writes and reads", c.testWaysIn)
	t.Run("failures are explained", c.testFailures)
	t.Run("a denied topic is explained", c.testDeniedTopic)
	t.Run("files are read for each connection", c.testRotation)
}

type way struct {
	addr     string
	security Security
}

func (c cluster) testWaysIn(t *testing.T) {
	for name, way := range map[string]way{
		"plaintext":          {c.Plaintext, Security{}},
		"TLS":                {c.TLS, Security{TLSCA: c.CA.CertFile}},
		"client certificate": {c.MutualTLS, c.showing(c.CA.Client("gateway"))},
		"PLAIN without TLS":  {c.PlainOnly, Security{SASL: "plain", Username: secured.User, PasswordFile: pki.File(t, secured.Password)}},
		"PLAIN":              {c.SASL, c.login(t, "plain", secured.User, secured.Password)},
		"SCRAM-SHA-256":      {c.SASL, c.login(t, "scram-sha-256", secured.User, secured.Password)},
		"SCRAM-SHA-512":      {c.SASL, c.login(t, "SCRAM-SHA-512", secured.User, secured.Password)},
		"OAUTHBEARER":        {c.SASL, c.oauth(t, c.Issuer, pki.ClientSecret)},
	} {
		t.Run(name, func(t *testing.T) {
			client := connect(t, options(t, way.security), way.addr)
			if err := Check(t.Context(), client); err != nil {
				t.Fatal(err)
			}
			sent, err := client.ProduceSync(t.Context(), &kgo.Record{Topic: secured.OpenTopic, Value: []byte(name)}).First()
			if err != nil {
				t.Fatal(err)
			}
			client.AddConsumePartitions(map[string]map[int32]kgo.Offset{secured.OpenTopic: {0: kgo.NewOffset().At(sent.Offset)}})
			fetches := client.PollRecords(t.Context(), 1)
			if got := fetches.Records(); len(got) != 1 || string(got[0].Value) != name {
				t.Errorf("read %v, %v; want %q", got, fetches.Err(), name)
			}
		})
	}
}

func (c cluster) testFailures(t *testing.T) {
	trusting, stranger := Security{TLSCA: c.CA.CertFile}, pki.NewCA(t)
	scramWithoutTLS := Security{SASL: "scram-sha-256", Username: secured.User, PasswordFile: pki.File(t, secured.Password)}
	for name, test := range map[string]struct {
		way
		want string
	}{
		"wrong PLAIN password":   {way{c.SASL, c.login(t, "plain", secured.User, wrongSecret)}, "wrong user name or password"},
		"wrong SCRAM password":   {way{c.SASL, c.login(t, "scram-sha-256", secured.User, wrongSecret)}, "wrong user name or password"},
		"unknown SCRAM user":     {way{c.SASL, c.login(t, "scram-sha-512", "carol", secured.Password)}, "wrong user name or password"},
		"wrong client secret":    {way{c.SASL, c.oauth(t, c.Issuer, wrongSecret)}, "token endpoint refused to give a token (401 Unauthorized invalid_client)"},
		"another issuer's token": {way{c.SASL, c.oauth(t, pki.NewIssuer(t), pki.ClientSecret)}, "a token that it does not accept"},
		"the system's CAs":       {way{c.TLS, Security{TLS: true}}, "certificate is not trusted; set --kafka-tls-ca"},
		"another CA":             {way{c.TLS, Security{TLSCA: stranger.CertFile}}, "certificate is not trusted; set --kafka-tls-ca"},
		"wrong host name":        {way{strings.Replace(c.TLS, "127.0.0.1", "localhost", 1), trusting}, "for another host name"},
		"no client certificate":  {way{c.MutualTLS, trusting}, "wants a client certificate"},
		"untrusted client":       {way{c.MutualTLS, c.showing(stranger.Client("gateway"))}, "wants a client certificate"},
		"TLS missing":            {way{c.TLS, Security{}}, "expects TLS on this port; add --kafka-tls"},
		"TLS unexpected":         {way{c.Plaintext, trusting}, "does not expect TLS"},
		"SASL missing":           {way{c.SASL, trusting}, "expects SASL on this port; add --kafka-sasl"},
		"SASL missing, no TLS":   {way{c.PlainOnly, Security{}}, "expects SASL on this port; add --kafka-sasl"},
		"SASL unexpected":        {way{c.TLS, c.login(t, "plain", secured.User, secured.Password)}, "does not expect SASL"},
		"mechanism not enabled":  {way{c.PlainOnly, scramWithoutTLS}, "has not enabled this SASL mechanism"},
		"unreachable address":    {way{c.Astray, Security{}}, "broker 1 advertises " + c.Nowhere + " (its advertised.listeners), which is unreachable from here: connection refused"},
	} {
		t.Run(name, func(t *testing.T) {
			opts := options(t, test.security)
			says(t, Check(t.Context(), connect(t, opts, test.addr)), test.want)
			if test.addr != c.Astray { // Any request fails in the same words.
				_, err := kadm.NewClient(connect(t, append(opts, kgo.RequestRetries(0)), test.addr)).ListBrokers(t.Context())
				says(t, err, test.want)
			}
		})
	}
}

func (c cluster) testDeniedTopic(t *testing.T) {
	produce := func(user, topic string) error {
		client := connect(t, options(t, c.login(t, "scram-sha-512", user, secured.Password)), c.SASL)
		return client.ProduceSync(t.Context(), &kgo.Record{Topic: topic}).FirstErr()
	}
	says(t, produce(secured.DeniedUser, secured.DeniedTopic), "ACLs deny the gateway's user this topic")
	for user, topic := range map[string]string{secured.DeniedUser: secured.OpenTopic, secured.User: secured.DeniedTopic} {
		if err := produce(user, topic); err != nil {
			t.Errorf("%s writing to %s: %v", user, topic, err)
		}
	}
}

func (c cluster) testRotation(t *testing.T) {
	password := c.login(t, "scram-sha-256", secured.User, wrongSecret)
	oauth := c.oauth(t, c.Issuer, wrongSecret)
	roots := Security{TLSCA: pki.NewCA(t).CertFile}
	stale, fresh := pki.NewCA(t).Client("gateway"), c.CA.Client("gateway")
	for name, test := range map[string]struct {
		way
		files map[string]string
	}{
		"password":      {way{c.SASL, password}, map[string]string{password.PasswordFile: secured.Password}},
		"client secret": {way{c.SASL, oauth}, map[string]string{oauth.OAuthClientSecretFile: pki.ClientSecret}},
		"CA":            {way{c.TLS, roots}, map[string]string{roots.TLSCA: pki.Read(t, c.CA.CertFile)}},
		"certificate": {way{c.MutualTLS, c.showing(stale)}, map[string]string{
			stale.CertFile: pki.Read(t, fresh.CertFile), stale.KeyFile: pki.Read(t, fresh.KeyFile),
		}},
	} {
		client := connect(t, options(t, test.security), test.addr)
		if Check(t.Context(), client) == nil {
			t.Errorf("%s: the stale one worked", name)
		}
		for path, contents := range test.files {
			pki.Write(t, path, contents)
		}
		if err := Check(t.Context(), client); err != nil {
			t.Errorf("%s: after rotation: %v", name, err)
		}
	}
}
