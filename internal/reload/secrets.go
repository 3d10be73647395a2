package reload

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadSecret returns a file's text without the line breaks at its end.
func ReadSecret(path string) (string, error) {
	text, err := readText(path)
	if err != nil {
		return "", err
	}
	secret := strings.TrimRight(string(text), "\r\n")
	if secret == "" {
		return "", fmt.Errorf("%s is empty", path)
	}
	return secret, nil
}

// ReadCAs returns the certificates of a PEM file. With no path it returns nil,
// which to a TLS client means the system's.
func ReadCAs(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM certificate (-----BEGIN CERTIFICATE-----)", path)
	}
	return pool, nil
}

// ReadKeyPair returns the certificate chain and the private key of two PEM files.
func ReadKeyPair(certPath, keyPath string) (tls.Certificate, error) {
	cert, err := readText(certPath)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readText(keyPath)
	if err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return pair, fmt.Errorf("%s and %s must be a PEM certificate and its unencrypted key: %w", certPath, keyPath, err)
	}
	return pair, nil
}

// IssuerClient returns a client for one short exchange with an identity
// provider, trusting the CAs that caPath holds now. It follows no redirect,
// which could lead a secret, or a request for signing keys, out of HTTPS.
func IssuerClient(caPath string) (*http.Client, error) {
	roots, err := ReadCAs(caPath)
	if err != nil {
		return nil, err
	}
	return &http.Client{
		Timeout:       5 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:             http.ProxyFromEnvironment,
			TLSClientConfig:   &tls.Config{RootCAs: roots},
			DisableKeepAlives: true,
		},
	}, nil
}

// readText honours a byte-order mark, as Windows editors and shells write.
func readText(path string) ([]byte, error) {
	contents, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), contents)
	return text, err
}
