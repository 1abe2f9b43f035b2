package publish

import (
	"context"
	"errors"
	"slices"

	"github.com/didwba/didwba/internal/authorship"
	"github.com/didwba/didwba/resolver"
)

// A plan is what one publish will do. Everything is read before anything is written.
type plan struct {
	// writes go to the target, in this order.
	writes []localDocument
	// awaited must be read back from their public URLs.
	awaited []localDocument
	// wasLive says that the current document was live before this publish.
	wasLive bool
}

// plan compares each of the identity's documents with what is published. It fails if one of them,
// other than a past predecessor's, must not be written.
func (op *operation) plan(ctx context.Context, store store, local localState) (plan, error) {
	documents, err := local.documents()
	if err != nil {
		return plan{}, err
	}

	// A recovery leaves out the current document, which a host would not take without its key.
	// A folder still needs the file.
	isCurrent := func(document localDocument) bool { return document.doc.ID() == local.current.ID() }
	if op.target.Dir != "" && !slices.ContainsFunc(documents, isCurrent) {
		documents = append(documents, localDocument{doc: local.current, unchanged: true})
	}

	var planned plan

	for _, document := range documents {
		seen := op.observe(ctx, store, document.doc.ID())
		if ctx.Err() != nil {
			return plan{}, context.Cause(ctx)
		}

		err := op.checkReplaceable(seen, document, local)
		if err != nil && document.past {
			op.warnNotPublished(document, err)
			continue
		}
		if err != nil {
			return plan{}, err
		}

		// Only an emergency goes on without sight of the live document.
		if !isUrgent(local.Identity.Rotation) && !document.past {
			if err := seen.checkReadable(local); err != nil {
				return plan{}, err
			}
		}

		planned.add(document, seen, local)
	}

	return planned, nil
}

// add plans a document that may replace what was seen.
func (p *plan) add(document localDocument, seen observation, local localState) {
	if mustReadBack(document, seen) {
		p.awaited = append(p.awaited, document)
	}

	if seen.live != nil && seen.id == local.Identity.DID {
		p.wasLive = seen.live.Equal(document.doc)
	}

	// A deactivation is final, so a published one with the same effect keeps its own proof.
	deactivated := seen.deactivated()
	if deactivated != nil && sameEffect(deactivated, document.doc) {
		document.doc = deactivated
	}

	if seen.stored != nil && seen.stored.Equal(document.doc) {
		return
	}

	readable := seen.checkReadable(local) == nil
	if readable || mayWriteUnseen(document, seen, local) {
		p.writes = append(p.writes, document)
	}
}

// mustReadBack reports whether the publish fails until the document is live.
func mustReadBack(document localDocument, seen observation) bool {
	if document.past {
		// A predecessor matters only if its URL now says something else.
		return seen.live != nil && !sameEffect(seen.live, document.doc)
	}

	return !document.unchanged
}

// mayWriteUnseen reports whether a document may be written although its live version cannot be read.
// It allows only what an emergency needs.
func mayWriteUnseen(document localDocument, seen observation, local localState) bool {
	// The target's own version was seen, and the document may replace that.
	if seen.stored != nil {
		return true
	}

	// The unseen version of a DID that is being replaced may be a superseded one, which is final.
	rotation := local.Identity.Rotation
	beingReplaced := rotation != nil && rotation.From != rotation.To && seen.id == rotation.From
	if beingReplaced && !document.doc.Deactivated() {
		return false
	}

	// A successor that was given up here may have come into force elsewhere.
	return !document.withdrawn
}

// checkReplaceable returns nil if a document may take the place of every version that was seen.
func (op *operation) checkReplaceable(seen observation, document localDocument, local localState) error {
	if seen.storedErr != nil {
		return seen.storedErr
	}

	if errors.Is(seen.liveErr, resolver.ErrWrongID) && local.First && !op.config.Replace {
		return errorOfKind(ErrURLTaken, "%w, so it was left alone", seen.liveErr)
	}

	ours := document.doc

	deactivated := seen.deactivated()
	if deactivated != nil {
		if sameDeactivation(deactivated, ours) {
			return nil
		}

		return seen.deactivatedError(deactivated)
	}

	foreign := seen.foreign(ours, local)
	if foreign == nil {
		return nil
	}

	// A deactivation brings back no key. It may end any version of a DID that is not the
	// current one, and any earlier version of the current one.
	if ours.Deactivated() {
		if seen.id != local.Identity.DID || proofDate(ours).After(proofDate(foreign)) {
			return nil
		}
	}

	if authorship.Edited(foreign, ours) {
		return seen.editedError(foreign)
	}

	return seen.unknownVersionError(foreign)
}
