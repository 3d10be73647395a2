package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"
	"time"
)

// Whatever stands beside a signature in its header, it passes for its own body and time, and for no other.
func FuzzSignatureHeader(f *testing.F) {
	f.Add([]byte(`{"id":"e"}`), "v1=00,v0=11,t=1", int16(300))
	f.Add([]byte(nil), "v1a,AAAA v1,", int16(-301))
	key, now := []byte("key"), time.Unix(1_800_000_000, 0)
	f.Fuzz(func(t *testing.T, body []byte, others string, age int16) {
		at := fmt.Sprint(now.Unix() - int64(age))
		sign := func(preamble string) []byte {
			mac := hmac.New(sha256.New, key)
			mac.Write(append([]byte(preamble), body...))
			return mac.Sum(nil)
		}
		for name, signature := range map[string]string{
			"github":            fmt.Sprintf("sha256=%x", sign("")),
			"stripe":            fmt.Sprintf("%s,t=%s,v1=%x", others, at, sign(at+".")),
			"standard-webhooks": others + " v1," + base64.StdEncoding.EncodeToString(sign("m1."+at+".")),
		} {
			v := &Verifier{scheme: schemes[name]}
			v.keys.Store(&[][]byte{[]byte("old"), key})
			passes := func(signature string, body []byte) bool {
				h := http.Header{v.header: {signature}, "Webhook-Id": {"m1"}, "Webhook-Timestamp": {at}}
				_, err := v.Verify(h, body)
				return v.CheckHeaders(h, now) == nil && err == nil
			}
			if want := name == "github" || -300 <= age && age <= 300; passes(signature, body) != want {
				t.Errorf("%s: want %v for %q at an age of %d s", name, want, signature, age)
			}
			if passes(signature, append([]byte(" "), body...)) || passes(others, body) {
				t.Errorf("%s: another body, or %q alone, has passed", name, others)
			}
		}
	})
}
