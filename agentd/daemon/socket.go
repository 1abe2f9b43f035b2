package daemon

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/didwba/didwba/agentd"
)

// maxConnections bounds each account on each socket, so that none can use up
// the daemon's descriptors.
const maxConnections = 512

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
	count := connectionCount{uids: map[net.Conn]int{}, open: map[int]int{}}
	server := &http.Server{
		Handler: d.permittedOnly(s),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			p := peerAt(conn, s)
			if count.add(conn, p.uid) > maxConnections && s.grant != "" {
				conn.Close()
			}
			return context.WithValue(ctx, peerKey{}, p)
		},
		ConnState:      count.track,
		ReadTimeout:    10 * time.Second,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 16 << 10,
		ErrorLog:       slog.NewLogLogger(d.config.Logger.Handler(), slog.LevelWarn),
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
func (d *Daemon) permittedOnly(s socket) http.Handler {
	owner := os.Geteuid()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p := peerOf(r.Context()); !p.is(owner) && (s.guest == nil || !p.is(*s.guest)) {
			w.Header().Set("Connection", "close")
			d.refuse(w, r, errorf(agentd.CodeForbidden, "this socket is not open to uid %d", p.uid))
			return
		}
		s.routes.ServeHTTP(w, r)
	})
}

type connectionCount struct {
	mu   sync.Mutex
	uids map[net.Conn]int
	open map[int]int // by uid
}

func (c *connectionCount) add(conn net.Conn, uid int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.uids[conn] = uid
	c.open[uid]++
	return c.open[uid]
}

func (c *connectionCount) track(conn net.Conn, state http.ConnState) {
	if state == http.StateClosed || state == http.StateHijacked {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.open[c.uids[conn]]--
		delete(c.uids, conn)
	}
}
