package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/authorship"
	"github.com/didwba/didwba/resolver"
)

// maxChain is as many DIDs as a didwba host keeps for one identity.
const maxChain = 64

// A Trail leads from a DID to the one that is in force, by what is live and what the target has.
type Trail struct {
	// Superseded holds the documents on the way, oldest first.
	Superseded []*did.Document
	// Current is the newest version of the last DID's document.
	Current *did.Document

	last sighting
}

// follow walks through the successors of a DID. The daemon, which can read the recovery key, judges their proofs.
func (p *Publisher) follow(ctx context.Context, to target, seen sighting) (Trail, error) {
	trail := Trail{last: seen}

	for ended := seen.ended(); ended != nil; ended = seen.ended() {
		successor, _ := ended.Successor()
		_, hasProof := ended.Prover()
		if !hasProof || !resolver.MaySucceed(seen.id, successor) || len(trail.Superseded) == maxChain {
			return trail, errEnded(seen, ended)
		}

		trail.Superseded = append(trail.Superseded, ended)
		seen = p.look(ctx, to, successor)
	}

	trail.last = seen
	if versions := seen.versions(); len(versions) > 0 {
		trail.Current = slices.MaxFunc(versions, func(a, b *did.Document) int { return dateOf(a).Compare(dateOf(b)) })
	}

	return trail, nil
}

// Follow finds the published document of an identity that is not on this machine.
func (p *Publisher) Follow(ctx context.Context, id did.DID) (Trail, error) {
	to := p.target()

	trail, err := p.follow(ctx, to, p.look(ctx, to, id))
	if err == nil && trail.Current == nil {
		err = errors.Join(trail.last.liveErr, trail.last.storedErr)
	}

	return trail, err
}

// StartFrom has a rotation start from the trail's end.
func (t Trail) StartFrom(request *agentd.RotateRequest) {
	request.Document = string(t.Current.JSON())
	request.Superseded = texts(t.Superseded)
}

// survey reads what is published, and adds to request what the daemon does not know of it.
func (p *Publisher) survey(
	ctx context.Context, own agentd.Editions, ours *did.Document, request *agentd.RotateRequest,
) error {
	if own.Identity.Deactivated && request.Recovery == nil {
		return nil // the daemon will refuse the rotation
	}

	to := p.target()
	start, restart := p.surveyStart(ctx, to, own)

	trail, err := p.follow(ctx, to, start)
	if err != nil {
		return err
	}

	seen := trail.last
	urgent := request.Now || request.Recovery != nil || isUrgent(own.Identity.Rotation)
	if err := cmp.Or(seen.storedErr, seen.unreadable(own)); err != nil && !urgent {
		return err
	}

	switch newer := seen.foreign(ours, own); {
	case seen.id != ours.ID() && trail.Current == nil:
		return fmt.Errorf("%w: %w", ErrUnreadable, seen.liveErr)
	case seen.id != ours.ID():
		// Only a rotation under way holds the keys of another DID.
		if request.Recovery == nil && own.Identity.Rotation == nil {
			return errEnded(start, trail.Superseded[0])
		}
	case newer != nil && authorship.Edited(newer, ours) && !urgent:
		return fmt.Errorf("%s %w", seen.where(newer), ErrEdited)
	case newer != nil:
		trail.Current = newer
	case request.Recovery != nil && recoveryKeyIsPending(seen.live, ours, own):
		trail.Current = seen.live
	case restart:
		trail.Current = ours
	default:
		trail.Current = nil
	}

	if trail.Current != nil {
		if !trail.Current.Equal(ours) {
			p.noteAdopted(ours, trail.Current)
		}

		trail.StartFrom(request)
	}

	request.Abandoned = texts(to.successors(seen.id, append(own.Identity.Predecessors, ours.ID())))

	return nil
}

// surveyStart returns the DID from which to look for the one in force. restart says that
// another machine has given up or changed the successor of the rotation under way.
func (p *Publisher) surveyStart(ctx context.Context, to target, own agentd.Editions) (start sighting, restart bool) {
	rotation := own.Identity.Rotation
	if rotation == nil || rotation.From == rotation.To {
		return p.look(ctx, to, own.Identity.DID), false
	}

	old := p.look(ctx, to, rotation.From)
	next := p.look(ctx, to, rotation.To)

	if ended := old.ended(); ended != nil {
		if successor, _ := ended.Successor(); successor == own.Identity.DID {
			return next, false
		}

		return old, false
	}

	if p.withdrawn(ctx, next) {
		return old, true
	}

	if rotation.Step != agentd.StepAnnounce {
		return next, false
	}

	differs := func(doc *did.Document) bool {
		return !slices.ContainsFunc(own.Documents, func(e agentd.Edition) bool {
			ours, err := did.ParseDocument([]byte(e.Document))

			return err == nil && ours.Equal(doc)
		})
	}

	return old, slices.ContainsFunc(next.versions(), differs)
}

// recoveryKeyIsPending reports whether ours changes the recovery key, and is not live yet.
// Verifiers know only the key that is live.
func recoveryKeyIsPending(live, ours *did.Document, own agentd.Editions) bool {
	if live == nil || dateOf(live).IsZero() || dateOf(live).Before(own.Published) {
		return false
	}

	sameKey := func(a, b did.Method) bool { return a.Key.Equal(b.Key) }

	return !slices.EqualFunc(live.RecoveryKeys(), ours.RecoveryKeys(), sameKey)
}
