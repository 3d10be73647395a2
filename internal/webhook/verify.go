// Package webhook checks the signatures of the senders of webhooks, and finds their delivery ids.
package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"nullgate/internal/codec"
	"nullgate/internal/problem"
)

// tolerance is how far a signed time may be from now, as Stripe's and the Standard Webhooks libraries have it.
const tolerance = 5 * time.Minute

// delivery is what a request says of itself, before it has been checked.
type delivery struct {
	preamble   string   // what is signed ahead of the body
	signatures []string // any of which will do
	time       string   // in Unix seconds, if the scheme signs one
}

// scheme is one sender's way of signing.
type scheme struct {
	header string // that has the signature
	digest func() hash.Hash
	decode func(string) ([]byte, error) // a signature
	read   func(h http.Header, signature string) delivery
	timed  bool
	// key, if set, makes the key of a secret.
	key func(secret string) ([]byte, error)
	// The delivery id is in one of these, if the sender has any.
	idHeader string
	idField  *codec.Pointer
}

func afterPrefix(prefix string) func(http.Header, string) delivery {
	return func(_ http.Header, header string) (d delivery) {
		if signature, ok := strings.CutPrefix(header, prefix); ok && signature != "" {
			d.signatures = []string{signature}
		}
		return d
	}
}

var stripeID, _ = codec.ParsePointer("/id")

var schemes = map[string]scheme{
	"github": {header: "X-Hub-Signature-256", digest: sha256.New, decode: hex.DecodeString, read: afterPrefix("sha256="), idHeader: "X-GitHub-Delivery"},
	"stripe": {header: "Stripe-Signature", digest: sha256.New, decode: hex.DecodeString, read: readStripe, timed: true, idField: stripeID},
	"standard-webhooks": {
		header: "Webhook-Signature", digest: sha256.New, decode: base64.StdEncoding.DecodeString, read: readStandard, timed: true,
		key: func(secret string) ([]byte, error) {
			return codec.DecodeBase64([]byte(strings.TrimPrefix(secret, "whsec_")))
		}, idHeader: "Webhook-Id",
	},
}

// readStripe reads t=TIME,v1=HEX,v1=HEX. Other versions are ignored, so that none can be a downgrade.
func readStripe(_ http.Header, header string) (d delivery) {
	for item := range strings.SplitSeq(header, ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(item), "="); name {
		case "t":
			d.time, d.preamble = value, value+"."
		case "v1":
			d.signatures = append(d.signatures, value)
		}
	}
	return d
}

// readStandard reads "v1,BASE64 v1,BASE64".
func readStandard(h http.Header, header string) (d delivery) {
	d.time = h.Get("Webhook-Timestamp")
	d.preamble = h.Get("Webhook-Id") + "." + d.time + "."
	for item := range strings.FieldsSeq(header) {
		if signature, ok := strings.CutPrefix(item, "v1,"); ok {
			d.signatures = append(d.signatures, signature)
		}
	}
	return d
}

// Verifier checks one hook's requests. It is safe for concurrent use.
type Verifier struct {
	scheme
	SecretFile string
	keys       atomic.Pointer[[][]byte]
}

// CheckHeaders refuses what no body could mend, so that none need be read.
func (v *Verifier) CheckHeaders(h http.Header, now time.Time) error {
	d := v.read(h, h.Get(v.header))
	if len(d.signatures) == 0 {
		return problem.BadSignature.New("the request has no signature, in its sender's form, in the header %s; give the sender the hook's secret", v.header)
	}
	if seconds, err := strconv.ParseInt(d.time, 10, 64); v.timed && (err != nil || now.Sub(time.Unix(seconds, 0)).Abs() > tolerance) {
		return problem.BadSignature.New("the signature's timestamp is missing, or more than %v from the gateway's clock; have the sender sign it anew, and check both clocks", tolerance)
	}
	return nil
}

// Verify checks the signature of a request whose headers have passed. It returns the delivery id, or "".
func (v *Verifier) Verify(h http.Header, body []byte) (id string, _ error) {
	d := v.read(h, h.Get(v.header))
	for _, key := range *v.keys.Load() {
		mac := hmac.New(v.digest, key)
		mac.Write([]byte(d.preamble))
		mac.Write(body)
		sum := mac.Sum(nil)
		for _, text := range d.signatures {
			if signature, err := v.decode(text); err == nil && hmac.Equal(signature, sum) {
				return v.deliveryID(h, body), nil
			}
		}
	}
	return "", problem.BadSignature.New("the signature in %s is not that of this body under the hook's secret; check the secret, and that nothing on the way rewrites the body", v.header)
}

func (v *Verifier) deliveryID(h http.Header, body []byte) string {
	if v.idField != nil {
		return string(v.idField.Find(body))
	}
	return h.Get(v.idHeader)
}

// HasIDs reports whether the sender's deliveries should have ids.
func (v *Verifier) HasIDs() bool { return v.idField != nil || v.idHeader != "" }
