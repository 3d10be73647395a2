package handlers

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"nullgate/internal/auth"
	"nullgate/internal/codec"
	"nullgate/internal/ingest"
	"nullgate/internal/problem"
	"nullgate/internal/tombstone"
)

// mayErase needs consume too, since an erasure tells which keys exist. It counts
// those that the operator's policy hides as well, which only an admin may learn of.
func (s *Server) mayErase(caller *auth.Caller, c *call) error {
	if err := cmp.Or(caller.Require(auth.Delete, c.topic), caller.Require(auth.Consume, c.topic)); err != nil {
		return err
	}
	if slices.ContainsFunc(s.Reads.Policy().Steps(c.topic), tombstone.Step.MayHide) && !caller.Can(auth.Admin, c.topic) {
		return problem.Forbidden.New("the operator's policy hides records of topic %s, which an erasure would count; %v", c.topic, caller.Require(auth.Admin, c.topic))
	}
	return nil
}

// erasureState is an erasure's reply. While it runs, it says how much is left to read.
type erasureState struct {
	ingest.Erasure
	Remaining *int64 `json:"remaining,omitempty"`
}

func (s *Server) erase(c *call) (err error) {
	q, req := &c.query, c.NewWrite()
	req.MustExist, req.DryRun = true, dryRun.Get(q)
	if req.Body, err = c.TextBody(); err != nil {
		return err
	}
	options := &ingest.Options{JSON: codec.JSONFormat{KeySchema: req.Key.Schema}}
	c.addTableOptions(options)
	options.Table.ValueColumn = "" // the topic's
	if req.Decoder, err = ingest.NewKeyDecoder(c.MediaType(), options); err != nil {
		return err
	}
	switch req.Decoder.(type) {
	case *codec.Lines, codec.UntypedKeys:
		// Other programs may send a list of one key with no line break.
		if c.MediaType() == "application/x-www-form-urlencoded" || strings.HasPrefix(c.r.UserAgent(), "curl/") {
			req.Decoder = codec.KeysFromCurl{Decoder: req.Decoder}
		}
	}
	if err := cmp.Or(q.Err, c.openBody(&req.Body)); err != nil {
		return err
	}
	ctx, err := c.hold(c.r.Context())
	if err != nil {
		return err
	}
	var latest atomic.Pointer[erasureState]
	keyFormat, _ := keyPart.format.In(q.Request)
	erase := ingest.EraseOptions{
		TombstoneMissing: missing.Get(q) == "tombstone", Base64: keyFormat == codec.Base64,
		Progress: func(so ingest.Erasure, remaining int64) { latest.Store(&erasureState{so, &remaining}) },
	}
	return replyWithProgress(c, &latest, func() (*erasureState, error) {
		erasure, err := s.Writes.Erase(ctx, req, erase)
		c.replayed.Store(erasure.Replayed)
		if p, isProblem := errors.AsType[*problem.Problem](err); isProblem && erasure.Listed > 0 {
			err = p.With("produced", erasure.Produced)
		}
		return &erasureState{Erasure: erasure}, err
	})
}
