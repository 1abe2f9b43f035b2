package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

// RecoverOptions adjust a recovery. A recovery always replaces the binding key.
type RecoverOptions struct {
	RotateOptions
	// Store takes the new keys of an identity that is not on this machine. It defaults to
	// the daemon's own setting.
	Store agentd.StoreName
}

// Recover is [Publisher.Rotate] for an identity whose binding key is lost. The recovery key picks
// the identity, and names its successor.
//
// The identity need not be on this machine. The rotation then starts from the published document,
// and [Config.Target] is required.
func (p *Publisher) Recover(ctx context.Context, key agentd.Recovery, options RecoverOptions) (RotateResult, error) {
	request := agentd.RotateRequest{Binding: options.Binding, Now: options.Now, Recovery: &key, Store: options.Store}

	id, err := callDaemon(ctx, p, func(ctx context.Context) (did.DID, error) {
		return p.config.Daemon.RecoveryDID(ctx, key)
	})
	if err != nil {
		return RotateResult{}, err
	}

	identity, err := p.findRecovered(ctx, id, &request)
	if err != nil {
		return RotateResult{Before: agentd.Identity{DID: id}}, err
	}

	operation, err := p.beginOn(ctx, identity)
	if err != nil {
		return RotateResult{Before: identity}, err
	}
	defer operation.unlock()

	return operation.rotate(ctx, request, options.grace())
}

// findRecovered returns the identity that id belongs to. If that is not on this machine,
// the result has only the DID in force, and request is given the published documents.
func (p *Publisher) findRecovered(
	ctx context.Context, id did.DID, request *agentd.RotateRequest,
) (agentd.Identity, error) {
	identities, err := callDaemon(ctx, p, p.config.Daemon.List)
	if err != nil {
		return agentd.Identity{}, err
	}

	if identity, ok := identityWith(identities, id); ok {
		return identity, nil
	}

	published, err := p.findPublished(ctx, id)
	if err != nil {
		return agentd.Identity{}, err
	}
	newest := published.newest()

	// The identity may be here under a later DID.
	for _, doc := range append(slices.Clone(published.superseded), newest) {
		if identity, ok := identityWith(identities, doc.ID()); ok {
			return identity, nil
		}
	}

	published.startFrom(newest, request)

	return agentd.Identity{DID: newest.ID()}, nil
}

// findPublished returns the chain from id to an active document, for an identity that is not on this machine.
func (p *Publisher) findPublished(ctx context.Context, id did.DID) (chain, error) {
	operation, err := p.newOperation(agentd.Identity{DID: id})
	if err != nil {
		return chain{}, err
	}

	store := operation.openStore()

	published, err := operation.followChain(ctx, store, operation.observe(ctx, store, id))
	if errors.Is(err, ErrDeactivated) || errors.Is(err, ErrUnproved) {
		return chain{}, err
	}
	if err != nil {
		return chain{}, fmt.Errorf("%w: %w", ErrNotHere, err)
	}

	if published.newest() == nil {
		cause := errors.Join(published.last.liveErr, published.last.storedErr)

		return chain{}, fmt.Errorf("%w: %w", ErrNotHere, cause)
	}

	return published, nil
}

// identityWith returns the identity whose DID is id, or was, or is about to be.
func identityWith(identities []agentd.Identity, id did.DID) (agentd.Identity, bool) {
	for _, identity := range identities {
		rotation := identity.Rotation
		inRotation := rotation != nil && (rotation.From == id || rotation.To == id)

		if identity.DID == id || inRotation || slices.Contains(identity.Predecessors, id) {
			return identity, true
		}
	}

	return agentd.Identity{}, false
}
