package publish

import (
	"context"
	"errors"
	"fmt"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

// Deactivate retires the identity whose current DID is id for good, with no successor, and publishes that.
//
// The daemon stops signing even if the host cannot be read. After an [UnfinishedError] verifiers
// may still accept the identity's keys, so make the same call again.
func (p *Publisher) Deactivate(ctx context.Context, id did.DID) (Result, error) {
	identity, err := p.findByDID(ctx, id)
	if err != nil {
		return Result{}, err
	}

	operation, err := p.beginOn(ctx, identity)
	if err != nil {
		return Result{}, err
	}
	defer operation.unlock()

	if err := operation.deactivate(ctx); err != nil {
		return Result{}, err
	}

	result, err := operation.makeLive(ctx)

	return result, unfinished(err)
}

// deactivate has the daemon retire the identity, in whichever version is live.
func (op *operation) deactivate(ctx context.Context) error {
	local, err := op.readLocal(ctx, op.identity.Name)
	if err != nil {
		return err
	}

	id := local.current.ID()
	store := op.openStore()
	seen := op.observe(ctx, store, id)

	deactivated := seen.deactivated()
	if deactivated != nil {
		if _, superseded := deactivated.Successor(); superseded {
			return seen.deactivatedError(deactivated)
		}
	}

	err = op.edit(ctx, func(ctx context.Context) (agentd.Identity, error) {
		return op.daemon.Deactivate(ctx, id)
	})
	if err != nil {
		return err
	}

	// The deactivation must also end what other machines have published.
	strays := store.straySuccessors(id, op.identity.Predecessors)
	request := agentd.AdoptRequest{Abandoned: documentTexts(strays)}

	foreign := seen.foreign(local.current, local)
	if foreign != nil && deactivated == nil {
		request.Document = string(foreign.JSON())
	}

	if request.Document == "" && len(strays) == 0 {
		return nil
	}

	// The daemon has stopped signing by now.
	return unfinished(op.adopt(ctx, request))
}

// Remove deletes the identity whose current DID is id, with its keys. It changes nothing that is published.
//
// It fails with [agentd.CodeConflict] while a rotation or a deactivation is unfinished. Unlike
// [agentd.Client.Remove], it first checks whether a deactivation has gone live since it was written.
func (p *Publisher) Remove(ctx context.Context, id did.DID) (agentd.Removed, error) {
	identity, err := p.findByDID(ctx, id)
	if err != nil {
		return agentd.Removed{}, err
	}

	operation, err := p.newOperation(identity)
	if err != nil {
		return agentd.Removed{}, err
	}

	var notLive error
	if identity.Deactivated {
		notLive = operation.checkDeactivationLive(ctx)
	}

	remove := operation.daemon.Remove
	if errors.Is(notLive, errUnpublished) {
		remove = operation.daemon.Abandon // there is nothing to finish
	}

	removed, err := callDaemon(ctx, p, func(ctx context.Context) (agentd.Removed, error) {
		return remove(ctx, id)
	})
	if agentd.CodeOf(err) == agentd.CodeConflict && notLive != nil {
		return removed, fmt.Errorf("%w: %w", err, notLive)
	}

	return removed, err
}

// checkDeactivationLive uses the network only if the daemon has not seen the deactivation live.
func (op *operation) checkDeactivationLive(ctx context.Context) error {
	local, err := op.readLocal(ctx, op.identity.Name)
	if err != nil {
		return err
	}

	for _, held := range local.Documents {
		if !held.Live && !held.Past {
			return op.checkLive(ctx)
		}
	}

	return nil
}

// findByDID finds the identity for a call that cannot be undone. A name would not do: the empty
// name picks a default, and a name passes to a successor that the caller may never have seen.
func (p *Publisher) findByDID(ctx context.Context, id did.DID) (agentd.Identity, error) {
	identities, err := callDaemon(ctx, p, p.config.Daemon.List)
	if err != nil {
		return agentd.Identity{}, err
	}

	for _, identity := range identities {
		if identity.DID == id {
			return identity, nil
		}
	}

	message := fmt.Sprintf("%q is not the current DID of any identity here, so nothing was changed", id)

	return agentd.Identity{}, &agentd.Error{Code: agentd.CodeNotFound, Message: message}
}
