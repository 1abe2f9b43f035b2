package host

import (
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/hosting"
)

// A role is the kind of key that signed an upload.
type role int

const (
	bindingRole role = iota
	recoveryRole
)

// signer checks that a key of authority signed u, to replace that very version.
// Keys come from what is stored, never from what is sent.
func (u *upload) signer(authority *entry) (role, did.PublicKey, error) {
	binding, _ := authority.Document.BindingKey()
	keys := append([]did.Method{binding}, authority.Document.RecoveryKeys()...)
	i := slices.IndexFunc(keys, func(m did.Method) bool { return m.ID == u.Key })
	switch {
	case i < 0:
		return 0, did.PublicKey{}, forbidden(codeKey, "%.1200q may not sign an upload; the binding key is %.1200q", u.Key, binding.ID)
	case !keys[i].Key.Verify(u.Message(), u.Signature):
		return 0, did.PublicKey{}, forbidden(codeSignature, "the upload's signature was not made by %.1200q", u.Key)
	case u.Replaces != authority.Version:
		return 0, did.PublicKey{}, conflict(hosting.CodeStale, "the upload replaces version %d, but the host has version %d", u.Replaces, authority.Version)
	case i > 0:
		return recoveryRole, keys[i].Key, nil
	}
	return bindingRole, binding.Key, nil
}

// apply changes a as u asks. After an error a is to be dropped.
func (a *account) apply(u *upload) (role, error) {
	head, id := a.head(), u.doc.ID()
	signerDID, _, _ := strings.Cut(u.Key, "#")
	named, _ := did.Parse(signerDID)
	target, authority := a.find(id), a.find(named)
	switch {
	case target == nil && authority == nil:
		return 0, forbidden(codePathTaken, "%s belongs to another identity, and a path is never given out again", u.place)
	case target != nil && target.Document.Deactivated():
		return 0, conflict(codeFinal, "%s is deactivated, which is final", id)
	case target == nil && authority.Document.Deactivated():
		return 0, conflict(codeFinal, "%s is deactivated, and so can name no successor", named)
	case a.Announced != nil && (id == a.Announced.Document.ID() || named == a.Announced.Document.ID()):
		return 0, conflict(codeSuccession, "the successor can neither change nor sign until %s is superseded", head.Document.ID())
	}
	by, key, err := u.signer(head)
	if err != nil {
		return 0, err
	}
	_, supersedes := u.doc.Successor()
	switch {
	case target == nil:
		return by, a.announce(u, by)
	case supersedes:
		return by, a.supersede(u, key)
	}
	return by, a.update(u, by)
}

// announce takes a successor's first document.
func (a *account) announce(u *upload, by role) error {
	old, id := a.head().Document.ID(), u.doc.ID()
	switch {
	case old == old.Stable() || id == id.Stable() || id.Stable() != old.Stable():
		return conflict(codeSuccession, "a successor differs from %s in its key fingerprint alone", old)
	case u.doc.Deactivated():
		return invalid("a successor's first document cannot be a deactivated one")
	case a.recovering() && by != recoveryRole:
		return a.errRecovering()
	case len(a.Chain) >= maxChain:
		return forbidden(codeLimit, "%s has had %d DIDs, which is the limit", u.place, maxChain)
	}
	a.Abandoned = slices.DeleteFunc(a.Abandoned, func(other did.DID) bool { return other == id })
	a.abandon()
	a.Announced = &announcement{u.entry(1), by == recoveryRole}
	a.head().Version++
	return nil
}

// supersede retires the current DID in favour of the announced one.
func (a *account) supersede(u *upload, key did.PublicKey) error {
	if successor, _ := u.doc.Successor(); a.Announced == nil || successor != a.Announced.Document.ID() {
		return conflict(codeSuccession, "%s is not the announced successor; upload its document first", successor)
	}
	// This document is final, so a proof that resolvers refuse could never be mended.
	if prover, _ := u.doc.Prover(); prover != u.Key || u.doc.VerifyProof(key) != nil {
		return invalid("a superseded document must be proved by the key that signs its upload")
	}
	*a.head() = u.entry(u.Replaces + 1)
	a.Chain, a.Announced = append(a.Chain, a.Announced.entry), nil
	return nil
}

// update replaces the current document, or retires the path.
func (a *account) update(u *upload, by role) error {
	kept := u.doc.RecoveryKeys() // none, if it is deactivated
	dropped := func(m did.Method) bool {
		return !slices.ContainsFunc(kept, func(k did.Method) bool { return k.ID == m.ID && k.Key.Equal(m.Key) })
	}
	switch {
	case by != bindingRole:
		return errRecoveryOnly()
	case a.recovering() && slices.ContainsFunc(a.head().Document.RecoveryKeys(), dropped):
		return a.errRecovering()
	case u.doc.Deactivated():
		a.abandon()
	case u.predates(a.head().Document.Document):
		return conflict(codeOlder, "the document's proof is older than the stored one's, so verifiers would refuse it; "+
			"make the change to the live document, on a machine whose clock is right")
	}

	*a.head() = u.entry(u.Replaces + 1)

	return nil
}

// predates reports whether u's proof is older than that of stored, as after the restore of
// an old backup. A stored date that is far ahead does not count, or it would lock the owner out.
func (u *upload) predates(stored *did.Document) bool {
	sent, sentIsDated := u.doc.Version()
	kept, keptIsDated := stored.Version()
	believable := kept.Created.Before(u.at.Add(time.Minute))

	return sentIsDated && keptIsDated && believable && sent.Created.Before(kept.Created)
}

// recovering reports whether a recovery is under way. The binding key may then
// be a thief's, and must not be able to stop it.
func (a *account) recovering() bool { return a.Announced != nil && a.Announced.ByRecovery }

func (a *account) errRecovering() error {
	return forbidden(codeKey, "a recovery key has announced the successor %s, which the binding key cannot undo; finish the recovery", a.Announced.Document.ID())
}

func errRecoveryOnly() error {
	return forbidden(codeKey, "a recovery key can only name a successor; sign with the binding key")
}
