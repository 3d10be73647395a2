package dial

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"

	"nullgate/test/pki"
	"nullgate/test/rig"
)

func oauthSettings(t *testing.T, issuer *pki.Issuer, secret string) Security {
	return Security{SASL: "oauthbearer", OAuthTokenURL: issuer.URL + "/token", OAuthClientID: pki.ClientID, OAuthClientSecretFile: pki.File(t, secret+"\n")}
}

func TestConnectionsShareOneToken(t *testing.T) {
	ca := pki.NewCA(t)
	issuer := pki.NewIssuer(t, ca.Server("127.0.0.1"))
	s := oauthSettings(t, issuer, pki.ClientSecret)
	s.OAuthCA, s.OAuthExtensions = ca.CertFile, []string{"logicalCluster=one"}
	mechanism, err := s.mechanism()
	if err != nil {
		t.Fatal(err)
	}
	var connections sync.WaitGroup
	for range 20 {
		connections.Go(func() {
			_, hello, err := mechanism.Authenticate(t.Context(), "")
			if !strings.Contains(string(hello), "auth=Bearer ey") || !strings.Contains(string(hello), "\x01logicalCluster=one\x01") {
				t.Errorf("sent %q, %v; want a token and the extension", hello, err)
			}
		})
	}
	connections.Wait()
	if got := issuer.Requests.Load(); got != 1 {
		t.Errorf("asked the endpoint %d times, want 1", got)
	}
}

func TestTokenEndpointFaultsAreNotBlamedOnBrokers(t *testing.T) {
	for want, issuer := range map[string]*pki.Issuer{
		"the token endpoint refused to give a token (401 Unauthorized invalid_client)": pki.NewIssuer(t),
		"unknown authority); check --kafka-oauth-token-url":                            pki.NewIssuer(t, pki.NewCA(t).Server("127.0.0.1")),
		"connection refused); check --kafka-oauth-token-url":                           {URL: "http://" + rig.FreeAddr()},
	} {
		_, err := oauthSettings(t, issuer, wrongSecret).fetchToken(wrongSecret)
		says(t, err, want)
	}
}

func TestTokenIsRenewedEarlyAndOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fetches int
		var down bool
		cache := &tokenCache{fetch: func(string) (*oauth2.Token, error) {
			if fetches++; down {
				return nil, errors.New("down")
			}
			return &oauth2.Token{AccessToken: fmt.Sprint(fetches), Expiry: time.Now().Add(100 * time.Second)}, nil
		}}
		for i, step := range []struct {
			after        time.Duration
			down         bool
			secret, want string
			fetches      int
		}{
			{0, false, "a", "1", 1},
			{74, false, "a", "1", 1},
			{1, false, "a", "2", 2},
			{0, false, "b", "3", 3},
			{80, true, "b", "3", 4},
			{0, true, "b", "3", 4},
			{20, true, "b", "", 5},
			{1, false, "b", "6", 6},
		} {
			time.Sleep(step.after * time.Second)
			down = step.down
			if got, err := cache.get(step.secret); got != step.want || (err != nil) != (got == "") || fetches != step.fetches {
				t.Errorf("step %d: got %q, %v after %d fetches; want %q after %d", i, got, err, fetches, step.want, step.fetches)
			}
		}
	})
}
