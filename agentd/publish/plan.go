package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/authorship"
	"github.com/didwba/didwba/resolver"
)

// A plan is what one publish will do. All is read before anything is written.
type plan struct {
	writes  []edition
	awaited []edition
	// wasLive says that the current document was live before.
	wasLive bool
}

func (p *Publisher) plan(ctx context.Context, to target, own agentd.Editions, current *did.Document) (plan, error) {
	var planned plan

	editions, err := parseEditions(own)
	if err != nil {
		return planned, err
	}

	// A recovery leaves out the current document, which a host would not take without its key.
	isCurrent := func(one edition) bool { return one.doc.ID() == current.ID() }
	if p.Target.Dir != "" && !slices.ContainsFunc(editions, isCurrent) {
		editions = append(editions, edition{doc: current, unchanged: true})
	}

	for _, one := range editions {
		seen := p.look(ctx, to, one.doc.ID())
		if ctx.Err() != nil {
			return planned, context.Cause(ctx)
		}

		err := p.mayReplace(seen, one, own)
		unreadable := seen.unreadable(own)
		if err == nil && !isUrgent(own.Identity.Rotation) && !one.Past {
			err = unreadable
		}

		if err != nil && one.Past {
			p.notef("the document of the earlier DID %s was not published: %v", one.doc.ID(), err)

			continue
		}

		if err != nil {
			return planned, err
		}

		revived := one.Past && seen.live != nil && !sameEffect(seen.live, one.doc)
		if revived || !one.Past && !one.unchanged {
			planned.awaited = append(planned.awaited, one)
		}

		if seen.live != nil && seen.id == own.Identity.DID {
			planned.wasLive = seen.live.Equal(one.doc)
		}

		if ended := seen.ended(); ended != nil && sameEffect(ended, one.doc) {
			one.doc = ended // it does the same, and what is final keeps its proof
		}

		stored := seen.stored != nil && seen.stored.Equal(one.doc)
		if !stored && (unreadable == nil || mayWriteBlind(seen, one, own)) {
			planned.writes = append(planned.writes, one)
		}
	}

	return planned, nil
}

// mayWriteBlind keeps a write with no sight of the live document to what the emergency needs.
func mayWriteBlind(seen sighting, one edition, own agentd.Editions) bool {
	if seen.stored != nil {
		return true
	}

	rotation := own.Identity.Rotation
	hasSuccessor := rotation != nil && rotation.From != rotation.To && seen.id == rotation.From
	if hasSuccessor && !one.doc.Deactivated() {
		return false
	}

	return !one.Withdrawn
}

// mayReplace returns nil if an edition may take the place of all that was seen.
func (p *Publisher) mayReplace(seen sighting, one edition, own agentd.Editions) error {
	if seen.storedErr != nil {
		return seen.storedErr
	}

	if errors.Is(seen.liveErr, resolver.ErrWrongID) && own.First && !p.Replace {
		return fmt.Errorf("%w, so it was left alone; to publish over it, add --replace", seen.liveErr)
	}

	if ended := seen.ended(); ended != nil {
		if sameEnding(ended, one.doc) {
			return nil
		}

		return errEnded(seen, ended)
	}

	newer := seen.foreign(one.doc, own)
	if newer == nil {
		return nil
	}

	// No key returns by a deactivation. A DID that is not the current one ends, whatever was done to it since.
	if one.doc.Deactivated() && (seen.id != own.Identity.DID || dateOf(one.doc).After(dateOf(newer))) {
		return nil
	}

	if authorship.Edited(newer, one.doc) {
		return fmt.Errorf("%s %w", seen.where(newer), ErrEdited)
	}

	return fmt.Errorf("%s %w", seen.where(newer), ErrUnknownVersion)
}
