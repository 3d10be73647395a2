package handlers

import (
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// compressor is what gzip's and zstd's writers have in common.
type compressor interface {
	io.WriteCloser
	Flush() error
	Reset(io.Writer)
}

type replyCoding struct {
	name   string
	memory int
	pool   sync.Pool
}

// replyCodings are in order of preference, each at its fastest level. Their options are valid.
var replyCodings = []*replyCoding{
	{"zstd", 2 << 20, sync.Pool{New: func() any {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(256<<10))
		return w
	}}},
	{"gzip", 1 << 20, sync.Pool{New: func() any {
		w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
		return w
	}}},
}

// preferredCoding returns the coding that Accept-Encoding weighs highest (RFC 9110, section 12.5.3), or nil for none.
func preferredCoding(header string) (best *replyCoding) {
	weights := map[string]float64{}
	for item := range strings.SplitSeq(strings.ToLower(header), ",") {
		name, q, weighed := strings.Cut(item, ";")
		weight := 1.0
		if weighed {
			weight, _ = strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(q), "q="), 64) // what is no number allows nothing
		}
		if name = strings.TrimSpace(name); name == "x-gzip" {
			name = "gzip"
		}
		weights[name] = weight
	}
	most := 0.0
	for _, coding := range replyCodings {
		weight, listed := weights[coding.name]
		if !listed {
			weight = weights["*"]
		}
		if weight > most {
			best, most = coding, weight
		}
	}
	if weights["identity"] > most {
		return nil
	}
	return best
}

// compressReply has the reply compressed, if the caller allows that and there is memory to spare.
// Its headers must not have gone out.
func (c *call) compressReply(worthIt bool) {
	c.Header().Add("Vary", "Accept-Encoding")
	if !worthIt {
		return
	}
	coding, lease := preferredCoding(c.headerList("Accept-Encoding")), c.lease()
	if coding == nil || !lease.TakeIfFree(coding.memory) {
		return
	}
	c.Header().Set("Content-Encoding", coding.name)
	c.compressor = coding.pool.Get().(compressor)
	c.compressor.Reset(uncompressed{c})
	c.afterReply(func() {
		if !c.abort { // or the reply would look whole
			_ = c.compressor.Close() // a caller who has left is nobody's fault
		}
		c.compressor.Reset(io.Discard)
		coding.pool.Put(c.compressor)
		lease.Release()
	})
}
