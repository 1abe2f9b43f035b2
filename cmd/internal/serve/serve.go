// Package serve is how every server of the binary listens, ends TLS and drains.
// Call [Listen] or [On], then [Server.Serve].
package serve

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	defaultDrainTime = 20 * time.Second
	headerTimeout    = 10 * time.Second // also bounds the TLS handshake
	stallTimeout     = 30 * time.Second // of silence within a request body
	idleTimeout      = 2 * time.Minute
	maxHeaderBytes   = 64 << 10

	// lastLinesTime is what the handlers of requests that were cut off get, to log them.
	lastLinesTime = 250 * time.Millisecond
)

// Config describes a server. With neither certificate files nor ACME it speaks
// plain HTTP.
type Config struct {
	// Listen is host:port. ":8080" means all interfaces, and "8080" loopback.
	Listen            string
	CertFile, KeyFile string
	ACME              ACME
	// DrainTime is what requests in flight get at the end. Zero means 20 seconds.
	DrainTime time.Duration
	// Logger should come from [NewLogger]. It defaults to [slog.Default].
	Logger *slog.Logger
}

// A Server is a bound listener, to be served once.
type Server struct {
	listener  net.Listener
	http      *http.Server
	files     *keyPair // nil without certificate files
	log       *slog.Logger
	drainTime time.Duration
	stall     time.Duration
	running   atomic.Int64 // handlers, which may have hijacked their connections
}

// Listen checks c, loads its certificate and binds its address.
func Listen(ctx context.Context, c Config) (*Server, error) {
	address, err := listenAddress(c.Listen)
	if err != nil {
		return nil, err
	}
	s := On(nil, c)
	switch files, acme := c.CertFile != "" || c.KeyFile != "", len(c.ACME.Hosts) > 0; {
	case c.DrainTime < 0:
		err = fmt.Errorf("the drain time %s is negative", c.DrainTime)
	case files && acme:
		err = errors.New("give certificate files or ACME hosts, not both")
	case files:
		s.files = &keyPair{certFile: c.CertFile, keyFile: c.KeyFile}
		s.http.TLSConfig = &tls.Config{GetCertificate: s.files.get, MinVersion: tls.VersionTLS12}
		err = s.files.load()
	case acme:
		s.http.TLSConfig, err = c.ACME.tlsConfig(s.log)
	}
	if err != nil {
		return nil, err
	}
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address); err != nil {
		return nil, err
	}
	return s, nil
}

// On returns a plain HTTP server for a listener made elsewhere, which it then
// owns. Of c it uses DrainTime and Logger.
func On(listener net.Listener, c Config) *Server {
	log := cmp.Or(c.Logger, slog.Default())
	return &Server{
		listener:  listener,
		log:       log,
		drainTime: cmp.Or(c.DrainTime, defaultDrainTime),
		stall:     stallTimeout,
		// ReadTimeout and WriteTimeout would cut uploads and streams: see conn.
		http: &http.Server{
			ReadHeaderTimeout: headerTimeout,
			IdleTimeout:       idleTimeout,
			MaxHeaderBytes:    maxHeaderBytes,
			ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
			ConnContext:       withConn,
			ConnState:         noteHijack,
		},
	}
}

func listenAddress(typed string) (string, error) {
	address := strings.TrimSpace(typed)
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", fmt.Errorf("cannot listen on %q: want HOST:PORT, :PORT for all interfaces, or PORT for loopback", typed)
	}
	return address, nil
}

// Addr returns the bound address.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Reload rereads the certificate files, if there are any. After an error the
// old pair stays in force.
func (s *Server) Reload() error {
	if s.files == nil {
		return nil
	}
	return s.files.load()
}

// Close stops the server with no drain, whether or not it is being served. It
// may be called again.
func (s *Server) Close() error {
	_ = s.http.Close() // it can only fail to close the listener
	if err := s.listener.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// Serve answers requests until ctx ends, and then drains: running handlers get
// DrainTime, after which their contexts end and their connections are closed.
// It returns nil after a drain or a Close, once it has flushed the log.
func (s *Server) Serve(ctx context.Context, handler http.Handler) error {
	alive, endRequests := context.WithCancel(context.WithoutCancel(ctx))

	defer func() {
		_ = s.Close() // the listener is of no more use
		endRequests()

		lastLines, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastLinesTime)
		defer cancel()

		s.awaitHandlers(lastLines)
		FlushLog(s.log)
	}()

	s.http.BaseContext = func(net.Listener) context.Context { return alive }
	s.http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.running.Add(1)
		defer s.running.Add(-1)

		connOf(r).serve(handler, w, r)
	})

	stopped := make(chan error, 1)
	go func() {
		l := &listener{Listener: s.listener, alive: alive, stall: s.stall}
		if s.http.TLSConfig != nil {
			stopped <- s.http.ServeTLS(l, "", "")
		} else {
			stopped <- s.http.Serve(l)
		}
	}()

	select {
	case <-ctx.Done():
		s.drain(alive)
	case err := <-stopped:
		if !errors.Is(err, http.ErrServerClosed) {
			return err
		}
	}

	return nil
}

func (s *Server) drain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, s.drainTime)
	defer cancel()

	_ = s.http.Shutdown(ctx) // what it leaves open, Close ends
	s.awaitHandlers(ctx)     // Shutdown does not wait for hijacked connections

	if running := s.running.Load(); running > 0 {
		s.log.Warn("the drain time is over: ending requests", "requests", running)
	}
}

// awaitHandlers returns when no handler runs, or ctx ends.
func (s *Server) awaitHandlers(ctx context.Context) {
	for s.running.Load() > 0 {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return
		}
	}
}
