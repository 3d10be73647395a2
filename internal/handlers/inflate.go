package handlers

import (
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"nullgate/internal/memory"
	"nullgate/internal/problem"
)

// zstdWindow is the most that HTTP allows a sender (RFC 9659).
const zstdWindow = 8 << 20

// decompressor is what gzip's and zstd's readers have in common.
type decompressor interface {
	io.Reader
	Reset(io.Reader) error
}

type contentCoding struct {
	memory int
	pool   sync.Pool
}

var (
	gzipCoding = &contentCoding{128 << 10, sync.Pool{New: func() any { return new(gzip.Reader) }}}
	zstdCoding = &contentCoding{zstdWindow + 2<<20, sync.Pool{New: func() any {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow)) // the options are valid
		return decoder
	}}}
	contentCodings = map[string]*contentCoding{"gzip": gzipCoding, "x-gzip": gzipCoding, "zstd": zstdCoding}
)

// inflate undoes the request's Content-Encoding on r.
func (c *call) inflate(r io.Reader) (io.ReadCloser, error) {
	name := strings.ToLower(strings.Join(c.r.Header.Values("Content-Encoding"), ", "))
	if name == "" || name == "identity" {
		return io.NopCloser(r), nil
	}
	in := &inflated{name: name, coding: contentCodings[name], lease: c.server.Budget.Lease()}
	if in.coding == nil {
		c.Header().Set("Accept-Encoding", "gzip, zstd")
		return nil, problem.UnsupportedMediaType.New("Content-Encoding %.40q is not supported; use gzip, zstd or none", name)
	}
	if err := in.lease.Take(in.coding.memory); err != nil {
		return nil, err
	}
	in.decompressor = in.coding.pool.Get().(decompressor)
	if err := in.Reset(r); err != nil {
		in.lease.Release()
		return nil, in.explain(err)
	}
	return in, nil
}

type inflated struct {
	decompressor
	name   string
	coding *contentCoding
	lease  memory.Lease
}

func (in *inflated) Read(p []byte) (int, error) {
	n, err := in.decompressor.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = in.explain(err)
	}
	return n, err
}

func (in *inflated) explain(err error) error {
	if p, ok := errors.AsType[*problem.Problem](err); ok {
		return p
	}
	return problem.InvalidBody.New("the body is not whole, valid %s, as its Content-Encoding says (%v); with curl, send it by --data-binary", in.name, err)
}

func (in *inflated) Close() error {
	in.coding.pool.Put(in.decompressor)
	in.lease.Release()
	return nil
}
