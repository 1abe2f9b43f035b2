package host

import (
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/hosting"
)

// maxProofLead is how far ahead of the host's clock a stored proof's date is still believed.
const maxProofLead = time.Minute

// A keyRole is the kind of key that signed an upload.
type keyRole int

const (
	bindingRole keyRole = iota
	recoveryRole
)

// An uploadKey is a key that may sign uploads.
type uploadKey struct {
	did.PublicKey
	role keyRole
}

// verifyUpload checks that a key of authority signed an upload, to replace that very version.
// It returns that key.
func verifyUpload(sent hosting.Upload, authority *entry) (uploadKey, error) {
	key, err := findUploadKey(authority.Document.Document, sent.Key)
	if err != nil {
		return uploadKey{}, err
	}

	if !key.Verify(sent.Message(), sent.Signature) {
		return uploadKey{}, forbidden(codeSignature, "the upload's signature was not made by %.1200q", sent.Key)
	}

	if sent.Replaces != authority.Version {
		return uploadKey{}, conflict(hosting.CodeStale,
			"the upload replaces version %d, but the host has version %d", sent.Replaces, authority.Version)
	}

	return key, nil
}

// findUploadKey returns the binding key or the recovery key that has an id.
func findUploadKey(doc *did.Document, keyID string) (uploadKey, error) {
	binding, _ := doc.BindingKey()
	if binding.ID == keyID {
		return uploadKey{PublicKey: binding.Key, role: bindingRole}, nil
	}

	for _, recovery := range doc.RecoveryKeys() {
		if recovery.ID == keyID {
			return uploadKey{PublicKey: recovery.Key, role: recoveryRole}, nil
		}
	}

	return uploadKey{}, forbidden(codeKey,
		"%.1200q may not sign an upload; the binding key is %.1200q", keyID, binding.ID)
}

// didOfKey returns the DID in a key's id, or zero if there is none.
func didOfKey(keyID string) did.DID {
	name, _, _ := strings.Cut(keyID, "#")
	id, _ := did.Parse(name)

	return id
}

// apply changes the account as an upload asks, and returns the role of the key that signed.
// After an error the account must be discarded.
func (a *account) apply(upload *upload) (keyRole, error) {
	if err := a.checkSubject(upload); err != nil {
		return 0, err
	}

	// The key comes from the document that is stored, never from the one that is sent.
	key, err := verifyUpload(upload.Upload, a.current())
	if err != nil {
		return 0, err
	}

	isNewDID := a.find(upload.doc.ID()) == nil
	_, namesSuccessor := upload.doc.Successor()

	switch {
	case isNewDID:
		err = a.announce(upload, key)
	case namesSuccessor:
		err = a.supersede(upload, key)
	default:
		err = a.update(upload, key)
	}

	return key.role, err
}

// checkSubject refuses an upload that no signature could allow: one by a stranger to the account,
// and one that concerns a deactivated DID or an announced successor.
func (a *account) checkSubject(upload *upload) error {
	id := upload.doc.ID()
	stored := a.find(id)

	signerID := didOfKey(upload.Key)
	signer := a.find(signerID)

	switch {
	case stored == nil && signer == nil:
		return forbidden(codePathTaken,
			"%s belongs to another identity, and a path is never given out again", upload.path)
	case stored != nil && stored.Document.Deactivated():
		return conflict(codeFinal, "%s is deactivated, which is final", id)
	case stored == nil && signer.Document.Deactivated():
		return conflict(codeFinal, "%s is deactivated, and so can name no successor", signerID)
	case a.isAnnounced(id) || a.isAnnounced(signerID):
		return conflict(codeSuccession,
			"the successor can neither change nor sign until %s is superseded", a.current().Document.ID())
	default:
		return nil
	}
}

// announce takes a successor's first document, in place of any successor that was announced before.
func (a *account) announce(upload *upload, key uploadKey) error {
	predecessor := a.current().Document.ID()
	successor := upload.doc.ID()

	bothHaveFingerprints := predecessor != predecessor.Stable() && successor != successor.Stable()
	if !bothHaveFingerprints || successor.Stable() != predecessor.Stable() {
		return conflict(codeSuccession, "a successor differs from %s in its key fingerprint alone", predecessor)
	}

	if upload.doc.Deactivated() {
		return invalidDocument("a successor's first document cannot be a deactivated one")
	}

	if a.recovering() && key.role != recoveryRole {
		return recoveryUnderWay(a.Announced)
	}

	if len(a.Chain) >= maxChainLength {
		return forbidden(codeLimit, "%s has had %d DIDs, which is the limit", upload.path, maxChainLength)
	}

	a.Abandoned = slices.DeleteFunc(a.Abandoned, func(abandoned did.DID) bool { return abandoned == successor })
	a.abandonSuccessor()
	a.Announced = &announcement{entry: upload.entry(1), ByRecovery: key.role == recoveryRole}

	// The predecessor's key signed this upload. A new version number keeps it from being replayed.
	a.current().Version++

	return nil
}

// supersede retires the current DID in favour of the announced one.
func (a *account) supersede(upload *upload, key uploadKey) error {
	successor, _ := upload.doc.Successor()
	if !a.isAnnounced(successor) {
		return conflict(codeSuccession, "%s is not the announced successor; upload its document first", successor)
	}

	// This document is final, so a proof that resolvers refuse could never be mended.
	prover, _ := upload.doc.Prover()
	if prover != upload.Key || upload.doc.VerifyProof(key.PublicKey) != nil {
		return invalidDocument("a superseded document must be proved by the key that signs its upload")
	}

	*a.current() = upload.entry(upload.Replaces + 1)
	a.Chain = append(a.Chain, a.Announced.entry)
	a.Announced = nil

	return nil
}

// update replaces the current document. A deactivated one retires the path.
func (a *account) update(upload *upload, key uploadKey) error {
	stored := a.current().Document.Document

	if key.role != bindingRole {
		return needsBindingKey()
	}

	if a.recovering() && dropsRecoveryKey(stored, upload.doc) {
		return recoveryUnderWay(a.Announced)
	}

	if upload.doc.Deactivated() {
		a.abandonSuccessor()
	} else if upload.predates(stored) {
		return conflict(codeOlder, "the document's proof is older than the stored one's, "+
			"so verifiers would refuse it; make the change to the live document, on a machine whose clock is right")
	}

	*a.current() = upload.entry(upload.Replaces + 1)

	return nil
}

// recovering reports whether a recovery is under way. The binding key may then be a thief's,
// and must not be able to stop the recovery.
func (a *account) recovering() bool { return a.Announced != nil && a.Announced.ByRecovery }

// dropsRecoveryKey reports whether next lacks a recovery key of stored. A deactivated document has none.
func dropsRecoveryKey(stored, next *did.Document) bool {
	kept := next.RecoveryKeys()

	for _, key := range stored.RecoveryKeys() {
		isSame := func(other did.Method) bool { return other.ID == key.ID && other.Key.Equal(key.Key) }
		if !slices.ContainsFunc(kept, isSame) {
			return true
		}
	}

	return false
}

// predates reports whether the upload's proof is older than that of stored, as after the restore of
// an old backup. A stored date that is far ahead does not count, since it would lock the owner out.
func (u *upload) predates(stored *did.Document) bool {
	sentVersion, sentIsDated := u.doc.Version()
	storedVersion, storedIsDated := stored.Version()
	if !sentIsDated || !storedIsDated {
		return false
	}

	believable := storedVersion.Created.Before(u.received.Add(maxProofLead))

	return believable && sentVersion.Created.Before(storedVersion.Created)
}
