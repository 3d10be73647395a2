package auth

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"

	"nullgate/internal/problem"
	"nullgate/test/pki"
)

const everyToken = "{claim: aud, value: " + pki.Audience + ", " + readAll + "}"

func oidcConfig(issuer *pki.Issuer, claims ...string) string {
	return fmt.Sprintf("oidc: {issuer: %q, audience: %s, claims: [%s]}\n", issuer.URL, pki.Audience, strings.Join(claims, ", "))
}

// inFakeTime runs a test whose issuer is reached by a call, since a socket
// would stop synctest's clock. One download counts as one request.
func inFakeTime(t *testing.T, test func(*testing.T, *Authenticator, *pki.Issuer)) {
	synctest.Test(t, func(t *testing.T) {
		issuer := &pki.Issuer{URL: "https://id.test"}
		issuer.Rotate()
		a := start(t, oidcConfig(issuer, everyToken))
		a.current.Load().tokens.issuer.download = func(_, _ string) (*keySet, error) {
			issuer.Requests.Add(1)
			if issuer.Down.Load() {
				return nil, errors.New("it is down")
			}
			return new(keySet(issuer.Keys())), nil
		}
		test(t, a, issuer)
	})
}

func ecKey(t *testing.T, id string) jose.JSONWebKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	ok(t, err)
	return jose.JSONWebKey{Key: key, KeyID: id}
}

func TestTokenChecks(t *testing.T) {
	issuer := pki.NewIssuer(t)
	a := start(t, oidcConfig(issuer, everyToken))
	if issuer.Requests.Load() != 0 {
		t.Error("New contacted the issuer")
	}
	in := func(d time.Duration) int64 { return time.Now().Add(d).Unix() }
	for _, good := range []pki.Claims{nil, {"aud": []string{"other", pki.Audience}}, {"nbf": in(clockSkew / 2)}} {
		if got := login(t, a, issuer.Token(good)).Name(); got != "oidc:alice" {
			t.Errorf("%v: got %s", good, got)
		}
	}

	parts, key := strings.Split(issuer.Token(nil), "."), issuer.Keys()[0]
	otherPayload := strings.Split(issuer.Token(pki.Claims{"sub": "root"}), ".")[1]
	publicKey, err := x509.MarshalPKIXPublicKey(key.Key)
	ok(t, err)
	for _, test := range []struct{ token, want string }{
		{issuer.Token(pki.Claims{"iss": issuer.URL + "/"}), "issuer (iss)"},
		{issuer.Token(pki.Claims{"iss": nil}), "issuer (iss)"},
		{issuer.Token(pki.Claims{"aud": "other"}), "another audience"},
		{issuer.Token(pki.Claims{"aud": nil}), "another audience"},
		{issuer.Token(pki.Claims{"exp": in(-time.Second)}), "expired at"},
		{issuer.Token(pki.Claims{"exp": 0}), "expired at"},
		{issuer.Token(pki.Claims{"exp": nil, "EXP": in(time.Hour)}), "must have an expiry"},
		{issuer.Token(pki.Claims{"exp": "never"}), "malformed"},
		{issuer.Token(pki.Claims{"sub": nil}), "a subject (sub)"},
		{issuer.Token(pki.Claims{"nbf": in(time.Hour)}), "not valid yet"},
		{issuer.Token(pki.Claims{"padding": strings.Repeat("x", maxTokenBytes)}), "longer than"},
		{base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + parts[1] + ".", "not a JWT signed with"},
		{pki.Sign(jose.HS256, jose.JSONWebKey{Key: publicKey, KeyID: key.KeyID}, issuer.Claims(nil)), "not a JWT signed with"},
		{"a.b.c", "not a JWT signed with"},
		{parts[0] + "." + otherPayload + "." + parts[2], "not signed by"},
		{parts[0] + "." + parts[1] + ".", "not signed by"},
		{pki.Sign(jose.ES256, ecKey(t, key.KeyID), issuer.Claims(nil)), "not signed by"},
		{pki.Sign(jose.ES256, ecKey(t, ""), issuer.Claims(nil)), "not signed by"},
	} {
		for range 2 { // The second answer may come from the cache.
			fails(t, try(a, test.token), problem.Unauthenticated, test.want)
		}
	}
}

func TestTokenInURLIsForGETOnly(t *testing.T) {
	inFakeTime(t, func(t *testing.T, a *Authenticator, issuer *pki.Issuer) {
		r, token := request(""), issuer.Token(nil)
		_, err := a.Authenticate(r, token)
		ok(t, err)
		for _, r.Method = range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
			_, err = a.Authenticate(r, token)
			fails(t, err, problem.Unauthenticated, "only with GET")
		}
	})
}

func TestGrantsByClaim(t *testing.T) {
	issuer := pki.NewIssuer(t)
	var entries []string
	topics := []string{"list", "scope", "nested", "url", "flag"}
	for i, match := range []string{"groups, value: data team", "scope, value: read", "realm.roles, value: ops", "'https://acme.test/role', value: 42", "staff, value: true"} {
		entries = append(entries, fmt.Sprintf("{claim: %s, grants: [{topics: [%s], actions: [consume]}]}", match, topics[i]))
	}
	a := start(t, oidcConfig(issuer, entries...))
	for _, test := range []struct {
		claims pki.Claims
		want   string
	}{
		{nil, ""},
		{pki.Claims{"groups": []string{"x", "data team"}, "scope": "openid read"}, "list scope"},
		{pki.Claims{"groups": "data team", "scope": []string{"read"}}, "list scope"},
		{pki.Claims{"realm": pki.Claims{"roles": []string{"ops"}}, "https://acme.test/role": 42, "staff": true}, "nested url flag"},
		{pki.Claims{"groups": "big data team", "scope": "reader", "realm": "ops", "roles": "ops", "staff": false}, ""},
	} {
		c := login(t, a, issuer.Token(test.claims))
		for _, topic := range topics {
			if want := strings.Contains(test.want, topic); c.Can(Consume, topic) != want {
				t.Errorf("%v: Can(consume, %s) = %v", test.claims, topic, !want)
			}
		}
	}
}

func TestIssuerWithAPrivateCA(t *testing.T) {
	ca := pki.NewCA(t)
	issuer := pki.NewIssuer(t, ca.Server("127.0.0.1"))
	config := oidcConfig(issuer, everyToken)
	err := try(start(t, config), issuer.Token(nil))
	fails(t, err, problem.IssuerUnavailable, "unknown authority")
	if shown := problem.From(err).Detail; strings.Contains(shown, "127.0.0.1") {
		t.Errorf("a stranger is shown %q", shown)
	}
	ok(t, try(start(t, strings.Replace(config, "{", "{ca_file: "+ca.CertFile+", ", 1)), issuer.Token(nil)))
}

func TestDiscovery(t *testing.T) {
	key := ecKey(t, "good")
	encrypting := key.Public()
	encrypting.Use = "enc"
	for want, documents := range map[string]struct{ name, keysURL, keys any }{
		"":                       {keys: []any{pki.Claims{"kty": "future"}, key.Public()}},
		"not signed by":          {keys: []any{encrypting}},
		"is not a key set":       {},
		"calls itself":           {name: "https://other.test"},
		"jwks_uri: \"ftp://127.": {keysURL: "ftp://127.0.0.1/keys"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			self := any("http://" + r.Host)
			_ = json.NewEncoder(w).Encode(pki.Claims{"issuer": cmp.Or(documents.name, self), "jwks_uri": cmp.Or(documents.keysURL, self), "keys": documents.keys})
		}))
		t.Cleanup(server.Close)
		issuer := &pki.Issuer{URL: server.URL}
		err := try(start(t, oidcConfig(issuer, everyToken)), pki.Sign(jose.ES256, key, issuer.Claims(nil)))
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestIssuerOutage(t *testing.T) {
	inFakeTime(t, func(t *testing.T, a *Authenticator, issuer *pki.Issuer) {
		issuer.Down.Store(true)
		fails(t, try(a, issuer.Token(nil)), problem.IssuerUnavailable, "it is down")
		issuer.Down.Store(false)
		time.Sleep(minFetchGap)
		ok(t, try(a, issuer.Token(nil)))

		issuer.Down.Store(true)
		time.Sleep(time.Hour)
		ok(t, try(a, issuer.Token(nil)))
		ok(t, update(a, oidcConfig(issuer, everyToken)))
		ok(t, try(a, issuer.Token(nil)))
	})
}

func TestKeyRotation(t *testing.T) {
	inFakeTime(t, func(t *testing.T, a *Authenticator, issuer *pki.Issuer) {
		old := issuer.Token(nil)
		oldStream := stream(t, login(t, a, old))
		time.Sleep(minFetchGap)
		issuer.Rotate()
		fresh := issuer.Token(nil)
		freshStream := stream(t, login(t, a, fresh))
		ok(t, errors.Join(try(a, old), oldStream.Err()))

		issuer.Retire()
		time.Sleep(maxKeyAge + time.Second)
		ok(t, try(a, fresh))
		synctest.Wait()
		fails(t, context.Cause(oldStream), problem.Unauthenticated, "not signed by a current key")
		fails(t, try(a, old), problem.Unauthenticated, "not signed by a current key")
		ok(t, freshStream.Err())

		issuer.Rotate()
		issuer.Retire()
		time.Sleep(3 * maxKeyAge)
		fails(t, try(a, fresh), problem.Unauthenticated, "not signed by a current key")
	})
}

func TestUnknownKeyIDsDoNotFloodTheIssuer(t *testing.T) {
	for _, down := range []bool{false, true} {
		inFakeTime(t, func(t *testing.T, a *Authenticator, issuer *pki.Issuer) {
			issuer.Down.Store(down)
			var flood sync.WaitGroup
			for range 10 {
				flood.Go(func() {
					for range 50 {
						if try(a, pki.Sign(jose.ES256, ecKey(t, rand.Text()), issuer.Claims(nil))) == nil {
							t.Error("a made-up token worked")
						}
						time.Sleep(3 * minFetchGap / 50)
					}
				})
			}
			flood.Wait()
			if got, cached := issuer.Requests.Load(), a.current.Load().tokens.verified.Len(); got != 3 || cached != 0 {
				t.Errorf("500 tokens made %d fetches and %d cache entries, want 3 and 0", got, cached)
			}
		})
	}
}
