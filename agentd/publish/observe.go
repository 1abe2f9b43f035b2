package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/authorship"
	"github.com/didwba/didwba/resolver"
)

// An observation is what is published for one DID, at its public URL and at the target.
type observation struct {
	id did.DID

	// live is what the public URL serves. If it is nil, liveErr says why.
	live    *did.Document
	liveErr error

	// stored is what the target has, or nil. It may be waiting for a deploy.
	stored *did.Document
	// storedAt is the file or the host that was read.
	storedAt string
	// storedErr says why the target cannot be read, or must not be written.
	storedErr error
}

// observe reads a DID's document at its public URL and at the target.
func (op *operation) observe(ctx context.Context, store store, id did.DID) observation {
	seen := observation{id: id}

	if id == op.newSuccessor {
		// Asking for it would leave a 404 in the host's caches.
		seen.liveErr = resolver.ErrNotFound
	} else {
		seen.live, seen.liveErr = op.network.resolve(ctx, id)
	}

	if !op.target.IsZero() {
		seen.stored, seen.storedAt, seen.storedErr = readStored(ctx, store, id)
	}

	return seen
}

// readStored returns the target's document of id. That is nil if there is none, or if it is broken:
// a broken document may be replaced.
func readStored(ctx context.Context, store store, id did.DID) (_ *did.Document, place string, _ error) {
	text, place, err := store.get(ctx, id)
	if err != nil || text == nil {
		return nil, place, err
	}

	existing := did.Inspect(text)

	switch existing.ID {
	case id.String():
		return existing.Document, place, nil
	case "":
		return nil, place, errorOfKind(ErrNotADocument,
			"%s exists and is not a DID document, so it was left alone", place)
	default:
		return nil, place, errorOfKind(ErrFileTaken,
			"%s holds the document of another DID, %.200q, so it was left alone", place, existing.ID)
	}
}

// versions returns the documents that were seen, the live one first.
func (o observation) versions() []*did.Document {
	isNil := func(doc *did.Document) bool { return doc == nil }

	return slices.DeleteFunc([]*did.Document{o.live, o.stored}, isNil)
}

// deactivated returns a deactivated version, or nil.
func (o observation) deactivated() *did.Document {
	for _, doc := range o.versions() {
		if doc.Deactivated() {
			return doc
		}
	}

	return nil
}

// absent reports whether the host says that it has no document.
func (o observation) absent() bool { return errors.Is(o.liveErr, resolver.ErrNotFound) }

// checkReadable returns [ErrUnreadable] if a newer version could be hidden behind the host's failure.
func (o observation) checkReadable(local localState) error {
	if o.live != nil || o.absent() || local.First {
		return nil
	}

	// Publishing again is the cure for a broken file, or for a home page in its place.
	broken := errors.Is(o.liveErr, resolver.ErrMalformed) ||
		errors.Is(o.liveErr, resolver.ErrTooLarge) ||
		errors.Is(o.liveErr, resolver.ErrProof) ||
		errors.Is(o.liveErr, resolver.ErrWrongID)

	// A restored backup may be out of date, so it must see the live document before it writes.
	if broken && !local.Restored {
		return nil
	}

	return fmt.Errorf("%w: %w", ErrUnreadable, o.liveErr)
}

// foreign returns the newest active version that ours does not follow from, or nil.
// Such a version was written by another machine, or by someone who can write at the host.
func (o observation) foreign(ours *did.Document, local localState) *did.Document {
	var newest *did.Document

	for _, doc := range o.versions() {
		if doc.Deactivated() || doc.Equal(ours) || followsFrom(ours, doc, local) {
			continue
		}

		if newest == nil || proofDate(doc).After(proofDate(newest)) {
			newest = doc
		}
	}

	return newest
}

// placeOf names where one of the versions was seen.
func (o observation) placeOf(doc *did.Document) string {
	if doc == o.stored {
		return o.storedAt
	}

	return o.id.URL()
}

func (o observation) editedError(doc *did.Document) error {
	return errorOfKind(ErrEdited, "%s was edited, and none of this identity's keys proved that", o.placeOf(doc))
}

func (o observation) unknownVersionError(doc *did.Document) error {
	return errorOfKind(ErrUnknownVersion,
		"%s holds a version of this DID's document that this machine never had", o.placeOf(doc))
}

// deactivatedError describes a deactivated version that is not this machine's.
func (o observation) deactivatedError(doc *did.Document) error {
	place := o.placeOf(doc)

	successor, superseded := doc.Successor()
	if !superseded {
		return errorOfKind(ErrDeactivated, "%s says that this DID is deactivated, which is final", place)
	}

	if _, proved := doc.Prover(); !proved {
		return errorOfKind(ErrUnproved,
			"%s says that this DID is superseded by %s: no key proved that", place, successor)
	}

	return errorOfKind(ErrSuperseded, "%s says that this DID is superseded by %s: that is final", place, successor)
}

// followsFrom reports whether other is an earlier version of ours. It does not compare the dates of
// the two, because a change to an old backup has a late date and yet lists old keys.
func followsFrom(ours, other *did.Document, local localState) bool {
	if slices.Contains(local.Earlier, other.Digest()) {
		return true
	}

	otherDate := proofDate(other)
	if otherDate.IsZero() {
		// Anyone at the host can write a k1 document with no proof, so a proved one outranks it.
		hasFingerprint := ours.ID() != ours.ID().Stable()

		return hasFingerprint && !proofDate(ours).IsZero()
	}

	return other.ID() == local.Identity.DID && otherDate.Before(local.Published)
}

// proofDate returns the date of a document's proof, or zero.
func proofDate(doc *did.Document) time.Time {
	version, _ := doc.Version()

	return version.Created
}

// sameEffect reports whether a verifier treats both documents alike. They need not be equal,
// since two machines may each have deactivated a DID.
func sameEffect(other, ours *did.Document) bool {
	if other.Equal(ours) {
		return true
	}

	if !sameDeactivation(other, ours) {
		return false
	}

	if _, superseded := ours.Successor(); !superseded {
		return true
	}

	// No verifier follows a successor that the owner's keys did not prove.
	return authorship.ProvedBy(other, authorship.Authorities(ours))
}

// sameDeactivation reports whether both documents are deactivated, with the same successor or none.
func sameDeactivation(a, b *did.Document) bool {
	if !a.Deactivated() || !b.Deactivated() {
		return false
	}

	successorA, _ := a.Successor()
	successorB, _ := b.Successor()

	return successorA == successorB
}
