package resolver

import (
	"fmt"
	"slices"

	"github.com/didwba/didwba/did"
)

// An Assurance says who vouches for a [Chain] or a [Binding].
type Assurance string

// The assurances of a hop, strongest first.
const (
	// Verified means that the old DID's binding key named the successor.
	Verified Assurance = "verified"
	// RecoveryVerified means that a recovery key named the successor, and that a copy from before the
	// deactivation lists that key.
	RecoveryVerified Assurance = "recovery_verified"
	// ProviderAsserted means that there is no proof: only the host named the successor.
	ProviderAsserted Assurance = "provider_asserted"
	// Unverified means that nobody who is known vouches for the claim.
	Unverified Assurance = "unverified"
)

// proved reports whether a key of the DID's owner vouches for a hop.
func (a Assurance) proved() bool {
	return a == Verified || a == RecoveryVerified
}

// weaker returns the weaker of two assurances of a hop.
func weaker(first, second Assurance) Assurance {
	strongestFirst := []Assurance{Verified, RecoveryVerified, ProviderAsserted, Unverified}

	if slices.Index(strongestFirst, first) > slices.Index(strongestFirst, second) {
		return first
	}

	return second
}

// assuranceOf says who vouches for a deactivated document. recovery is nil if no active copy is known.
func assuranceOf(doc *did.Document, recovery *recoveryKeys) (Assurance, error) {
	prover, hasProof := doc.Prover()
	if !hasProof {
		return ProviderAsserted, nil
	}

	binding, found := doc.BindingKey()
	if found && doc.VerifyProof(binding.Key) == nil {
		return Verified, nil
	}

	// The document's own list of keys proves nothing, because whoever wrote the document chose them.
	if recovery == nil {
		return Unverified, nil
	}

	for _, method := range recovery.methods {
		if method.ID != prover {
			continue
		}

		if err := doc.VerifyProof(method.Key); err != nil {
			return Unverified, err
		}

		return RecoveryVerified, nil
	}

	return Unverified, fmt.Errorf(
		"%w: its key %.200q is neither the binding key nor a recovery key of the earlier copy", did.ErrProof, prover)
}

// recoveryKeys holds the recovery keys of a copy from when its DID was active. A nil pointer means that
// no such copy is known, which differs from a copy that has no recovery keys.
type recoveryKeys struct {
	methods []did.Method
}

// trustedRecoveryKeys returns nil unless doc is active, and was proved by the key that its DID names.
func trustedRecoveryKeys(doc *did.Document) *recoveryKeys {
	id := doc.ID()

	hasFingerprint := id != id.Stable()
	if doc.Deactivated() || !hasFingerprint {
		return nil
	}

	// A k1 document needs no proof, and its host could have added any key to one that has none.
	if id.Profile() == did.K1 {
		_, hasProof := doc.Prover()
		if !hasProof {
			return nil
		}
	}

	// The clone lets go of the spare capacity of the list that the keys were picked from.
	return &recoveryKeys{methods: slices.Clone(doc.RecoveryKeys())}
}

// size estimates the bytes that the keys hold.
func (k *recoveryKeys) size() int {
	if k == nil {
		return 0
	}

	total := 0
	for _, method := range k.methods {
		total += len(method.ID) + 128
	}

	return total
}

// recoveryKeysFor returns id's recovery keys from the caller's trusted copies, or else from the cache.
func (r *Resolver) recoveryKeysFor(id did.DID, copies []*did.Document) *recoveryKeys {
	for _, doc := range copies {
		if doc.ID() == id && !doc.Deactivated() {
			return &recoveryKeys{methods: doc.RecoveryKeys()}
		}
	}

	if cached, ok := r.cache.GetIfPresent(id); ok {
		return cached.recovery
	}

	return nil
}
