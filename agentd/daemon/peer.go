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

// unknownUID stands for a peer whose account the system does not report.
const unknownUID = -1

// A peer is the process at the other end of a connection, as the kernel names it.
type peer struct {
	uid int
	pid int
	// stranger is set if the socket is not open to the peer's account.
	stranger bool

	// These are set only if the peer has connected to a grant's socket.
	grant    string
	identity string
}

// peerKey is the context key of a request's peer.
type peerKey struct{}

// identifyPeer asks the kernel who has connected to a socket.
func identifyPeer(conn net.Conn, socket socketConfig, ownerUID int) peer {
	caller := peer{grant: socket.grant, identity: socket.identity}
	caller.uid, caller.pid = peerCredentials(conn)

	isOwner := caller.runsAs(ownerUID)
	isGuest := socket.guestUID != nil && caller.runsAs(*socket.guestUID)
	caller.stranger = !isOwner && !isGuest

	return caller
}

// peerCredentials returns unknownUID for a uid, and 0 for a pid, that the system does not report.
func peerCredentials(conn net.Conn) (uid, pid int) {
	credentials, err := peercred.Get(conn)
	if err != nil {
		return unknownUID, 0
	}

	pid, _ = credentials.PID()
	userID, _ := credentials.UserID()

	uid, err = strconv.Atoi(userID)
	if err != nil {
		return unknownUID, pid
	}

	return uid, pid
}

// peerOf returns the peer of the request that ctx belongs to.
func peerOf(ctx context.Context) peer {
	caller, _ := ctx.Value(peerKey{}).(peer)
	return caller
}

// runsAs reports whether the peer's account is uid.
func (p peer) runsAs(uid int) bool {
	// Windows does not report a peer's account, so there the socket's folder is the only guard.
	if runtime.GOOS == "windows" {
		return true
	}

	return p.uid != unknownUID && p.uid == uid
}

// processName returns the process's name, where /proc has it. The arguments
// are left out, since they could hold a secret.
func (p peer) processName() string {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", p.pid))
	return strings.TrimSpace(string(name))
}
