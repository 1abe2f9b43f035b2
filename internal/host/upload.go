package host

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/atomicfile"
	"github.com/didwba/didwba/internal/hosting"
	"github.com/didwba/didwba/internal/wire"
)

// reservedHandle is the local part at whose URL the handle specification has its reverse look-up.
const reservedHandle = "by-did"

// An upload is a [hosting.Upload] whose document this host could serve. Its signature is not checked yet.
type upload struct {
	hosting.Upload
	doc      *did.Document
	path     stablePath
	received time.Time
}

// entry returns the upload's document as it is stored under a version number.
func (u *upload) entry(version uint64) entry {
	return entry{
		Version:  version,
		Updated:  u.received.UTC().Truncate(time.Second),
		Document: storedDocument{Document: u.doc},
	}
}

// parseUpload makes the checks that need nothing stored.
func (h *Host) parseUpload(sent hosting.Upload) (*upload, error) {
	if len(sent.Document) > maxDocumentSize {
		return nil, tooLarge()
	}

	doc, err := did.ParseDocument([]byte(sent.Document))
	if err != nil {
		return nil, invalidDocument("%v", err)
	}

	path := stablePathOf(doc.ID())

	servesPath := func(origin wire.Origin) bool { return origin.Host == path.Host }
	if !slices.ContainsFunc(h.origins, servesPath) {
		return nil, invalidDocument("the DID is on %s, which this host does not serve", path.Host)
	}

	if err := path.check(); err != nil {
		return nil, invalidDocument("%s cannot be hosted: %v", path, err)
	}

	_, hasBindingKey := doc.BindingKey()
	if !hasBindingKey && !doc.Deactivated() {
		return nil, invalidDocument("the document has no key that could sign its next version")
	}

	return &upload{Upload: sent, doc: doc, path: path, received: h.now()}, nil
}

// accept stores an upload if the rules allow it, and returns its entry.
func (h *Host) accept(upload *upload) (*entry, error) {
	h.uploadMu.Lock()
	defer h.uploadMu.Unlock()

	if h.closed {
		return nil, errors.New("the host is closed")
	}

	existing := h.accountAt(upload.path)
	if existing == nil {
		return h.acceptFirst(upload)
	}

	// A retry needs no signature, since it changes nothing and learns only what is public.
	stored := existing.find(upload.doc.ID())
	if stored != nil && stored.Document.Equal(upload.doc) {
		return stored, nil
	}

	changed := existing.clone()

	role, err := changed.apply(upload)
	if err != nil {
		return nil, err
	}

	return h.commit(changed, upload, role)
}

// acceptFirst opens the account of a path that nobody has.
func (h *Host) acceptFirst(upload *upload) (*entry, error) {
	inviteHash, err := h.checkFirst(upload)
	if err != nil {
		return nil, err
	}

	opened := &account{
		fileHeader: fileHeader{Format: currentFormat},
		Invite:     inviteHash,
		Chain:      []entry{upload.entry(1)},
	}

	stored, err := h.commit(opened, upload, bindingRole)
	if err != nil {
		return nil, err
	}

	// The account records that the invite is spent, so a file that stays admits nobody.
	if err := h.folder.removeInvite(inviteHash); err != nil {
		h.log.Warn("a spent invite's file stays", "cause", err)
	}

	return stored, nil
}

// checkFirst checks the invite and the signature of a path's first upload. It returns the invite's hash.
func (h *Host) checkFirst(upload *upload) (inviteHash string, _ error) {
	secret := strings.TrimSpace(upload.Invite)
	if secret == "" {
		return "", forbidden(hosting.CodeNeedInvite,
			"the first upload for %s needs an invite from the host's operator", upload.path)
	}
	inviteHash = digest(secret)

	invite, err := h.usableInvite(inviteHash, upload.received)
	if err != nil {
		return "", err
	}

	if err := invite.checkAdmits(upload.doc.ID(), h.firstHost()); err != nil {
		return "", err
	}

	if upload.doc.Deactivated() {
		return "", invalidDocument("a path's first document cannot be a deactivated one")
	}

	// Nothing is stored yet, so the document signs for itself, as version 0.
	itself := upload.entry(0)

	key, err := verifyUpload(upload.Upload, &itself)
	if err != nil {
		return "", err
	}

	if key.role != bindingRole {
		return "", needsBindingKey()
	}

	return inviteHash, nil
}

// commit finishes an account that an upload has changed, writes it, and serves it.
func (h *Host) commit(account *account, upload *upload, role keyRole) (*entry, error) {
	if err := h.claimHandle(account, upload); err != nil {
		return nil, err
	}
	account.updateHandles()

	// Each role has its own count, so that a stolen binding key cannot use up the recovery key's.
	countKey := fmt.Sprint(role, upload.path)
	if err := h.changes.count(countKey, upload.received); err != nil {
		return nil, err
	}

	// A file that is in place is served even if it could not be synced, as it would be after a restart.
	err := writeFile(h.folder.accountFile(upload.path), account)
	if err == nil || errors.Is(err, atomicfile.ErrUnsynced) {
		h.addToIndex(account)
	}
	if err != nil {
		return nil, err
	}

	stored := account.find(upload.doc.ID())
	h.log.Info("stored", "did", upload.doc.ID().String(), "version", stored.Version, "key", upload.Key)

	return stored, nil
}

// usableInvite returns the invite with a hash, unless it is spent, withdrawn or expired.
func (h *Host) usableInvite(hash string, now time.Time) (invite, error) {
	spent := h.isSpent(hash)

	stored, err := h.folder.readInvite(hash)
	if spent || errors.Is(err, fs.ErrNotExist) {
		return invite{}, forbidden(codeInvite,
			"the invite is unknown, used or withdrawn; ask the operator for a new one")
	}
	if err != nil {
		return invite{}, err
	}

	if !now.Before(stored.Expires) {
		return invite{}, forbidden(codeInvite,
			"the invite expired at %s; ask the operator for a new one", stored.Expires.Format(time.RFC3339))
	}

	return stored, nil
}

// isFromMember reports whether an upload has a usable invite, or a member's signature for the
// version that is stored. It does not parse the document, and so is cheap enough for a flood.
func (h *Host) isFromMember(sent hosting.Upload) bool {
	secret := strings.TrimSpace(sent.Invite)
	if secret != "" {
		_, err := h.usableInvite(digest(secret), h.now())

		return err == nil
	}

	signerID := didOfKey(sent.Key)
	if signerID.IsZero() {
		return false
	}

	owner := h.accountAt(stablePathOf(signerID))
	if owner == nil {
		return false
	}

	_, err := verifyUpload(sent, owner.current())

	return err == nil
}

// claimHandle gives an account the handle that the uploaded document names, unless it is another's.
func (h *Host) claimHandle(account *account, upload *upload) error {
	handle, named := upload.doc.Handle()
	if !named || upload.doc.Deactivated() {
		return nil
	}

	owner := h.handleOwner(handle)
	if owner != nil && owner.path() == upload.path {
		return nil
	}
	if owner != nil {
		return conflict(codeHandleTaken,
			"the handle %s belongs to %s, and is never transferred; choose another", handle, owner.path())
	}

	if handle.Local() == reservedHandle {
		return conflict(codeHandleTaken, "the handle %s is reserved; choose another", handle)
	}

	if len(account.Handles) >= maxHandles {
		return forbidden(codeLimit,
			"%s has claimed %d handles, which is the limit; use one of those", upload.path, maxHandles)
	}

	paths, err := h.takenPaths(upload.received)
	if err != nil {
		return err
	}

	for _, path := range paths {
		if path != upload.path && path.resembles(handle) {
			return conflict(codeHandleTaken,
				"the handle %s is reserved, as somebody else's path ends in %s; choose another", handle, handle.Local())
		}
	}

	account.Handles = append(account.Handles, handleBinding{Handle: handle})

	return nil
}

// takenPaths returns each path that has an account or a usable invite. The caller holds h.uploadMu.
func (h *Host) takenPaths(now time.Time) ([]stablePath, error) {
	invites, err := h.folder.readInvites()
	if err != nil {
		return nil, err
	}

	paths := slices.Collect(maps.Keys(h.index.byPath))

	for hash, invite := range invites {
		if !h.isSpent(hash) && now.Before(invite.Expires) {
			paths = append(paths, invite.withDefaultHost(h.firstHost()))
		}
	}

	return paths, nil
}
