package schema

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"nullgate/internal/reload"
)

// Config says where the registry is and how to sign in. The secrets' files are
// read whenever they are used, so they can be replaced while the gateway runs.
type Config struct {
	URL          string `name:"schema-registry" placeholder:"URL" help:"URL of a Confluent-compatible Schema Registry."`
	Username     string `name:"schema-registry-username" placeholder:"NAME" help:"User name or API key for the registry's Basic authentication."`
	PasswordFile string `name:"schema-registry-password-file" placeholder:"FILE" help:"File with that user's password or API secret."`
	TokenFile    string `name:"schema-registry-token-file" placeholder:"FILE" help:"File with a bearer token for the registry."`
	CA           string `name:"schema-registry-ca" placeholder:"FILE" help:"PEM certificates to trust for the registry, in place of the system's."`
	Cert         string `name:"schema-registry-cert" placeholder:"FILE" help:"PEM client certificate to show the registry."`
	Key          string `name:"schema-registry-key" placeholder:"FILE" help:"PEM private key of that certificate."`
}

func (c Config) client() (*sr.Client, error) {
	address, err := url.Parse(c.URL)
	// A password with a bare / ? or # is parsed as part of the address, which
	// errors show. So no message here repeats the URL, and such a one is refused.
	if err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") ||
		strings.Contains(address.Path+address.RawQuery+address.Fragment, "@") {
		return nil, errors.New("--schema-registry must be one URL, such as https://registry:8081, with any credentials in it percent-encoded")
	}
	if err := c.validate(address); err != nil {
		return nil, err
	}
	user := address.User
	address.User = nil
	signIn := func(req *http.Request) error { return c.signIn(req, user) }
	// A missing file should stop the start, not the first request.
	if err := signIn(&http.Request{Header: http.Header{}}); err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if transport.TLSClientConfig, err = c.tls(); err != nil {
		return nil, err
	}
	return sr.NewClient(sr.URLs(address.String()), sr.UserAgent("nullgate"), sr.PreReq(signIn), sr.HTTPClient(&http.Client{
		Transport: boundedTransport{transport},
		// A redirect could lead the credentials out of HTTPS.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}))
}

func (c Config) validate(address *url.URL) error {
	switch {
	case (c.Username == "") != (c.PasswordFile == ""):
		return errors.New("--schema-registry-username and --schema-registry-password-file go together: set both")
	case (c.Cert == "") != (c.Key == ""):
		return errors.New("--schema-registry-cert and --schema-registry-key go together: set both")
	case c.Username != "" && c.TokenFile != "", address.User != nil && c.Username+c.TokenFile != "":
		return errors.New("set only one of --schema-registry-username, --schema-registry-token-file and credentials in the registry's URL")
	case address.Scheme == "http" && c.CA+c.Cert != "":
		return errors.New("--schema-registry-ca and --schema-registry-cert need an https:// URL in --schema-registry")
	}
	return nil
}

func (c Config) signIn(req *http.Request, inURL *url.Userinfo) error {
	switch {
	case inURL != nil:
		password, _ := inURL.Password()
		req.SetBasicAuth(inURL.Username(), password)
	case c.PasswordFile != "":
		password, err := reload.ReadSecret(c.PasswordFile)
		if err != nil {
			return fmt.Errorf("--schema-registry-password-file: %w", err)
		}
		req.SetBasicAuth(c.Username, password)
	case c.TokenFile != "":
		token, err := reload.ReadSecret(c.TokenFile)
		if err != nil {
			return fmt.Errorf("--schema-registry-token-file: %w", err)
		}
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return nil
}

func (c Config) tls() (*tls.Config, error) {
	roots, err := reload.ReadCAs(c.CA)
	if err != nil {
		return nil, fmt.Errorf("--schema-registry-ca: %w", err)
	}
	config := &tls.Config{RootCAs: roots}
	if c.Cert == "" {
		return config, nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := reload.ReadKeyPair(c.Cert, c.Key)
		if err != nil {
			return nil, fmt.Errorf("--schema-registry-cert and --schema-registry-key: %w", err)
		}
		return &pair, nil
	}
	_, err = config.GetClientCertificate(nil)
	return config, err
}

// boundedTransport limits answers, which the registry's client reads whole.
type boundedTransport struct{ http.RoundTripper }

func (t boundedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.RoundTripper.RoundTrip(req)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, 8*maxSchemaBytes)
	}
	return resp, err
}
