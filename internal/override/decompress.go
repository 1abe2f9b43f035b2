package override

import (
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"iter"
)

// A stranger must not buy much work with few bytes, so a body may grow only this much.
const (
	freeExpansion = 1 << 20 // bytes
	maxRatio      = 100
)

var errExpansion = errors.New("the body expands too much")

// A decompressor passes a compressed body on to a scanner. Go's decompressors pull their input, so
// one runs as a coroutine, which pauses whenever it has used all that was written.
type decompressor struct {
	inner  *Scanner
	failed bool

	input    []byte
	received int64
	expanded int64

	pause  func(struct{}) bool
	resume func() (struct{}, bool)
	stop   func()
}

func newDecompressor(coding string, inner *Scanner) parser {
	var open func(io.Reader) (io.Reader, error)

	switch coding {
	case "gzip", "x-gzip":
		open = func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case "deflate":
		open = func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }
	default:
		return unreadable{}
	}

	d := &decompressor{inner: inner}
	d.resume, d.stop = iter.Pull(func(pause func(struct{}) bool) {
		d.pause = pause

		plain, err := open(d)
		if err == nil {
			_, err = io.Copy(d, plain)
		}

		d.failed = err != nil
	})

	return d
}

// Read gives the coroutine the compressed bytes.
func (d *decompressor) Read(p []byte) (int, error) {
	for len(d.input) == 0 {
		if !d.pause(struct{}{}) {
			return 0, io.EOF
		}
	}

	n := copy(p, d.input)
	d.input = d.input[n:]

	return n, nil
}

// Write takes the plain bytes from the coroutine.
func (d *decompressor) Write(p []byte) (int, error) {
	d.expanded += int64(len(p))
	if d.expanded > freeExpansion+maxRatio*d.received {
		return 0, errExpansion
	}

	d.inner.Scan(p)

	return len(p), nil
}

func (d *decompressor) write(data []byte) {
	d.input = data
	d.received += int64(len(data))
	d.resume()
}

func (d *decompressor) end() {
	d.stop()
	d.inner.End()
}

func (d *decompressor) found() Set {
	if d.failed {
		return All
	}

	return d.inner.Found()
}
