package daemon

import (
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/authorship"
)

// handleAdopt takes in what was published from elsewhere, so that the next change can build on it.
func (d *Daemon) handleAdopt(call *apiCall, request agentd.AdoptRequest) (agentd.Identity, error) {
	foreign, err := parseForeignDocuments(request.Document, nil, request.Abandoned)
	if err != nil {
		return agentd.Identity{}, err
	}

	change, err := d.beginEdit(call, request.Identity)
	if err != nil {
		return agentd.Identity{}, err
	}

	if foreign.current != nil {
		if err := change.reconcile(foreign, request.Replace); err != nil {
			return agentd.Identity{}, err
		}
	}

	binding, err := change.loadBindingKeyOf(change.doc)
	if err != nil {
		return agentd.Identity{}, err
	}

	// The owner's decision to deactivate holds for an adopted version too.
	if change.Deactivated && !change.doc.Deactivated() {
		err = change.revise(did.Revision{Deactivate: true}, binding)
	} else {
		err = change.redate(binding)
	}
	if err != nil {
		return agentd.Identity{}, err
	}

	if err := change.withdraw(foreign.abandoned, binding); err != nil {
		return agentd.Identity{}, err
	}

	call.event.Detail = "version " + change.doc.Digest()

	return change.save()
}

// reconcile decides whether the identity goes on from the published version or from its own.
// With replace, the owner asks for its own.
func (e *edit) reconcile(foreign foreignDocuments, replace bool) error {
	published := foreign.current
	if published.ID() != e.DID {
		return errorf(agentd.CodeBadRequest, "that is not a document of %s", e.DID)
	}
	if e.Rotation != nil {
		return errRotating(e.Name)
	}

	if replace {
		return e.replacePublished(published)
	}
	if authorship.Edited(published, e.doc) {
		return e.discardEdit(published, e.Deactivated)
	}

	// A DID with no fingerprint may have been given new keys elsewhere. Its deactivation needs none of them.
	binding, _ := published.BindingKey()
	if e.Deactivated && !e.holds(binding) {
		e.displacedDate = dateOf(published)
		return nil
	}

	return e.catchUp(foreign)
}

// replacePublished lets the identity's own document replace a published version. That must bring
// back no key that the published version dropped, so it is allowed in two cases only:
//
//   - The published version is an unproved edit that still lists all of the identity's keys.
//   - The published version is from before this DID was made anew, with other keys.
func (e *edit) replacePublished(published *did.Document) error {
	if authorship.Edited(published, e.doc) && !published.Deactivated() {
		if len(addedAuthenticationKeys(published, e.doc)) > 0 {
			return errorf(agentd.CodeConflict,
				"the published document of %s lacks a key of this machine's; 'didwba rotate --now' makes a new one",
				e.Name)
		}

		e.rememberEarlier(published)

		return nil
	}

	publishedDate := dateOf(published)
	madeLater := !e.Created.Before(publishedDate) && !dateOf(e.doc).Before(publishedDate)
	sharesKey := slices.ContainsFunc(e.doc.Methods(), func(method did.Method) bool {
		return containsKey(published.Methods(), method.Key)
	})

	madeAnew := !hasFingerprint(e.DID) && madeLater && !sharesKey
	if !madeAnew || published.Deactivated() {
		return errorf(agentd.CodeConflict, "the published document of %s is newer than this machine's", e.Name)
	}

	e.rememberEarlier(published)
	e.displacedDate = publishedDate

	return nil
}
