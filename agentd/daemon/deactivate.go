package daemon

import (
	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
	"github.com/didwba/didwba/did"
)

// handleDeactivate retires an identity with no successor. Its keys stay, so that the change can be published.
func (d *Daemon) handleDeactivate(call *apiCall, message api.DID) (agentd.Identity, error) {
	if message.DID.IsZero() {
		return agentd.Identity{}, errorf(agentd.CodeBadRequest, "name the identity to deactivate by its did")
	}

	change, err := d.beginEdit(call, message.DID.String())
	if err != nil {
		return agentd.Identity{}, err
	}
	call.event.Detail = message.DID.String()

	// A second call succeeds, since the first one's document may be yet to be published.
	if change.Deactivated {
		return change.public(), nil
	}

	// A rotation of the request key is simply dropped. One of the binding key must be finished first.
	if change.Rotation != nil && !change.Rotation.Binding {
		change.Rotation = nil
	}

	return change.reviseAndSave(did.Revision{Deactivate: true})
}
