package handlers

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"nullgate/internal/codec"
	"nullgate/internal/ingest"
	"nullgate/internal/problem"
)

func (s *Server) upload(c *call) error {
	options := c.writeOptions()
	progress := c.query.bool("progress", false)
	in, err := c.input(&options)
	if err != nil {
		return err
	}
	if in.syntax == jsonDocument {
		return problem.UnsupportedMediaType.New("an upload has one record on each line; send it as application/x-ndjson or text/plain, or POST one JSON document to /records")
	}
	probe, err := c.beginWrite(options) // a missing topic is refused before the body is asked for
	if err != nil {
		return err
	}
	probe.Close()
	return c.readEndless(in.charset, func(ctx context.Context, text *ingest.Intake, charset codec.Charset, mark int) error {
		upload := &ingest.Upload{Service: s.Writes, Options: options, Format: in.lineDecoder, Charset: charset}
		upload.Start(mark)
		if progress {
			return c.reportProgress(upload, func() error { return upload.Run(ctx, text) })
		}
		if err := upload.Run(ctx, text); err != nil {
			return err
		}
		return c.replyJSON(http.StatusOK, upload.Progress())
	})
}

// readEndless hands a body of any length to use, as UTF-8 text, with the charset
// that it had and the length of its byte-order mark.
func (c *call) readEndless(charset codec.Charset, use func(context.Context, *ingest.Intake, codec.Charset, int) error) error {
	ctx, release, err := c.holdUpload()
	if err != nil {
		return err
	}
	defer release()
	c.body.makeEndless()

	// Until the intake reads for us, only a deadline can interrupt a silent caller.
	keepReading := c.interruptReads(ctx)
	defer keepReading()
	content, err := c.inflate(&c.body)
	if err != nil {
		return err
	}
	defer content.Close()
	text, charset, mark, err := skipMark(content, charset)
	if !keepReading() {
		return context.Cause(ctx)
	} else if err != nil {
		return err
	}

	intake, err := c.server.Writes.NewIntake(charset.NewReader(text))
	if err != nil {
		return err
	}
	defer intake.Close()
	if err := use(ctx, intake, charset, mark); err != nil {
		c.fail(err) // now, since closing the intake waits for the caller
		c.body.abandon()
	}
	return nil
}

// holdUpload is hold for a write. It learns that the caller has left from the
// body, in its turn, so that what arrived before is still stored.
func (c *call) holdUpload() (context.Context, func(), error) {
	return c.hold(context.WithoutCancel(c.r.Context()), c.server.draining)
}

// interruptReads makes reads of the body fail when ctx ends, until stop is called.
func (c *call) interruptReads(ctx context.Context) (stop func() bool) {
	done := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(done)
		_ = c.control.SetReadDeadline(time.Now())
	})
	return sync.OnceValue(func() bool {
		stopped := cancel()
		if !stopped {
			<-done // the connection must not be touched after the handler has returned
		}
		return stopped
	})
}

// skipMark reads past a byte-order mark. It waits for more than one byte only
// if that could begin a mark, since a log's first line may be all there is.
func skipMark(r io.Reader, charset codec.Charset) (io.Reader, codec.Charset, int, error) {
	buffered := bufio.NewReaderSize(r, 16)
	start, err := buffered.Peek(1)
	if err == nil && start[0] >= 0xEF {
		start, err = buffered.Peek(3)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, charset, 0, err
	}
	charset, mark := charset.Override(start)
	_, err = buffered.Discard(mark)
	return buffered, charset, mark, err
}

// reportProgress runs an upload, and answers with events as it goes.
func (c *call) reportProgress(upload *ingest.Upload, run func() error) error {
	done := make(chan error)
	go func() { done <- run() }()
	emit := func(event string, failure *problem.Problem) {
		if c.status == 0 {
			c.beginDuplex(typeNDJSON)
		}
		line, _ := json.Marshal(struct {
			Event string `json:"event"`
			ingest.Progress
			Problem *problem.Problem `json:"problem,omitempty"`
		}{event, upload.Progress(), failure})
		_ = c.send(append(line, '\n'), true) // a caller who has left ends the upload too
	}
	for tick := time.Tick(time.Second); ; {
		select {
		case <-tick:
			emit("progress", nil)
		case err := <-done:
			if err != nil {
				emit(codec.Failure, problem.From(err))
			} else {
				emit(codec.End, nil)
			}
			return err
		}
	}
}

// beginDuplex starts a reply that is written while the body is still being read.
func (c *call) beginDuplex(contentType []string) {
	c.body.closeAfterwards()
	c.beginStream(contentType)
}
