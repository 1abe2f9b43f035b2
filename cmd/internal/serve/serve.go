// Package serve gives every server of this module the same way to listen, terminate TLS,
// time out, log and drain. Call [Listen] or [On], and then [Server.Serve].
package serve

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// finalLogTime is how long the handlers of requests that were cut off have to log them.
const finalLogTime = 250 * time.Millisecond

// A Server is a bound listener. It can be served only once.
type Server struct {
	listener     net.Listener
	http         *http.Server
	keyPair      *keyPair // nil without certificate files
	log          *slog.Logger
	drainTime    time.Duration
	stallTimeout time.Duration

	// running counts the handlers that run, including those that have hijacked their connections.
	running atomic.Int64
}

// Addr returns the bound address.
func (s *Server) Addr() net.Addr {
	return s.listener.Addr()
}

// Reload reads the certificate files again, if there are any. After an error, the old
// certificate stays in use.
func (s *Server) Reload() error {
	if s.keyPair == nil {
		return nil
	}

	return s.keyPair.load()
}

// Close stops the server with no drain, whether or not it is being served. It may be
// called more than once.
func (s *Server) Close() error {
	_ = s.http.Close() // Its only error is from closing the listener, which is checked below.

	err := s.listener.Close()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}

	return err
}

// Serve answers requests until ctx ends, and then drains: running handlers get
// [Config.DrainTime] to finish, after which their contexts end and their connections
// are closed. Serve flushes the log, and returns nil after a drain or a Close.
func (s *Server) Serve(ctx context.Context, handler http.Handler) error {
	// Requests outlive ctx, for the time of the drain.
	requestCtx, endRequests := context.WithCancel(context.WithoutCancel(ctx))

	defer func() {
		_ = s.Close() // Nothing can be done about a listener that fails to close.
		endRequests()
		s.finishLog(ctx)
	}()

	s.http.BaseContext = func(net.Listener) context.Context { return requestCtx }
	s.http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.running.Add(1)
		defer s.running.Add(-1)

		connOf(r).serve(handler, w, r)
	})

	stopped := make(chan error, 1)
	go func() { stopped <- s.acceptConnections(requestCtx) }()

	select {
	case <-ctx.Done():
		s.drain(requestCtx)
		return nil
	case err := <-stopped:
		if errors.Is(err, http.ErrServerClosed) {
			return nil
		}

		return err
	}
}

// acceptConnections runs the HTTP server. Its connections are closed when requestCtx ends.
func (s *Server) acceptConnections(requestCtx context.Context) error {
	wrapped := &listener{Listener: s.listener, lifetime: requestCtx, stallTimeout: s.stallTimeout}

	if s.http.TLSConfig != nil {
		return s.http.ServeTLS(wrapped, "", "")
	}

	return s.http.Serve(wrapped)
}

// drain stops accepting connections, and waits for running handlers until the drain time is over.
func (s *Server) drain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, s.drainTime)
	defer cancel()

	_ = s.http.Shutdown(ctx) // After a timeout, Close ends the connections that are left.
	s.awaitHandlers(ctx)     // Shutdown does not wait for hijacked connections.

	if running := s.running.Load(); running > 0 {
		s.log.Warn("the drain time is over: ending requests", "requests", running)
	}
}

// finishLog gives the handlers that were cut off a moment to log, and then flushes the log.
func (s *Server) finishLog(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finalLogTime)
	defer cancel()

	s.awaitHandlers(ctx)
	FlushLog(s.log)
}

// awaitHandlers returns when no handler runs, or when ctx ends.
func (s *Server) awaitHandlers(ctx context.Context) {
	for s.running.Load() > 0 {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return
		}
	}
}
