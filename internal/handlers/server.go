package handlers

import (
	"context"
	"log/slog"
	"sync"

	"golang.org/x/time/rate"

	"nullgate/internal/auth"
	"nullgate/internal/config"
	"nullgate/internal/ingest"
	"nullgate/internal/kafka"
	"nullgate/internal/memory"
	"nullgate/internal/metrics"
	"nullgate/internal/problem"
	"nullgate/internal/schema"
	"nullgate/internal/stream"
	"nullgate/internal/tombstone"
)

// Parts are what the handlers call.
type Parts struct {
	Settings *config.Settings
	Log      *slog.Logger
	Metrics  *metrics.Metrics
	Auth     *auth.Authenticator
	Budget   *memory.Budget
	Cluster  *kafka.Cluster
	Registry *schema.Registry // nil without --schema-registry
	Writes   *ingest.Service
	Reads    *stream.Hub
}

// Server answers the API's requests.
type Server struct {
	Parts
	guard        guard
	tombstoneLog *tombstone.Log
	failureLogs  *rate.Limiter // an outage fails every request alike
	*lifecycle
}

// New returns a server, or an error if a setting of the API's is wrong.
func New(parts Parts) (s *Server, err error) {
	s = &Server{Parts: parts, tombstoneLog: tombstone.NewLog(parts.Log), failureLogs: rate.NewLimiter(1, 20), lifecycle: newLifecycle()}
	if s.guard, err = newGuard(parts.Settings); err != nil {
		return nil, err
	}
	return s, s.checkTopicRules()
}

// lifecycle holds what changes while a server runs, and ends the streams that a
// change overtakes.
type lifecycle struct {
	unready, draining context.Context
	// FailReadiness is the first step of stopping: it only turns load balancers away.
	FailReadiness context.CancelFunc
	drain         context.CancelCauseFunc

	mu        sync.Mutex
	policy    *tombstone.Policy
	policyEra context.Context // ends when the policy is replaced, or at Drain
	endPolicy context.CancelCauseFunc
}

func newLifecycle() *lifecycle {
	l := new(lifecycle)
	l.draining, l.drain = context.WithCancelCause(context.Background())
	l.unready, l.FailReadiness = context.WithCancel(l.draining)
	l.policyEra, l.endPolicy = context.WithCancelCause(l.draining)
	return l
}

var (
	errStopping      = problem.Draining.New("the gateway is stopping; go on from here on another replica, or when it is back")
	errPolicyChanged = problem.Draining.New("the operator's policy has changed; go on from here under the new one")
)

// Drain ends streams and uploads, each with the place to go on from.
func (l *lifecycle) Drain() { l.drain(errStopping) }

// SetPolicy puts a policy in force. Streams opened under the last one end.
func (l *lifecycle) SetPolicy(policy *tombstone.Policy) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endPolicy(errPolicyChanged)
	l.policy = policy
	l.policyEra, l.endPolicy = context.WithCancelCause(l.draining)
}

func (l *lifecycle) currentPolicy() (*tombstone.Policy, context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.policy, l.policyEra
}
