package daemon

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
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

func (g grantRecord) expired() bool {
	return !g.Expires.IsZero() && !time.Now().Before(g.Expires)
}

func (g grantRecord) public() agentd.Grant {
	return agentd.Grant{ID: g.ID, Terms: agentd.Terms(g.grantTerms), Created: g.Created}
}

// grantIDs returns the set of the grants' IDs.
func grantIDs(grants []grantRecord) map[string]bool {
	ids := map[string]bool{}
	for _, grant := range grants {
		ids[grant.ID] = true
	}

	return ids
}

// newID returns an ID for a grant or a pending request. It is short enough to type,
// and need be no secret, since only the owner's socket accepts an ID.
func newID() string {
	var id [4]byte
	rand.Read(id[:])

	return hex.EncodeToString(id[:])
}

// normalizeID returns an ID that a person has typed as [newID] spells it.
func normalizeID(typed string) string {
	return strings.ToLower(strings.TrimSpace(typed))
}

func (d *Daemon) handleGrant(call *apiCall, terms agentd.Terms) (agentd.Grant, error) {
	if err := checkTerms(terms); err != nil {
		return agentd.Grant{}, badRequest(err)
	}
	if err := normalizeTerms(&terms); err != nil {
		return agentd.Grant{}, badRequest(err)
	}

	if err := d.config.checkGrantFolder(terms.Socket); err != nil {
		return agentd.Grant{}, badRequest(err)
	}

	d.grantsMu.Lock()
	defer d.grantsMu.Unlock()

	// An expired grant may still have this socket.
	if err := d.dropExpiredGrants(); err != nil {
		return agentd.Grant{}, err
	}

	identity, err := d.state.get().find(terms.Identity)
	if err != nil {
		return agentd.Grant{}, err
	}
	terms.Identity = identity.Name
	call.event.Identity = identity.Name

	if err := d.state.get().checkRoomForGrant(terms.Socket); err != nil {
		return agentd.Grant{}, err
	}

	// The socket signs nothing until its grant is in the state, and is closed if the grant never gets there.
	grant := grantRecord{ID: newID(), grantTerms: grantTerms(terms), Created: time.Now().UTC().Truncate(time.Second)}
	defer d.closeEndedGrants()

	if err := d.openGrant(grant); err != nil {
		return agentd.Grant{}, badRequest(err)
	}

	call.event.Grant = grant.ID
	call.event.Detail = strings.Join(slices.Concat(terms.Methods, terms.Allow), " ")

	err = d.state.update(func(next *state) error {
		next.Grants = append(next.Grants, grant)
		return nil
	})

	return grant.public(), err
}

// checkTerms checks all but the terms' prefixes and methods, which [normalizeTerms] parses.
func checkTerms(terms agentd.Terms) error {
	switch {
	case !filepath.IsAbs(terms.Socket):
		return errors.New("socket must be an absolute path")
	case len(terms.Allow) == 0:
		return errors.New("a grant needs a URL prefix to allow")
	case !terms.Expires.IsZero() && !terms.Expires.After(time.Now()):
		return errors.New("the grant would have expired already")
	case terms.UID != nil && (*terms.UID < 0 || runtime.GOOS == "windows"):
		return errors.New("uid must be the number of a Unix account")
	case terms.Approve != "" && terms.Approve != agentd.ApproveAll && terms.Approve != agentd.ApproveWrites:
		return fmt.Errorf("approve is %.40q: want all or writes", terms.Approve)
	case terms.ApprovalSeconds < 0 || terms.ApprovalSeconds > api.MaxApprovalSeconds:
		return fmt.Errorf("a request can wait for approval for at most %d seconds", api.MaxApprovalSeconds)
	default:
		return nil
	}
}

// normalizeTerms gives checked terms their defaults and their one spelling.
func normalizeTerms(terms *agentd.Terms) error {
	terms.Socket = filepath.Clean(terms.Socket)
	terms.Expires = terms.Expires.UTC()
	if terms.Approve != "" {
		terms.ApprovalSeconds = cmp.Or(terms.ApprovalSeconds, defaultApprovalSeconds)
	}

	for i, text := range terms.Allow {
		prefix, err := scope.Parse(text)
		if err != nil {
			return fmt.Errorf("allowed prefix %d: %w", i+1, err)
		}

		terms.Allow[i] = prefix.String()
	}

	for i, typed := range terms.Methods {
		method := strings.ToUpper(strings.TrimSpace(typed))

		// A method is valid if the signer would take it.
		sample := signer.Request{Method: method, URL: terms.Allow[0]}
		if sample.Check() != nil || method == "*" {
			return fmt.Errorf("%.40q is not an HTTP method, such as GET; to allow all, name none", typed)
		}

		terms.Methods[i] = method
	}

	return nil
}

// checkRoomForGrant refuses a socket that a grant has, and a grant beyond the limit.
func (s *state) checkRoomForGrant(socket string) error {
	for _, grant := range s.Grants {
		if grant.Socket == socket {
			return errorf(agentd.CodeExists,
				"grant %s has that socket; revoke it first, or pick another path", grant.ID)
		}
	}

	if len(s.Grants) >= maxGrants {
		return errorf(agentd.CodeBadRequest, "there are %d grants, which is the limit; revoke some", maxGrants)
	}

	return nil
}

func (d *Daemon) handleListGrants(*apiCall, api.Empty) ([]agentd.Grant, error) {
	d.grantsMu.Lock()
	defer d.grantsMu.Unlock()

	list := []agentd.Grant{}
	for _, record := range d.state.get().Grants {
		if record.expired() {
			continue
		}

		grant := record.public()
		grant.Problem = d.grants[record.ID].problem
		list = append(list, grant)
	}

	return list, nil
}

func (d *Daemon) handleRevoke(call *apiCall, message api.ID) (api.Empty, error) {
	d.grantsMu.Lock()
	defer d.grantsMu.Unlock()

	grant := d.grants[normalizeID(message.ID)]
	if grant == nil {
		return api.Empty{}, errorf(agentd.CodeNotFound,
			"no grant has the id %.40q; 'didwba agentd grants' lists them", message.ID)
	}
	call.event.Grant = grant.ID
	call.event.Identity = grant.Identity

	// The flag file works on a full disk too, so it is tried first.
	err := revokedFlag(d.config.Home, grant.ID).set()
	if err == nil {
		d.dropRevokedGrants()
		return api.Empty{}, nil
	}

	// Without the flag, only the state can store the revocation. The socket is closed either way.
	err = d.dropGrants(func(other grantRecord) bool { return other.ID == grant.ID })
	if err != nil {
		grant.close("its revocation could not be saved")
		return api.Empty{}, fmt.Errorf(
			"the grant is closed, but a restart would bring it back, so revoke it again: %w", err)
	}

	return api.Empty{}, nil
}

// dropRevokedGrants ends the grants whose flag files are set. The caller holds d.grantsMu.
func (d *Daemon) dropRevokedGrants() {
	isRevoked := func(grant grantRecord) bool { return revokedFlag(d.config.Home, grant.ID).isSet() }
	if !slices.ContainsFunc(d.state.get().Grants, isRevoked) {
		return
	}

	d.state.updateInMemory(func(next *state) {
		next.Grants = slices.DeleteFunc(next.Grants, isRevoked)
	})
	d.closeEndedGrants()

	if err := d.state.save(); err != nil {
		return // The flag files stay, and tell the next daemon.
	}

	pruneRevokedFlags(d.config.Home, d.state.get().Grants)
}

// dropExpiredGrants ends the grants that have expired. No timer calls it, so that an expired
// grant's socket goes on telling its client why it is refused. The caller holds d.grantsMu.
func (d *Daemon) dropExpiredGrants() error {
	return d.dropGrants(grantRecord.expired)
}

// dropGrants removes grants from the state, and closes their sockets. The caller holds d.grantsMu.
func (d *Daemon) dropGrants(shouldDrop func(grantRecord) bool) error {
	if !slices.ContainsFunc(d.state.get().Grants, shouldDrop) {
		return nil
	}

	defer d.closeEndedGrants()

	return d.state.update(func(next *state) error {
		next.Grants = slices.DeleteFunc(next.Grants, shouldDrop)
		return nil
	})
}
