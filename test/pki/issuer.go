package pki

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// What an Issuer's tokens are for, and the one client of its token endpoint.
const (
	Audience     = "nullgate"
	ClientID     = "gateway"
	ClientSecret = "the-client-secret"
)

// Claims are a token's claims.
type Claims = map[string]any

// Issuer is an OIDC issuer with discovery, /keys, and client credentials at /token.
type Issuer struct {
	URL string
	// Requests counts those to any path.
	Requests atomic.Int64
	// Down makes every request fail with 503.
	Down atomic.Bool

	mu   sync.Mutex
	keys []jose.JSONWebKey // the last one signs
}

// NewIssuer serves until the test ends: HTTPS if given a certificate, else HTTP.
func NewIssuer(t testing.TB, cert ...Cert) *Issuer {
	issuer := &Issuer{}
	issuer.Rotate()
	server := httptest.NewUnstartedServer(http.HandlerFunc(issuer.serve))
	t.Cleanup(server.Close)
	if len(cert) > 0 {
		server.TLS = &tls.Config{Certificates: []tls.Certificate{cert[0].Certificate}}
		server.StartTLS()
	} else {
		server.Start()
	}
	issuer.URL = server.URL
	return issuer
}

// Rotate publishes a new key, which signs from now on.
func (i *Issuer) Rotate() {
	key := jose.JSONWebKey{Key: must(rsa.GenerateKey(rand.Reader, 2048)), KeyID: rand.Text(), Algorithm: "RS256", Use: "sig"}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.keys = append(i.keys, key)
}

// Retire withdraws every key but the newest.
func (i *Issuer) Retire() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.keys = i.keys[len(i.keys)-1:]
}

// Keys returns the published keys, oldest first.
func (i *Issuer) Keys() (public []jose.JSONWebKey) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, key := range i.keys {
		public = append(public, key.Public())
	}
	return public
}

// Token signs i.Claims(changes).
func (i *Issuer) Token(changes Claims) string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return Sign(jose.RS256, i.keys[len(i.keys)-1], i.Claims(changes))
}

// Claims are good for an hour, for the subject alice, but for the changes. Nil removes a claim.
func (i *Issuer) Claims(changes Claims) Claims {
	now := time.Now()
	claims := Claims{"iss": i.URL, "aud": Audience, "sub": "alice", "iat": now.Unix(), "exp": now.Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	return claims
}

// Sign makes a JWT with any key.
func Sign(algorithm jose.SignatureAlgorithm, key jose.JSONWebKey, claims Claims) string {
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: key}, nil))
	return must(jwt.Signed(signer).Claims(claims).Serialize())
}

func (i *Issuer) serve(w http.ResponseWriter, r *http.Request) {
	i.Requests.Add(1)
	status, body := i.answer(r)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func (i *Issuer) answer(r *http.Request) (status int, body any) {
	id, secret, _ := r.BasicAuth()
	switch path := r.URL.Path; {
	case i.Down.Load():
		return http.StatusServiceUnavailable, Claims{}
	case path == "/.well-known/openid-configuration":
		return http.StatusOK, Claims{"issuer": i.URL, "jwks_uri": i.URL + "/keys", "token_endpoint": i.URL + "/token"}
	case path == "/keys":
		return http.StatusOK, jose.JSONWebKeySet{Keys: i.Keys()}
	case path != "/token":
		return http.StatusNotFound, Claims{}
	case id != ClientID || secret != ClientSecret || r.FormValue("grant_type") != "client_credentials":
		// It repeats the secret, as a careless endpoint might.
		return http.StatusUnauthorized, Claims{"error": "invalid_client", "error_description": "wrong secret " + secret + r.FormValue("client_secret")}
	}
	token := i.Token(Claims{"sub": id, "scope": r.FormValue("scope")})
	return http.StatusOK, Claims{"access_token": token, "token_type": "Bearer", "expires_in": 3600}
}
