package handlers

import (
	"context"
	"math"

	"nullgate/internal/codec"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/stream"
)

func (s *Server) stream(c *call) error {
	q := &c.query
	v, start, follow := c.view(), c.start(), q.bool("follow", true)
	if _, grouped := q.given("group"); grouped {
		c.checkGroup()
		if start.Partitions != nil || start.Offsets != nil || start.Cursor != nil && !start.Cursor.Whole {
			q.fail(problem.InvalidParameter.New("a group shares out all of the topic's partitions, so a stream in one cannot choose them"))
		}
	}
	return c.serveStream(v, false, func(ctx context.Context) (stream.Source, error) {
		c.Header().Set("Tombstone-Behavior", string(v.behavior))
		if c.group != "" {
			return s.Reads.Join(ctx, v.bounds, c.group, start, follow)
		}
		cursor, err := s.Reads.Locate(v.bounds, start)
		if err != nil {
			return nil, err
		}
		return s.Reads.Read(v.bounds, cursor, follow), nil
	})
}

func (s *Server) snapshot(c *call) error {
	q := &c.query
	v, follow := c.view(), q.bool("follow", false)
	start := parsed(q, "from", stream.Start{}, stream.ParseStart)
	if _, from := q.given("from"); from && (start.Cursor == nil || !follow) {
		q.fail(problem.InvalidParameter.New("on a snapshot, from takes only the cursor of an earlier one, with follow=true"))
	}
	start = c.resumed(start)
	if follow && len(v.steps) > 0 {
		// It would have to tell of deletes and of values that the operator drops.
		return problem.Forbidden.New("the operator's policy has steps for topic %s, so its snapshot cannot be followed; take it again without follow", c.topic)
	}
	// The key filters can run before the fold, to save memory; but not on keys still
	// to be decoded, nor before the operator's steps, where the count of filtered
	// records would tell whether a hidden key exists.
	early := v.key != codec.Schema && len(v.steps) == 0
	wanted := func(r *record.Record) bool { return !early || v.chain.Concerns(r) }
	return c.serveStream(v, follow, func(context.Context) (stream.Source, error) {
		if follow {
			return s.Reads.LiveTable(v.bounds, start, wanted)
		}
		return s.Reads.Snapshot(v.bounds, start.Partitions, wanted)
	})
}

// serveStream pumps a source to the caller. Events says that the stream means
// nothing without them.
func (c *call) serveStream(v *view, events bool, openSource func(context.Context) (stream.Source, error)) error {
	encoder, contentType := c.encoder(v, events)
	limit := c.query.number("limit", 0, 1, math.MaxInt64)
	if err := c.open(v); err != nil {
		return err
	}
	ctx, release, err := c.hold(c.r.Context(), v.era)
	if err != nil {
		return err
	}
	defer release()
	source, err := openSource(ctx)
	if err != nil {
		return err
	}
	defer source.Close()
	start := source.Cursor().Clone()
	pump := c.pump(ctx, v, source, encoder)
	pump.Limit = limit
	pump.Sink = func(p []byte, flush bool) error {
		if c.status == 0 {
			if start.Member == nil && len(start.Positions) > 0 {
				c.Header().Set("Stream-Cursor", start.String())
			}
			c.beginStream(contentType)
		}
		return c.send(p, flush)
	}
	return pump.Run(ctx)
}
