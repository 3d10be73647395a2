//go:build kafka

package faults

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAReaderTellsAKilledGatewayFromAnEmptyPage(t *testing.T) {
	for name, c := range map[string]struct {
		reply   http.HandlerFunc
		refused bool
	}{
		"no reply":     {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, false},
		"an empty 200": {func(http.ResponseWriter, *http.Request) {}, true},
	} {
		server := httptest.NewServer(c.reply)
		addr := server.Listener.Addr().String()
		r := &reader{network: newNetwork([gateways]string{addr, addr}), random: rand.New(rand.NewPCG(1, 2)), cursor: "earliest"}
		err := r.pages(t.Context())
		if _, refused := errors.AsType[refusal](err); refused != c.refused || r.cursor != "earliest" {
			t.Errorf("after %s, the error is %v and the cursor %q", name, err, r.cursor)
		}
		server.Close()
	}
}
