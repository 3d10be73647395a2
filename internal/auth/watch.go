package auth

import (
	"context"
	"time"
)

// watch is a long request, whose right to go on is reviewed.
type watch struct {
	caller *Caller
	still  func(*Caller) error
	cancel context.CancelCauseFunc
}

// Watch returns a context that ends, with a problem as its cause, when the
// caller's credential expires or is withdrawn, or when still fails for the
// caller as new settings have it. Still must be quick and safe to call from any
// goroutine. Call release when the request ends; for the anonymous caller it
// does nothing, and the context is ctx itself.
func (c *Caller) Watch(ctx context.Context, still func(*Caller) error) (_ context.Context, release context.CancelFunc) {
	if c == anonymous {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	w := &watch{c, still, cancel}
	c.auth.watches.Store(w, nil)
	w.review() // The settings may have changed since Authenticate.

	var expiry *time.Timer
	if !c.expires.IsZero() {
		expiry = time.AfterFunc(time.Until(c.expires), func() { cancel(c.expired()) })
	}
	return ctx, func() {
		c.auth.watches.Delete(w)
		if expiry != nil {
			expiry.Stop()
		}
		cancel(nil)
	}
}

func (a *Authenticator) reviewWatches() {
	for w := range a.watches.Range {
		w.(*watch).review()
	}
}

func (w *watch) review() {
	caller, err := w.caller.renew(w.caller.auth.current.Load())
	if err == nil {
		err = w.still(caller)
	}
	if err != nil {
		w.cancel(err)
	}
}
