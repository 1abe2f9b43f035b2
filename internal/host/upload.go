package host

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/atomicfile"
	"github.com/didwba/didwba/internal/hosting"
	"github.com/didwba/didwba/internal/wire"
)

// An upload is one whose document this host could serve. Its signature is unchecked.
type upload struct {
	hosting.Upload
	doc   *did.Document
	place place
	at    time.Time
}

func (u *upload) entry(version uint64) entry {
	return entry{version, u.at.UTC().Truncate(time.Second), document{u.doc}}
}

// check makes the tests that need nothing stored.
func (h *Host) check(sent hosting.Upload) (*upload, error) {
	if len(sent.Document) > maxDocument {
		return nil, tooLarge()
	}
	doc, err := did.ParseDocument([]byte(sent.Document))
	if err != nil {
		return nil, invalid("%v", err)
	}
	p := placeOf(doc.ID())
	if !slices.ContainsFunc(h.origins, func(o wire.Origin) bool { return o.Host == p.Host }) {
		return nil, invalid("the DID is on %s, which this host does not serve", p.Host)
	}
	if err := p.check(); err != nil {
		return nil, invalid("%s cannot be hosted: %v", p, err)
	}
	if _, ok := doc.BindingKey(); !ok && !doc.Deactivated() {
		return nil, invalid("the document has no key that could sign its next version")
	}
	return &upload{sent, doc, p, h.now()}, nil
}

func tooLarge() error {
	return refuse(http.StatusRequestEntityTooLarge, codeLimit, "a hosted document has at most %d KiB", maxDocument>>10)
}

// accept stores u if the rules allow it, and returns its entry.
func (h *Host) accept(u *upload) (*entry, error) {
	h.writing.Lock()
	defer h.writing.Unlock()
	if h.closed {
		return nil, errors.New("the host is closed")
	}
	var next *account
	var by role
	var err error
	old := h.byPlace[u.place]
	if old == nil {
		next, err = h.admit(u)
	} else if e := old.find(u.doc.ID()); e != nil && e.Document.Equal(u.doc) {
		return e, nil // a retry, which learns only what is public
	} else {
		next = old.clone()
		by, err = next.apply(u)
	}
	if err != nil {
		return nil, err
	}
	if err := h.claim(next, u); err != nil {
		return nil, err
	}
	next.rebind()
	// By role, so that a stolen binding key cannot use up the recovery key's turns.
	if err := h.changes.spend(fmt.Sprint(by, u.place), u.at); err != nil {
		return nil, err
	}
	err = writeFile(h.folder.accountFile(u.place), next)
	if err == nil || errors.Is(err, atomicfile.ErrUnsynced) {
		h.put(next)
	}
	if err != nil {
		return nil, err
	}
	if old == nil {
		if err := h.folder.removeInvite(next.Invite); err != nil { // the account has spent it already
			h.log.Warn("a spent invite's file stays", "cause", err)
		}
	}
	e := next.find(u.doc.ID())
	h.log.Info("stored", "did", u.doc.ID().String(), "version", e.Version, "key", u.Key)
	return e, nil
}

// admit opens the account of a path that nobody has.
func (h *Host) admit(u *upload) (*account, error) {
	secret := strings.TrimSpace(u.Invite)
	if secret == "" {
		return nil, forbidden(hosting.CodeNeedInvite,
			"the first upload for %s needs an invite from the host's operator", u.place)
	}

	hash := digest(secret)
	invited, err := h.openInvite(hash, u.at)
	if err != nil {
		return nil, err
	}

	firstHost := h.origins[0].Host
	if invited.on(firstHost) != u.place {
		return nil, forbidden(codeInvite, "the invite is for %s, not %s", invited.location(firstHost), u.place)
	}
	if err := invited.checkSpelling(u.doc.ID(), firstHost); err != nil {
		return nil, err
	}
	if u.doc.Deactivated() {
		return nil, invalid("a path's first document cannot be a deactivated one")
	}

	by, _, err := u.signer(&entry{Document: document{u.doc}})
	if err != nil {
		return nil, err
	}
	if by != bindingRole {
		return nil, errRecoveryOnly()
	}

	return &account{header: current, Invite: hash, Chain: []entry{u.entry(1)}}, nil
}

// openInvite returns the invite with a hash, if it can still be used.
func (h *Host) openInvite(hash string, now time.Time) (invite, error) {
	h.mu.RLock()
	spent := h.spent[hash]
	h.mu.RUnlock()

	var stored invite
	err := readFile(h.folder.inviteFile(hash), &stored)

	switch {
	case spent || errors.Is(err, fs.ErrNotExist):
		return invite{}, forbidden(codeInvite, "the invite is unknown, used or withdrawn; ask the operator for a new one")
	case err != nil:
		return invite{}, err
	case !now.Before(stored.Expires):
		return invite{}, forbidden(codeInvite, "the invite expired at %s; ask the operator for a new one",
			stored.Expires.Format(time.RFC3339))
	}

	return stored, nil
}

// fromMember reports whether an upload has an open invite, or a member's signature for the
// version that is stored. It does not read the document, and so is cheap enough for a flood.
func (h *Host) fromMember(sent hosting.Upload) bool {
	if secret := strings.TrimSpace(sent.Invite); secret != "" {
		_, err := h.openInvite(digest(secret), h.now())
		return err == nil
	}

	name, _, _ := strings.Cut(sent.Key, "#")
	id, err := did.Parse(name)
	if err != nil {
		return false
	}

	h.mu.RLock()
	owner := h.byPlace[placeOf(id)]
	h.mu.RUnlock()

	if owner == nil {
		return false
	}

	unread := upload{Upload: sent}
	_, _, err = unread.signer(owner.head())

	return err == nil
}

// claim gives a the handle that u's document names, unless it is another's.
func (h *Host) claim(a *account, u *upload) error {
	handle, ok := u.doc.Handle()
	if !ok || u.doc.Deactivated() {
		return nil
	}
	switch owner := h.byHandle[handle]; {
	case owner != nil && owner.place() == u.place:
		return nil
	case owner != nil:
		return conflict(codeHandleTaken, "the handle %s belongs to %s, and is never transferred; choose another", handle, owner.place())
	case handle.Local() == "by-did": // the protocol's reverse look-up is there
		return conflict(codeHandleTaken, "the handle %s is reserved; choose another", handle)
	case len(a.Handles) >= maxHandles:
		return forbidden(codeLimit, "%s has claimed %d handles, which is the limit; use one of those", u.place, maxHandles)
	}
	invites, err := h.folder.invites()
	if err != nil {
		return err
	}
	others := slices.Collect(maps.Keys(h.byPlace))
	for hash, i := range invites {
		if !h.spent[hash] && u.at.Before(i.Expires) {
			others = append(others, i.on(h.origins[0].Host))
		}
	}
	if slices.ContainsFunc(others, func(p place) bool { return p != u.place && p.suggests(handle) }) {
		return conflict(codeHandleTaken, "the handle %s is reserved, as somebody else's path ends in %s; choose another", handle, handle.Local())
	}
	a.Handles = append(a.Handles, binding{Handle: handle})
	return nil
}
