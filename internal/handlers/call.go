package handlers

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/go-chi/chi/v5"

	"nullgate/internal/auth"
	"nullgate/internal/metrics"
)

// call is one request and its reply. As the http.ResponseWriter, it counts what is sent.
type call struct {
	http.ResponseWriter
	control *http.ResponseController
	r       *http.Request
	server  *Server
	route   *route
	series  *metrics.Route
	started time.Time

	id           string // for the access log
	caller       *auth.Caller
	topic, group string
	query        query
	body         body

	deadlineSet time.Duration // for writing, after the start

	status  int
	sent    int
	problem string // its code
	// abort has the connection cut, which is how a client learns that a reply
	// with status 200 is incomplete.
	abort bool
}

func (c *call) WriteHeader(status int) {
	c.status = status
	c.series.Answered(status, time.Since(c.started))
	c.ResponseWriter.WriteHeader(status)
}

func (c *call) Write(p []byte) (int, error) {
	if c.status == 0 {
		c.WriteHeader(http.StatusOK)
	}
	n, err := c.ResponseWriter.Write(p)
	c.sent += n
	c.series.Sent.Add(float64(n))
	return n, err
}

func (c *call) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (s *Server) endpoint(route route) http.HandlerFunc {
	series, logged := s.Metrics.Route(route.method, route.pattern), s.Settings.AccessLog && !route.isProbe()
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{ResponseWriter: w, control: http.NewResponseController(w), r: r, server: s, route: &route, series: series, started: time.Now()}
		c.body.start(c)
		if logged {
			c.identify()
		}
		if err := c.run(); err != nil {
			c.fail(err)
		}
		c.body.linger()
		if logged {
			c.logAccess()
		}
		if c.abort {
			panic(http.ErrAbortHandler)
		}
	}
}

// run is the one way to a route's handler.
func (c *call) run() (err error) {
	s := c.server
	c.topic, c.group = c.pathValue("topic"), c.pathValue("group")
	c.query.parse(c.r.URL.RawQuery, s.Settings.Topics, c.topic)
	if c.r.Method == "GET" && c.route.pattern == topicPath+"/stream" {
		c.group, _ = c.query.given("group")
	}
	if err := s.guard.check(c); err != nil {
		return err
	}
	if c.streamIsOver() {
		c.WriteHeader(http.StatusNoContent)
		return nil
	}
	if c.route.permit == nil {
		return c.route.serve(c)
	}
	token, _ := c.query.given("access_token")
	if c.caller, err = s.Auth.Authenticate(c.r, token); err != nil {
		return err
	}
	if err := c.caller.AdmitRequest(); err != nil {
		return err
	}
	if err := c.route.permit(c.caller, c); err != nil {
		return err
	}
	return c.route.serve(c)
}

// pathValue returns a part of the path, unescaped.
func (c *call) pathValue(name string) string {
	value := chi.URLParam(c.r, name)
	if c.r.URL.RawPath != "" { // then that is what was routed
		value, _ = url.PathUnescape(value) // net/http has checked it
	}
	return value
}

// streamCost is what an idle stream takes: its goroutines, buffers and state.
const streamCost = 32 << 10

// hold makes the call a long one. It counts as an open stream, and its context
// ends, with a problem as the cause, when era does or the caller loses its right.
func (c *call) hold(ctx, era context.Context) (_ context.Context, release func(), _ error) {
	if era.Err() != nil {
		return nil, nil, context.Cause(era)
	}
	closeStream, err := c.caller.OpenStream()
	if err != nil {
		return nil, nil, err
	}
	lease := c.server.Budget.Lease()
	if err := lease.Take(streamCost); err != nil {
		closeStream()
		return nil, nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	leaveEra := context.AfterFunc(era, func() { cancel(context.Cause(era)) })
	ctx, unwatch := c.caller.Watch(ctx, func(now *auth.Caller) error { return c.route.permit(now, c) })
	open := c.series.Streams()
	open.Inc()
	return ctx, func() {
		open.Dec()
		unwatch()
		leaveEra()
		cancel(nil)
		lease.Release()
		closeStream()
	}, nil
}
