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
	Expires time.Time `json:"expires"`
}

// An Invitation lets one identity take one stable path.
type Invitation struct {
	Secret  string    `json:"invite"`
	Path    string    `json:"path"`
	Expires time.Time `json:"expires"`
}

// Invite makes an invite in the data folder dir, and withdraws any earlier one for
// that path. The path is such as agents/alice, or / for the bare domain, on the
// first origin; or it is a whole location.
func Invite(dir, path string, lifetime time.Duration) (Invitation, error) {
	p, err := parsePlace(path)
	if err != nil {
		return Invitation{}, err
	}
	f := folder(dir)
	m, err := f.prepare()
	if err != nil {
		return Invitation{}, err
	}
	whole := p.on(m.firstHost())
	if len(m.Hosts) > 0 && !slices.Contains(m.Hosts, whole.Host) {
		return Invitation{}, fmt.Errorf("this host serves %s, not %s; start it with that --origin first, or put / before a path that has a dot", strings.Join(m.Hosts, " and "), whole.Host)
	}
	if _, err := os.Stat(f.accountFile(whole)); !errors.Is(err, fs.ErrNotExist) {
		return Invitation{}, cmp.Or(err, fmt.Errorf("%s is taken, and a path is never given out again; choose another", whole))
	}
	earlier, err := f.invites()
	if err != nil {
		return Invitation{}, err
	}
	for hash, i := range earlier {
		if i.on(m.firstHost()) == whole || time.Now().After(i.Expires) {
			if err := f.removeInvite(hash); err != nil {
				return Invitation{}, err
			}
		}
	}
	secret, expires := "didwba-invite-"+rand.Text(), time.Now().Add(lifetime).UTC().Truncate(time.Second)
	if err := writeFile(f.inviteFile(digest(secret)), invite{current, p, expires}); err != nil {
		return Invitation{}, fmt.Errorf("storing the invite: %w", err)
	}
	return Invitation{secret, whole.String(), expires}, nil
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
			items = append(items, Item{Path: i.on(m.firstHost()).String(), Status: Invited, Expires: i.Expires})
		}
	}
	slices.SortStableFunc(items, func(a, b Item) int { return strings.Compare(a.Path, b.Path) })
	return items, nil
}

func (a *account) items() (items []Item) {
	for i, e := range a.entries() {
		item := Item{Path: a.place().String(), Status: Active, DID: e.Document.ID(), Version: e.Version, Updated: e.Updated}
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
