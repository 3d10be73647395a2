package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

// secrets are a self-signed certificate and an API key, made for one run.
type secrets struct {
	pemFile string // the certificate and its private key
	roots   *x509.CertPool

	configFile string // settings that ask for apiKey
	apiKey     string
}

func newSecrets(dir string) (*secrets, error) {
	certificate, err := selfSigned()
	if err != nil {
		return nil, err
	}
	s := &secrets{
		pemFile: filepath.Join(dir, "tls.pem"), roots: x509.NewCertPool(),
		configFile: filepath.Join(dir, "auth.yaml"), apiKey: "ngk_" + rand.Text(),
	}
	s.roots.AppendCertsFromPEM(certificate)
	config := fmt.Appendf(nil, `auth: {keys: [{name: bench, sha256: "%x", grants: [{topics: ["bench-*"], actions: [produce]},
		{topics: ["bench-*"], actions: [consume], key.prefix: user-}]}]}`,
		sha256.Sum256([]byte(s.apiKey)))
	return s, errors.Join(os.WriteFile(s.pemFile, certificate, 0o600), os.WriteFile(s.configFile, config, 0o600))
}

func selfSigned() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(24 * time.Hour)}
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	return append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})...,
	), errors.Join(certErr, keyErr)
}
