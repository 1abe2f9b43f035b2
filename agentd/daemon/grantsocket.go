package daemon

import (
	"context"
	"io/fs"
	"net"
	"slices"
	"time"

	"github.com/didwba/didwba/internal/scope"
	"github.com/didwba/didwba/internal/unixsock"
)

// grantDrainTimeout lets requests that wait for approval hear why their grant ended.
const grantDrainTimeout = 200 * time.Millisecond

// A grantSocket is a grant that is being served.
type grantSocket struct {
	grantRecord
	daemon   *Daemon
	prefixes []scope.Prefix // parsed from Allow
	problem  string         // why the socket is not listening; guarded by daemon.grantsMu

	lifetime context.Context    // ends with the grant or the daemon
	stop     context.CancelFunc // ends lifetime
	closed   chan struct{}      // closed once the socket and its connections are gone
}

// openGrant starts to serve a grant. If the socket cannot be opened, the grant stays
// in d.grants with its problem. The caller holds d.grantsMu.
func (d *Daemon) openGrant(record grantRecord) error {
	grant := &grantSocket{grantRecord: record, daemon: d, closed: make(chan struct{})}
	grant.lifetime, grant.stop = context.WithCancel(d.lifetime)
	d.grants[grant.ID] = grant

	_ = revokedFlag(d.config.Home, grant.ID).prepare() // A revocation tries again, and reports the failure.

	listener, err := grant.listen()
	if err != nil {
		grant.problem = err.Error()
		close(grant.closed)
		return err
	}

	// A stored grant can be in a folder that would be refused now. It is still served,
	// since closing the socket would not take that folder from the agent.
	if err := d.config.checkGrantFolder(grant.Socket); err != nil {
		d.config.Logger.Warn("revoke this grant, and make it again", "grant", grant.ID, "reason", err)
	} else {
		markGrantFolder(grant.Socket)
	}

	go grant.serve(listener)

	return nil
}

// listen parses the grant's prefixes, and makes its socket.
func (g *grantSocket) listen() (net.Listener, error) {
	for _, text := range g.Allow {
		prefix, err := scope.Parse(text)
		if err != nil {
			return nil, err
		}

		g.prefixes = append(g.prefixes, prefix)
	}

	// Only root could give the socket file to another account. So for a guest
	// the file is open to all, and the check of each peer's uid is the guard.
	mode := fs.FileMode(0o600)
	if g.UID != nil {
		mode = 0o666
	}

	return unixsock.Listen(g.lifetime, g.Socket, mode)
}

func (g *grantSocket) serve(listener net.Listener) {
	defer close(g.closed)

	err := g.daemon.serve(g.lifetime, socketConfig{
		listener:     listener,
		routes:       g.daemon.grantRoutes(g),
		drainTimeout: grantDrainTimeout,
		grant:        g.ID,
		identity:     g.Identity,
		guestUID:     g.UID,
	})
	if err != nil {
		g.daemon.config.Logger.Error("a grant's socket failed", "grant", g.ID, "error", err)
	}
}

// close returns once the socket and its connections are gone. The caller holds daemon.grantsMu.
func (g *grantSocket) close(reason string) {
	g.stop()
	<-g.closed
	g.problem = reason
}

func (g *grantSocket) isInState() bool {
	return slices.ContainsFunc(g.daemon.state.get().Grants, func(stored grantRecord) bool { return stored.ID == g.ID })
}

// reopenGrants serves the grants of an earlier run.
func (d *Daemon) reopenGrants() {
	d.grantsMu.Lock()
	defer d.grantsMu.Unlock()

	pruneRevokedFlags(d.config.Home, d.state.get().Grants)
	d.dropRevokedGrants()

	for _, grant := range d.state.get().Grants {
		if err := d.openGrant(grant); err != nil {
			d.config.Logger.Error("cannot open a grant's socket", "grant", grant.ID, "error", err)
		}
	}

	_ = d.dropExpiredGrants() // On a full disk they stay, and sign nothing.
}

// closeEndedGrants closes the sockets whose grants are not in the state. The caller holds d.grantsMu.
func (d *Daemon) closeEndedGrants() {
	anyEnded := false
	for id, grant := range d.grants {
		if grant.isInState() {
			continue
		}

		grant.close("it has ended")
		revokedFlag(d.config.Home, id).unprepare()
		delete(d.grants, id)
		anyEnded = true
	}

	if anyEnded {
		d.retireLogShares()
	}
}

// closeGrants closes every grant's socket as the daemon stops. The grants stay in the state.
func (d *Daemon) closeGrants() {
	d.grantsMu.Lock()
	defer d.grantsMu.Unlock()

	for _, grant := range d.grants {
		grant.close("the daemon has stopped")
	}
}
