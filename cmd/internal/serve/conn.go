package serve

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

// A listener wraps each connection in a [conn], and closes it when lifetime ends. That
// includes hijacked connections, which net/http no longer tracks.
type listener struct {
	net.Listener
	lifetime     context.Context
	stallTimeout time.Duration
}

// Accept implements [net.Listener].
func (l *listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}

	cancelAutoClose := context.AfterFunc(l.lifetime, func() { accepted.Close() })

	return &conn{Conn: accepted, stallTimeout: l.stallTimeout, cancelAutoClose: cancelAutoClose}, nil
}

// A phase is the state of a connection, which decides whether its client may be silent.
type phase int

const (
	// noHandler means that no handler runs. net/http may be discarding an unread body.
	noHandler phase = iota
	// readingBody means that a handler runs, and its request has not arrived in full.
	readingBody
	// responding means that a handler runs, and its request is complete.
	responding
	// unmanaged means that the connection is hijacked or speaks HTTP/2. This phase is final.
	unmanaged
)

func (p phase) allowsSilence() bool {
	return p == responding || p == unmanaged
}

// A conn puts the stall timeout on each read that has no deadline, while the client still
// has to send the rest of a request.
//
// It would not be enough to wrap Request.Body. That would miss the reads by which net/http
// discards an unread body, some of them for requests that no handler sees.
type conn struct {
	net.Conn
	stallTimeout    time.Duration
	cancelAutoClose func() bool

	mu    sync.Mutex
	phase phase
	// deadline is the read deadline that net/http or a handler has set.
	deadline time.Time
	// stalled means that a read has hit the stall timeout. Later reads get no new timeout.
	stalled bool
	// discarding means that net/http may be discarding a body. All those reads share one
	// timeout, or else a refused client could hold the connection by sending a byte at a time.
	discarding bool
}

// Read implements [net.Conn].
func (c *conn) Read(p []byte) (int, error) {
	c.startStallTimeout()

	n, err := c.Conn.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.mu.Lock()
		c.stalled = c.stallTimeoutApplies()
		c.mu.Unlock()
	}

	return n, err
}

func (c *conn) startStallTimeout() {
	c.mu.Lock()
	defer c.mu.Unlock()

	if !c.stallTimeoutApplies() || c.stalled || c.discarding {
		return
	}

	_ = c.Conn.SetReadDeadline(time.Now().Add(c.stallTimeout)) // If this fails, so does the read.
	c.discarding = c.phase == noHandler
}

// stallTimeoutApplies must be called with mu held.
func (c *conn) stallTimeoutApplies() bool {
	return !c.phase.allowsSilence() && c.deadline.IsZero()
}

// SetReadDeadline implements [net.Conn].
func (c *conn) SetReadDeadline(deadline time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()

	// At the end of a body, net/http clears the deadline and starts a read that watches for
	// the client to disconnect. That is the only sign here that the request is complete.
	if c.phase == readingBody && deadline.IsZero() {
		c.phase = responding
	}

	c.deadline = deadline
	c.stalled = false
	c.discarding = false

	return c.Conn.SetReadDeadline(deadline)
}

// SetDeadline implements [net.Conn].
func (c *conn) SetDeadline(deadline time.Time) error {
	readErr := c.SetReadDeadline(deadline)
	writeErr := c.SetWriteDeadline(deadline)

	return errors.Join(readErr, writeErr)
}

// Close implements [net.Conn].
func (c *conn) Close() error {
	c.cancelAutoClose()

	return c.Conn.Close()
}

// CloseWrite lets net/http half-close the connection, so that a refusal reaches a client
// that is still sending.
func (c *conn) CloseWrite() error {
	if closer, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return closer.CloseWrite()
	}

	return errors.ErrUnsupported
}

// enter moves the connection to the next phase, unless it is unmanaged.
func (c *conn) enter(next phase) {
	c.mu.Lock()
	defer c.mu.Unlock()

	if c.phase == unmanaged {
		return
	}

	c.phase = next
	c.discarding = false

	// A read that is under way must lose its stall timeout.
	if next.allowsSilence() {
		_ = c.Conn.SetReadDeadline(c.deadline) // If this fails, so does the read.
	}
}

// serve runs a handler with the connection in the phase that suits the request.
func (c *conn) serve(handler http.Handler, w http.ResponseWriter, r *http.Request) {
	isHTTP2 := r.ProtoMajor == 2 && r.TLS != nil && r.TLS.NegotiatedProtocol == "h2"

	switch {
	case isHTTP2:
		c.enter(unmanaged)
		r.Body = http2Body{ReadCloser: r.Body, stallTimeout: c.stallTimeout}
	case r.Body == http.NoBody:
		c.enter(responding)
	default:
		c.enter(readingBody)
	}
	defer c.enter(noHandler)

	handler.ServeHTTP(w, r)
}

// An http2Body is a request body with a stall timeout of its own, since HTTP/2 requests share
// their connection. net/http never waits for the unread rest of such a body.
type http2Body struct {
	io.ReadCloser
	stallTimeout time.Duration
}

// Read uses a timer, and not a read deadline. To set a deadline panics once the handler has
// returned, and a reverse proxy may still be reading then.
func (b http2Body) Read(p []byte) (int, error) {
	timer := time.AfterFunc(b.stallTimeout, func() { b.Close() })
	n, err := b.ReadCloser.Read(p)

	timedOut := !timer.Stop()
	if timedOut {
		return n, os.ErrDeadlineExceeded
	}

	return n, err
}

type connKey struct{}

// withConn is an [http.Server.ConnContext] that lets [connOf] find a request's connection.
func withConn(ctx context.Context, connection net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, unwrap(connection))
}

func connOf(r *http.Request) *conn {
	return r.Context().Value(connKey{}).(*conn)
}

// noteHijack is an [http.Server.ConnState] that ends the stall timeout of a hijacked connection.
func noteHijack(connection net.Conn, state http.ConnState) {
	if state == http.StateHijacked {
		unwrap(connection).enter(unmanaged)
	}
}

// unwrap returns the conn that the listener made, which may be inside a TLS connection.
func unwrap(connection net.Conn) *conn {
	if secure, ok := connection.(*tls.Conn); ok {
		connection = secure.NetConn()
	}

	return connection.(*conn)
}
