package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/authorship"
)

// CatchUp precedes a change to the document, so that the change is made to what is live. It
// returns the identity as it then is. With no target, a host that cannot be read is no error.
func (p *Publisher) CatchUp(ctx context.Context) (agentd.Identity, error) {
	own, ours, err := p.editions(ctx)
	if err != nil || own.Identity.Deactivated || own.Identity.Rotation != nil {
		return own.Identity, err // the daemon will refuse the change
	}

	seen := p.look(ctx, p.target(), ours.ID())
	if seen.storedErr != nil {
		return own.Identity, seen.storedErr
	}

	if err := seen.unreadable(own); err != nil && !p.Target.IsZero() {
		return own.Identity, err
	}

	if ended := seen.ended(); ended != nil {
		return own.Identity, errEnded(seen, ended)
	}

	newer := seen.foreign(ours, own)
	if newer == nil {
		return own.Identity, nil
	}

	if identity, replaced, err := p.outdate(ctx, newer); replaced || err != nil {
		return identity, err
	}

	if authorship.Edited(newer, ours) {
		return own.Identity, fmt.Errorf("%s %w", seen.where(newer), ErrEdited)
	}

	if !canSignBy(newer, ours, own.Identity.KeyID) {
		return own.Identity, fmt.Errorf("%s %w", seen.where(newer), ErrUnknownVersion)
	}

	p.noteAdopted(ours, newer)

	return p.adopt(ctx, agentd.AdoptRequest{Document: string(newer.JSON())})
}

// canSignBy reports whether newer still lists the request key of ours.
func canSignBy(newer, ours *did.Document, keyID string) bool {
	key, _ := ours.AuthenticationKey(keyID)
	listed, ok := newer.AuthenticationKey(keyID)

	return ok && listed.Equal(key)
}

// outdate applies [Publisher.Replace] to a version from elsewhere, if the daemon allows that.
func (p *Publisher) outdate(ctx context.Context, other *did.Document) (_ agentd.Identity, replaced bool, _ error) {
	if !p.Replace {
		return agentd.Identity{}, false, nil
	}

	identity, err := p.adopt(ctx, agentd.AdoptRequest{Document: string(other.JSON()), Replace: true})
	if agentd.CodeOf(err) == agentd.CodeConflict {
		p.notef("--replace does not apply: %v", err)

		return identity, false, nil
	}

	return identity, err == nil, err
}

func (p *Publisher) adopt(ctx context.Context, request agentd.AdoptRequest) (agentd.Identity, error) {
	request.Identity = p.Name

	return ask(ctx, p, func(ctx context.Context) (agentd.Identity, error) { return p.Daemon.Adopt(ctx, request) })
}

// noteAdopted names what another machine changed, since that machine may be a thief's.
func (p *Publisher) noteAdopted(ours, newer *did.Document) {
	if authorship.Edited(newer, ours) {
		p.notef("%s was edited with no proof, so the edit is not kept", newer.ID().URL())

		return
	}

	p.notef("%s was changed from elsewhere; going on from that version, in place of this machine's", newer.ID().URL())

	for _, key := range newer.RecoveryKeys() {
		if !listsKey(ours.RecoveryKeys(), key) {
			p.notef("it has a recovery key that is new here, %.200q; if that is not yours, run 'didwba recovery FILE'", key.ID)
		}
	}

	for _, service := range newer.Services() {
		if !slices.ContainsFunc(ours.Services(), func(s did.Service) bool { return s.Endpoint == service.Endpoint }) {
			p.notef("it has a service that is new here, %.200q at %.200q", service.ID, service.Endpoint)
		}
	}
}

func listsKey(methods []did.Method, wanted did.Method) bool {
	return slices.ContainsFunc(methods, func(m did.Method) bool { return m.Key.Equal(wanted.Key) })
}

// Deactivate has the daemon retire the identity, in whichever version is live. [Publisher.Publish]
// comes next. The owner's decision is recorded even if the host cannot be read.
func (p *Publisher) Deactivate(ctx context.Context) (agentd.Identity, error) {
	own, ours, err := p.editions(ctx)
	if err != nil {
		return own.Identity, err
	}

	to := p.target()
	seen := p.look(ctx, to, ours.ID())
	if ended := seen.ended(); ended != nil {
		if _, superseded := ended.Successor(); superseded {
			return own.Identity, errEnded(seen, ended)
		}
	}

	identity, err := ask(ctx, p, func(ctx context.Context) (agentd.Identity, error) {
		return p.Daemon.Deactivate(ctx, ours.ID())
	})
	if err != nil {
		return own.Identity, err
	}

	request := agentd.AdoptRequest{Abandoned: texts(to.successors(ours.ID(), identity.Predecessors))}
	if newer := seen.foreign(ours, own); newer != nil && seen.ended() == nil {
		request.Document = string(newer.JSON())
	}

	if request.Document == "" && request.Abandoned == nil {
		return identity, nil
	}

	return p.adopt(ctx, request)
}

// Check is [Publisher.Publish] with no write: it returns nil if the identity's documents are live
// already, and [ErrUnpublished] if the identity is not known to be published at all.
func (p *Publisher) Check(ctx context.Context) error {
	own, ours, err := p.editions(ctx)
	if err != nil {
		return err
	}

	documents, err := parseEditions(own)
	if err != nil {
		return err
	}

	err = p.confirm(ctx, slices.DeleteFunc(documents, func(one edition) bool { return one.Past }))
	if !errors.Is(err, ErrNotLive) || !own.Identity.Publication.IsZero() || errors.Is(err, errDiffers) {
		return err
	}

	// Only the host's own word shows that there is nothing to deactivate.
	if seen := p.look(ctx, p.target(), ours.ID()); seen.absent() || own.First && !ours.Deactivated() {
		return ErrUnpublished
	}

	return err
}

// Remove deletes the identity. It first checks whether a deactivation has gone live since it was written.
func (p *Publisher) Remove(ctx context.Context, identity agentd.Identity) (agentd.Removed, error) {
	remove := p.Daemon.Remove

	var notLive error
	if identity.Deactivated {
		notLive = p.checkDeactivation(ctx)
	}

	if errors.Is(notLive, ErrUnpublished) {
		remove = p.Daemon.Abandon
	}

	removed, err := ask(ctx, p, func(ctx context.Context) (agentd.Removed, error) { return remove(ctx, identity.DID) })
	if agentd.CodeOf(err) == agentd.CodeConflict && notLive != nil {
		return removed, fmt.Errorf("%w: %w", err, notLive)
	}

	return removed, err
}

// checkDeactivation uses the network only if the daemon has not seen the deactivation live.
func (p *Publisher) checkDeactivation(ctx context.Context) error {
	own, _, err := p.editions(ctx)
	if err != nil || !slices.ContainsFunc(own.Documents, func(e agentd.Edition) bool { return !e.Live && !e.Past }) {
		return err
	}

	return p.Check(ctx)
}

func texts(documents []*did.Document) (list []string) {
	for _, doc := range documents {
		list = append(list, string(doc.JSON()))
	}

	return list
}
