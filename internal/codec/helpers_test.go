package codec

import (
	"fmt"
	"strings"

	"nullgate/internal/memory"
	"nullgate/internal/record"
)

func newBatch() *Batch {
	return &Batch{MaxRecords: 1 << 20, Lease: new(memory.NewBudget(1 << 30).Lease())}
}

// show writes records so that null and empty differ.
func show(records []record.Record) string {
	part := func(b []byte) string {
		if b == nil {
			return "null"
		}
		return fmt.Sprintf("%q", b)
	}
	var out []string
	for _, r := range records {
		text := part(r.Key) + "=" + part(r.Value)
		for _, h := range r.Headers {
			text += fmt.Sprintf(" %q:%s", h.Key, part(h.Value))
		}
		out = append(out, text)
	}
	return strings.Join(out, "; ")
}
