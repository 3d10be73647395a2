package auth

import (
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"nullgate/internal/problem"
	"nullgate/test/pki"
)

// stream watches the caller as a reader of the topic orders.
func stream(t *testing.T, c *Caller) context.Context {
	ctx, release := c.Watch(t.Context(), func(c *Caller) error { return c.Require(Consume, "orders") })
	t.Cleanup(release)
	return ctx
}

func TestReloadEndsOnlyTheStreamsThatLostAccess(t *testing.T) {
	a := start(t, keys(keyEntry("kept", readAll), keyEntry("gone", readAll), keyEntry("narrowed", readAll), keyEntry("hook", "in_url: true, "+readAll)))
	hook, err := a.Authenticate(request(""), "hook-secret")
	ok(t, err)
	late := login(t, a, "gone-secret")
	kept, gone, narrowed, inURL := stream(t, login(t, a, "kept-secret")), stream(t, late), stream(t, login(t, a, "narrowed-secret")), stream(t, hook)

	ok(t, update(a, keys(keyEntry("kept", readAll), keyEntry("narrowed", "grants: [{topics: [users], actions: [consume]}]"), keyEntry("hook", readAll))))
	ok(t, kept.Err())
	fails(t, context.Cause(gone), problem.Unauthenticated, "withdrawn")
	fails(t, context.Cause(stream(t, late)), problem.Unauthenticated, "withdrawn")
	fails(t, context.Cause(narrowed), problem.Forbidden, "no grant of consume")
	fails(t, context.Cause(inURL), problem.Unauthenticated, "may not come in a URL")
}

func TestReloadReachesCachedTokensAndCertificates(t *testing.T) {
	const certificates = "certificates: [{subject: CN=app, " + readAll + "}]"
	for _, test := range []struct {
		old, new string
		kind     problem.Kind
	}{
		{`["*"]`, "[users]", problem.Forbidden},
		{"audience: " + pki.Audience, "audience: other", problem.Unauthenticated},
		{"oidc:", "#", problem.Unauthenticated},
	} {
		inFakeTime(t, func(t *testing.T, a *Authenticator, issuer *pki.Issuer) {
			config, token := oidcConfig(issuer, everyToken)+certificates, issuer.Token(nil)
			byToken := stream(t, login(t, a, token))
			ok(t, update(a, config))
			holder, err := a.Authenticate(showing(pki.NewCA(t).Client("app")), "")
			ok(t, errors.Join(err, byToken.Err()))
			byCertificate := stream(t, holder)

			ok(t, update(a, strings.NewReplacer(test.old, test.new, "CN=app", "CN=other").Replace(config)))
			fails(t, context.Cause(byToken), test.kind, "")
			fails(t, context.Cause(byCertificate), problem.Unauthenticated, "CN=app, is not in auth.certificates")
			if c, err := a.Authenticate(request("Bearer "+token), ""); err == nil && c.Can(Consume, "orders") {
				t.Errorf("the token still works with %s", test.new)
			}
		})
	}
}

func TestExpiryEndsStreamsAndRequests(t *testing.T) {
	inFakeTime(t, func(t *testing.T, a *Authenticator, issuer *pki.Issuer) {
		ok(t, update(a, oidcConfig(issuer, everyToken)+"certificates: [{subject: CN=app, "+readAll+"}]"))
		cert := pki.NewCA(t).Sign(&x509.Certificate{Subject: pkix.Name{CommonName: "app"}, NotAfter: time.Now().Add(2 * time.Hour)})
		for _, r := range []*http.Request{request("Bearer " + issuer.Token(nil)), showing(cert)} {
			c, err := a.Authenticate(r, "")
			ok(t, err)
			ctx := stream(t, c)
			time.Sleep(time.Hour - time.Second)
			ok(t, ctx.Err())
			time.Sleep(time.Second)
			synctest.Wait()
			fails(t, context.Cause(ctx), problem.Unauthenticated, "expired at")
			_, err = a.Authenticate(r, "")
			fails(t, err, problem.Unauthenticated, "expired at")
		}
	})
}

func TestWatchesHoldNoGoroutinesAndLeaveNothing(t *testing.T) {
	inFakeTime(t, func(t *testing.T, a *Authenticator, issuer *pki.Issuer) {
		c, before := login(t, a, issuer.Token(nil)), runtime.NumGoroutine()
		t.Cleanup(func() {
			for range a.watches.Range {
				t.Fatal("a released watch is still held")
			}
		})
		for range 10_000 {
			stream(t, c)
		}
		if more := runtime.NumGoroutine() - before; more > 100 {
			t.Errorf("10,000 watches took %d goroutines", more)
		}
	})
}
