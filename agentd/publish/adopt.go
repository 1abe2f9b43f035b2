package publish

import (
	"context"
	"fmt"
	"slices"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/authorship"
)

// catchUp precedes a change to the document, so that the change is made to what is live.
// With no target, a host that cannot be read is no error.
func (op *operation) catchUp(ctx context.Context) error {
	local, err := op.readLocal(ctx, op.identity.Name)
	if err != nil {
		return err
	}

	if local.Identity.Deactivated || local.Identity.Rotation != nil {
		return nil // the daemon will refuse the change
	}

	ours := local.current

	seen := op.observe(ctx, op.openStore(), ours.ID())
	if seen.storedErr != nil {
		return seen.storedErr
	}

	if !op.target.IsZero() {
		if err := seen.checkReadable(local); err != nil {
			return err
		}
	}

	deactivated := seen.deactivated()
	if deactivated != nil {
		return seen.deactivatedError(deactivated)
	}

	foreign := seen.foreign(ours, local)
	if foreign == nil {
		return nil
	}

	replaced, err := op.tryReplace(ctx, foreign)
	if replaced || err != nil {
		return err
	}

	if authorship.Edited(foreign, ours) {
		return seen.editedError(foreign)
	}

	if !stillListsKey(foreign, ours, local.Identity.KeyID) {
		return seen.unknownVersionError(foreign)
	}

	op.reportAdoption(ours, foreign)

	return op.adopt(ctx, agentd.AdoptRequest{Document: string(foreign.JSON())})
}

// stillListsKey reports whether foreign accepts requests that are signed by a key of ours.
func stillListsKey(foreign, ours *did.Document, keyID string) bool {
	key, _ := ours.AuthenticationKey(keyID)
	listed, ok := foreign.AuthenticationKey(keyID)

	return ok && listed.Equal(key)
}

// replaceForeign applies [Config.Replace] to whichever foreign version is published.
func (op *operation) replaceForeign(ctx context.Context) error {
	if !op.config.Replace {
		return nil
	}

	local, err := op.readLocal(ctx, op.identity.Name)
	if err != nil {
		return err
	}

	seen := op.observe(ctx, op.openStore(), local.current.ID())

	foreign := seen.foreign(local.current, local)
	if foreign == nil {
		return nil
	}

	_, err = op.tryReplace(ctx, foreign)

	return err
}

// tryReplace has the daemon date its own document to follow a foreign one, if [Config.Replace]
// is set. The daemon refuses if a dropped key could return.
func (op *operation) tryReplace(ctx context.Context, foreign *did.Document) (replaced bool, _ error) {
	if !op.config.Replace {
		return false, nil
	}

	err := op.adopt(ctx, agentd.AdoptRequest{Document: string(foreign.JSON()), Replace: true})
	if agentd.CodeOf(err) == agentd.CodeConflict {
		text := fmt.Sprintf("the published version cannot be replaced: %v", err)
		op.notify(Notice{Kind: NoticeReplaceRefused, Text: text, Err: err})

		return false, nil
	}

	return err == nil, err
}

func (op *operation) adopt(ctx context.Context, request agentd.AdoptRequest) error {
	request.Identity = op.identity.Name

	return op.edit(ctx, func(ctx context.Context) (agentd.Identity, error) {
		return op.daemon.Adopt(ctx, request)
	})
}

// reportAdoption names what another machine has added, since that machine may be a thief's.
func (op *operation) reportAdoption(ours, foreign *did.Document) {
	location := foreign.ID().URL()

	if authorship.Edited(foreign, ours) {
		op.warnf("%s was edited with no proof, so the edit is not kept", location)
		return
	}

	op.warnf("%s was changed from elsewhere; going on from that version, in place of this machine's", location)

	for _, key := range foreign.RecoveryKeys() {
		isSame := func(known did.Method) bool { return known.Key.Equal(key.Key) }
		if !slices.ContainsFunc(ours.RecoveryKeys(), isSame) {
			text := fmt.Sprintf("it has a recovery key that is new here, %.200q", key.ID)
			op.notify(Notice{Kind: NoticeNewRecoveryKey, Text: text})
		}
	}

	for _, service := range foreign.Services() {
		isSame := func(known did.Service) bool { return known.Endpoint == service.Endpoint }
		if !slices.ContainsFunc(ours.Services(), isSame) {
			op.warnf("it has a service that is new here, %.200q at %.200q", service.ID, service.Endpoint)
		}
	}
}
