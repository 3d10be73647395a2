package codec

import (
	"encoding/json"

	"nullgate/internal/problem"
)

// savedRead follows the events in NDJSON that a read wrote, which show whether it has every record and every delete.
type savedRead struct {
	open   bool   // after a ready event, and before its end
	cursor string // of the last event
	// line is the last that held no record, and records counts those between ready and there.
	line, records int
}

// passOver takes in a line that holds no record. It reports false if it has seen it
// before, as when a batch is decoded again after a wait for memory.
func (s *savedRead) passOver(line int) bool {
	if line <= s.line {
		return false
	}
	s.line, s.records = line, s.records+line-s.line-1
	return true
}

// event takes in a line that is no record. If it is no event either, it returns that fault.
func (s *savedRead) event(text []byte, line int, asRecord *problem.Problem) *problem.Problem {
	var e struct {
		Event, Cursor string
		Delivered     *int
		Dropped       int64 `json:"tombstones_dropped"`
	}
	if s.open && asRecord.Kind == problem.InvalidBody {
		return problem.IncompleteBody.New("the saved read is cut off or damaged here (%s); save it again", asRecord.Detail)
	} else if json.Unmarshal(text, &e) != nil || e.Event == "" || e.Delivered == nil {
		return asRecord
	}
	refuse, now := problem.IncompleteBody.New, *s
	switch {
	case !now.passOver(line):
		return nil
	case e.Dropped > 0:
		return droppedTombstones(e.Dropped)
	case e.Event == Reset:
		return refuse("the saved live table was reset here, which voids the rows before; save a snapshot without follow")
	case e.Event == Ready && now.open && (e.Cursor == "" || e.Cursor != now.cursor):
		return refuse("a saved read was cut off before this one, which does not go on from its last cursor; save it again")
	case e.Event == Ready:
		now.open, now.records = true, 0
	case !now.open:
		return refuse("the saved read has the event %q but no ready before it, so it failed or has lost its start; save it again", excerpt(e.Event))
	case *e.Delivered != now.records:
		return refuse("the saved read had %d records up to here, but the file has %d; save it again or, if you have edited it on purpose, remove its event lines", *e.Delivered, now.records)
	case e.Event == End:
		now.open = false
	}
	now.cursor = e.Cursor
	*s = now
	return nil
}

func (s *savedRead) end() error {
	if s.open {
		return problem.IncompleteBody.New("the saved read has no end event, so it was cut off and lacks records; save it again, with follow=false")
	}
	return nil
}

func droppedTombstones(n int64) *problem.Problem {
	return problem.IncompleteBody.New("the saved read dropped tombstones (%d), so restoring it would bring deleted keys back; save it again with tombstones=pass", n)
}
