package host

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
)

// ErrPath is wrapped by the error of [Invite] for text that names no path.
var ErrPath = errors.New("invalid path")

// An invite is stored under the hash of its secret.
type invite struct {
	header
	place
	// Spelling is the path in the invited letter case. Version 1 has none, and means the lower case.
	Spelling string `json:"spelling,omitempty"`
	// DID is the stable DID, if the operator named one. That fixes the method too.
	DID     did.DID   `json:"did,omitzero"`
	Expires time.Time `json:"expires"`
}

// location returns the invited host and path, in the invited letter case.
func (i invite) location(firstHost string) string {
	return place{i.Host, cmp.Or(i.Spelling, i.Path)}.on(firstHost).String()
}

// checkSpelling refuses a DID that is not written as it was invited. Policies compare DIDs
// as text, so another spelling could slip past a rule that names the path.
func (i invite) checkSpelling(id did.DID, firstHost string) error {
	invited := i.DID
	written := id.Stable().String()

	if invited.IsZero() {
		var err error
		if invited, err = did.FromURL(i.location(firstHost)); err != nil {
			return err
		}

		// A path names no method, and a policy denies a path under both.
		if id.Profile() == did.Web {
			written = "did:wba:" + strings.TrimPrefix(written, "did:web:")
		}
	}

	if written != invited.String() {
		return forbidden(codeInvite, "the invite is for %s, spelled exactly so, and not for %s; "+
			"make the identity there, or ask the operator for another invite", invited, id.Stable())
	}

	return nil
}

// An Invitation lets one identity take one stable path.
type Invitation struct {
	Secret  string    `json:"invite"`
	Path    string    `json:"path"`
	Expires time.Time `json:"expires"`
}

// Invite makes an invite in the data folder dir, and withdraws any earlier one for
// that path. The path is such as agents/alice, or / for the bare domain, on the
// first origin; or it is a whole location, or a DID. Only that spelling is admitted.
func Invite(dir, path string, lifetime time.Duration) (Invitation, error) {
	made, err := parseInvite(path)
	if err != nil {
		return Invitation{}, err
	}

	data := folder(dir)
	served, err := data.prepare()
	if err != nil {
		return Invitation{}, err
	}

	whole := made.on(served.firstHost())
	if len(served.Hosts) > 0 && !slices.Contains(served.Hosts, whole.Host) {
		return Invitation{}, fmt.Errorf("this host serves %s, not %s; start it with that --origin first, "+
			"or put / before a path that has a dot", strings.Join(served.Hosts, " and "), whole.Host)
	}

	if _, err := os.Stat(data.accountFile(whole)); !errors.Is(err, fs.ErrNotExist) {
		taken := fmt.Errorf("%s is taken, and a path is never given out again; choose another", whole)
		return Invitation{}, cmp.Or(err, taken)
	}

	if err := data.withdrawInvites(whole, served.firstHost()); err != nil {
		return Invitation{}, err
	}

	secret := "didwba-invite-" + rand.Text()
	made.Expires = time.Now().Add(lifetime).UTC().Truncate(time.Second)

	if err := writeFile(data.inviteFile(digest(secret)), made); err != nil {
		return Invitation{}, fmt.Errorf("storing the invite: %w", err)
	}

	return Invitation{secret, made.location(served.firstHost()), made.Expires}, nil
}

// withdrawInvites removes the invites for a place, and those that have expired.
func (f folder) withdrawInvites(p place, firstHost string) error {
	invites, err := f.invites()
	if err != nil {
		return err
	}

	for hash, earlier := range invites {
		if earlier.on(firstHost) != p && !time.Now().After(earlier.Expires) {
			continue
		}

		if err := f.removeInvite(hash); err != nil {
			return err
		}
	}

	return nil
}

// A Status says where in its life a listed item is.
type Status string

// The statuses.
const (
	Invited     Status = "invited"
	Active      Status = "active"
	Announced   Status = "announced"
	Superseded  Status = "superseded"
	Deactivated Status = "deactivated"
)

// An Item is a hosted document or an open invite.
type Item struct {
	Path    string       `json:"path"`
	Status  Status       `json:"status"`
	DID     did.DID      `json:"did,omitzero"`
	Version uint64       `json:"version,omitzero"`
	Handles []did.Handle `json:"handles,omitempty"`
	Updated time.Time    `json:"updated,omitzero"`
	Expires time.Time    `json:"expires,omitzero"`
}

// List returns what the data folder dir holds, by path and then oldest first.
func List(dir string) ([]Item, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("reading the data folder: %w", err)
	}
	f := folder(dir)
	m, err := f.manifest()
	if err != nil {
		return nil, err
	}
	invites, err := f.invites()
	if err != nil {
		return nil, err
	}
	accounts, err := f.accounts()
	if err != nil {
		return nil, err
	}
	items := []Item{}
	for _, a := range accounts {
		items = append(items, a.items()...)
		delete(invites, a.Invite)
	}
	for _, i := range invites {
		if time.Now().Before(i.Expires) {
			items = append(items, Item{Path: i.location(m.firstHost()), Status: Invited, Expires: i.Expires})
		}
	}
	slices.SortStableFunc(items, func(a, b Item) int { return strings.Compare(a.Path, b.Path) })
	return items, nil
}

func (a *account) items() (items []Item) {
	for i, e := range a.entries() {
		id := e.Document.ID()
		location := place{id.Host(), pathOf(id)}.String()
		item := Item{Path: location, Status: Active, DID: id, Version: e.Version, Updated: e.Updated}

		switch {
		case i == len(a.Chain):
			item.Status = Announced
		case i < len(a.Chain)-1:
			item.Status = Superseded
		case e.Document.Deactivated():
			item.Status = Deactivated
		}
		for _, b := range a.Handles {
			if b.DID == item.DID {
				item.Handles = append(item.Handles, b.Handle)
			}
		}
		items = append(items, item)
	}
	return items
}
