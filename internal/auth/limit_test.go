package auth

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"nullgate/internal/problem"
	"nullgate/test/pki"
)

func limited(t *testing.T, err error, seconds int) {
	t.Helper()
	if !errors.Is(err, problem.RateLimited) || problem.From(err).Members["retry_after"] != seconds {
		t.Errorf("got %v, want to be told to retry after %d s", err, seconds)
	}
}

func admitted(c *Caller) (n int) {
	for n < 1000 && c.AdmitRequest() == nil {
		n++
	}
	return n
}

func TestRequestLimitsAreEachCallersOwnAndSurviveAReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := keys(keyEntry("a", readAll), keyEntry("b", readAll), keyEntry("big", "limits: {requests_per_second: 30}, "+readAll)) +
			"limits: {requests_per_second: 10}"
		a := start(t, config)
		check := func(name string, want int) {
			t.Helper()
			if got := admitted(login(t, a, name+"-secret")); got != want {
				t.Errorf("%s got %d requests, want %d", name, got, want)
			}
		}
		check("a", 10)
		check("b", 10)
		check("big", 30)
		limited(t, login(t, a, "a-secret").AdmitRequest(), 1)
		ok(t, update(a, config))
		check("a", 0)
		time.Sleep(time.Second / 2)
		check("a", 5)
		time.Sleep(time.Hour)
		check("a", 10)
	})
}

func TestTokensOfOneSubjectShareTheirLimits(t *testing.T) {
	inFakeTime(t, func(t *testing.T, a *Authenticator, issuer *pki.Issuer) {
		ok(t, update(a, oidcConfig(issuer, "{claim: sub, value: bob, limits: {requests_per_second: 7}, "+readAll+"}", everyToken)+"limits: {requests_per_second: 3}"))
		var got []int
		for i, subject := range []string{"alice", "alice", "bob"} {
			got = append(got, admitted(login(t, a, issuer.Token(pki.Claims{"sub": subject, "jti": fmt.Sprint(i)}))))
		}
		if fmt.Sprint(got) != "[3 0 7]" {
			t.Errorf("admitted %v, want [3 0 7]", got)
		}
	})
}

func TestLargeBodyPassesAndIsWaitedOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := login(t, start(t, keys(keyEntry("a", readAll))+"limits: {bytes_per_second: 1KiB}"), "a-secret")
		ok(t, errors.Join(c.AdmitBytes(512), c.AdmitBytes(10<<10), c.AdmitBytes(0)))
		limited(t, c.AdmitBytes(1), 10)
		time.Sleep(9 * time.Second)
		limited(t, c.AdmitBytes(1), 1)
		time.Sleep(time.Second)
		ok(t, c.AdmitBytes(10<<10))
	})
}

func TestUploadIsPaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := login(t, start(t, keys(keyEntry("a", readAll))+"limits: {bytes_per_second: 1000}"), "a-secret")
		began := time.Now()
		for range 4 {
			ok(t, c.PaceBytes(t.Context(), 2500))
		}
		if took := time.Since(began); took != 9*time.Second {
			t.Errorf("10,000 bytes took %v, want 9s after the first second's allowance", took)
		}
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, problem.Draining)
		defer cancel()
		fails(t, c.PaceBytes(ctx, 1e6), problem.Draining, "")
	})
}

func TestStreamLimitCountsThoseOpenedBeforeIt(t *testing.T) {
	config := keys(keyEntry("a", readAll))
	a := start(t, config)
	open := func() (func(), error) { return login(t, a, "a-secret").OpenStream() }
	first, err := open()
	ok(t, errors.Join(err, update(a, config+"limits: {streams: 2}")))
	second, err := open()
	ok(t, err)
	_, err = open()
	limited(t, err, 5)

	first()
	first()
	third, err := open()
	ok(t, err)
	_, err = open()
	limited(t, err, 5)
	second()
	third()
	if len(a.usage.streams) != 0 {
		t.Errorf("closed streams left %v", a.usage.streams)
	}
}

func TestMetersAreBounded(t *testing.T) {
	u := newUsage()
	for i := range maxMeters + 10 {
		u.spend(meter{fmt.Sprint(i), "requests", 1}, 1)
	}
	if got := u.paidUntil.Len(); got != maxMeters {
		t.Errorf("holds %d meters, want %d", got, maxMeters)
	}
}
