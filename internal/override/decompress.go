package override

import (
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"iter"
)

// A small body must not cause much work, so it may expand to at most freeExpansion bytes plus
// maxRatio times its size.
const (
	freeExpansion = 1 << 20
	maxRatio      = 100
)

var errExpansion = errors.New("the body expands too much")

// A decompressor is a parser that passes a compressed body on to another scanner.
//
// A scanner is given its input, but Go's decompressors pull theirs from a reader. The
// decompression therefore runs as a coroutine, which pauses whenever it has used all input.
type decompressor struct {
	inner  *Scanner
	open   opener
	failed bool

	input    []byte // written, and not yet read by the coroutine
	received int64  // the number of compressed bytes so far
	expanded int64  // the number of decompressed bytes so far

	pause  func(struct{}) bool // called by the coroutine; returns false after stop
	resume func() (struct{}, bool)
	stop   func()
}

// An opener starts to decompress a stream.
type opener func(io.Reader) (io.Reader, error)

// newDecompressor returns the parser for a Content-Encoding in lower case.
func newDecompressor(coding string, inner *Scanner) parser {
	var open opener

	switch coding {
	case "gzip", "x-gzip":
		open = func(compressed io.Reader) (io.Reader, error) { return gzip.NewReader(compressed) }
	case "deflate":
		open = func(compressed io.Reader) (io.Reader, error) { return zlib.NewReader(compressed) }
	default:
		return unreadable{}
	}

	d := &decompressor{inner: inner, open: open}
	d.resume, d.stop = iter.Pull(d.run)

	return d
}

// run is the coroutine. It reads from d's input, and writes to d's inner scanner.
func (d *decompressor) run(pause func(struct{}) bool) {
	d.pause = pause

	decompressed, err := d.open(d)
	if err != nil {
		d.failed = true
		return
	}

	if _, err := io.Copy(d, decompressed); err != nil {
		d.failed = true
	}
}

// Read gives the compressed bytes to the coroutine.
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

// Write takes the decompressed bytes from the coroutine.
func (d *decompressor) Write(p []byte) (int, error) {
	d.expanded += int64(len(p))
	if d.expanded > freeExpansion+maxRatio*d.received {
		return 0, errExpansion
	}

	d.inner.Scan(p)

	return len(p), nil
}

// write takes the next piece of the compressed body, and runs the coroutine until it is used.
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
