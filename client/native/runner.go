package native

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/didwba/didwba/client"
)

// A runner is an action as a [client.Previewer] and a [client.Resumer].
type runner struct {
	site    *Site
	action  client.Action
	preview *Preview
}

// Preview needs no consent, since the contract says that it changes nothing.
func (r runner) Preview(ctx context.Context, c client.Call) (*client.Result, client.Runner, error) {
	p, err := r.site.Preview(ctx, r.action.ID, c.Arguments)
	if err != nil {
		return nil, nil, err
	}
	r.preview = p
	data, err := json.Marshal(p) // the id and the effect, without the site's bookkeeping
	return &client.Result{State: client.Pending, ID: p.ID, Text: p.Effect.Summary, Data: data}, r, err
}

func (r runner) Run(ctx context.Context, _ client.Call) (*client.Result, error) {
	if r.preview == nil {
		return nil, errors.New("the action has not been previewed; use Action.Call")
	}
	// Whoever approved was told that no person need be asked, so it may have been a policy.
	if r.preview.RequiresConfirmation && !r.action.NeedsHuman {
		return nil, fmt.Errorf("%w: the preview %.200q wants a person's confirmation, though its action does not", ErrConfirmation, r.preview.ID)
	}
	receipt, err := r.site.Commit(ctx, r.preview)
	if err != nil {
		return nil, err
	}
	return &client.Result{ID: receipt.ID, Data: receipt.Raw}, nil
}

// Resume asks again, since an id does not show that its preview was ever approved. It
// confirms only for an action that needs a person, so that no other action's consent
// can be spent on such a preview.
func (r runner) Resume(ctx context.Context, c client.Call) (*client.Result, error) {
	if len(c.Arguments) > 0 {
		return nil, fmt.Errorf("%w: a preview keeps the arguments that it was made with", client.ErrArguments)
	}
	consent := client.Consent{Action: &r.action, Reasons: []string{fmt.Sprintf("it commits the preview %.200q, unless that has been done", c.Resume)}}
	if c.Approve == nil {
		return nil, &client.ConsentError{Consent: consent}
	}
	if err := c.Approve(ctx, consent); err != nil {
		return nil, err
	}
	r.preview = &Preview{ID: c.Resume, RequiresConfirmation: r.action.NeedsHuman}
	return r.Run(ctx, c)
}
