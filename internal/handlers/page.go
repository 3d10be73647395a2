package handlers

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"nullgate/internal/codec"
	"nullgate/internal/problem"
	"nullgate/internal/stream"
)

// A page ends at whichever of its limits comes first.
const (
	defaultPageRecords = 1000
	maxPageRecords     = 100_000
	maxPageBytes       = 8 << 20
	maxPageTime        = 10 * time.Second
)

func (s *Server) page(c *call) error {
	v, start, limit := c.view(), c.start(), c.query.number("limit", defaultPageRecords, 1, maxPageRecords)
	if err := c.open(v); err != nil {
		return err
	}
	cursor, err := s.Reads.Locate(v.bounds, start)
	if err != nil {
		return err
	}
	c.Header().Set("Stream-Cursor", cursor.String())
	c.Header().Set("Tombstone-Behavior", string(v.behavior))
	reader := s.Reads.Read(v.bounds, cursor, false)
	defer reader.Close()
	lease := s.Budget.Lease()
	defer lease.Release()

	var records []byte // each after a comma
	pump := c.pump(c.r.Context(), v, reader, codec.Page{JSON: c.recordJSON(v)})
	pump.Limit = limit
	pump.Sink = func(p []byte, _ bool) error {
		if err := lease.Take(3 * len(p)); err != nil { // the slice's spare room, and the reply
			return err
		}
		if records = append(records, p...); int64(len(records)) >= min(maxPageBytes, s.Budget.Limit()/16) || time.Since(c.started) >= maxPageTime {
			return stream.ErrEnough
		}
		return nil
	}
	err = pump.Run(c.r.Context())
	if err != nil && !errors.Is(err, problem.Tombstone) {
		return err
	}
	rest, _ := json.Marshal(struct {
		Cursor string `json:"cursor"`
		More   bool   `json:"more"`
		codec.Counts
	}{reader.Cursor().String(), !pump.Exhausted, pump.Counts})

	// Joined by hand, because encoding/json would reformat the records' values.
	status, contentType, opening := http.StatusOK, typeJSON, []byte("{")
	if err != nil {
		failure := c.note(err)
		status, contentType = failure.Status, typeProblem
		opening, _ = failure.MarshalJSON()
		opening[len(opening)-1] = ','
	}
	c.reply(status, contentType, slices.Concat(opening, []byte(`"records":[`), records[min(1, len(records)):], []byte("],"), rest[1:], []byte("\n")))
	return nil
}
