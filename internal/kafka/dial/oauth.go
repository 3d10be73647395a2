package dial

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"nullgate/internal/reload"
)

const (
	// retryGap keeps many connections from each asking an endpoint that has just failed.
	retryGap = time.Second
	// assumedLifetime is for a token that comes without expires_in.
	assumedLifetime = time.Minute
)

func (s Security) oauthMechanism() (sasl.Mechanism, error) {
	if u, err := url.Parse(s.OAuthTokenURL); err != nil || u.Host == "" || u.User != nil || u.Scheme != "https" && u.Scheme != "http" {
		return nil, errors.New("--kafka-oauth-token-url must be an https:// or http:// URL, with no user name or password in it")
	}
	if _, err := s.clientSecret(); err != nil {
		return nil, err
	}
	if _, err := reload.ReadCAs(s.OAuthCA); err != nil {
		return nil, fmt.Errorf("--kafka-oauth-ca: %w", err)
	}
	extensions := map[string]string{}
	for _, extension := range s.OAuthExtensions {
		name, value, ok := strings.Cut(extension, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("--kafka-oauth-extensions: %q is not NAME=VALUE", extension)
		}
		extensions[name] = value
	}
	cache := &tokenCache{fetch: s.fetchToken}
	return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
		secret, err := s.clientSecret()
		if err != nil {
			return oauth.Auth{}, err
		}
		token, err := cache.get(secret)
		return oauth.Auth{Token: token, Extensions: extensions}, err
	}), nil
}

func (s Security) clientSecret() (string, error) {
	return readSecret("--kafka-oauth-client-secret-file", s.OAuthClientSecretFile)
}

// fetchToken takes no client's context: other clients wait for the same token.
func (s Security) fetchToken(secret string) (*oauth2.Token, error) {
	client, err := reload.IssuerClient(s.OAuthCA)
	if err != nil {
		return nil, settingError{fmt.Errorf("--kafka-oauth-ca: %w", err)}
	}
	config := clientcredentials.Config{ClientID: s.OAuthClientID, ClientSecret: secret, TokenURL: s.OAuthTokenURL, Scopes: s.OAuthScopes}
	// One deadline covers both ways in which Token tries to send the secret.
	ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), oauth2.HTTPClient, client), client.Timeout)
	defer cancel()
	token, err := config.Token(ctx)
	// A refusal's body is left out, since it may repeat the request's secret.
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, settingError{fmt.Errorf("the token endpoint refused to give a token (%s); check --kafka-oauth-token-url, --kafka-oauth-client-id, --kafka-oauth-client-secret-file and --kafka-oauth-scopes",
			strings.TrimSpace(refusal.Response.Status+" "+refusal.ErrorCode))}
	}
	if err != nil {
		return nil, settingError{fmt.Errorf("cannot get a token from the token endpoint (%w); check --kafka-oauth-token-url and, for a private CA, --kafka-oauth-ca", err)}
	}
	return token, nil
}

// tokenCache shares one token among connections.
type tokenCache struct {
	fetch func(secret string) (*oauth2.Token, error)

	mu               sync.Mutex
	secret, token    string
	expires, refresh time.Time
	err              error // of the last fetch
}

func (c *tokenCache) get(secret string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if secret != c.secret || !time.Now().Before(c.refresh) {
		c.renew(secret)
	}
	// While the endpoint is down, the old token serves for as long as it is good.
	if c.err != nil && !time.Now().Before(c.expires) {
		return "", c.err
	}
	return c.token, nil
}

func (c *tokenCache) renew(secret string) {
	token, err := c.fetch(secret)
	now := time.Now()
	c.secret, c.err, c.refresh = secret, err, now.Add(retryGap)
	if err != nil {
		return
	}
	c.token, c.expires = token.AccessToken, token.Expiry
	if c.expires.IsZero() {
		c.expires = now.Add(assumedLifetime)
	}
	// Brokers end a session when its token expires, so none should start on one that nearly has.
	c.refresh = now.Add(c.expires.Sub(now) * 3 / 4)
}
