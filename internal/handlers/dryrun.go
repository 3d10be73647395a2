package handlers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"nullgate/internal/codec"
	"nullgate/internal/ingest"
	"nullgate/internal/problem"
)

// The dry run of an upload shows records until it has this many, or this much of them.
const (
	shownRecords = 1000
	shownBytes   = 1 << 20
)

// checkUpload is an upload's dry run. It checks every line, and shows the first records.
func (c *call) checkUpload(req *ingest.Request) error {
	c.query.Refuse(progress.Get(&c.query), "the dry run of an upload has no progress; leave progress out")
	var shown []byte
	var checked int
	var failure error
	req.DryRun, req.Body.Endless = true, true
	req.Report = func(result *ingest.Result, err error) bool {
		if room := shownRecords - checked; room > 0 && len(shown) < shownBytes && failure == nil {
			var more []byte
			// As strings, since encoding/json would reformat values that are JSON.
			more, failure = c.preview(req, result.Records[:min(room, len(result.Records))], codec.String)
			shown = append(shown, more...)
		}
		checked += len(result.Records)
		return err == nil
	}
	run, err := c.PrepareWrite(req)
	if err != nil {
		return err
	}
	result, err := run()
	records := json.RawMessage(slices.Concat([]byte("["), bytes.TrimPrefix(shown, []byte(",")), []byte("]")))
	if p, isProblem := errors.AsType[*problem.Problem](err); isProblem && result.Sent {
		return p.With("checked", checked).With("records", records)
	}
	if err = cmp.Or(err, failure); err != nil {
		return err
	}
	// The records are put in afterwards, as encoding/json would take longer to check them than the rest took.
	counts, err := json.Marshal(result.Clone())
	if err == nil {
		c.Reply(http.StatusOK, typeJSON, fmt.Appendf(counts[:len(counts)-1], `,"checked":%d,"records":`, checked), records, []byte("}\n"))
	}
	return err
}

// columns names the columns of a table, so that a caller can choose among them.
func (s *Server) columns(c *call) (err error) {
	req, columns := c.NewWrite(), &codec.Columns{Separator: csvSeparator.Get(&c.query)}
	req.Decoder, req.DryRun, req.Idempotency = columns, true, nil
	if req.Body, err = c.TextBody(); err != nil {
		return err
	}
	run, err := c.PrepareWrite(req)
	if err == nil {
		_, err = run()
	}
	if err != nil {
		return err
	}
	return c.ReplyJSON(http.StatusOK, map[string]any{"columns": columns.Names})
}
