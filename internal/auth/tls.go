package auth

import (
	"crypto/tls"
	"errors"
	"fmt"
	"sync/atomic"

	"nullgate/internal/reload"
)

// TLS is the listener's files.
type TLS struct {
	Cert     string `name:"cert" placeholder:"FILE" help:"PEM certificate chain with which to serve HTTPS and HTTP/2."`
	Key      string `name:"key" placeholder:"FILE" help:"PEM private key of --tls-cert."`
	ClientCA string `name:"client-ca" placeholder:"FILE" help:"PEM certificates of the CAs that sign callers' client certificates."`
}

// Enabled reports whether any of the files is set.
func (t TLS) Enabled() bool { return t != TLS{} }

// Config loads the files, and has w load them again for later connections when they change.
func (t TLS) Config(w *reload.Watcher) (*tls.Config, error) {
	if t.Cert == "" || t.Key == "" {
		return nil, errors.New("HTTPS needs both --tls-cert and --tls-key")
	}
	var current atomic.Pointer[tls.Config]
	err := w.Watch("tls", func() error {
		config, err := t.load()
		if err == nil {
			current.Store(config)
		}
		return err
	}, t.Cert, t.Key, t.ClientCA)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		NextProtos:         current.Load().NextProtos, // http.Server looks here to set HTTP/2 up.
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return current.Load(), nil },
	}, nil
}

func (t TLS) load() (*tls.Config, error) {
	pair, err := reload.ReadKeyPair(t.Cert, t.Key)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}}
	if config.ClientCAs, err = reload.ReadCAs(t.ClientCA); err != nil {
		return nil, fmt.Errorf("--tls-client-ca: %w", err)
	}
	if config.ClientCAs != nil {
		config.ClientAuth = tls.VerifyClientCertIfGiven // Others may still use a key or a token.
	}
	return config, nil
}
