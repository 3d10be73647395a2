package handlers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"nullgate/internal/ingest"
	"nullgate/internal/problem"
	"nullgate/internal/restproxy"
)

const (
	// v3Ahead is how many records of a stream may be in flight.
	v3Ahead = 256
	// v3Patience is how long a failed first record waits to learn whether it is
	// the only one, and so deserves a true status.
	v3Patience = 500 * time.Millisecond
)

// v3Record is a record that has been sent, or the reason that it was not.
type v3Record struct {
	restproxy.V3
	write *ingest.Write
	err   error
}

func (s *Server) produceV3(c *call) error {
	options := c.restProxyOptions()
	if mediaType, _ := c.mediaType(); mediaType != "application/json" {
		return problem.UnsupportedMediaType.New("Content-Type must be application/json")
	}
	holder, err := c.beginWrite(options)
	if err != nil {
		return err
	}
	defer holder.Close()
	if c.r.ContentLength < 0 {
		return c.streamV3(options, nil)
	}
	text, err := c.readText(holder, holder.Charset)
	if err != nil {
		return err
	}
	if len(text) > 0 && !json.Valid(text) { // several objects, or a fault that the stream will name
		return c.streamV3(options, bytes.NewReader(text))
	}
	report, err := c.sendV3(c.r.Context(), options, text, 0).wait(c)
	if err != nil {
		return err
	}
	return c.replyJSON(http.StatusOK, report)
}

func (c *call) sendV3(ctx context.Context, options ingest.Options, text []byte, index int) *v3Record {
	r := new(v3Record)
	if len(text) == 0 {
		r.err = errNoRecord
		return r
	}
	if r.write, r.err = c.server.Writes.Begin(options); r.err != nil {
		return r
	}
	// The Write gets its own copy, which may have to outlive the request.
	if text, r.err = r.write.ReadBody(bytes.NewReader(text), int64(len(text))); r.err == nil {
		r.err = r.Decode(text, index, &r.write.Batch)
	}
	if r.err == nil {
		r.err = c.chooseSchemas(r.write, r.Key, r.Value)
	}
	if r.err == nil {
		r.err = r.write.Check(ctx)
	}
	if r.err == nil {
		r.write.Send()
	}
	return r
}

var errNoRecord = problem.RecordRejected.New("the body has no record")

func (r *v3Record) wait(c *call) (report restproxy.Report, _ error) {
	if r.write != nil {
		defer r.write.Close()
	}
	if r.err == nil {
		r.err = r.write.Wait()
	}
	if r.err == nil {
		report = r.Report(c.pathValue("cluster"), c.topic, &r.write.Placed()[0])
	}
	return report, r.err
}

// streamV3 stores the objects of a body as they come, and reports on each in
// order. With no text, it reads the request's body.
func (c *call) streamV3(options ingest.Options, text io.Reader) error {
	ctx, release, err := c.holdUpload()
	if err != nil {
		return err
	}
	defer release()
	if text == nil {
		c.body.makeEndless()
		defer c.interruptReads(ctx)()
		content, err := c.inflate(&c.body)
		if err != nil {
			return err
		}
		defer content.Close()
		text = content
	}
	sent := make(chan *v3Record, v3Ahead)
	go c.sendAllV3(ctx, options, text, sent)
	defer c.body.abandon() // if it was unreadable
	return c.reportAllV3(sent)
}

func (c *call) sendAllV3(ctx context.Context, options ingest.Options, text io.Reader, sent chan<- *v3Record) {
	defer close(sent)
	lease := c.server.Budget.Lease()
	defer lease.Release()
	objects := restproxy.NewSplitter(text, &lease, int64(c.server.Settings.MaxBodyBytes))
	for index := 0; ; index++ {
		object, err := objects.Next()
		if err == nil && c.body.endless {
			err = c.caller.PaceBytes(ctx, len(object))
		}
		switch {
		case ctx.Err() != nil:
			sent <- &v3Record{err: context.Cause(ctx)}
		case err == nil:
			sent <- c.sendV3(ctx, options, object, index)
			continue
		case !errors.Is(err, io.EOF):
			sent <- &v3Record{err: err}
		case index == 0:
			sent <- &v3Record{err: errNoRecord}
		}
		return
	}
}

func (c *call) reportAllV3(sent <-chan *v3Record) error {
	for r, more := <-sent; more; r, more = <-sent {
		report, err := r.wait(c)
		if err != nil && c.status == 0 {
			select {
			case second, more := <-sent:
				if !more {
					return err
				}
				c.reportV3(report, err, false)
				report, err = second.wait(c)
			case <-time.After(v3Patience):
			}
		}
		c.reportV3(report, err, len(sent) == 0)
	}
	return nil
}

func (c *call) reportV3(report any, err error, flush bool) {
	if c.status == 0 {
		c.beginDuplex(typeJSON)
	}
	if err != nil {
		failure := c.note(err)
		report = restproxy.Error{Code: failure.Status, Message: failure.Detail}
	}
	line, _ := json.Marshal(report)
	_ = c.send(append(line, '\r', '\n'), flush) // a caller who has left ends the body too
	if flush {
		c.liftWriteDeadline()
	}
}

func (s *Server) listClustersV3(c *call) error {
	cluster, err := c.clusterV3()
	if err != nil {
		return err
	}
	return c.replyJSON(http.StatusOK, map[string]any{
		"kind": "KafkaClusterList", "metadata": map[string]any{"self": "/v3/clusters", "next": nil}, "data": []any{cluster},
	})
}

func (s *Server) describeClusterV3(c *call) error {
	cluster, err := c.clusterV3()
	if err != nil {
		return err
	}
	return c.replyJSON(http.StatusOK, cluster)
}

func (c *call) clusterV3() (map[string]any, error) {
	if err := c.query.done(); err != nil {
		return nil, err
	}
	id, err := c.server.Cluster.ID()
	return map[string]any{
		"kind": "KafkaCluster", "cluster_id": id,
		"metadata": map[string]any{"self": "/v3/clusters/" + id, "resource_name": "crn:///kafka=" + id},
	}, err
}
