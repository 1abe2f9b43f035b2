package daemon

import (
	"context"
	"io/fs"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/internal/scope"
	"github.com/didwba/didwba/internal/unixsock"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

// grantDrain lets requests that wait for approval hear why their grant ended.
const grantDrain = 200 * time.Millisecond

// A grantSocket is a grant being served.
type grantSocket struct {
	grantRecord
	d        *Daemon
	prefixes []scope.Prefix
	problem  string // why it is not listening; guarded by d.granting

	life   context.Context
	end    context.CancelFunc
	closed chan struct{}
}

// openGrant needs d.granting. A grant that fails to open is kept, with its problem.
func (d *Daemon) openGrant(g grantRecord) error {
	s := &grantSocket{grantRecord: g, d: d, closed: make(chan struct{})}
	s.life, s.end = context.WithCancel(d.life)
	d.grants[g.ID] = s

	_ = revocationLatch(d.config.Home, g.ID).prepare() // a revocation tries again, and reports the failure

	listener, err := s.listen()
	if err != nil {
		s.problem = err.Error()
		close(s.closed)
		return err
	}

	if err := d.config.checkGrantPlace(g.Socket); err == nil {
		markGrantFolder(g.Socket)
	} else { // closing the socket would not take the folder from the agent
		d.config.Logger.Warn("revoke this grant, and make it again", "grant", g.ID, "reason", err)
	}

	go func() {
		defer close(s.closed)

		err := d.serve(s.life, socket{
			listener: listener,
			routes:   d.grantRoutes(s).mux(),
			grant:    g.ID,
			identity: g.Identity,
			guest:    g.UID,
			drain:    grantDrain,
		})
		if err != nil {
			d.config.Logger.Error("a grant's socket failed", "grant", g.ID, "error", err)
		}
	}()

	return nil
}

func (s *grantSocket) listen() (net.Listener, error) {
	for _, text := range s.Allow {
		prefix, err := scope.Parse(text)
		if err != nil {
			return nil, err
		}
		s.prefixes = append(s.prefixes, prefix)
	}

	mode := fs.FileMode(0o600)
	if s.UID != nil {
		mode = 0o666 // only root could give the file away, so the peer's uid decides
	}

	return unixsock.Listen(s.life, s.Socket, mode)
}

// close returns once the socket and its connections are gone.
func (s *grantSocket) close(why string) {
	s.end()
	<-s.closed
	s.problem = why
}

// reopenGrants serves the grants of an earlier run.
func (d *Daemon) reopenGrants() {
	d.granting.Lock()
	defer d.granting.Unlock()

	dropRevocationLatches(d.config.Home, d.state.get().Grants)
	d.dropRevokedGrants()

	for _, g := range d.state.get().Grants {
		if err := d.openGrant(g); err != nil {
			d.config.Logger.Error("cannot open a grant's socket", "grant", g.ID, "error", err)
		}
	}

	_ = d.dropExpiredGrants() // on a full disk they stay, and sign nothing
}

// closeEndedGrants closes the sockets that have left the state. It needs d.granting.
func (d *Daemon) closeEndedGrants() {
	ended := false
	for id, s := range d.grants {
		if !s.stored() {
			s.close("it has ended")
			revocationLatch(d.config.Home, id).unprepare()
			delete(d.grants, id)
			ended = true
		}
	}

	if ended {
		d.retireLogShares()
	}
}

func (d *Daemon) closeGrants() {
	d.granting.Lock()
	defer d.granting.Unlock()
	for _, s := range d.grants {
		s.close("the daemon has stopped")
	}
}

func (s *grantSocket) stored() bool {
	return slices.ContainsFunc(s.d.state.get().Grants, func(g grantRecord) bool { return g.ID == s.ID })
}

// identity returns the grant's identity, if the grant holds and the client
// names no other. It does not say which others exist.
func (s *grantSocket) identity(named string) (*record, error) {
	r, err := s.d.state.get().find(s.Identity)
	switch {
	case s.expired():
		return nil, errorf(agentd.CodeForbidden, "this grant expired at %s", s.Expires.Format(time.RFC3339))
	case err != nil || !s.stored() || s.life.Err() != nil:
		return nil, errorf(agentd.CodeForbidden, "this grant has been revoked, or its daemon is stopping")
	case named != "" && !r.isNamed(named):
		return nil, errorf(agentd.CodeForbidden, "this grant signs only as %s", r.Name)
	}
	return r, nil
}

func (s *grantSocket) show(c *call, _ api.Empty) (agentd.Identity, error) {
	r, err := s.identity(c.URL.Query().Get("name"))
	if err != nil {
		return agentd.Identity{}, err
	}
	return agentd.Identity{Name: r.Name, DID: r.DID, Created: r.Created, KeyID: r.RequestKey, Document: r.Document}, nil
}

func (s *grantSocket) describe(*call, api.Empty) (agentd.Grant, error) {
	grant := s.public()
	grant.Socket = "" // a path on the owner's side
	return grant, nil
}

func (s *grantSocket) sign(c *call, m api.Sign) (api.SignReply, error) {
	target, err := c.readTarget(m.Request)
	if err != nil {
		// Userinfo and the like are ways round a prefix, so the answer is the same.
		return api.SignReply{}, errorf(agentd.CodeForbidden, "%v", err)
	}

	r, err := s.identity(m.Identity)
	if err != nil {
		return api.SignReply{}, err
	}
	if err := s.permits(m.Request, target); err != nil {
		return api.SignReply{}, err
	}

	if s.needsApproval(m.Request, target) {
		if err := s.awaitApproval(c, r, m.Request, target); err != nil {
			return api.SignReply{}, err
		}
		if r, err = s.identity(""); err != nil { // its key may have been rotated meanwhile
			return api.SignReply{}, err
		}
	}

	reply, err := s.d.signAs(c, r, m.Request)
	if err != nil {
		return api.SignReply{}, err
	}
	if _, err := s.identity(""); err != nil { // loading a key can outlast the grant
		return api.SignReply{}, err
	}

	reply.NoToken = true
	return reply, nil
}

func (s *grantSocket) permits(r signer.Request, target wire.Target) error {
	covers := func(prefix scope.Prefix) bool { return prefix.Covers(target) }
	isBarred := func(method string) bool { return !slices.Contains(s.Methods, method) }

	switch {
	case !slices.ContainsFunc(s.prefixes, covers):
		return errorf(agentd.CodeForbidden,
			"the URL is outside this grant, which allows plain paths below %s", strings.Join(s.Allow, ", "))
	case len(s.Methods) > 0 && slices.ContainsFunc(scope.Methods(r.Method, target), isBarred):
		return errorf(agentd.CodeForbidden,
			"the method is outside this grant, which allows %s", strings.Join(s.Methods, ", "))
	case r.Legacy && !s.Legacy:
		return errorf(agentd.CodeForbidden,
			"this grant does not sign the legacy header, which is good for a whole host")
	}

	return nil
}
