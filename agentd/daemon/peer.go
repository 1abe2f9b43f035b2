package daemon

import (
	"context"
	"fmt"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/tailscale/peercred"
)

// A peer is the process at the other end of a connection, as the kernel names it.
type peer struct {
	uid, pid int
	known    bool
	// stranger is set if the socket is not open to its account.
	stranger bool
	// grant and identity are those of the socket that it connected to.
	grant, identity string
}

type peerKey struct{}

func peerAt(conn net.Conn, s socket, owner int) peer {
	p := peer{uid: -1, grant: s.grant, identity: s.identity}
	if creds, err := peercred.Get(conn); err == nil {
		text, _ := creds.UserID()
		if uid, err := strconv.Atoi(text); err == nil {
			p.uid, p.known = uid, true
		}
		p.pid, _ = creds.PID()
	}

	isGuest := s.guest != nil && p.is(*s.guest)
	p.stranger = !isGuest && !p.is(owner)

	return p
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

// name returns the process's name where /proc has it. Its arguments could hold a secret.
func (p peer) name() string {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", p.pid))
	return strings.TrimSpace(string(name))
}
