package daemon

import (
	"slices"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
)

// handleAdvance ends one step of a rotation. The client names the step, so that
// if two clients report the end of the same step, the second does not end the next one.
func (d *Daemon) handleAdvance(call *apiCall, message api.Advance) (agentd.Identity, error) {
	change, err := d.beginEdit(call, message.Identity)
	if err != nil {
		return agentd.Identity{}, err
	}
	call.event.Detail = "end of " + message.Step

	step := agentd.Step(message.Step)
	if change.Rotation == nil || change.Rotation.Step != step {
		return agentd.Identity{}, errorf(agentd.CodeConflict,
			"%s is not at that step of a rotation; another command may have moved it on", change.Name)
	}

	// The grace period waits only for time to pass. The other steps wait for their documents.
	if step != agentd.StepGrace && !change.allLive() {
		return agentd.Identity{}, errorf(agentd.CodeConflict,
			"the documents of %s have not been seen live", change.Name)
	}

	switch step {
	case agentd.StepAnnounce:
		err = change.switchToNewKey()
	case agentd.StepGrace:
		err = change.retireOldKey()
	default:
		change.finishRotation()
	}
	if err != nil {
		return agentd.Identity{}, err
	}

	defer d.requestSweep() // The step may have dropped keys.

	return change.save()
}

// switchToNewKey ends the announcement: the new key signs from now on, under any new DID.
func (e *edit) switchToNewKey() error {
	rotation := e.Rotation

	if rotation.Successor != nil {
		if err := e.setDocumentText(rotation.Successor.Document); err != nil {
			return err
		}

		e.confirmLive(e.doc)
		rotation.Successor = nil
	}

	e.RequestKey = rotation.NewKey
	e.Switched = time.Now().UTC()
	rotation.Step = agentd.StepGrace

	if rotation.Final == "" {
		e.finishRotation()
	}

	return nil
}

// retireOldKey ends the grace period: the rotation's final document is now the one to publish.
func (e *edit) retireOldKey() error {
	rotation := e.Rotation
	final := rotation.Final

	rotation.Step = agentd.StepRetire
	rotation.Final = ""

	if rotation.From == rotation.To {
		return e.setDocumentText(final)
	}

	e.Retired = append(slices.Clip(e.Retired), documentRecord{DID: rotation.From, Document: final})

	return nil
}

// finishRotation drops the keys that the live document no longer lists.
func (e *edit) finishRotation() {
	e.Rotation = nil
	e.Keys = keysListedIn(e.doc, e.Keys)
}
