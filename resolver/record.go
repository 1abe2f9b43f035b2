package resolver

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/didwba/didwba/did"
)

const (
	// deployTime is the time that is allowed between proving a document and publishing it.
	deployTime = 5 * time.Minute
	// maxDigests bounds each list in a record.
	maxDigests = 16
)

var (
	errRevived        = errors.New("the DID was deactivated for good")
	errOtherSuccessor = errors.New("it was proved before to end in another way")
)

// noSuccessor is the Successor of a DID that was deactivated without one: the digest of the zero DID.
var noSuccessor = digestOf(did.DID{}.String())

// A record is what has been seen of one DID. It is enough to recognise an earlier document when a host
// serves that again, which is a rollback. Its methods return a changed copy, and never write to its lists.
type record struct {
	// NotBefore is the earliest date that a new document's proof may have.
	NotBefore time.Time `json:"not_before,omitzero"`

	// Version and Created belong to the last active document that had a dated proof.
	Version          digest    `json:"document,omitzero"`
	Created          time.Time `json:"created,omitzero"`
	ReplacedVersions []digest  `json:"replaced_documents,omitempty"`

	// Keys and KeySet are the last document's authentication keys, one by one and together.
	Keys            []digest `json:"keys,omitempty"`
	KeySet          digest   `json:"key_set,omitzero"`
	ReplacedKeySets []digest `json:"replaced_key_sets,omitempty"`

	// Deactivated means that the DID's owner ended it.
	Deactivated bool `json:"deactivated,omitzero"`
	// Successor is the only successor that the DID may name, or noSuccessor. Zero means not yet known.
	Successor digest `json:"successor,omitzero"`
}

// withObservation records a fetched document, or returns the reason why that document must be refused.
func (r record) withObservation(seen observation) (record, error) {
	if seen.deactivated {
		if !r.allowsSuccessor(seen.successor) {
			return r, errOtherSuccessor
		}

		return r.withDeactivation(seen), nil
	}

	if r.Deactivated {
		return r, errRevived
	}

	if err := r.checkVersion(seen); err != nil {
		return r, err
	}
	if err := r.checkKeys(seen); err != nil {
		return r, err
	}

	return r.withKeys(seen).withVersion(seen), nil
}

// checkVersion refuses a document whose proof is older than one seen before, or that hides its age by
// dropping its proof.
func (r record) checkVersion(seen observation) error {
	if !seen.dated() {
		if r.Version != 0 && r.needsProof(seen.profile) {
			return errors.New("it has no dated proof, and a document with one has been seen")
		}

		return nil
	}

	if seen.version == r.Version {
		return nil
	}

	// A proof that is dated in the future would always pass NotBefore. It is compared with the date of
	// the last proof instead, which probably came from the same wrong clock.
	earliest := r.NotBefore
	if seen.datedAhead() {
		earliest = r.Created
	}

	if seen.created.Before(earliest) {
		return fmt.Errorf("its proof is dated %s, and a document of %s or later has been seen",
			seen.created.Format(time.RFC3339), earliest.Format(time.RFC3339))
	}
	if slices.Contains(r.ReplacedVersions, seen.version) {
		return errors.New("this version has been replaced by another")
	}

	return nil
}

// checkKeys refuses an earlier set of keys that brings back a dropped key, unless a date shows that the
// document is newer.
func (r record) checkKeys(seen observation) error {
	isEarlierSet := seen.keySet != r.KeySet && slices.Contains(r.ReplacedKeySets, seen.keySet)
	if !isEarlierSet || r.isSurelyNewer(seen) {
		return nil
	}

	for _, key := range seen.keys {
		if !slices.Contains(r.Keys, key) {
			return errors.New("it has the keys of an earlier version, one of which has been dropped")
		}
	}

	return nil
}

// isSurelyNewer reports whether a document has a believable date that is later than all before it.
func (r record) isSurelyNewer(seen observation) bool {
	return seen.created.After(r.NotBefore) && !seen.datedAhead()
}

// withKeys records a document's authentication keys as the current ones.
func (r record) withKeys(seen observation) record {
	if seen.keySet == r.KeySet {
		return r
	}

	// An undated return to an earlier, smaller set may be a CDN's stale answer. The current set is then
	// not marked as replaced, so that it can come back.
	maybeStale := !seen.dated() && slices.Contains(r.ReplacedKeySets, seen.keySet)
	if !maybeStale {
		r.ReplacedKeySets = withDigest(r.ReplacedKeySets, r.KeySet)
	}

	kept := min(len(seen.keys), maxDigests)
	r.Keys = slices.Clone(seen.keys[:kept])
	r.KeySet = seen.keySet

	return r
}

// withVersion records a document's dated proof as the current one.
func (r record) withVersion(seen observation) record {
	if !seen.dated() {
		return r
	}

	isNewVersion := seen.version != r.Version

	if r.isSurelyNewer(seen) {
		r.NotBefore = seen.created
	}

	// A date in the future cannot be the lower bound for later proofs. The resolver's own clock gives the
	// bound instead, because a later version cannot have been published before this one was first seen.
	observedBound := seen.at.UTC().Add(-deployTime)
	if seen.datedAhead() && isNewVersion && observedBound.After(r.NotBefore) {
		r.NotBefore = observedBound
	}

	if isNewVersion {
		r.ReplacedVersions = withDigest(r.ReplacedVersions, r.Version)
	}
	r.Version = seen.version
	r.Created = seen.created

	return r
}

// withDeactivation makes a deactivation by the owner final. One that the host could have forged is not
// final. Otherwise a brief break-in at the host would end the DID for good.
func (r record) withDeactivation(seen observation) record {
	byOwner := seen.deactivationProved || !r.needsProof(seen.profile)
	if !byOwner {
		// The proof may be by a recovery key that this resolver never saw. The document's date is
		// therefore recorded, so that only a later document can undo the deactivation.
		return r.withVersion(seen)
	}

	r.Deactivated = true

	// A named successor is recorded by withSuccessor, once its whole chain has been checked.
	if seen.successor == noSuccessor {
		r.Successor = noSuccessor
	}

	return r
}

// withSuccessor records a proved successor, unless the DID is known to have ended in another way.
func (r record) withSuccessor(successor digest) (record, error) {
	if !r.allowsSuccessor(successor) {
		return r, errOtherSuccessor
	}

	r.Deactivated = true
	r.Successor = successor

	return r, nil
}

func (r record) allowsSuccessor(successor digest) bool {
	return r.Successor == 0 || r.Successor == successor
}

// superseded reports whether the DID's successor has been proved.
func (r record) superseded() bool {
	return r.Successor != 0 && r.Successor != noSuccessor
}

// needsProof reports whether the DID's documents must be proved by a key. Otherwise whatever its host
// serves counts as the owner's. A k1 DID needs a proof once it has been seen with one.
func (r record) needsProof(profile did.Profile) bool {
	return profile == did.E1 || (profile == did.K1 && r.Version != 0)
}

// hasChanged reports whether the DID has been deactivated, or any of its documents replaced.
func (r record) hasChanged() bool {
	return r.Deactivated || len(r.ReplacedVersions) > 0 || len(r.ReplacedKeySets) > 0
}

// withDigest returns a list that includes added. If the list is full, its oldest entry is left out.
func withDigest(list []digest, added digest) []digest {
	if added == 0 || slices.Contains(list, added) {
		return list
	}

	excess := max(0, len(list)+1-maxDigests)

	return slices.Concat(list[excess:], []digest{added})
}
