// Package pki makes what tests of security need: certificates, and an OIDC
// issuer on loopback. Every private key is made afresh.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Cert is a certificate and its key, in memory and as PEM files.
type Cert struct {
	tls.Certificate
	CertFile, KeyFile string
}

// CA is a certificate authority.
type CA struct {
	Cert
	t testing.TB
}

// NewCA returns an authority whose files last as long as the test.
func NewCA(t testing.TB) *CA {
	ca := &CA{t: t}
	ca.Cert = ca.Sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "Test CA"}, KeyUsage: x509.KeyUsageCertSign,
		IsCA: true, BasicConstraintsValid: true,
	})
	return ca
}

// Server returns a certificate for host names and IP addresses.
func (ca *CA) Server(hosts ...string) Cert {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: hosts[0]}}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return ca.Sign(template)
}

// Client returns a certificate whose subject is CN=name.
func (ca *CA) Client(name string) Cert {
	return ca.Sign(&x509.Certificate{Subject: pkix.Name{CommonName: name}})
}

// Sign issues the template, for a day unless it has a NotAfter.
func (ca *CA) Sign(template *x509.Certificate) Cert {
	template.NotBefore = time.Now().Add(-time.Hour)
	if template.NotAfter.IsZero() {
		template.NotAfter = time.Now().Add(24 * time.Hour)
	}
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	parent, signer := ca.Leaf, ca.PrivateKey
	if parent == nil {
		parent, signer = template, key
	}
	der := must(x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer))
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})
	return Cert{must(tls.X509KeyPair(certPEM, keyPEM)), File(ca.t, string(certPEM)), File(ca.t, string(keyPEM))}
}

// ClientConfig trusts the CA, and shows cert, if given, whatever CAs the server asks for.
func (ca *CA) ClientConfig(cert ...Cert) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(ca.Leaf)
	if len(cert) > 0 {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &cert[0].Certificate, nil }
	}
	return config
}

// File returns the path of a new file that lasts as long as the test.
func File(t testing.TB, contents string) string {
	path := filepath.Join(t.TempDir(), "file")
	Write(t, path, contents)
	return path
}

// Write sets a file's contents.
func Write(t testing.TB, path, contents string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
}

// Read returns a file's contents.
func Read(t testing.TB, path string) string {
	t.Helper()
	contents, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(contents)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
