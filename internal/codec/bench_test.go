package codec

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"nullgate/internal/record"
)

// values are random, since a processor would learn the branches of one.
func benchmarkValues() map[string][]record.Record {
	random := rand.New(rand.NewPCG(1, 2))
	prose := func(size int, words ...string) (text string) {
		for len(text) < size {
			text += words[random.IntN(len(words))] + " "
		}
		return text
	}
	kinds := map[string][]record.Record{}
	for i := range 5000 {
		for kind, value := range map[string]string{
			"document": fmt.Sprintf(`{"id":%d,"plan":%q,"amount":%.2f,"active":%t,"note":%q}`,
				random.IntN(1e9), prose(1, "free", "pro"), 1000*random.Float64(), random.IntN(4) > 0, prose(25, "order", "paid", "warehouse")),
			"escaped": prose(96, `"quoted"`, `C:\logs\app`, "line\n", "\tat", "<b>", "\x1b[31m", "error", "said", "done\r\n"),
		} {
			kinds[kind] = append(kinds[kind], record.Record{Key: fmt.Appendf(nil, "user-%011d", i), Value: []byte(value), Offset: 1e6 + int64(i), Timestamp: 1.8e12})
		}
	}
	return kinds
}

func BenchmarkJSON(b *testing.B) {
	for kind, records := range benchmarkValues() {
		var posted []string
		for _, r := range records {
			value := r.Value
			if !json.Valid(value) {
				value, _ = json.Marshal(string(value))
			}
			posted = append(posted, fmt.Sprintf(`{"key":"%s","value":%s}`, r.Key, value))
		}
		perRecord := func(name string, all func()) {
			b.Run(name+"/"+kind, func(b *testing.B) {
				for b.Loop() {
					all()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(records)), "ns/record")
			})
		}
		body, batch := []byte("["+strings.Join(posted, ",")+"]"), newBatch()
		batch.MaxRecords = len(records)
		perRecord("decode", func() {
			batch.drop(0)
			batch.Lease.Release()
			if err := new(JSONFormat).Decode(body, batch); err != nil {
				b.Fatal(err)
			}
		})
		perRecord("check", func() { MarkDocuments(records) })
		sse, at := SSE{JSON: NewRecordJSON("topic", Auto, Auto)}, &record.Cursor{Whole: true, Positions: make([]record.Position, 6)}
		var out []byte
		perRecord("encode", func() {
			for i := range records {
				at.Positions[0].Offset = records[i].Offset
				out, _ = sse.Record(out[:0], &records[i], at)
			}
		})
	}
}
