package handlers

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"nullgate/internal/codec"
	"nullgate/internal/ingest"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/stream"
)

// NewWrite returns the call's write, with all but its body and its decoder.
func (c *call) NewWrite() *ingest.Request {
	q := &c.query
	where := partition.Get(q)
	if ofTopic, _ := partition.In(q.Topic); where.Tombstones == ingest.Default { // as after partition=auto
		where.Tombstones = ofTopic.Tombstones
	}
	return &ingest.Request{
		Topic: c.topic, Caller: c.caller, Account: c.account(), Headers: c.recordHeaders(), Idempotency: c.idempotency(),
		Key: c.server.encoding(q, keyPart), Value: c.server.encoding(q, valuePart),
		Placement: where, Partitioner: partitioner.Get(q),
	}
}

// PrepareWrite gives a write the call's body, and returns the function that runs
// it, on any goroutine. Its result lasts until the reply is out.
func (c *call) PrepareWrite(req *ingest.Request) (run func() (*ingest.Result, error), err error) {
	// It learns that the caller has left from the body, in its turn, so that what
	// arrived before is still stored.
	ctx, err := context.WithoutCancel(c.r.Context()), c.query.Err
	if err == nil && req.Body.Endless {
		ctx, err = c.hold(ctx)
	}
	if err == nil && c.r.Method != http.MethodDelete {
		err = c.openBody(&req.Body)
	}
	return func() (result *ingest.Result, err error) {
		result = new(ingest.Result)
		defer recoverInto(&err)
		result, err = c.server.Writes.Write(ctx, req)
		c.afterReply(result.Close)
		c.replayed.Store(result.Replayed)
		return result, err
	}, err
}

func (s *Server) produce(c *call) error {
	req, err := c.newRecordsWrite()
	if err != nil {
		return err
	}
	req.Atomic, req.DryRun = atomically.Get(&c.query), dryRun.Get(&c.query)
	if results.Get(&c.query) == "each" {
		req.Reply = places
	}
	_, err = c.storeAndReply(req)
	return err
}

// places lists where each record went, each after a comma.
func places(result *ingest.Result) []byte {
	list := []byte{}
	for _, r := range result.Records {
		list = strconv.AppendInt(append(list, `,{"partition":`...), int64(r.Partition), 10)
		list = append(strconv.AppendInt(append(list, `,"offset":`...), r.Offset, 10), '}')
	}
	return list
}

func (c *call) storeAndReply(req *ingest.Request) (*ingest.Result, error) {
	run, err := c.PrepareWrite(req)
	if err != nil {
		return nil, err
	}
	result, err := run()
	if err != nil {
		return nil, withReceipt(err, req, result)
	}
	var records []byte
	if req.DryRun {
		records, err = c.preview(req, result.Records, codec.Auto)
	} else if req.Reply != nil {
		records = result.Reply
	}
	if c.r.Method == http.MethodPut {
		at := result.Partitions[0]
		c.Header().Set("ETag", entityTag(result.TopicID, at.Partition, at.LastOffset, req.Value.Schema))
	}
	if err == nil {
		c.Reply(http.StatusOK, typeJSON, result.JSON(records))
	}
	return result, err
}

// withReceipt adds to a write's error what was stored all the same.
func withReceipt(err error, req *ingest.Request, result *ingest.Result) error {
	p, isProblem := errors.AsType[*problem.Problem](err)
	if !isProblem || !result.Sent || p.Kind == problem.IdempotencyKeyReused { // which tells of the earlier attempt
		return err
	}
	p = p.With("produced", result.Produced).With("tombstones", result.Tombstones).With("partitions", result.Clone().Partitions)
	if result.Failed != nil {
		p = p.With("failed", result.Failed)
	}
	if req.Body.Endless {
		p = p.With("acked_line", result.AckedLine).With("acked_bytes", result.AckedBytes)
	}
	if result.Produced > 0 && req.Idempotency == nil { // Retry-After invites the whole body again
		p.RetryAfter = 0
	}
	return p
}

// shownAs is the format that reads a part as it was written.
func shownAs(part ingest.Part) stream.Format {
	if !part.Schema {
		return stream.Format{}
	}
	return stream.Format{Format: codec.Schema, Choice: part.Choice}
}

// preview shows the records of a dry run as a read would, each after a comma.
func (c *call) preview(req *ingest.Request, records []record.Record, values codec.Format) (shown []byte, err error) {
	lease := c.lease()
	c.afterReply(lease.Release)
	json := codec.NewRecordJSON(c.topic, codec.Auto, values)
	decoder := stream.NewDecoder(c.server.Registry, c.topic, shownAs(req.Key), shownAs(req.Value), lease.AtLeast())
	shown = []byte{}
	for i := 0; i < len(records) && err == nil; i++ {
		r := &records[i]
		const escaped = 6 // the most that JSON makes of a byte
		if err = lease.Take(escaped * r.Size()); err == nil {
			r, err = decoder.Decode(c.r.Context(), r)
		}
		if err == nil { // a schema's defaults can make much of a few bytes
			err = lease.Take(max(r.Size()-records[i].Size(), 0))
		}
		if err == nil {
			shown = json.Append(append(shown, ','), r)
		}
	}
	return shown, err
}
