// Package authorship tells what an identity's own keys have proved from what anyone who can write
// at its host could have put there. The daemon and the publisher both ask it before they build on
// a published document. Start with [Edited].
package authorship

import (
	"slices"

	"github.com/didwba/didwba/did"
)

// ProvedBy reports whether one of keys made the document's proof.
func ProvedBy(doc *did.Document, keys []did.Method) bool {
	return slices.ContainsFunc(keys, func(method did.Method) bool {
		return doc.VerifyProof(method.Key) == nil
	})
}

// Authorities returns the keys that may prove a document's deactivation: its binding key, and those
// under assertionMethod. Unlike [did.Document.RecoveryKeys], it also reads a deactivated document.
func Authorities(doc *did.Document) []did.Method {
	binding, _ := doc.BindingKey()

	var authorities []did.Method

	for _, method := range doc.Methods() {
		_, isAssertionKey := doc.AssertionKey(method.ID)
		if isAssertionKey || method.ID == binding.ID {
			authorities = append(authorities, method)
		}
	}

	return authorities
}

// Edited reports whether other is a version of ours that was changed with no key: it still lists
// the binding key of ours, and has no good proof.
func Edited(other, ours *did.Document) bool {
	binding, _ := ours.BindingKey()

	// A P-256 key makes no proofs, so the owner's own versions have none either.
	if binding.Key.Curve() == did.P256 {
		return false
	}

	if other.ID() != ours.ID() || other.Equal(ours) {
		return false
	}

	if ProvedBy(other, other.Methods()) {
		return false
	}

	return slices.ContainsFunc(other.Methods(), func(method did.Method) bool {
		return method.Key.Equal(binding.Key)
	})
}
