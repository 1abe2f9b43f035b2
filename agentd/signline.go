package agentd

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"time"
)

const maxIdleLines = 64

// signLines carry requests to sign, in the caller's own goroutine. An
// [http.Transport] passes each through two more, which costs more than the
// signature. A message must be small, and safe to send twice.
type signLines struct {
	dial func(context.Context) (net.Conn, error)
	idle chan *line
}

type line struct {
	net.Conn
	*bufio.ReadWriter
}

// RoundTrip returns a response whose body has been read.
func (p *signLines) RoundTrip(req *http.Request) (*http.Response, error) {
	select {
	case l := <-p.idle:
		if resp, answered, err := p.exchange(l, req); answered || req.Context().Err() != nil {
			return resp, err
		}
		p.closeIdle() // the daemon has restarted or hung up, on the others too
	default:
	}
	conn, err := p.dial(req.Context())
	if err != nil {
		return nil, err
	}
	resp, _, err := p.exchange(&line{conn, bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn))}, req)
	return resp, err
}

// exchange uses l, and then keeps or closes it.
func (p *signLines) exchange(l *line, req *http.Request) (resp *http.Response, answered bool, err error) {
	ctx := req.Context()
	if ctx.Err() != nil { // or the daemon could sign before the deadline below is set
		p.keep(l)
		return nil, false, ctx.Err()
	}
	stop := context.AfterFunc(ctx, func() { _ = l.SetDeadline(time.Unix(1, 0)) })
	resp, answered, err = l.exchange(req)
	if stop() && err == nil && !resp.Close {
		p.keep(l)
	} else {
		l.Close()
	}
	if err != nil {
		return nil, answered, cmp.Or(ctx.Err(), err)
	}
	return resp, true, nil
}

func (l *line) exchange(req *http.Request) (resp *http.Response, answered bool, err error) {
	if req.Body, err = req.GetBody(); err != nil {
		return nil, false, err
	}
	// A daemon that hangs up early has said why, so a failed write is not the end.
	// The caller's context may hold a trace, which must not take this for its own request.
	errWrite := cmp.Or(req.WithContext(context.Background()).Write(l.Writer), l.Flush())
	if _, err := l.Peek(1); err != nil {
		return nil, false, cmp.Or(errWrite, err)
	}
	if resp, err = http.ReadResponse(l.Reader, req); err != nil {
		return nil, true, err
	}
	body, err := io.ReadAll(resp.Body)
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, true, err
}

func (p *signLines) keep(l *line) {
	select {
	case p.idle <- l:
	default:
		l.Close()
	}
}

func (p *signLines) closeIdle() {
	for {
		select {
		case l := <-p.idle:
			l.Close()
		default:
			return
		}
	}
}
