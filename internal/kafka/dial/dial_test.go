package dial

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"nullgate/test/pki"
	"nullgate/test/rig"
)

const wrongSecret = "not-the-secret"

func options(t *testing.T, s Security) []kgo.Opt {
	t.Helper()
	opts, err := s.Options()
	if err != nil {
		t.Fatal(err)
	}
	return opts
}

func connect(t *testing.T, opts []kgo.Opt, seeds ...string) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(seeds...)}, opts...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func fakeCluster(t *testing.T, opts ...kfake.Opt) []string {
	t.Helper()
	cluster, err := kfake.NewCluster(opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()
}

func says(t *testing.T, err error, want string) {
	t.Helper()
	if got := Explain(err); !strings.Contains(got, want) || strings.Contains(got+fmt.Sprint(err), wrongSecret) {
		t.Errorf("got %q, from %v; want %q and no secret", got, err, want)
	}
}

func TestFlags(t *testing.T) {
	var flags struct {
		Security `embed:"" prefix:"kafka-"`
	}
	_, err := kong.Must(&flags).Parse(strings.Fields("--kafka-tls --kafka-tls-ca=ca --kafka-oauth-scopes=a,b --kafka-oauth-client-secret-file=s"))
	want := Security{TLS: true, TLSCA: "ca", OAuthScopes: []string{"a", "b"}, OAuthClientSecretFile: "s"}
	if err != nil || !reflect.DeepEqual(flags.Security, want) {
		t.Errorf("got %+v, %v; want %+v", flags.Security, err, want)
	}
}

func TestBadSettingsAreRefusedByFlagName(t *testing.T) {
	ca, secret := pki.NewCA(t), pki.File(t, wrongSecret)
	oauth := func(change func(*Security)) Security {
		s := Security{SASL: "oauthbearer", OAuthTokenURL: "https://127.0.0.1/token", OAuthClientID: "id", OAuthClientSecretFile: secret}
		change(&s)
		return s
	}
	for want, s := range map[string]Security{
		`--kafka-sasl is "gssapi"; choose one of plain,`:      {SASL: "gssapi"},
		"--kafka-username works only with --kafka-sasl plain": {Username: "u"},
		"--kafka-oauth-scopes works only with":                {SASL: "plain", Username: "u", PasswordFile: secret, OAuthScopes: []string{"a"}},
		"--kafka-sasl plain needs --kafka-username":           {SASL: "plain", PasswordFile: secret},
		"scram-sha-512 needs --kafka-password-file":           {SASL: "scram-sha-512", Username: "u"},
		"--kafka-password-file: cannot read":                  {SASL: "plain", Username: "u", PasswordFile: wrongSecret},
		"is empty":                                            {SASL: "plain", Username: "u", PasswordFile: pki.File(t, "\n")},
		"needs both --kafka-tls-cert and --kafka-tls-key":     {TLSCert: ca.CertFile},
		"--kafka-tls-ca: " + secret + " holds no PEM":         {TLSCA: secret},
		"private key does not match":                          {TLSCert: ca.CertFile, TLSKey: ca.Client("c").KeyFile},
		"--kafka-password-file works only with":               oauth(func(s *Security) { s.PasswordFile = secret }),
		"needs --kafka-oauth-client-id":                       oauth(func(s *Security) { s.OAuthClientID = "" }),
		"--kafka-oauth-token-url must be":                     oauth(func(s *Security) { s.OAuthTokenURL = "login/token" }),
		"no user name or password in it":                      oauth(func(s *Security) { s.OAuthTokenURL = "https://u:" + wrongSecret + "@127.0.0.1/" }),
		"--kafka-oauth-ca: ":                                  oauth(func(s *Security) { s.OAuthCA = secret }),
		`--kafka-oauth-extensions: "a" is not NAME=VALUE`:     oauth(func(s *Security) { s.OAuthExtensions = []string{"a"} }),
	} {
		_, err := s.Options()
		says(t, err, want)
	}
}

func TestCheckPassesOverTLSAndSCRAM(t *testing.T) {
	ca := pki.NewCA(t)
	addrs := fakeCluster(t, kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "alice", " pass word "),
		kfake.TLS(&tls.Config{Certificates: []tls.Certificate{ca.Server("127.0.0.1").Certificate}}))
	s := Security{TLSCA: ca.CertFile, SASL: "scram-sha-256", Username: "alice", PasswordFile: pki.File(t, " pass word \r\n")}
	if err := Check(t.Context(), connect(t, options(t, s), addrs[0])); err != nil {
		t.Error(err)
	}
}

func TestCheckNamesEachSeedThatFails(t *testing.T) {
	good, closed := fakeCluster(t)[0], rig.FreeAddr()
	err := Check(t.Context(), connect(t, nil, closed, good))
	says(t, err, "cannot use the broker at "+closed+": connection refused")
	if strings.Contains(Explain(err), good) {
		t.Errorf("%v blames the good seed", err)
	}
}

func TestCheckGivesUpOnASilentPort(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	for _, s := range []Security{{}, {TLS: true}} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		says(t, Check(ctx, connect(t, options(t, s), silent.Addr().String())), "timed out")
		cancel()
	}
}

func TestCheckRecognisesAWebServer(t *testing.T) {
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	// A web server answers once it has read a line, which this client id ends.
	says(t, Check(t.Context(), connect(t, []kgo.Opt{kgo.ClientID("\n")}, web.Listener.Addr().String())), "speaks HTTP, not Kafka")
}

func TestExpiredBrokerCertificate(t *testing.T) {
	ca := pki.NewCA(t)
	expired := ca.Sign(&x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(-time.Minute)})
	addrs := fakeCluster(t, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{expired.Certificate}}))
	says(t, Check(t.Context(), connect(t, options(t, Security{TLSCA: ca.CertFile}), addrs[0])), "has expired")
}

func TestExplainOtherErrors(t *testing.T) {
	says(t, fmt.Errorf("unable to dial: %w", &net.DNSError{Name: "kafka-0"}), "the host name kafka-0 cannot be resolved")
	says(t, errors.New("something new"), "something new")
}
