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

// A listener closes its connections when alive ends, even the hijacked ones
// that net/http has forgotten.
type listener struct {
	net.Listener
	alive context.Context
	stall time.Duration
}

func (l *listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: c, stall: l.stall, forget: context.AfterFunc(l.alive, func() { c.Close() })}, nil
}

// A phase says whether a client may be silent.
type phase int

const (
	unhandled phase = iota // no: net/http may be discarding a body
	inBody                 // no: a handler runs, and its request is incomplete
	answering              // yes: the request is complete
	released               // yes, for good: hijacked, or HTTP/2
)

// A conn limits each read that has no deadline, while the client owes the rest
// of a request. Wrapping Request.Body would miss the reads by which net/http
// discards an unread body, some of them for requests that no handler sees.
type conn struct {
	net.Conn
	stall  time.Duration
	forget func() bool

	mu       sync.Mutex
	phase    phase
	deadline time.Time // for reads, as last set from above
	// Either keeps the next read from getting a new allowance. A body that is being
	// discarded has one for all of it, or a refused client could drip it for ever.
	stalled, discarding bool
}

func (c *conn) Read(p []byte) (int, error) {
	c.limitRead()

	n, err := c.Conn.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.mu.Lock()
		c.stalled = c.limited()
		c.mu.Unlock()
	}

	return n, err
}

func (c *conn) limitRead() {
	c.mu.Lock()
	defer c.mu.Unlock()

	if !c.limited() || c.stalled || c.discarding {
		return
	}

	_ = c.Conn.SetReadDeadline(time.Now().Add(c.stall)) // on a closed connection Read fails too
	c.discarding = c.phase == unhandled
}

func (c *conn) limited() bool { return c.phase <= inBody && c.deadline.IsZero() }

func (c *conn) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	// net/http clears the deadline at the end of a body, as it starts the read
	// that watches for the client to leave.
	if c.phase == inBody && t.IsZero() {
		c.phase = answering
	}

	c.deadline = t
	c.stalled = false
	c.discarding = false

	return c.Conn.SetReadDeadline(t)
}

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *conn) Close() error {
	c.forget()
	return c.Conn.Close()
}

// CloseWrite lets a refusal reach a client that is still sending.
func (c *conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (c *conn) enter(next phase) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.phase == released {
		return
	}

	c.phase = next
	c.discarding = false

	if next >= answering {
		_ = c.Conn.SetReadDeadline(c.deadline) // frees a read that is under way
	}
}

func (c *conn) serve(handler http.Handler, w http.ResponseWriter, r *http.Request) {
	switch {
	case r.ProtoMajor == 2 && r.TLS != nil && r.TLS.NegotiatedProtocol == "h2":
		c.enter(released)
		r.Body = stream{r.Body, c.stall}
	case r.Body == http.NoBody:
		c.enter(answering)
	default:
		c.enter(inBody)
	}
	defer c.enter(unhandled)
	handler.ServeHTTP(w, r)
}

// A stream is an HTTP/2 request body. It shares its connection, so the limit on
// silence is its own. net/http never waits for the unread rest of one.
type stream struct {
	io.ReadCloser
	stall time.Duration
}

func (s stream) Read(p []byte) (int, error) {
	// SetReadDeadline panics once the handler has returned, and a reverse proxy
	// may still be reading then.
	timer := time.AfterFunc(s.stall, func() { s.Close() })
	n, err := s.ReadCloser.Read(p)
	if !timer.Stop() {
		err = os.ErrDeadlineExceeded
	}
	return n, err
}

type connKey struct{}

func withConn(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, unwrap(c))
}

func connOf(r *http.Request) *conn { return r.Context().Value(connKey{}).(*conn) }

func noteHijack(c net.Conn, state http.ConnState) {
	if state == http.StateHijacked {
		unwrap(c).enter(released)
	}
}

// unwrap returns the conn that listener accepted.
func unwrap(c net.Conn) *conn {
	if ours, ok := c.(*conn); ok {
		return ours
	}
	return c.(*tls.Conn).NetConn().(*conn)
}
