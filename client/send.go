package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"

	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/watchdog"
)

// MaxResultSize bounds an answer, streamed or not.
const MaxResultSize = 32 << 20

var errResultSize = fmt.Errorf("the answer is larger than the limit of %d MiB", MaxResultSize>>20)

// progressSize is how much of an answer has to arrive to count as progress.
const progressSize = 64 << 10

// Send is how a [Protocol] sends a call. A call is approved for one origin, so a redirect to
// another origin is not followed, and becomes the response. The error wraps [ErrUnclear] if a
// request that may write was sent. Reading the body fails past [MaxResultSize].
func Send(httpClient *http.Client, req *http.Request, effect Effect) (*http.Response, error) {
	state := &sendState{effect: effect, watchdog: watchdog.From(req.Context())}
	ctx := httptrace.WithClientTrace(req.Context(), state.trace())

	sender := crossorigin.FollowWithinOrigin(httpClient)
	resp, err := sender.Do(req.WithContext(ctx)) //nolint:gosec // The caller's client has the address guard.
	if err != nil {
		state.watchdog.Stop()
		return nil, state.explain(ctx, err)
	}

	// A transport of the caller's own may not have called the trace.
	state.sent.Store(true)
	state.watchdog.Start()

	explain := func(err error) error { return state.explain(ctx, err) }
	resp.Body = &boundedBody{ReadCloser: resp.Body, watchdog: state.watchdog, explain: explain}

	return resp, nil
}

// A sendState records how far one request has come.
type sendState struct {
	effect   Effect
	watchdog *watchdog.Watchdog

	// sent is true once the request's headers have been written.
	sent atomic.Bool
	// usesHTTP2 describes the latest connection.
	usesHTTP2 atomic.Bool
	// awaitsHTTP1 is true while a request on an HTTP/1 connection has had no answer.
	awaitsHTTP1 atomic.Bool
}

func (s *sendState) trace() *httptrace.ClientTrace {
	return &httptrace.ClientTrace{
		// The time starts after signing, which may have waited for a person.
		GetConn: func(string) { s.watchdog.Start() },
		GotConn: s.gotConn,
		WroteHeaders: func() {
			s.sent.Store(true)
			s.awaitsHTTP1.Store(!s.usesHTTP2.Load())
		},
		GotFirstResponseByte: func() { s.awaitsHTTP1.Store(false) },
	}
}

func (s *sendState) gotConn(info httptrace.GotConnInfo) {
	secure, isTLS := info.Conn.(*tls.Conn)
	s.usesHTTP2.Store(isTLS && secure.ConnectionState().NegotiatedProtocol == "h2")

	// If a reused HTTP/1 connection breaks, net/http itself repeats a GET, or any request
	// with an Idempotency-Key. Closing the next connection stops the repetition.
	if s.effect != Read && s.awaitsHTTP1.Load() {
		info.Conn.Close()
	}
}

// explain gives a failure its real cause, and says if the site may have acted.
func (s *sendState) explain(ctx context.Context, err error) error {
	// The URL is left out, since it holds the arguments.
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}

	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, net.ErrClosed):
		err = errors.New("the connection broke before an answer came")
	}

	if s.effect != Read && s.sent.Load() {
		return fmt.Errorf("%w: %w", ErrUnclear, err)
	}

	return err
}

// A boundedBody is an answer that is limited in size, and watched for progress.
type boundedBody struct {
	io.ReadCloser
	watchdog *watchdog.Watchdog
	explain  func(error) error
	size     int
}

func (b *boundedBody) Read(buffer []byte) (int, error) {
	count, err := b.ReadCloser.Read(buffer)

	before := b.size
	b.size += count

	if b.size/progressSize > before/progressSize {
		b.watchdog.Progress()
	}

	if b.size > MaxResultSize {
		err = errResultSize
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.explain(err)
	}

	return count, err
}

func (b *boundedBody) Close() error {
	b.watchdog.Stop()

	return b.ReadCloser.Close()
}
