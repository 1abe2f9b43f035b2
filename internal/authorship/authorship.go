// Package authorship tells what an identity's own keys have proved from what anyone
// who can write at its host could have put there.
package authorship

import (
	"slices"

	"github.com/didwba/didwba/did"
)

// ProvedBy reports whether one of keys made the document's proof.
func ProvedBy(doc *did.Document, keys []did.Method) bool {
	return slices.ContainsFunc(keys, func(m did.Method) bool { return doc.VerifyProof(m.Key) == nil })
}

// Authorities returns the keys that the document lets prove its end: the binding key, and
// those for statements. Unlike [did.Document.RecoveryKeys], it also reads a deactivated one.
func Authorities(doc *did.Document) []did.Method {
	binding, _ := doc.BindingKey()

	return slices.DeleteFunc(doc.Methods(), func(m did.Method) bool {
		_, asserts := doc.AssertionKey(m.ID)

		return !asserts && m.ID != binding.ID
	})
}

// Edited reports whether other is a version of ours that was changed with no key: it
// still lists the binding key of ours, and has no good proof.
func Edited(other, ours *did.Document) bool {
	binding, _ := ours.BindingKey()
	if binding.Key.Curve() == did.P256 {
		return false // it makes no proofs, so the owner's versions have none either
	}

	if other.ID() != ours.ID() || other.Equal(ours) || ProvedBy(other, other.Methods()) {
		return false
	}

	return slices.ContainsFunc(other.Methods(), func(m did.Method) bool { return m.Key.Equal(binding.Key) })
}
