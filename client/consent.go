package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/didwba/didwba/internal/crossorigin"
)

// ErrNeedsConsent means that the action was not run, since nobody approved it.
var ErrNeedsConsent = errors.New("this needs consent")

// A Consent is what a person is asked to approve.
type Consent struct {
	Action *Action
	// Reasons say why, such as "it writes".
	Reasons []string
	// Elsewhere is the endpoint's origin, if that is not the one that was named.
	Elsewhere string
	// Preview is the site's account of what would happen, if it gives one.
	Preview *Result
}

// A ConsentError is the [ErrNeedsConsent] of a call with no Approve.
type ConsentError struct{ Consent }

func (e *ConsentError) Error() string {
	return fmt.Sprintf("%v, because %s", ErrNeedsConsent, strings.Join(e.Reasons, " and "))
}

func (e *ConsentError) Unwrap() error { return ErrNeedsConsent }

// getConsent asks for consent if the call needs it, and returns the runner of what was approved.
func (a *Action) getConsent(ctx context.Context, call Call) (Runner, error) {
	effects := a.effectReasons(call)
	doubts := a.trustReasons()
	consent := Consent{Action: a, Reasons: slices.Concat(effects, doubts), Elsewhere: a.elsewhere()}

	if len(consent.Reasons) == 0 {
		return a.Runner, nil
	}

	previewer, canPreview := a.Runner.(Previewer)
	showsPreview := canPreview && len(effects) > 0 && call.Resume == ""
	if !showsPreview {
		if err := call.ask(ctx, consent); err != nil {
			return nil, err
		}

		return a.Runner, nil
	}

	// Even a preview would hand over the arguments and the credentials.
	if len(doubts) > 0 {
		if err := call.ask(ctx, consent); err != nil {
			return nil, err
		}
	}

	preview, commit, err := previewer.Preview(ctx, call)
	if err != nil {
		return nil, err
	}

	consent.Preview = preview
	if err := call.ask(ctx, consent); err != nil {
		return nil, err
	}

	if commit == nil {
		return a.Runner, nil
	}

	return commit, nil
}

// ask returns nil if the call is approved.
func (c Call) ask(ctx context.Context, consent Consent) error {
	if c.Approve == nil {
		return &ConsentError{Consent: consent}
	}

	return c.Approve(ctx, consent)
}

// effectReasons returns the reasons for consent that lie in what the call does.
func (a *Action) effectReasons(call Call) []string {
	onlyWaits := call.Resume != "" && len(call.Arguments) == 0
	if onlyWaits {
		return nil
	}

	var reasons []string

	switch {
	case a.Effect == Write:
		reasons = append(reasons, "it writes")
	case a.Effect != Read:
		reasons = append(reasons, "its effect is unknown")
	case call.Arguments["_method"] != nil:
		reasons = append(reasons, "many servers take its argument _method for another HTTP method")
	}

	if a.NeedsHuman {
		reasons = append(reasons, "the site wants a person to approve it")
	}

	return reasons
}

// trustReasons returns the reasons to doubt that the action is the named origin's own.
func (a *Action) trustReasons() []string {
	var reasons []string

	elsewhere := a.elsewhere()
	if elsewhere != "" {
		reasons = append(reasons, fmt.Sprintf("it goes to %s, not to %s", elsewhere, a.named))
	}

	// The endpoint's origin is in the reason above, so it is not given as an author too.
	authors := slices.DeleteFunc(slices.Clone(a.Provenance), func(origin string) bool { return origin == elsewhere })
	other := crossorigin.FirstUntrusted(authors, a.named)
	if other != "" {
		reasons = append(reasons, fmt.Sprintf("its description comes from %s, not from %s", other, a.named))
	}

	if a.proofInvalid {
		reasons = append(reasons, "the proof on its description is invalid")
	}

	return reasons
}

// elsewhere returns the endpoint's origin, or "" if that is the named one.
func (a *Action) elsewhere() string {
	origin := originOf(a.Endpoint)
	if origin == "" {
		return "an unknown origin"
	}
	if origin == a.named {
		return ""
	}

	return origin
}
