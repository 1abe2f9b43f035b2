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

// These limits bound the descriptors and the memory that one socket's callers can take.
const (
	// maxGrantConnections is for each account that a grant admits.
	maxGrantConnections = 512
	// maxStrangerConnections is for all other accounts together. They may connect
	// only to hear why they are refused.
	maxStrangerConnections = 16

	maxOwnerHeaderBytes = 16 << 10
	maxGrantHeaderBytes = 1 << 10 // net/http adds 4 KiB, which the longest DID fits in.

	readTimeout  = 10 * time.Second
	writeTimeout = 10 * time.Second
	idleTimeout  = 2 * time.Minute
)

// A socketConfig describes the owner's socket or a grant's.
type socketConfig struct {
	listener     net.Listener
	routes       routeTable
	drainTimeout time.Duration

	// These are set only for a grant's socket.
	grant    string
	identity string
	guestUID *int // an account that may connect, beside the owner's
}

// serve answers on a socket until ctx ends, and then drains it.
func (d *Daemon) serve(ctx context.Context, socket socketConfig) error {
	server := d.newServer(socket)
	defer server.Close()

	served := make(chan error, 1)
	go func() { served <- server.Serve(socket.listener) }()

	select {
	case err := <-served:
		return err
	case <-ctx.Done():
	}

	drainCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), socket.drainTimeout)
	defer cancel()

	_ = server.Shutdown(drainCtx) // Close ends the requests that outlast the drain.
	<-served                      // Serve returns once the socket file is gone.

	return nil
}

func (d *Daemon) newServer(socket socketConfig) *http.Server {
	maxHeaderBytes := maxOwnerHeaderBytes
	if socket.grant != "" {
		maxHeaderBytes = maxGrantHeaderBytes
	}

	limiter := &connectionLimiter{accounts: map[net.Conn]int{}, open: map[int]int{}}

	return &http.Server{
		Handler: d.refuseStrangers(socket.routes.mux()),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			caller := identifyPeer(conn, socket, d.ownerUID)
			if !limiter.admit(conn, caller) {
				conn.Close()
			}

			return context.WithValue(ctx, peerKey{}, caller)
		},
		ConnState:      limiter.releaseWhenClosed,
		ReadTimeout:    readTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       slog.NewLogLogger(d.config.Logger.Handler(), slog.LevelWarn),
	}
}

// refuseStrangers checks the peer's account on each request. The socket's file mode is not
// enough: a chmod or a bind mount can undo it, and it cannot admit just one other account.
func (d *Daemon) refuseStrangers(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller := peerOf(r.Context())
		if caller.stranger {
			w.Header().Set("Connection", "close")
			d.refuse(w, r, errorf(agentd.CodeForbidden, "this socket is not open to uid %d", caller.uid))
			return
		}

		next.ServeHTTP(w, r)
	})
}

// A connectionLimiter counts a socket's open connections by account, which is a uid or allStrangers.
type connectionLimiter struct {
	mu       sync.Mutex
	accounts map[net.Conn]int // the account of each counted connection
	open     map[int]int      // the number of connections of each account
}

// allStrangers is the one account that all strangers are counted under. It is no uid, and not unknownUID.
const allStrangers = -2

// admit counts a connection, and reports whether it is within its account's limit.
func (l *connectionLimiter) admit(conn net.Conn, caller peer) bool {
	switch {
	case caller.stranger:
		return l.countIfBelow(conn, allStrangers, maxStrangerConnections)
	case caller.grant != "":
		return l.countIfBelow(conn, caller.uid, maxGrantConnections)
	default:
		return true // The owner could as well stop the daemon, and so has no limit on the owner's socket.
	}
}

// countIfBelow counts a connection under an account, and reports false if that account is at its limit.
func (l *connectionLimiter) countIfBelow(conn net.Conn, account, limit int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()

	if l.open[account] >= limit {
		return false
	}

	l.accounts[conn] = account
	l.open[account]++

	return true
}

func (l *connectionLimiter) releaseWhenClosed(conn net.Conn, state http.ConnState) {
	if state != http.StateClosed && state != http.StateHijacked {
		return
	}

	l.mu.Lock()
	defer l.mu.Unlock()

	if account, ok := l.accounts[conn]; ok {
		l.open[account]--
		delete(l.accounts, conn)
	}
}
