// Package handlers is the HTTP API: routes, parameters and statuses. Records
// are written by package ingest, and read by packages stream and table.
package handlers

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"

	"nullgate/internal/auth"
	"nullgate/internal/param"
	"nullgate/internal/problem"
	"nullgate/internal/restproxy"
)

// route is one operation. Every route passes through Server.endpoint, which
// authenticates the caller and asks permit before serve runs.
type route struct {
	method, pattern string
	permit          permit
	serve           func(*call) error
	params          param.Set
	traits          trait
	// restProxyType is set on REST Proxy's routes, whose errors have its shape and this type.
	restProxyType []string
}

type trait uint

const (
	probe       trait = 1 << iota // a kubelet polls it, which is not callers' traffic
	eventStream                   // an EventSource may call it
	withHead                      // it answers HEAD too
	conditional                   // it honours If-Match and If-None-Match
	signed                        // its signature is its credential, whatever the host or the origin
	anyQuery                      // its parameters are not ours to judge
)

func on(method, pattern string, permit permit, serve func(*call) error, params ...param.Set) route {
	return route{method: method, pattern: pattern, permit: permit, serve: serve, params: append(slices.Concat(params...), accessToken.Spec)}
}

func (r route) with(traits trait) route {
	r.traits |= traits
	return r
}

// byPost is the same read with its start in a body. A POST to the read's own path is a write.
func (r route) byPost() route {
	r.method, r.pattern, r.serve = "POST", r.pattern+"/read", fromInBody(r.serve)
	return r
}

func (r *route) is(t trait) bool { return r.traits&t != 0 }

// permit says whether a caller may make a call. Streams ask again after a reload.
type permit func(*auth.Caller, *call) error

const (
	topicPath  = "/v1/topics/{topic}"
	groupPath  = topicPath + "/groups/{group}"
	uploadPath = topicPath + "/stream"
	keyPath    = topicPath + "/keys/*"
)

// public is the permit of routes that need no caller at all.
var public permit

func (s *Server) apiRoutes() []route {
	stream := on("GET", topicPath+"/stream", mayRead, s.stream, streamParams, logParams, param.SetOf(follow, partitions, group, maxUnacked)).with(eventStream)
	page := on("GET", topicPath+"/records", may(auth.Consume), s.page, readParams, logParams, param.SetOf(pageLimit, partitions, groupOfPage))
	snapshot := on("GET", topicPath+"/snapshot", may(auth.Consume), s.snapshot, streamParams, param.SetOf(followTable, partitions)).with(eventStream)
	multiTopic := on("GET", "/v1/stream", s.mayReadAll, s.multiTopicStream, streamParams, logParams, param.SetOf(follow, topics)).with(eventStream)
	return append([]route{
		on("POST", topicPath+"/records", mayWrite, s.produce, bodyParams, param.SetOf(atomically, dryRun, results)),
		on("POST", uploadPath, mayWrite, s.upload, bodyParams, param.SetOf(dryRun, progress)),
		on("POST", topicPath+"/columns", mayWrite, s.columns, param.SetOf(csvSeparator, charset)),
		on("GET", topicPath+"/receipts/{idempotency_key}", mayWrite, s.receipt),
		on("POST", topicPath+"/erase", s.mayErase, s.erase, pathKeyParams, param.SetOf(keyColumn, csvSeparator, charset, partitioner, missing, dryRun, progress)),
		on("POST", "/v1/hooks/{name}", public, s.receiveHook, param.SetOf(dryRun)).with(signed),
		on("PUT", keyPath, mayWriteKey(auth.Produce), s.writeKey, pathKeyParams, placementParams, valueParams, param.SetOf(keepHeaders)).with(conditional),
		on("DELETE", keyPath, mayWriteKey(auth.Delete), s.writeKey, pathKeyParams, placementParams).with(conditional),

		stream, page, snapshot, multiTopic,
		stream.byPost(), page.byPost(), snapshot.byPost(), multiTopic.byPost(),
		on("GET", keyPath, may(auth.Consume), s.getKey, pathKeyParams, filterParams, param.SetOf(valuePart.writeFormat)).with(withHead),
		on("GET", topicPath+"/offsets", may(auth.Consume), s.offsets, param.SetOf(from, last, until, partitions)),
		on("GET", topicPath+"/groups", mayListGroups, s.listGroups),
		on("PUT", groupPath+"/offsets", mayResetGroup, s.resetGroup),
		on("GET", groupPath, mayRead, s.describeGroup),
		on("POST", groupPath+"/ack", mayRead, s.ack),

		on("GET", "/v1/caller", anyCaller, s.describeCaller),
		on("GET", "/v1/topics", anyCaller, s.listTopics),
		on("GET", topicPath, maySee, s.describeTopic, param.SetOf(placement)),
		on("PUT", topicPath, may(auth.Admin), s.createTopic),

		on("GET", "/openapi.yaml", public, s.openAPI).with(withHead),
		on("GET", "/", public, s.console).with(withHead),
		on("GET", "/console/*", public, s.console).with(withHead),
	}, s.restProxyRoutes()...)
}

func (s *Server) restProxyRoutes() (routes []route) {
	add := func(replyType []string, method, pattern string, permit permit, serve func(restproxy.Call) error, params ...param.Set) {
		r := on(method, pattern, permit, func(c *call) error { return serve(c) }, params...)
		r.restProxyType = replyType
		routes = append(routes, r)
	}
	v2 := func(c restproxy.Call) error { return restproxy.ProduceV2(c, async.Get(&c.(*call).query)) }
	add(restproxy.TypeV2, "POST", "/topics/{topic}", mayWrite, v2, param.SetOf(async))
	add(restproxy.TypeV2, "POST", "/topics/{topic}/partitions/{partition}", mayWrite, v2, param.SetOf(async))
	topics := restproxy.Topics{Cluster: s.Cluster}
	add(restproxy.TypeV2, "GET", "/topics", anyCaller, restproxy.ListTopics)
	add(restproxy.TypeV2, "GET", "/topics/{topic}", maySee, topics.Describe)
	add(restproxy.TypeV2, "GET", "/topics/{topic}/partitions", maySee, topics.Partitions)
	add(restproxy.TypeV2, "GET", "/topics/{topic}/partitions/{partition}", maySee, topics.Partitions)
	routes = append(routes, // Strimzi Bridge's probes, which its clients call on the port that they write to
		on("GET", "/healthy", public, noContent(func() error { return nil })).with(probe),
		on("GET", "/ready", public, noContent(s.ready)).with(probe))
	clusters := restproxy.Clusters{Cluster: s.Cluster}
	for _, path := range []string{"/v3/clusters", "/kafka/v3/clusters"} {
		add(typeJSON, "GET", path, anyCaller, clusters.List)
		add(typeJSON, "GET", path+"/{cluster}", anyCaller, clusters.Describe)
		add(typeJSON, "POST", path+"/{cluster}/topics/{topic}/records", mayWrite, restproxy.ProduceV3)
	}
	return routes
}

func (s *Server) opsRoutes(metrics permit) []route {
	return []route{
		on("GET", "/healthz", public, s.health).with(probe | withHead),
		on("GET", "/readyz", public, s.readiness).with(probe | withHead),
		on("GET", "/metrics", metrics, s.scrape).with(anyQuery),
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
		return caller.RequireGroup(auth.Consume, c.topic, c.group)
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
	ops.guard.hosts.any = true
	return ops.router(ops.opsRoutes(public))
}

func (s *Server) router(routes []route, middleware ...func(http.Handler) http.Handler) chi.Router {
	router := chi.NewRouter()
	router.Use(middleware...)
	for _, r := range routes {
		router.Method(r.method, r.pattern, s.endpoint(r))
		if r.is(withHead) {
			router.Method("HEAD", r.pattern, s.endpoint(r))
		}
	}
	unrouted := s.endpoint(on("other", "other", public, func(c *call) error { return noRoute(router, c) }))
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
	if strings.HasPrefix(c.r.URL.Path, "/consumers/") {
		return problem.RouteNotFound.New("the gateway has no consumer instances; to read in a consumer group, GET /v1/topics/TOPIC/stream?group=NAME")
	} else if len(allowed) == 0 {
		return problem.RouteNotFound.New("there is no route %.100q; records are at /v1/topics/TOPIC/records, and /openapi.yaml lists the rest", c.r.URL.Path)
	}
	c.Header().Set("Allow", strings.Join(allowed, ", "))
	return problem.MethodNotAllowed.New("this path takes %s, not %.20s; with curl, choose by -X", strings.Join(allowed, " or "), c.r.Method)
}
