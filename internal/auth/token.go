package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/json" // Unlike encoding/json, it does not take "EXP" for "exp".
	"github.com/go-jose/go-jose/v4/jwt"
	lru "github.com/hashicorp/golang-lru/v2"

	"nullgate/internal/problem"
	"nullgate/internal/reload"
)

const (
	maxTokenBytes = 16 << 10
	// clockSkew lets a token from an issuer whose clock runs ahead work at once.
	// Expiry gets no such allowance.
	clockSkew = time.Minute
)

// algorithms leaves out "none", and HMAC, for which a public key could pass as the secret.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512,
	jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

type tokens struct {
	OIDC
	issuer   *issuer
	verified *lru.Cache[string, verifiedToken]
}

// verifiedToken holds only while signedBy is still what the issuer publishes.
type verifiedToken struct {
	caller   *Caller
	signedBy *keySet
}

func (s *settings) addOIDC(config *OIDC, old *tokens) error {
	if config == nil {
		return nil
	}
	if err := config.validate(); err != nil {
		return fmt.Errorf("auth.oidc.%w", err)
	}
	s.tokens = &tokens{*config, newIssuer(config.Issuer, s.auth.reviewWatches), newCache[string, verifiedToken](cacheSize)}
	if old != nil && old.Issuer == config.Issuer {
		s.tokens.issuer = old.issuer // A reload must not depend on the issuer being up.
	}
	return nil
}

func (o *OIDC) validate() error {
	if err := requireHTTPS(o.Issuer); err != nil {
		return fmt.Errorf("issuer: %w", err)
	}
	if o.Audience == "" {
		return errors.New("audience is missing; without it, tokens made for any other service would work here")
	}
	if _, err := reload.ReadCAs(o.CAFile); err != nil {
		return fmt.Errorf("ca_file: %w", err)
	}
	if len(o.Claims) == 0 {
		return errors.New("claims is missing; add an entry such as {claim: groups, value: data-team, grants: [...]}")
	}
	for i, entry := range o.Claims {
		if entry.Claim == "" || entry.Value == "" {
			return fmt.Errorf("claims[%d]: claim and value are both needed", i)
		}
		if err := entry.validate(true); err != nil {
			return fmt.Errorf("claims[%d] (%s=%s): %w", i, entry.Claim, entry.Value, err)
		}
	}
	return nil
}

// byToken asks the issuer for its keys when they are old or cannot verify the token.
func (s *settings) byToken(ctx context.Context, token string) (*Caller, error) {
	now, issuer := time.Now(), s.tokens.issuer
	issuer.keepFresh(ctx, s.tokens.CAFile, now)
	caller, err := s.byKnownKeys(token, now)
	if !errors.Is(err, errUnknownSigner) {
		return caller, err
	}
	if err := issuer.await(ctx, s.tokens.CAFile); err != nil {
		return nil, fmt.Errorf("%w: %w", problem.IssuerUnavailable.New("the gateway cannot get the signing keys of its token issuer; try again later"), err)
	}
	return s.byKnownKeys(token, time.Now())
}

var errUnknownSigner = problem.Unauthenticated.New("the token is not signed by a current key of this gateway's issuer; get a new one there")

func (s *settings) byKnownKeys(token string, now time.Time) (*Caller, error) {
	if s.tokens == nil {
		return nil, problem.Unauthenticated.New("this gateway no longer accepts tokens; use a key")
	}
	keys := s.tokens.issuer.state.Load().keys
	known, ok := s.tokens.verified.Get(token)
	if !ok || known.signedBy != keys {
		token = strings.Clone(token) // It may be a slice of a far longer URL.
		caller, err := s.verify(token, keys, now)
		if err != nil {
			return nil, err
		}
		known = verifiedToken{caller, keys}
		s.tokens.verified.Add(token, known)
	}
	if !now.Before(known.caller.expires) {
		return nil, known.caller.expired()
	}
	return known.caller, nil
}

// verify checks all but the expiry. Its errors quote nothing from the token.
func (s *settings) verify(token string, keys *keySet, now time.Time) (*Caller, error) {
	refuse := problem.Unauthenticated.New
	if len(token) > maxTokenBytes {
		return nil, refuse("the token is longer than %d bytes; have the issuer put fewer claims in it", maxTokenBytes)
	}
	signed, err := jose.ParseSignedCompact(token, algorithms)
	if err != nil {
		return nil, refuse("the token is not a JWT signed with one of %v", algorithms)
	}
	payload, ok := keys.verify(signed)
	if !ok {
		return nil, errUnknownSigner
	}
	audienceClaim := cmp.Or(s.tokens.AudienceClaim, "aud")
	var standard jwt.Claims
	var claims map[string]json.RawMessage
	switch {
	case json.Unmarshal(payload, &claims) != nil || json.Unmarshal(payload, &standard) != nil:
		return nil, refuse("the token's claims are malformed")
	case standard.Issuer != s.tokens.Issuer:
		return nil, refuse("the token's issuer (iss) is not %s", s.tokens.Issuer)
	case !slices.Contains(claimValues(claims, audienceClaim), s.tokens.Audience):
		return nil, refuse("the token is for another audience (%s); ask the issuer for one for %q", audienceClaim, s.tokens.Audience)
	case standard.Expiry == nil || standard.Subject == "":
		return nil, refuse("the token must have an expiry (exp) and a subject (sub)")
	case standard.NotBefore.Time().After(now.Add(clockSkew)):
		return nil, refuse("the token is not valid yet (nbf); check the clocks of the issuer and the gateway")
	}
	access, unusableClaim := s.tokens.accessOf(claims)
	caller := s.newCaller("oidc:"+standard.Subject, access, func(s *settings) (*Caller, error) {
		return s.byKnownKeys(token, time.Now())
	})
	caller.expires, caller.unusableClaim = standard.Expiry.Time(), unusableClaim
	return caller, nil
}

// accessOf joins the grants of the entries that match. Each limit is that of
// the first of them to set it.
func (o *OIDC) accessOf(claims map[string]json.RawMessage) (access Access, unusableClaim string) {
	for _, entry := range o.Claims {
		if slices.Contains(claimValues(claims, entry.Claim), entry.Value) {
			for _, grant := range entry.Grants {
				if grant, unusable := grant.forClaims(entry, claims); unusable == "" {
					access.Grants = append(access.Grants, grant)
				} else {
					unusableClaim = unusable
				}
			}
			access.Limits = access.Limits.or(entry.Limits)
		}
	}
	return access, unusableClaim
}

// claimOf returns a claim, or nil. Dots in the name lead into objects, unless a claim
// has that very name, as those named by URLs do.
func claimOf(claims map[string]json.RawMessage, name string) json.RawMessage {
	if raw, ok := claims[name]; ok {
		return raw
	}
	outer, rest, _ := strings.Cut(name, ".")
	var inner map[string]json.RawMessage
	if json.Unmarshal(claims[outer], &inner) != nil {
		return nil
	}
	return claimOf(inner, rest)
}

// claimValues returns a claim as a list of texts.
func claimValues(claims map[string]json.RawMessage, name string) []string {
	raw := claimOf(claims, name)
	if raw == nil {
		return nil
	}
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil {
		items = append(items, raw)
	}
	var values []string
	for _, item := range items {
		text := string(item) // true or 42 stays as it is written
		_ = json.Unmarshal(item, &text)
		values = append(values, text)
	}
	if name == "scope" || name == "scp" {
		return strings.Fields(strings.Join(values, " ")) // RFC 8693, section 4.2
	}
	return values
}
