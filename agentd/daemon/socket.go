package daemon

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/didwba/didwba/agentd"
)

// These bound the descriptors and the memory that one socket's callers can take.
const (
	// maxGrantConnections is for each account that a grant admits.
	maxGrantConnections = 512
	// maxStrangerConnections is for all other accounts together. They are let in
	// only to hear why they are refused.
	maxStrangerConnections = 16

	maxOwnerHeaderBytes = 16 << 10
	maxGrantHeaderBytes = 1 << 10 // net/http adds 4 KiB, which the longest DID fits in

	readTimeout = 10 * time.Second
)

// A socket is the owner's or a grant's.
type socket struct {
	listener net.Listener
	routes   http.Handler
	grant    string
	identity string
	guest    *int // an account that may connect, beside the owner's
	drain    time.Duration
}

// serve answers on s until ctx ends, and then drains.
func (d *Daemon) serve(ctx context.Context, s socket) error {
	count := connectionCount{callers: map[net.Conn]int{}, open: map[int]int{}}
	server := &http.Server{
		Handler: d.permittedOnly(s.routes),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			p := peerAt(conn, s, d.ownerUID)
			if !count.admit(conn, p) {
				conn.Close()
			}
			return context.WithValue(ctx, peerKey{}, p)
		},
		ConnState:      count.track,
		ReadTimeout:    readTimeout,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: maxOwnerHeaderBytes,
		ErrorLog:       slog.NewLogLogger(d.config.Logger.Handler(), slog.LevelWarn),
	}
	if s.grant != "" {
		server.MaxHeaderBytes = maxGrantHeaderBytes
	}
	defer server.Close()

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.drain)
	defer cancel()
	_ = server.Shutdown(drain) // what outlasts the drain is closed
	<-failed                   // by now the socket file is gone

	return nil
}

// permittedOnly backs up the socket's mode, which a chmod or a bind mount can
// undo, and which cannot name a guest.
func (d *Daemon) permittedOnly(routes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p := peerOf(r.Context()); p.stranger {
			w.Header().Set("Connection", "close")
			d.refuse(w, r, errorf(agentd.CodeForbidden, "this socket is not open to uid %d", p.uid))
			return
		}

		routes.ServeHTTP(w, r)
	})
}

// A connectionCount counts a socket's open connections by caller, which is a uid
// or anyStranger.
type connectionCount struct {
	mu      sync.Mutex
	callers map[net.Conn]int
	open    map[int]int
}

const anyStranger = -2 // -1 is an unknown uid

// admit counts a connection, and reports whether it is within its caller's share.
// The owner, who could as well stop the daemon, has no limit on the owner's socket.
func (c *connectionCount) admit(conn net.Conn, p peer) bool {
	caller, limit := p.uid, maxGrantConnections
	if p.stranger {
		caller, limit = anyStranger, maxStrangerConnections
	} else if p.grant == "" {
		return true
	}

	c.mu.Lock()
	defer c.mu.Unlock()

	if c.open[caller] >= limit {
		return false
	}
	c.callers[conn] = caller
	c.open[caller]++

	return true
}

func (c *connectionCount) track(conn net.Conn, state http.ConnState) {
	if state != http.StateClosed && state != http.StateHijacked {
		return
	}

	c.mu.Lock()
	defer c.mu.Unlock()

	if caller, counted := c.callers[conn]; counted {
		c.open[caller]--
		delete(c.callers, conn)
	}
}
