package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/sync/singleflight"

	"nullgate/internal/reload"
)

const (
	// minFetchGap spares the issuer, whatever tokens callers make up.
	minFetchGap = 5 * time.Second
	// maxKeyAge is when keys are fetched again, to learn of withdrawn ones.
	maxKeyAge        = 5 * time.Minute
	maxDocumentBytes = 1 << 20
)

// issuer knows an OIDC issuer's signing keys. It fetches them only for a
// request, and keeps the last ones while the issuer is down.
type issuer struct {
	url string
	// changed is called when the keys have.
	changed func()
	// download is a field so that tests of timing need no network.
	download func(url, caFile string) (*keySet, error)
	fetching singleflight.Group
	state    atomic.Pointer[issuerState]
}

type issuerState struct {
	keys  *keySet   // the same pointer while the keys are the same
	asked time.Time // when the last fetch ended
	err   error     // how
}

type keySet []jose.JSONWebKey

func newIssuer(url string, changed func()) *issuer {
	i := &issuer{url: url, changed: changed, download: downloadKeys}
	i.state.Store(&issuerState{keys: &keySet{}})
	return i
}

// keepFresh renews old keys behind a busy gateway's requests. After a quiet
// spell it waits, or a key withdrawn long ago would work once more.
func (i *issuer) keepFresh(ctx context.Context, caFile string, now time.Time) {
	switch age := now.Sub(i.state.Load().asked); {
	case age > 2*maxKeyAge:
		_ = i.await(ctx, caFile) // The old keys will do.
	case age > maxKeyAge:
		i.fetch(caFile)
	}
}

// await returns the outcome of a fetch, which may be one that has just ended.
func (i *issuer) await(ctx context.Context, caFile string) error {
	select {
	case result := <-i.fetch(caFile):
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (i *issuer) fetch(caFile string) <-chan singleflight.Result {
	return i.fetching.DoChan("", func() (any, error) {
		old := i.state.Load()
		if time.Since(old.asked) < minFetchGap {
			return nil, old.err
		}
		keys, err := i.download(i.url, caFile)
		if err != nil || reflect.DeepEqual(keys, old.keys) {
			keys = old.keys
		}
		i.state.Store(&issuerState{keys, time.Now(), err})
		if keys != old.keys {
			i.changed()
		}
		return nil, err
	})
}

// verify returns the payload if one of the keys signed it.
func (keys *keySet) verify(signed *jose.JSONWebSignature) (payload []byte, ok bool) {
	header := signed.Signatures[0].Header
	for _, key := range *keys {
		if cmp.Or(header.KeyID, key.KeyID) != key.KeyID || cmp.Or(key.Algorithm, header.Algorithm) != header.Algorithm {
			continue
		}
		if payload, err := signed.Verify(key); err == nil {
			return payload, true
		}
	}
	return nil, false
}

// downloadKeys follows OpenID Connect Discovery 1.0, section 4.
func downloadKeys(issuerURL, caFile string) (*keySet, error) {
	client, err := reload.IssuerClient(caFile)
	if err != nil {
		return nil, err
	}
	var discovery struct {
		Issuer  string `json:"issuer"`
		KeysURL string `json:"jwks_uri"`
	}
	if err := getJSON(client, strings.TrimSuffix(issuerURL, "/")+"/.well-known/openid-configuration", &discovery); err != nil {
		return nil, err
	}
	if discovery.Issuer != issuerURL {
		return nil, fmt.Errorf("auth.oidc.issuer is %q, but the issuer calls itself %q; they must be the same", issuerURL, discovery.Issuer)
	}
	if err := requireHTTPS(discovery.KeysURL); err != nil {
		return nil, fmt.Errorf("the issuer's jwks_uri: %w", err)
	}
	var published struct{ Keys []json.RawMessage }
	if err := getJSON(client, discovery.KeysURL, &published); err != nil {
		return nil, err
	}
	if published.Keys == nil {
		return nil, fmt.Errorf("%s is not a key set", discovery.KeysURL)
	}
	var keys keySet
	for _, raw := range published.Keys {
		// Keys of unknown types are passed over: RFC 7517, section 5.
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	return &keys, nil
}

func getJSON(client *http.Client, url string, into any) error {
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxDocumentBytes)).Decode(into); err != nil {
		return fmt.Errorf("reading %s: %w", url, err)
	}
	return nil
}

// requireHTTPS allows plain HTTP only on loopback: whoever can alter the keys
// on their way can sign tokens.
func requireHTTPS(address string) error {
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		loopback := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
		if u.Scheme == "https" || u.Scheme == "http" && loopback {
			return nil
		}
	}
	return fmt.Errorf("%q must be an https:// URL, or an http:// one on loopback", address)
}
