// Package handlers is the HTTP API: routes, parameters and statuses. Records
// are written by package ingest and read by package stream.
package handlers

import (
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"

	"nullgate/internal/auth"
	"nullgate/internal/problem"
)

// route is one operation. Every route passes through Server.endpoint, which
// authenticates the caller and asks permit before serve runs.
type route struct {
	method, pattern string
	permit          permit
	serve           func(*call) error
}

// isProbe is true of the routes that a kubelet polls, which are not callers' traffic.
func (r *route) isProbe() bool { return r.pattern == "/healthz" || r.pattern == "/readyz" }

// permit says whether a caller may make a call. Streams ask again after a reload.
type permit func(*auth.Caller, *call) error

const (
	topicPath = "/v1/topics/{topic}"
	groupPath = topicPath + "/groups/{group}"
	keyPath   = topicPath + "/keys/*"
)

// public is the permit of routes that need no caller at all.
var public permit

func (s *Server) apiRoutes() []route {
	return []route{
		{"POST", topicPath + "/records", mayWrite, s.produce},
		{"POST", topicPath + "/stream", mayWrite, s.upload},
		{"PUT", keyPath, may(auth.Produce), s.writeKey},
		{"DELETE", keyPath, may(auth.Delete), s.writeKey},

		{"GET", topicPath + "/stream", mayRead, s.stream},
		{"GET", topicPath + "/records", may(auth.Consume), s.page},
		{"GET", topicPath + "/snapshot", may(auth.Consume), s.snapshot},
		{"GET", keyPath, may(auth.Consume), s.getKey},
		{"GET", groupPath, mayRead, s.describeGroup},
		{"POST", groupPath + "/ack", mayRead, s.ack},

		{"GET", "/v1/topics", anyCaller, s.listTopics},
		{"GET", topicPath, maySee, s.describeTopic},
		{"PUT", topicPath, may(auth.Admin), s.createTopic},

		{"POST", "/topics/{topic}", mayWrite, s.produceV2},
		{"POST", "/topics/{topic}/partitions/{partition}", mayWrite, s.produceV2},
		{"GET", "/v3/clusters", anyCaller, s.listClustersV3},
		{"GET", "/v3/clusters/{cluster}", anyCaller, s.describeClusterV3},
		{"POST", "/v3/clusters/{cluster}/topics/{topic}/records", mayWrite, s.produceV3},
		{"GET", "/kafka/v3/clusters", anyCaller, s.listClustersV3},
		{"GET", "/kafka/v3/clusters/{cluster}", anyCaller, s.describeClusterV3},
		{"POST", "/kafka/v3/clusters/{cluster}/topics/{topic}/records", mayWrite, s.produceV3},

		{"GET", "/openapi.yaml", public, s.openAPI},
		{"GET", "/", public, s.console},
		{"GET", "/console/*", public, s.console},
	}
}

func (s *Server) opsRoutes(metrics permit) []route {
	return []route{
		{"GET", "/healthz", public, s.health},
		{"GET", "/readyz", public, s.readiness},
		{"GET", "/metrics", metrics, s.scrape},
	}
}

func anyCaller(*auth.Caller, *call) error { return nil }

func mayAdminister(caller *auth.Caller, _ *call) error { return caller.RequireAdmin() }

func may(action auth.Action) permit {
	return func(caller *auth.Caller, c *call) error { return caller.Require(action, c.topic) }
}

// mayWrite lets in a caller with either action; ingest then checks each record.
func mayWrite(caller *auth.Caller, c *call) error {
	if caller.Can(auth.Delete, c.topic) {
		return nil
	}
	return caller.Require(auth.Produce, c.topic)
}

func mayRead(caller *auth.Caller, c *call) error {
	if c.group != "" {
		return caller.RequireGroup(c.topic, c.group)
	}
	return caller.Require(auth.Consume, c.topic)
}

func maySee(caller *auth.Caller, c *call) error {
	if caller.Sees(c.topic) {
		return nil
	}
	return caller.Require(auth.Consume, c.topic)
}

// API returns the routes of --listen.
func (s *Server) API() chi.Router {
	routes := s.apiRoutes()
	if s.Settings.OpsListen == "" {
		routes = append(routes, s.opsRoutes(mayAdminister)...)
	}
	return s.router(routes, s.guard.cors...)
}

// Ops returns the routes of --ops-listen, which Prometheus and the kubelet
// reach by any name and without credentials.
func (s *Server) Ops() chi.Router {
	ops := *s
	ops.guard.anyHost = true
	return ops.router(ops.opsRoutes(public))
}

func (s *Server) router(routes []route, middleware ...func(http.Handler) http.Handler) chi.Router {
	router := chi.NewRouter()
	router.Use(middleware...)
	for _, r := range routes {
		router.Method(r.method, r.pattern, s.endpoint(r))
		if r.method == "GET" && (r.permit == nil || r.pattern == keyPath) {
			router.Method("HEAD", r.pattern, s.endpoint(r))
		}
	}
	unrouted := s.endpoint(route{"other", "other", public, func(c *call) error { return noRoute(router, c) }})
	router.NotFound(unrouted)
	router.MethodNotAllowed(unrouted)
	return router
}

func noRoute(router chi.Router, c *call) error {
	var allowed []string
	for _, method := range []string{"GET", "HEAD", "POST", "PUT", "DELETE"} {
		if router.Match(chi.NewRouteContext(), method, c.r.URL.EscapedPath()) {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		return problem.RouteNotFound.New("there is no route %.100q; records are at /v1/topics/TOPIC/records, and /openapi.yaml lists the rest", c.r.URL.Path)
	}
	c.Header().Set("Allow", strings.Join(allowed, ", "))
	return problem.MethodNotAllowed.New("this path takes %s, not %.20s; with curl, choose by -X", strings.Join(allowed, " or "), c.r.Method)
}
