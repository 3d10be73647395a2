package auth

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"

	"nullgate/internal/problem"
	"nullgate/internal/reload"
	"nullgate/test/pki"
)

// site answers each request with its protocol and its caller, or the problem's code.
type site struct {
	url     string
	reloads chan bool
}

func serve(t *testing.T, files TLS) site {
	a := start(t, keys(keyEntry("app", readAll))+"certificates: [{subject: CN=billing, "+readAll+"}]")
	reloads := make(chan bool, 100)
	watcher := reload.New(slog.New(slog.DiscardHandler), func(_ string, ok bool) { reloads <- ok })
	config, err := files.Config(watcher)
	ok(t, err)
	<-reloads
	go watcher.Run(t.Context())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	server := &http.Server{TLSConfig: config, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, 0)}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if caller, err := a.Authenticate(r, r.FormValue("access_token")); err != nil {
			fmt.Fprint(w, r.Proto, " ", problem.From(err).Code)
		} else {
			fmt.Fprint(w, r.Proto, " ", caller.Name())
		}
	})
	go func() { _ = server.ServeTLS(listener, "", "") }()
	t.Cleanup(func() { server.Close() })
	return site{"https://" + listener.Addr().String(), reloads}
}

func (s site) answers(t *testing.T, config *tls.Config, key, want string) {
	t.Helper()
	r, err := http.NewRequest(http.MethodGet, s.url, nil)
	ok(t, err)
	if key != "" {
		r.SetBasicAuth("", key)
	}
	transport := &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: strings.HasPrefix(want, "HTTP/2"), DisableKeepAlives: true}
	got := []byte("no handshake")
	response, err := transport.RoundTrip(r)
	if err == nil {
		defer response.Body.Close()
		got, err = io.ReadAll(response.Body)
	}
	if string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestHTTPSWithClientCertificates(t *testing.T) {
	ca := pki.NewCA(t)
	cert, billing := ca.Server("127.0.0.1"), ca.Client("billing")
	s := serve(t, TLS{cert.CertFile, cert.KeyFile, ca.CertFile})
	s.answers(t, ca.ClientConfig(billing), "", "HTTP/2.0 cert:CN=billing")
	s.answers(t, ca.ClientConfig(billing), "", "HTTP/1.1 cert:CN=billing")
	s.answers(t, ca.ClientConfig(), "app-secret", "HTTP/2.0 key:app")
	s.answers(t, ca.ClientConfig(billing), "app-secret", "HTTP/2.0 key:app")
	s.answers(t, ca.ClientConfig(billing), "wrong", "HTTP/2.0 unauthenticated")
	s.answers(t, ca.ClientConfig(), "", "HTTP/2.0 unauthenticated")
	s.answers(t, ca.ClientConfig(ca.Client("other")), "", "HTTP/2.0 unauthenticated")
	s.answers(t, ca.ClientConfig(pki.NewCA(t).Client("billing")), "", "no handshake")

	withoutCA := serve(t, TLS{Cert: cert.CertFile, Key: cert.KeyFile})
	withoutCA.answers(t, ca.ClientConfig(billing), "", "HTTP/2.0 unauthenticated")
}

func TestTLSFilesReload(t *testing.T) {
	old, fresh := pki.NewCA(t), pki.NewCA(t)
	cert, renewed := old.Server("127.0.0.1"), fresh.Server("127.0.0.1")
	s := serve(t, TLS{cert.CertFile, cert.KeyFile, old.CertFile})

	pki.Write(t, cert.CertFile, pki.Read(t, renewed.CertFile))
	if <-s.reloads {
		t.Fatal("loaded a certificate without its key")
	}
	resuming := old.ClientConfig(old.Client("billing"))
	resuming.RootCAs.AddCert(fresh.Leaf)
	resuming.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	s.answers(t, resuming, "", "HTTP/1.1 cert:CN=billing")

	pki.Write(t, old.CertFile, pki.Read(t, fresh.CertFile))
	pki.Write(t, cert.KeyFile, pki.Read(t, renewed.KeyFile))
	for loaded := false; !loaded; {
		loaded = <-s.reloads
	}
	s.answers(t, fresh.ClientConfig(fresh.Client("billing")), "", "HTTP/2.0 cert:CN=billing")
	s.answers(t, resuming, "", "no handshake")
}

func TestBadTLSFilesAreRefusedByFlagName(t *testing.T) {
	ca := pki.NewCA(t)
	for want, files := range map[string]TLS{
		"needs both --tls-cert and --tls-key": {ClientCA: ca.CertFile},
		"--tls-cert and --tls-key: ":          {Cert: ca.KeyFile, Key: ca.CertFile},
		"--tls-client-ca: ":                   {ca.CertFile, ca.KeyFile, ca.KeyFile},
	} {
		if _, err := files.Config(reload.New(nil, nil)); !files.Enabled() || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSubjectsMatchWhole(t *testing.T) {
	ca := pki.NewCA(t)
	email := pkix.AttributeTypeAndValue{Type: asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 1}, Value: "a@acme.test"}
	billing := pkix.Name{CommonName: "billing", Organization: []string{"Acme"}}
	for _, test := range []struct {
		written string
		subject pkix.Name
		matches bool
	}{
		{"CN=billing,O=Acme", billing, true},
		{"subject=O = Acme, cn = billing", billing, true},
		{`CN=é,O=Acme\, Inc.`, pkix.Name{CommonName: "é", Organization: []string{"Acme, Inc."}}, true},
		{"emailAddress=a@acme.test", pkix.Name{ExtraNames: []pkix.AttributeTypeAndValue{email}}, true},
		{"CN=billing", billing, false},
		{"CN=Billing,O=Acme", billing, false},
		{"CN=billing,O=Acme", pkix.Name{CommonName: "billing,O=Acme"}, false},
		{`CN=billing\,O=Acme`, pkix.Name{CommonName: `billing\`, Organization: []string{"Acme"}}, false},
	} {
		a := start(t, "certificates: [{subject: '"+test.written+"', "+readAll+"}]")
		if _, err := a.Authenticate(showing(ca.Sign(&x509.Certificate{Subject: test.subject})), ""); (err == nil) != test.matches {
			t.Errorf("%s against %s: got %v", test.written, test.subject, err)
		}
	}
}
