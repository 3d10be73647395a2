package kafka

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"

	"nullgate/internal/record"
)

// maxInflation stops the decoding of one reply once its batches have grown to
// this much memory, however well they were compressed.
const maxInflation = 8 << 20

var errInflated = errors.New("enough for one fetch")

// inflater is a decompressor that stops at maxInflation.
type inflater struct {
	kgo.Decompressor
	total int
}

func (d *inflater) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if d.total >= maxInflation {
		return nil, errInflated
	}
	out, err := d.Decompressor.Decompress(src, codec)
	d.total += len(out)
	return out, err
}

// slab lends the client its records, which live only until they are copied into a chunk.
type slab struct{ records, unweighed []kgo.Record }

var slabs = sync.Pool{New: func() any { return new(slab) }}

func (s *slab) GetRecords(n int) []kgo.Record {
	used := len(s.records)
	if used+n > cap(s.records) {
		s.records, used = make([]kgo.Record, 0, 2*cap(s.records)+n), 0
	}
	s.records = s.records[:used+n]
	s.unweighed = s.records[used : used+n : used+n]
	return s.unweighed
}

// weigh returns what the last batch's records take in a chunk, beyond their bytes.
// For small ones, and for headers, that is most of it.
func (s *slab) weigh() (size int) {
	for i := range s.unweighed {
		size += int(unsafe.Sizeof(record.Record{})) + len(s.unweighed[i].Headers)*int(unsafe.Sizeof(record.Header{}))
	}
	s.unweighed = nil
	return size
}

func (*slab) PutRecords([]kgo.Record) {}

func (s *slab) recycle() {
	clear(s.records)
	s.records = s.records[:0]
	slabs.Put(s)
}
