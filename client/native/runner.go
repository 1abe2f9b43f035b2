package native

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/didwba/didwba/client"
	nativeprotocol "github.com/didwba/didwba/protocol/native"
)

// A runner calls one action. It is a [client.Previewer] and a [client.Resumer].
//
// Its methods take a copy, so each call has its own preview and concurrent calls share nothing.
type runner struct {
	site   *Site
	action client.Action
	// preview is what Run commits. It is nil until Preview or Resume has set it.
	preview *nativeprotocol.Preview
}

// Preview returns the site's preview, and a runner that commits exactly that preview.
// It needs no consent, because the protocol says that a preview changes nothing.
func (r runner) Preview(ctx context.Context, call client.Call) (*client.Result, client.Runner, error) {
	preview, err := r.site.Preview(ctx, r.action.ID, call.Arguments)
	if err != nil {
		return nil, nil, err
	}
	r.preview = preview

	// The known members are shown in place of Raw, which also has the site's bookkeeping.
	data, err := json.Marshal(preview)
	if err != nil {
		return nil, nil, err
	}

	result := &client.Result{State: client.Pending, ID: preview.ID, Text: preview.Effect.Summary, Data: data}

	return result, r, nil
}

// Run commits the runner's preview. Consent has been given by then.
func (r runner) Run(ctx context.Context, _ client.Call) (*client.Result, error) {
	if r.preview == nil {
		return nil, errors.New("the action has not been previewed; use Action.Call")
	}

	// The approver was told that the action needs no person, so the consent may have come from a policy.
	if r.preview.RequiresConfirmation && !r.action.NeedsHuman {
		return nil, fmt.Errorf("%w: the preview %.200q wants a person's confirmation, though its action does not",
			ErrConfirmation, r.preview.ID)
	}

	receipt, err := r.site.Commit(ctx, r.preview)
	if err != nil {
		return nil, err
	}

	return &client.Result{ID: receipt.ID, Data: receipt.Raw}, nil
}

// Resume commits the preview whose id is call.Resume. It asks for consent again, because an id does not show
// that its preview was ever approved.
func (r runner) Resume(ctx context.Context, call client.Call) (*client.Result, error) {
	if len(call.Arguments) > 0 {
		return nil, fmt.Errorf("%w: a preview keeps the arguments that it was made with", client.ErrArguments)
	}

	reason := fmt.Sprintf("it commits the preview %.200q, unless that has been done", call.Resume)
	consent := client.Consent{Action: &r.action, Reasons: []string{reason}}
	if call.Approve == nil {
		return nil, &client.ConsentError{Consent: consent}
	}
	if err := call.Approve(ctx, consent); err != nil {
		return nil, err
	}

	// The id may belong to any action. Confirming only for an action that needs a person ensures that
	// consent to a harmless action cannot commit the preview of a risky one.
	r.preview = &nativeprotocol.Preview{ID: call.Resume, RequiresConfirmation: r.action.NeedsHuman}

	return r.Run(ctx, call)
}
