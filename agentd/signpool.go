package agentd

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"
)

const maxIdleSignConns = 64

// A signPool is the [http.RoundTripper] for POST /v1/sign. It keeps idle
// connections, and does each exchange in the caller's own goroutine.
//
// An [http.Transport] hands each request to two more goroutines. In BenchmarkSign
// that takes about 1.2 times the time and the CPU of this pool for one caller, and 1.1
// times for eight, the daemon's share included. Each signed request would pay that.
type signPool struct {
	dial func(context.Context) (net.Conn, error)
	idle chan *signConn
}

// A signConn is a connection with its buffers.
type signConn struct {
	net.Conn
	reader *bufio.Reader
	writer *bufio.Writer
}

// An unansweredError is the failure of a connection that ended before the first byte of an answer.
type unansweredError struct{ error }

func (e unansweredError) Unwrap() error { return e.error }

func newSignPool(dial func(context.Context) (net.Conn, error)) *signPool {
	return &signPool{dial: dial, idle: make(chan *signConn, maxIdleSignConns)}
}

// RoundTrip returns a response whose body is already in memory. If an idle
// connection ends with no answer, it tries once more on a new connection.
//
// A write that succeeds does not show that the daemon took the request up: a daemon that is
// stopping reads the request and drops it, and so does a relay whose other side has closed.
// A second copy is safe. Nobody received a signature for the first, and a request
// that waits for approval is withdrawn when its connection ends.
func (p *signPool) RoundTrip(req *http.Request) (*http.Response, error) {
	if conn := p.takeIdle(); conn != nil {
		resp, err := p.exchange(conn, req)
		if _, unanswered := errors.AsType[unansweredError](err); !unanswered {
			return resp, err
		}

		// The daemon has restarted or timed out, so the other idle connections are closed too.
		p.CloseIdleConnections()
	}

	conn, err := p.dial(req.Context())
	if err != nil {
		return nil, err
	}

	return p.exchange(&signConn{Conn: conn, reader: bufio.NewReader(conn), writer: bufio.NewWriter(conn)}, req)
}

// exchange sends req on conn, and then keeps or closes conn.
func (p *signPool) exchange(conn *signConn, req *http.Request) (*http.Response, error) {
	ctx := req.Context()

	// The interruption below runs in a goroutine, too late to keep the request from being sent.
	if err := ctx.Err(); err != nil {
		p.keep(conn)
		return nil, err
	}

	stopWatching := context.AfterFunc(ctx, conn.interrupt)
	resp, err := conn.roundTrip(req)
	interrupted := !stopWatching()

	if interrupted || err != nil || resp.Close {
		conn.Close()
	} else {
		p.keep(conn)
	}

	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}

	return resp, err
}

// takeIdle returns an idle connection, or nil.
func (p *signPool) takeIdle() *signConn {
	select {
	case conn := <-p.idle:
		return conn
	default:
		return nil
	}
}

// keep adds conn to the idle connections, or closes it if there are enough.
func (p *signPool) keep(conn *signConn) {
	select {
	case p.idle <- conn:
	default:
		conn.Close()
	}
}

// CloseIdleConnections empties the pool.
func (p *signPool) CloseIdleConnections() {
	for conn := p.takeIdle(); conn != nil; conn = p.takeIdle() {
		conn.Close()
	}
}

// interrupt ends any read or write, by a deadline in the past.
func (c *signConn) interrupt() {
	_ = c.SetDeadline(time.Unix(1, 0))
}

func (c *signConn) roundTrip(req *http.Request) (*http.Response, error) {
	// A daemon that closes the connection early says why first, so an answer counts even after a failed write.
	errWrite := c.write(req)
	_, errRead := c.reader.Peek(1)
	if errRead != nil {
		return nil, unansweredError{cmp.Or(errWrite, errRead)}
	}

	return c.read(req)
}

func (c *signConn) write(req *http.Request) error {
	body, err := req.GetBody()
	if err != nil {
		return err
	}

	// The caller's context may hold an httptrace, which is meant for the request that is being signed.
	req = req.WithContext(context.Background())
	req.Body = body

	if err := req.Write(c.writer); err != nil {
		return err
	}

	return c.writer.Flush()
}

// read reads a whole response, which leaves the connection free for the next request.
func (c *signConn) read(req *http.Request) (*http.Response, error) {
	resp, err := http.ReadResponse(c.reader, req)
	if err != nil {
		return nil, err
	}

	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))

	return resp, nil
}
