package httpcache

import (
	"bufio"
	"io"
	"net"
	"net/http"
)

// ServePrivately runs a handler for an authenticated caller, and applies [KeepPrivate] to its
// response just before the headers leave.
func ServePrivately(handler http.Handler, w http.ResponseWriter, r *http.Request) {
	private := &privateWriter{ResponseWriter: w}
	handler.ServeHTTP(private, r)
	private.markPrivate() // for a handler that wrote nothing
}

// A privateWriter edits the headers before the first call that sends them. It has the optional methods
// that handlers look for in net/http's own writer.
type privateWriter struct {
	http.ResponseWriter
	marked bool
}

// markPrivate edits the headers, the first time that it is called.
func (w *privateWriter) markPrivate() {
	if !w.marked {
		w.marked = true
		KeepPrivate(w.Header())
	}
}

func (w *privateWriter) WriteHeader(status int) {
	// After an interim response, the handler can still change the headers.
	if status >= http.StatusOK {
		w.markPrivate()
	}

	w.ResponseWriter.WriteHeader(status)
}

func (w *privateWriter) Write(data []byte) (int, error) {
	w.markPrivate()

	return w.ResponseWriter.Write(data)
}

func (w *privateWriter) ReadFrom(source io.Reader) (int64, error) {
	w.markPrivate()

	return io.Copy(w.ResponseWriter, source)
}

func (w *privateWriter) Flush() {
	_ = w.FlushError() // http.Flusher has no way to report it
}

func (w *privateWriter) FlushError() error {
	w.markPrivate()

	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *privateWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return http.NewResponseController(w.ResponseWriter).Hijack()
}

// Unwrap lets an [http.ResponseController] reach the underlying writer.
func (w *privateWriter) Unwrap() http.ResponseWriter {
	return w.ResponseWriter
}
