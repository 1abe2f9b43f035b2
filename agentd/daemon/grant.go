package daemon

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/internal/scope"
	"github.com/didwba/didwba/signer"
)

const (
	maxGrants              = 256
	defaultApprovalSeconds = 60
)

func (g *grantRecord) expired() bool { return !g.Expires.IsZero() && !time.Now().Before(g.Expires) }

func (g *grantRecord) public() agentd.Grant {
	return agentd.Grant{ID: g.ID, Terms: agentd.Terms(g.grantTerms), Created: g.Created}
}

// newID is short enough to type. It is no secret: only the owner's socket takes one.
func newID() string {
	var id [4]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

func (d *Daemon) grant(c *call, t agentd.Terms) (agentd.Grant, error) {
	if err := tidyTerms(&t); err != nil {
		return agentd.Grant{}, errorf(agentd.CodeBadRequest, "%v", err)
	}
	if err := d.config.checkGrantPlace(t.Socket); err != nil {
		return agentd.Grant{}, errorf(agentd.CodeBadRequest, "%v", err)
	}

	d.granting.Lock()
	defer d.granting.Unlock()

	if err := d.dropExpiredGrants(); err != nil { // one of them may have this socket
		return agentd.Grant{}, err
	}

	r, err := d.state.get().find(t.Identity)
	if err != nil {
		return agentd.Grant{}, err
	}
	t.Identity = r.Name
	c.event.Identity = r.Name

	grants := d.state.get().Grants
	if i := slices.IndexFunc(grants, func(g grantRecord) bool { return g.Socket == t.Socket }); i >= 0 {
		return agentd.Grant{}, errorf(agentd.CodeExists,
			"grant %s has that socket; revoke it first, or pick another path", grants[i].ID)
	}
	if len(grants) >= maxGrants {
		return agentd.Grant{}, errorf(agentd.CodeBadRequest,
			"there are %d grants, which is the limit; revoke some", maxGrants)
	}

	g := grantRecord{ID: newID(), grantTerms: grantTerms(t), Created: time.Now().UTC().Truncate(time.Second)}
	defer d.closeEndedGrants()
	if err := d.openGrant(g); err != nil { // it signs nothing until it is in the state
		return agentd.Grant{}, errorf(agentd.CodeBadRequest, "%v", err)
	}

	c.event.Grant = g.ID
	c.event.Detail = strings.Join(slices.Concat(t.Methods, t.Allow), " ")

	return g.public(), d.state.update(func(s *state) error {
		s.Grants = append(s.Grants, g)
		return nil
	})
}

// tidyTerms checks terms, and gives them their one spelling.
func tidyTerms(t *agentd.Terms) error {
	switch {
	case !filepath.IsAbs(t.Socket):
		return errors.New("socket must be an absolute path")
	case len(t.Allow) == 0:
		return errors.New("a grant needs a URL prefix to allow")
	case !t.Expires.IsZero() && !t.Expires.After(time.Now()):
		return errors.New("the grant would have expired already")
	case t.UID != nil && (*t.UID < 0 || runtime.GOOS == "windows"):
		return errors.New("uid must be the number of a Unix account")
	case t.Approve != "" && t.Approve != agentd.ApproveAll && t.Approve != agentd.ApproveWrites:
		return fmt.Errorf("approve is %.40q: want all or writes", t.Approve)
	case t.ApprovalSeconds < 0 || t.ApprovalSeconds > api.MaxApprovalSeconds:
		return fmt.Errorf("a request can wait for approval for at most %d seconds", api.MaxApprovalSeconds)
	case t.Approve != "":
		t.ApprovalSeconds = cmp.Or(t.ApprovalSeconds, defaultApprovalSeconds)
	}
	t.Socket, t.Expires = filepath.Clean(t.Socket), t.Expires.UTC()
	for i, text := range t.Allow {
		prefix, err := scope.Parse(text)
		if err != nil {
			return fmt.Errorf("allowed prefix %d: %w", i+1, err)
		}
		t.Allow[i] = prefix.String()
	}
	for i, method := range t.Methods {
		t.Methods[i] = strings.ToUpper(strings.TrimSpace(method))
		if (signer.Request{Method: t.Methods[i], URL: t.Allow[0]}).Check() != nil || t.Methods[i] == "*" {
			return fmt.Errorf("%.40q is not an HTTP method, such as %s; to allow all, name none", method, http.MethodGet)
		}
	}
	return nil
}

func (d *Daemon) listGrants(*call, api.Empty) ([]agentd.Grant, error) {
	d.granting.Lock()
	defer d.granting.Unlock()
	list := []agentd.Grant{}
	for _, g := range d.state.get().Grants {
		if grant := g.public(); !g.expired() {
			grant.Problem = d.grants[g.ID].problem
			list = append(list, grant)
		}
	}
	return list, nil
}

func (d *Daemon) revoke(c *call, m api.ID) (api.Empty, error) {
	d.granting.Lock()
	defer d.granting.Unlock()

	s := d.grants[strings.ToLower(strings.TrimSpace(m.ID))]
	if s == nil {
		return api.Empty{}, errorf(agentd.CodeNotFound, "no grant has the id %.40q; 'didwba agentd grants' lists them", m.ID)
	}
	c.event.Grant = s.ID
	c.event.Identity = s.Identity

	if err := revocationLatch(d.config.Home, s.ID).set(); err == nil {
		d.dropRevokedGrants()
		return api.Empty{}, nil
	}

	if err := d.dropGrants(func(g grantRecord) bool { return g.ID == s.ID }); err != nil {
		s.close("its revocation could not be saved")
		return api.Empty{}, fmt.Errorf(
			"the grant is closed, but a restart would bring it back, so revoke it again: %w", err)
	}

	return api.Empty{}, nil
}

// dropRevokedGrants ends the grants whose latches are set. It needs d.granting.
func (d *Daemon) dropRevokedGrants() {
	isRevoked := func(g grantRecord) bool { return revocationLatch(d.config.Home, g.ID).isSet() }
	if !slices.ContainsFunc(d.state.get().Grants, isRevoked) {
		return
	}

	d.state.assume(func(s *state) { s.Grants = slices.DeleteFunc(s.Grants, isRevoked) })
	d.closeEndedGrants()

	// On a full disk the latches stay, and tell the next daemon.
	if d.state.save() == nil {
		dropRevocationLatches(d.config.Home, d.state.get().Grants)
	}
}

// dropExpiredGrants is not run on a timer: until then, an expired grant's socket
// tells its client why it is refused.
func (d *Daemon) dropExpiredGrants() error {
	return d.dropGrants(func(g grantRecord) bool { return g.expired() })
}

// dropGrants needs d.granting.
func (d *Daemon) dropGrants(drop func(grantRecord) bool) error {
	if !slices.ContainsFunc(d.state.get().Grants, drop) {
		return nil
	}

	defer d.closeEndedGrants()
	return d.state.update(func(s *state) error {
		s.Grants = slices.DeleteFunc(s.Grants, drop)
		return nil
	})
}
