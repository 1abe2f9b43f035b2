package daemon

import (
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/api"
)

func (d *Daemon) handleListIdentities(*apiCall, api.Empty) ([]agentd.Identity, error) {
	list := []agentd.Identity{}
	for _, record := range d.state.get().Identities {
		identity := record.public()
		identity.Document = ""
		list = append(list, identity)
	}

	return list, nil
}

func (d *Daemon) handleShowIdentity(call *apiCall, _ api.Empty) (agentd.Identity, error) {
	identity, err := d.state.get().find(call.identityName())
	if err != nil {
		return agentd.Identity{}, err
	}

	return identity.public(), nil
}

// handleCheckKeys reads each of an identity's keys from its store, and keeps none in memory.
func (d *Daemon) handleCheckKeys(call *apiCall, _ api.Empty) ([]agentd.HeldKey, error) {
	identity, err := d.state.get().find(call.identityName())
	if err != nil {
		return nil, err
	}

	checked := []agentd.HeldKey{}
	for _, key := range identity.Keys {
		result := agentd.HeldKey{ID: key.ID, Thumbprint: key.Thumbprint}

		_, err := d.keys.load(call.Context(), identity, key)
		switch {
		case isKeyLost(err):
			result.Problem = &agentd.Error{Code: codeOf(err), Message: err.Error()}
		case err != nil:
			return nil, err // The store has failed, and each further key would wait for the same failure.
		}

		checked = append(checked, result)
	}

	return checked, nil
}

func (d *Daemon) handleRemove(call *apiCall, message api.Remove) (agentd.Removed, error) {
	if message.DID.IsZero() {
		return agentd.Removed{}, errorf(agentd.CodeBadRequest, "name the identity to remove by its did")
	}

	if err := d.removeFromState(call, message); err != nil {
		return agentd.Removed{}, err
	}

	// The identity is gone now, even if its keys cannot be deleted yet.
	var removed agentd.Removed
	if err := d.sweep(call.Context()); err != nil {
		removed.Problem = err.Error()
	}

	return removed, nil
}

// removeFromState drops an identity and ends its grants. The identity's keys become loose.
func (d *Daemon) removeFromState(call *apiCall, message api.Remove) error {
	d.grantsMu.Lock()
	defer d.grantsMu.Unlock()
	defer d.closeEndedGrants()

	return d.commit(call.Context(), nil, func(next *state) error {
		identity, err := next.find(message.DID.String())
		if err != nil {
			return err
		}

		name := identity.Name
		call.event.Identity = name
		call.event.Detail = message.DID.String()

		change := identity.unfinishedChange()
		if change != "" && !message.Abandon {
			return errorf(agentd.CodeConflict, "the %s of %s is unfinished, so its keys were kept", change, name)
		}

		next.Identities = slices.DeleteFunc(next.Identities, func(other identityRecord) bool {
			return other.Name == name
		})
		next.Grants = slices.DeleteFunc(next.Grants, func(grant grantRecord) bool {
			return grant.Identity == name
		})

		return nil
	})
}

// unfinishedChange names the change that only this identity's keys can complete, or returns "".
func (r *identityRecord) unfinishedChange() string {
	switch {
	case r.Rotation != nil:
		return "rotation"
	case r.Deactivated && !r.allLive():
		return "deactivation"
	default:
		return ""
	}
}
