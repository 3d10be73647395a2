package handlers

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"nullgate/internal/codec"
	"nullgate/internal/config"
	"nullgate/internal/ingest"
	"nullgate/internal/metrics"
	"nullgate/internal/param"
	"nullgate/internal/problem"
	"nullgate/internal/suggest"
	"nullgate/internal/webhook"
)

// hook is a webhook of the settings, ready to serve.
type hook struct {
	config.Hook
	*webhook.Verifier
	defaults param.Arguments // its own, and then its topic's
	counters map[metrics.HookOutcome]prometheus.Counter
}

// hookSettings are the parameters that an operator may set for a hook.
var hookSettings = param.SetOf(keyField, keyHeader, keyMissing, copyHeaders, partitioner)

func (s *Server) parseHooks() error {
	s.hooks = map[string]*hook{}
	for _, described := range s.Settings.Hooks {
		h, err := s.newHook(described)
		if s.hooks[described.Name] != nil {
			err = errors.New("an earlier hook has this name; give each its own")
		}
		if err = cmp.Or(err, s.refuseOwn(described.Topic)); err != nil {
			return fmt.Errorf("%s: hooks: %s: %w", s.Settings.Config, described.Name, err)
		}
		s.hooks[h.Name] = h
	}
	return nil
}

func (s *Server) newHook(described config.Hook) (*hook, error) {
	q := &param.Query{}
	for _, name := range slices.Sorted(maps.Keys(described.Settings)) {
		if p := hookSettings.Find(name); p != nil {
			q.Add(&q.Topic, p, described.Settings[name])
		} else if !slices.Contains(webhook.Settings, name) {
			q.Fail(fmt.Errorf("there is no hook setting %q%s", name, suggest.Nearest(name, slices.Concat(webhook.Settings, hookSettings.Names()))))
		}
	}
	q.Refuse(q.Topic.Count(keySources...) > 1, "key.header and key.field each say where the key is; keep one")
	verifier, err := webhook.New(described.Settings)
	return &hook{described, verifier, append(q.Topic, s.defaultsOf(described.Topic)...), s.Metrics.Hook(described.Name)}, cmp.Or(q.Err, err)
}

// Verifiers returns those of the hooks by name, for their secrets to be loaded.
func (s *Server) Verifiers() map[string]*webhook.Verifier {
	all := map[string]*webhook.Verifier{}
	for name, h := range s.hooks {
		all[name] = h.Verifier
	}
	return all
}

func (s *Server) receiveHook(c *call) error {
	h := s.hooks[c.PathValue("name")]
	if h == nil {
		return problem.HookNotFound.New("there is no hook %.100q; an operator lists them under hooks in --config", c.PathValue("name"))
	}
	c.topic, c.query.Topic = h.Topic, h.defaults
	outcome, err := c.storeDelivery(h)
	switch {
	case errors.Is(err, problem.BadSignature):
		outcome = metrics.HookBadSignature
	case err != nil && problem.From(err).Status >= http.StatusInternalServerError:
		outcome = metrics.HookFailed
	case err != nil:
		outcome = metrics.HookRefused
	}
	if outcome != "" {
		h.counters[outcome].Inc()
	}
	return err
}

// storeDelivery has no outcome for a dry run.
func (c *call) storeDelivery(h *hook) (outcome metrics.HookOutcome, _ error) {
	s, header := c.server, c.r.Header
	if err := cmp.Or(h.CheckHeaders(header, c.started), c.query.Err, c.refuseCondition()); err != nil {
		return "", err
	} else if header["Content-Encoding"] != nil {
		return "", problem.UnsupportedMediaType.New("a hook takes its body as it was signed, with no Content-Encoding")
	}
	signed := header.Clone()
	header.Del(h.SignatureHeader()) // so that it is never copied
	c.caller = s.Auth.HookCaller(h.Name, h.Topic)
	req := c.NewWrite()
	format := &codec.JSONFormat{KeySchema: req.Key.Schema}
	c.addKeyOptions(format)
	badKey := c.query.Err
	// Until it has been verified, the body is anybody's.
	req.Decoder, req.DryRun, req.Account, c.query.Err = codec.Raw{JSONFormat: format}, dryRun.Get(&c.query), c.remoteHost(), nil
	req.Verify = func(body []byte) (*ingest.Idempotency, error) {
		id, err := h.Verify(signed, body)
		if err == nil {
			err = cmp.Or(c.caller.AdmitRequest(), badKey)
		}
		if err != nil || id == "" || req.DryRun {
			return nil, err
		}
		return &ingest.Idempotency{Key: id, Delivery: true}, nil
	}
	result, err := c.storeAndReply(req)
	switch {
	case err != nil || req.DryRun:
		return "", err
	case result.Replayed:
		return metrics.HookRedelivered, nil
	case result.Unremembered == nil && (req.Idempotency != nil || !h.HasIDs()):
		return metrics.HookStored, nil
	}
	if s.failureLogs.Allow() {
		why := cmp.Or(result.Unremembered, errNoDeliveryID)
		s.Log.LogAttrs(c.r.Context(), slog.LevelWarn, "stored a webhook without remembering its id, so a redelivery would be stored again", c.attrs(slog.Any("error", why))...)
	}
	return metrics.HookUnremembered, nil
}

var errNoDeliveryID = errors.New("the request has no delivery id")
