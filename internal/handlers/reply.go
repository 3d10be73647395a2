package handlers

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"nullgate/internal/problem"
	"nullgate/internal/restproxy"
)

// Header values that replies share, and never change.
var (
	typeJSON    = []string{"application/json"}
	typeProblem = []string{"application/problem+json"}
	typeNDJSON  = []string{"application/x-ndjson"}
	typeSSE     = []string{"text/event-stream"}
	typeText    = []string{"text/plain; charset=utf-8"}
	noSniff     = []string{"nosniff"}
)

const (
	// smallReply fits in net/http's buffer, which then states its length itself.
	smallReply = 2048
	// writePiece is how much a caller must read within the stall timeout.
	writePiece = 64 << 10
)

func (c *call) replyJSON(status int, value any) error {
	body, err := json.Marshal(value)
	if err == nil {
		c.reply(status, typeJSON, append(body, '\n'))
	}
	return err
}

// reply sends a whole response. A caller who has left is nobody's fault, so it has no error.
func (c *call) reply(status int, contentType []string, body []byte) {
	c.Header()["Content-Type"] = contentType
	if len(body) <= smallReply && !c.body.lingers {
		c.WriteHeader(status)
		_, _ = c.Write(body)
		return
	}
	c.Header().Set("Content-Length", strconv.Itoa(len(body)))
	c.WriteHeader(status)
	_ = c.send(body, true)
}

// errLeft wraps the error of a write to a caller who has gone or stalled.
var errLeft = errors.New("the caller stopped reading")

// send writes part of a long reply. A caller who stops reading is cut off.
func (c *call) send(p []byte, flush bool) error {
	c.extendWriteDeadline() // also for a heartbeat with nothing to write
	for piece := range slices.Chunk(p, writePiece) {
		if _, err := c.Write(piece); err != nil {
			return fmt.Errorf("%w: %w", errLeft, err)
		}
		if len(p) > writePiece {
			c.extendWriteDeadline()
		}
	}
	if flush {
		if err := c.control.Flush(); err != nil {
			return fmt.Errorf("%w: %w", errLeft, err)
		}
	}
	return nil
}

// extendWriteDeadline does so only now and then: it costs as much as a small write.
func (c *call) extendWriteDeadline() {
	settings := c.server.Settings
	if age := time.Since(c.started); c.deadlineSet == 0 || age-c.deadlineSet > settings.StallTimeout/8 {
		c.deadlineSet = age
		_ = c.control.SetWriteDeadline(c.started.Add(age + settings.WriteTimeout()))
	}
}

// liftWriteDeadline is for a reply that may now be silent for any time.
func (c *call) liftWriteDeadline() {
	c.deadlineSet = 0
	_ = c.control.SetWriteDeadline(time.Time{})
}

// beginStream sends the headers of a reply that arrives bit by bit.
func (c *call) beginStream(contentType []string) {
	header := c.Header()
	header["Content-Type"], header["X-Content-Type-Options"] = contentType, noSniff
	header.Set("Cache-Control", "no-store, no-transform")
	header.Set("X-Accel-Buffering", "no") // or nginx would hold events back
	c.WriteHeader(http.StatusOK)
}

// fail is where every error becomes a reply.
func (c *call) fail(err error) {
	if _, told := errors.AsType[*problem.Problem](err); !told && (errors.Is(err, errLeft) || c.r.Context().Err() != nil) {
		c.abort = true
		return
	}
	p := c.note(err)
	if c.status != 0 { // the stream's last event has said it
		// An EventSource reconnects either way, and may drop events if cut off.
		c.abort = !c.wantsSSE()
		return
	}
	if c.reconnecting() {
		c.failReconnect(p)
		return
	}
	// Retry-After invites the whole body again, so none of it may be stored.
	if stored, _ := p.Members["produced"].(int64); stored == 0 && (p.Status == http.StatusServiceUnavailable || p.Status == http.StatusTooManyRequests) {
		seconds, _ := p.Members["retry_after"].(int)
		c.Header().Set("Retry-After", strconv.Itoa(max(seconds, 1)))
	}
	if p.Kind == problem.Unauthenticated { // not Basic, which would open a dialog over the console
		c.Header().Set("WWW-Authenticate", `Bearer realm="nullgate"`)
	}
	c.body.abandon()
	contentType, body := typeProblem, any(p)
	if dialect := c.restProxyType(); dialect != nil {
		contentType, body = dialect, restproxy.ErrorOf(p)
	}
	text, _ := json.Marshal(body) // of plain values, which cannot fail
	c.reply(p.Status, contentType, append(text, '\n'))
}
