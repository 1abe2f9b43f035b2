package daemon

import (
	"context"
	"net"
	"net/http"
	"os"
	"runtime"
	"strconv"

	"github.com/tailscale/peercred"

	"github.com/didwba/didwba/agentd"
)

// A peer is the process at the other end of a connection, as the kernel names it.
type peer struct {
	uid, pid int
	known    bool
}

type peerKey struct{}

func withPeer(ctx context.Context, conn net.Conn) context.Context {
	p := peer{uid: -1}
	if creds, err := peercred.Get(conn); err == nil {
		text, _ := creds.UserID()
		if uid, err := strconv.Atoi(text); err == nil {
			p.uid, p.known = uid, true
		}
		p.pid, _ = creds.PID()
	}
	return context.WithValue(ctx, peerKey{}, p)
}

func peerOf(ctx context.Context) peer {
	p, _ := ctx.Value(peerKey{}).(peer)
	return p
}

// is reports whether the peer runs as uid. Windows cannot say, so there the
// socket's folder is the only guard.
func (p peer) is(uid int) bool {
	return runtime.GOOS == "windows" || p.known && p.uid == uid
}

// ownerOnly backs up the socket's mode, which a chmod or a bind mount can undo.
func (d *Daemon) ownerOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p := peerOf(r.Context()); !p.is(os.Geteuid()) {
			d.config.Logger.Warn("refused another user", "uid", p.uid, "pid", p.pid)
			d.reply(w, nil, errorf(agentd.CodeForbidden, "this socket serves its owner only"))
			return
		}
		next.ServeHTTP(w, r)
	})
}
