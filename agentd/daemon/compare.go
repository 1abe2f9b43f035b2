package daemon

import (
	"cmp"
	"slices"
	"time"

	"github.com/didwba/didwba/did"
)

// compareRecords orders two records of one identity, which may be from different machines.
// It is positive if a is the newer, and negative if b is. The strongest evidence is tried first.
func compareRecords(a, b *identityRecord) int {
	if order := compareBools(a.withdrewSuccessorOf(b), b.withdrewSuccessorOf(a)); order != 0 {
		return order
	}
	if order := compareBools(a.knowsAsEnded(b.DID), b.knowsAsEnded(a.DID)); order != 0 {
		return order
	}

	if a.Document == b.Document {
		return cmp.Compare(a.Revision, b.Revision)
	}
	if order := compareDocuments(a, b); order != 0 {
		return order
	}

	// Each machine counts revisions for itself, so that count is weak evidence.
	if order := cmp.Compare(a.Revision, b.Revision); order != 0 {
		return order
	}

	return a.lastChange().Compare(b.lastChange())
}

// compareDocuments orders two records by what they know of their documents.
func compareDocuments(a, b *identityRecord) int {
	docA, errA := did.ParseDocument([]byte(a.Document))
	docB, errB := did.ParseDocument([]byte(b.Document))
	if errA != nil || errB != nil {
		return 0
	}

	aReplacedB := slices.Contains(a.Earlier, docB.Digest())
	bReplacedA := slices.Contains(b.Earlier, docA.Digest())
	if order := compareBools(aReplacedB, bReplacedA); order != 0 {
		return order
	}

	if order := compareKnownDates(a.Publication.Dated, b.Publication.Dated); order != 0 {
		return order
	}

	return compareKnownDates(dateOf(docA), dateOf(docB))
}

// compareBools orders true after false.
func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	default:
		return -1
	}
}

// compareKnownDates is 0 if either date is missing.
func compareKnownDates(a, b time.Time) int {
	if a.IsZero() || b.IsZero() {
		return 0
	}

	return a.Compare(b)
}

// withdrewSuccessorOf reports whether r has withdrawn a successor that other still counts on.
func (r *identityRecord) withdrewSuccessorOf(other *identityRecord) bool {
	return slices.ContainsFunc(r.Withdrawn, func(withdrawn documentRecord) bool { return other.hasDID(withdrawn.DID) })
}

// knowsAsEnded reports whether r knows that id has been deactivated or superseded.
func (r *identityRecord) knowsAsEnded(id did.DID) bool {
	if r.DID == id {
		return r.Deactivated
	}

	isComing := r.Rotation != nil && r.Rotation.To == id

	return r.hasDID(id) && !isComing
}

func (r *identityRecord) lastChange() time.Time {
	return cmp.Or(r.Updated, r.Created)
}
