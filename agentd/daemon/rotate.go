package daemon

import (
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/authorship"
)

// A rotation is in three files. This one starts it, rotatekeys.go makes its keys and all
// of its documents, and advance.go moves it through its steps as those documents go live.

// handleRotate starts a rotation, or resumes the one under way.
func (d *Daemon) handleRotate(call *apiCall, request agentd.RotateRequest) (agentd.Identity, error) {
	if request.Recovery != nil {
		request.Binding = true
	}

	foreign, err := parseForeignDocuments(request.Document, request.Superseded, request.Abandoned)
	if err != nil {
		return agentd.Identity{}, err
	}

	var change *edit
	var recoveryKey *did.PrivateKey
	if request.Recovery != nil {
		change, recoveryKey, err = d.beginRecovery(call, request, foreign.current)
	} else {
		change, err = d.beginEdit(call, request.Identity)
	}
	if err != nil {
		return agentd.Identity{}, err
	}

	if change.Rotation != nil && change.Rotation.satisfies(request) {
		call.event.Detail = "resumed"
		return change.resumeRotation(recoveryKey)
	}

	if err := change.checkProved(foreign, recoveryKey); err != nil {
		return agentd.Identity{}, err
	}
	if err := change.startRotation(request, foreign, recoveryKey); err != nil {
		return agentd.Identity{}, err
	}

	call.event.Detail = "to " + change.Rotation.NewKey

	return change.save()
}

// satisfies reports whether finishing the rotation does all that a request asks.
func (r *rotationRecord) satisfies(request agentd.RotateRequest) bool {
	switch {
	case request.Document != "":
		return false // The rotation did not start from what is live now.
	case request.Recovery != nil && !r.Recovered:
		return false
	case request.Binding && !r.Binding:
		return false
	case request.Now:
		// Keys from before the leak, or keys that a backup has, may have leaked with the rest.
		return r.Now && !r.BackedUp
	default:
		return true
	}
}

// resumeRotation changes nothing. A recovery key, if there is one, must still be the identity's.
func (e *edit) resumeRotation(recoveryKey *did.PrivateKey) (agentd.Identity, error) {
	if recoveryKey != nil {
		if _, err := e.recoveryCredential(recoveryKey); err != nil {
			return agentd.Identity{}, err
		}
	}

	return e.public(), nil
}

// startRotation starts a rotation, in place of any that is under way. recoveryKey may be nil.
func (e *edit) startRotation(
	request agentd.RotateRequest, foreign foreignDocuments, recoveryKey *did.PrivateKey,
) error {
	rotation := &rotationRecord{
		rotationProgress: rotationProgress{
			Step:      agentd.StepAnnounce,
			Binding:   request.Binding,
			Now:       request.Now,
			Recovered: recoveryKey != nil,
		},
		OldKey: e.RequestKey,
	}

	leaving := []string{e.RequestKey} // the IDs of the keys that the rotation is to remove
	ownVersion := e.doc               // the last document that was made here

	// First end the rotation under way. Its keys leave too.
	if e.Rotation != nil {
		leaving = append(leaving, e.Rotation.OldKey, e.Rotation.NewKey)

		abandoned, err := e.overtake(rotation, foreign.current)
		if err != nil {
			return err
		}

		if abandoned != nil {
			foreign.abandoned = append(foreign.abandoned, abandoned)
			ownVersion = abandoned
		}
	}

	// Then take in what was published from elsewhere. The keys that were added there leave too.
	if foreign.current != nil {
		added, err := e.rotateFrom(foreign, rotation.Now)
		if err != nil {
			return err
		}

		leaving = append(leaving, added...)
	}

	rotation.From = e.DID
	rotation.To = e.DID
	e.Rotation = rotation

	if rotation.Binding && !hasFingerprint(e.DID) && recoveryKey == nil {
		return e.replaceBothKeys()
	}

	authority, err := e.loadAuthority(recoveryKey)
	if err != nil {
		return err
	}

	if err := e.withdraw(foreign.abandoned, authority); err != nil {
		return err
	}

	if !rotation.Binding {
		return e.replaceRequestKey(authority, leaving)
	}

	if rotation.Recovered {
		if err := e.proveAwaited(recoveryKey, foreign.superseded); err != nil {
			return err
		}

		e.moveToStore(request.Store)
	} else if err := e.redate(authority); err != nil {
		return err
	}

	distrusted := e.distrustedRecoveryKeys(ownVersion, authority)

	return e.makeSuccessor(authority, distrusted)
}

// rotateFrom has a rotation start from the published version, unless that is an unproved edit.
// It returns the IDs of the keys that the published version has added.
func (e *edit) rotateFrom(foreign foreignDocuments, urgent bool) ([]string, error) {
	if authorship.Edited(foreign.current, e.doc) {
		return nil, e.discardEdit(foreign.current, urgent)
	}

	added := addedAuthenticationKeys(e.doc, foreign.current)
	if err := e.catchUp(foreign); err != nil {
		return nil, err
	}

	return added, nil
}

// loadAuthority returns the key that speaks for the document: recoveryKey, or the binding key if that is nil.
func (e *edit) loadAuthority(recoveryKey *did.PrivateKey) (did.Credential, error) {
	if recoveryKey != nil {
		return e.recoveryCredential(recoveryKey)
	}

	return e.loadBindingKey()
}

// overtake ends the rotation under way, so that next can take its place. live is the
// foreign version that next starts from, or nil.
//
// If the ended rotation had made a successor that never came into force, overtake returns its document.
func (e *edit) overtake(next *rotationRecord, live *did.Document) (*did.Document, error) {
	overtaken := e.Rotation
	if overtaken.Step != agentd.StepAnnounce {
		return nil, e.cutRotationShort()
	}

	if overtaken.Recovered && !next.Recovered {
		return nil, errorf(agentd.CodeConflict,
			"the recovery of %s is unfinished; run 'didwba rotate --recovery FILE', with --now after a leak", e.Name)
	}

	// The overtaken rotation's job is still to be done, unless the DID has changed elsewhere.
	if live == nil || live.ID() == e.DID {
		next.Binding = next.Binding || overtaken.Binding
		next.Now = next.Now || overtaken.Now
	}

	next.OldKey = overtaken.OldKey
	e.Rotation = nil

	if overtaken.Successor == nil {
		return nil, nil
	}

	return did.ParseDocument([]byte(overtaken.Successor.Document))
}

// cutRotationShort ends a rotation whose new key signs already.
// The rotation's last document goes live with the next change.
func (e *edit) cutRotationShort() error {
	if e.Rotation.Step == agentd.StepGrace {
		if err := e.retireOldKey(); err != nil {
			return err
		}
	}

	e.Retired = slices.Clone(e.Retired)
	for i, predecessor := range e.Retired {
		if predecessor.DID == e.Rotation.From && !predecessor.Live {
			e.Retired[i].Awaited = true
		}
	}

	e.Rotation = nil

	return nil
}
