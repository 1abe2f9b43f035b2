package host

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
)

// A Status is the state of an [Item].
type Status string

// The statuses.
const (
	// Invited is a path with an open invite, and no document yet.
	Invited Status = "invited"
	// Active is the DID in force.
	Active Status = "active"
	// Announced is a successor that its predecessor does not name yet.
	Announced Status = "announced"
	// Superseded is an earlier DID, which names its successor.
	Superseded Status = "superseded"
	// Deactivated is a DID that was retired with no successor.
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

	data := folder(dir)

	hostList, err := data.readManifest()
	if err != nil {
		return nil, err
	}

	invites, err := data.readInvites()
	if err != nil {
		return nil, err
	}

	accounts, err := data.readAccounts()
	if err != nil {
		return nil, err
	}

	items := []Item{} // in JSON [], and not null

	for _, account := range accounts {
		items = append(items, account.items()...)
		delete(invites, account.Invite) // a crash may have left the file of a spent invite
	}

	for _, invite := range invites {
		if time.Now().Before(invite.Expires) {
			path := invite.location(hostList.firstHost())
			items = append(items, Item{Path: path, Status: Invited, Expires: invite.Expires})
		}
	}

	slices.SortStableFunc(items, func(a, b Item) int { return strings.Compare(a.Path, b.Path) })

	return items, nil
}

// items lists the account's documents.
func (a *account) items() []Item {
	var items []Item

	for _, stored := range a.entries() {
		id := stored.Document.ID()
		item := Item{
			Path:    formatLocation(id.Host(), spelledPath(id)),
			Status:  a.statusOf(stored.Document.Document),
			DID:     id,
			Version: stored.Version,
			Updated: stored.Updated,
		}

		for _, binding := range a.Handles {
			if binding.DID == id {
				item.Handles = append(item.Handles, binding.Handle)
			}
		}

		items = append(items, item)
	}

	return items
}

// statusOf returns the status of one of the account's documents.
func (a *account) statusOf(doc *did.Document) Status {
	switch {
	case a.isAnnounced(doc.ID()):
		return Announced
	case doc.ID() != a.current().Document.ID():
		return Superseded
	case doc.Deactivated():
		return Deactivated
	default:
		return Active
	}
}
