package publish

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/authorship"
	"github.com/didwba/didwba/resolver"
)

// maxChainLength is as many DIDs as a didwba host keeps for one identity.
const maxChainLength = 64

// A chain leads from a DID to the one that is in force, by what is live and what the target has.
type chain struct {
	// superseded holds the documents on the way, oldest first.
	superseded []*did.Document
	// last is what is published for the DID at the end.
	last observation
}

// followChain walks through the successors of a DID. It checks only that each step has a proof:
// the daemon judges the proofs, since it can read the recovery key.
func (op *operation) followChain(ctx context.Context, store store, start observation) (chain, error) {
	found := chain{last: start}

	for {
		deactivated := found.last.deactivated()
		if deactivated == nil {
			return found, nil
		}

		successor, _ := deactivated.Successor()
		_, hasProof := deactivated.Prover()
		leadsOn := hasProof && resolver.MaySucceed(found.last.id, successor)
		if !leadsOn || len(found.superseded) == maxChainLength {
			return chain{}, found.last.deactivatedError(deactivated)
		}

		found.superseded = append(found.superseded, deactivated)
		found.last = op.observe(ctx, store, successor)
	}
}

// newest returns the newest version of the last DID's document, or nil if none was seen.
func (c chain) newest() *did.Document {
	versions := c.last.versions()
	if len(versions) == 0 {
		return nil
	}

	return slices.MaxFunc(versions, func(a, b *did.Document) int {
		return proofDate(a).Compare(proofDate(b))
	})
}

// startFrom has a rotation start afresh from a version of the last DID's document.
func (c chain) startFrom(doc *did.Document, request *agentd.RotateRequest) {
	request.Document = string(doc.JSON())
	request.Superseded = documentTexts(c.superseded)
}

// addPublishedState reads what is published, and adds to request what the daemon does not know of it.
func (op *operation) addPublishedState(ctx context.Context, request *agentd.RotateRequest) error {
	local, err := op.readLocal(ctx, op.identity.Name)
	if err != nil {
		return err
	}

	if local.Identity.Deactivated && request.Recovery == nil {
		return nil // the daemon will refuse the rotation
	}

	ours := local.current
	store := op.openStore()
	start, restart := op.chainStart(ctx, store, local)

	published, err := op.followChain(ctx, store, start)
	if err != nil {
		return err
	}

	base, err := chooseBase(start, published, local, *request)
	if err != nil {
		return err
	}

	if base == nil && restart {
		base = ours
	}

	if base != nil {
		if !base.Equal(ours) {
			op.reportAdoption(ours, base)
		}

		published.startFrom(base, request)
	}

	ownDIDs := append(slices.Clone(local.Identity.Predecessors), ours.ID())
	request.Abandoned = documentTexts(store.straySuccessors(published.last.id, ownDIDs))

	return nil
}

// chooseBase returns the published document that a rotation must start from, or nil if the daemon's
// own will do. published is the chain that leads on from start.
func chooseBase(
	start observation, published chain, local localState, request agentd.RotateRequest,
) (*did.Document, error) {
	ours := local.current
	seen := published.last
	recovering := request.Recovery != nil

	// An emergency does not wait for a host or a folder that cannot be read.
	urgent := request.Now || recovering || isUrgent(local.Identity.Rotation)
	if !urgent {
		if seen.storedErr != nil {
			return nil, seen.storedErr
		}

		if err := seen.checkReadable(local); err != nil {
			return nil, err
		}
	}

	// The DID in force is not the one that the daemon signs as.
	if seen.id != ours.ID() {
		newest := published.newest()
		if newest == nil {
			return nil, fmt.Errorf("%w: %w", ErrUnreadable, seen.liveErr)
		}

		// Without the recovery key, only a rotation under way holds the keys of another DID.
		if !recovering && local.Identity.Rotation == nil {
			return nil, start.deactivatedError(published.superseded[0])
		}

		return newest, nil
	}

	// An emergency goes on from an edit too. The daemon then discards what was edited.
	foreign := seen.foreign(ours, local)
	if foreign != nil {
		if authorship.Edited(foreign, ours) && !urgent {
			return nil, seen.editedError(foreign)
		}

		return foreign, nil
	}

	if recovering && recoveryKeyIsPending(seen.live, local) {
		return seen.live, nil
	}

	return nil, nil
}

// chainStart returns the DID from which to look for the one in force. restart says that another
// machine has given up or changed the successor of the rotation under way.
func (op *operation) chainStart(ctx context.Context, store store, local localState) (_ observation, restart bool) {
	rotation := local.Identity.Rotation
	if rotation == nil || rotation.From == rotation.To {
		return op.observe(ctx, store, local.Identity.DID), false
	}

	// A change of DID is under way, so either DID may be the one in force.
	predecessor := op.observe(ctx, store, rotation.From)
	successor := op.observe(ctx, store, rotation.To)

	// A predecessor that has ended is skipped only if it names the DID that the daemon signs as.
	deactivated := predecessor.deactivated()
	if deactivated != nil {
		named, _ := deactivated.Successor()
		if named == local.Identity.DID {
			return successor, false
		}

		return predecessor, false
	}

	if op.isWithdrawn(ctx, successor) {
		return predecessor, true
	}

	// After the announcement the daemon signs as the successor.
	if rotation.Step != agentd.StepAnnounce {
		return successor, false
	}

	// A version of the successor that the daemon lacks was published by another machine.
	for _, doc := range successor.versions() {
		if !local.holds(doc) {
			return predecessor, true
		}
	}

	return predecessor, false
}

// holds reports whether doc is one of the documents that the daemon would have published.
func (s localState) holds(doc *did.Document) bool {
	for _, held := range s.Documents {
		ours, err := did.ParseDocument([]byte(held.Document))
		if err == nil && ours.Equal(doc) {
			return true
		}
	}

	return false
}

// isWithdrawn reports whether a successor has been given up: by a deactivated document, or by a host's 410.
func (op *operation) isWithdrawn(ctx context.Context, successor observation) bool {
	deactivated := successor.deactivated()
	if deactivated != nil {
		_, superseded := deactivated.Successor()

		return !superseded
	}

	if !successor.absent() || successor.stored != nil {
		return false
	}

	status, _, _ := op.network.fetchHeader(ctx, successor.id) // zero after an error

	return status == http.StatusGone
}

// recoveryKeyIsPending reports whether the daemon's document changes the recovery key, and is not
// live yet. Verifiers know only the key that is live.
func recoveryKeyIsPending(live *did.Document, local localState) bool {
	if live == nil || proofDate(live).IsZero() || proofDate(live).Before(local.Published) {
		return false
	}

	sameKey := func(a, b did.Method) bool { return a.Key.Equal(b.Key) }

	return !slices.EqualFunc(live.RecoveryKeys(), local.current.RecoveryKeys(), sameKey)
}
