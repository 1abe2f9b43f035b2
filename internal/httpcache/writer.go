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
	private.mark() // for a handler that wrote nothing
}

// A privateWriter keeps the optional methods that handlers look for in net/http's own writer.
type privateWriter struct {
	http.ResponseWriter
	marked bool
}

func (w *privateWriter) mark() {
	if !w.marked {
		w.marked = true
		KeepPrivate(w.Header())
	}
}

func (w *privateWriter) WriteHeader(status int) {
	// After an interim response, the handler can still change the headers.
	if status >= http.StatusOK {
		w.mark()
	}

	w.ResponseWriter.WriteHeader(status)
}

func (w *privateWriter) Write(p []byte) (int, error) {
	w.mark()

	return w.ResponseWriter.Write(p)
}

func (w *privateWriter) ReadFrom(source io.Reader) (int64, error) {
	w.mark()

	return io.Copy(w.ResponseWriter, source)
}

func (w *privateWriter) Flush() {
	_ = w.FlushError() // http.Flusher has no way to report it
}

func (w *privateWriter) FlushError() error {
	w.mark()

	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *privateWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return http.NewResponseController(w.ResponseWriter).Hijack()
}

// Unwrap serves [http.ResponseController].
func (w *privateWriter) Unwrap() http.ResponseWriter {
	return w.ResponseWriter
}
