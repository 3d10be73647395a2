// Package secured starts a real Kafka broker with a listener for each way of
// securing one. Tests that use it need the build tag kafka.
package secured

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"nullgate/test/pki"
	"nullgate/test/rig"
)

// The users of PLAIN and SCRAM, who share a password, and the topics that
// exist. Everyone may do everything, except that DeniedUser is denied DeniedTopic.
const (
	User        = "alice"
	DeniedUser  = "bob"
	Password    = "correct-horse-battery"
	OpenTopic   = "open"
	DeniedTopic = "payroll"
)

// Broker is the listeners' addresses, and what it takes to use them.
type Broker struct {
	Plaintext string // no security, and a super user
	TLS       string
	MutualTLS string // needs a client certificate from CA
	SASL      string // TLS with PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER
	PlainOnly string // PLAIN, without TLS
	Astray    string // no security, but advertises Nowhere
	Nowhere   string // a loopback address that nothing listens on

	CA     *pki.CA     // signed the broker's certificate, which is for 127.0.0.1 alone
	Issuer *pki.Issuer // makes the tokens that OAUTHBEARER accepts
}

// Start returns when the users and ACLs are in force. The broker stops when the test ends.
func Start(t testing.TB) *Broker {
	t.Helper()
	b := &Broker{CA: pki.NewCA(t), Issuer: pki.NewIssuer(t)}
	settings := append(b.listeners(), b.security(t)...)

	// Kafka fetches keys only from URLs that a system property lists.
	os.Setenv("JDK_JAVA_OPTIONS", "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls="+b.Issuer.URL+"/keys")
	process, err := rig.LaunchKafka(t.TempDir(), settings...)
	os.Unsetenv("JDK_JAVA_OPTIONS")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { process.Stop() })
	for _, step := range []func() error{
		func() error { return rig.BrokersUp(b.Plaintext, 1) },
		func() error { return b.provision(t) },
		func() error { return b.checkDenial(t) },
	} {
		if err := process.Await(3*time.Minute, step); err != nil {
			t.Fatal(err)
		}
	}
	return b
}

func (b *Broker) listeners() []string {
	taken := map[string]bool{}
	free := func() string {
		for {
			if addr := rig.FreeAddr(); !taken[addr] {
				taken[addr] = true
				return addr
			}
		}
	}
	var controller string
	var bound, protocols []string
	for _, l := range []struct {
		name, protocol string
		addr           *string
	}{
		{"PLAINTEXT", "PLAINTEXT", &b.Plaintext}, {"TLS", "SSL", &b.TLS}, {"MUTUAL", "SSL", &b.MutualTLS},
		{"SASL", "SASL_SSL", &b.SASL}, {"PLAINONLY", "SASL_PLAINTEXT", &b.PlainOnly},
		{"ASTRAY", "PLAINTEXT", &b.Astray}, {"CONTROLLER", "PLAINTEXT", &controller},
	} {
		*l.addr = free()
		bound = append(bound, l.name+"://"+*l.addr)
		protocols = append(protocols, l.name+":"+l.protocol)
	}
	b.Nowhere = free()
	listeners := strings.Join(bound, ",")
	return []string{
		"listeners=" + listeners,
		"advertised.listeners=" + strings.Replace(listeners, b.Astray+",", b.Nowhere+",", 1),
		"listener.security.protocol.map=" + strings.Join(protocols, ","),
		"controller.quorum.voters=1@" + controller,
	}
}

func (b *Broker) security(t testing.TB) []string {
	const kafka = "org.apache.kafka.common.security."
	cert := b.CA.Server("127.0.0.1")
	plainUsers := fmt.Sprintf("%splain.PlainLoginModule required user_%s=%q user_%s=%q;", kafka, User, Password, DeniedUser, Password)
	return []string{
		"ssl.keystore.type=PEM",
		"ssl.keystore.location=" + pki.File(t, pki.Read(t, cert.KeyFile)+pki.Read(t, cert.CertFile)),
		"ssl.truststore.type=PEM",
		"ssl.truststore.location=" + b.CA.CertFile,
		"listener.name.mutual.ssl.client.auth=required",

		"listener.name.plainonly.sasl.enabled.mechanisms=PLAIN",
		"listener.name.plainonly.plain.sasl.jaas.config=" + plainUsers,
		"listener.name.sasl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
		"listener.name.sasl.plain.sasl.jaas.config=" + plainUsers,
		"listener.name.sasl.scram-sha-256.sasl.jaas.config=" + kafka + "scram.ScramLoginModule required;",
		"listener.name.sasl.scram-sha-512.sasl.jaas.config=" + kafka + "scram.ScramLoginModule required;",
		"listener.name.sasl.oauthbearer.sasl.jaas.config=" + kafka + "oauthbearer.OAuthBearerLoginModule required;",
		"listener.name.sasl.oauthbearer.sasl.server.callback.handler.class=" + kafka + "oauthbearer.OAuthBearerValidatorCallbackHandler",
		"sasl.oauthbearer.jwks.endpoint.url=" + b.Issuer.URL + "/keys",
		"sasl.oauthbearer.expected.issuer=" + b.Issuer.URL,
		"sasl.oauthbearer.expected.audience=" + pki.Audience,

		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"allow.everyone.if.no.acl.found=true",
		"super.users=User:ANONYMOUS",
	}
}

// provision may be repeated. SCRAM-SHA-512 for DeniedUser comes last, and the
// broker applies changes in order, so once that works all of it is in force.
func (b *Broker) provision(t testing.TB) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Plaintext))
	if err != nil {
		return err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	for _, topic := range []string{OpenTopic, DeniedTopic} {
		if _, err := admin.CreateTopic(t.Context(), 1, 1, nil, topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return err
		}
	}
	acls := kadm.NewACLs().Topics(DeniedTopic).ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpAll).
		Allow("User:*").Deny("User:" + DeniedUser)
	if _, err := admin.CreateACLs(t.Context(), acls); err != nil {
		return err
	}
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		var users []kadm.UpsertSCRAM
		for _, user := range []string{User, DeniedUser} {
			users = append(users, kadm.UpsertSCRAM{User: user, Mechanism: mechanism, Iterations: 4096, Password: Password})
		}
		if _, err := admin.AlterUserSCRAMs(t.Context(), nil, users); err != nil {
			return err
		}
	}
	return nil
}

func (b *Broker) checkDenial(t testing.TB) error {
	login := scram.Auth{User: DeniedUser, Pass: Password}.AsSha512Mechanism()
	client, err := kgo.NewClient(kgo.SeedBrokers(b.SASL), kgo.DialTLSConfig(b.CA.ClientConfig()), kgo.SASL(login))
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := kadm.NewClient(client).Metadata(t.Context(), DeniedTopic); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		return errors.Join(errors.New("the ACL is not yet in force"), err)
	}
	return nil
}
