package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/didwba/didwba/internal/wire"
)

var (
	// ErrNeedsConsent means that the action was not run, since nobody approved it.
	ErrNeedsConsent = errors.New("this needs consent")
	// ErrUnavailable wraps an action's [Action.Unavailable].
	ErrUnavailable = errors.New("the action cannot be called")
	// ErrUnclear means that a request left and no whole answer came. It is not sent again.
	ErrUnclear = errors.New("the request may or may not have taken effect")
)

// Arguments are an action's input, by name.
type Arguments map[string]json.RawMessage

// A Call is one use of an action.
type Call struct {
	Arguments Arguments
	// Approve is asked before anything that needs consent is sent. An error is a no,
	// and so is a nil Approve.
	Approve func(context.Context, Consent) error
	// Wait bounds the wait for an answer that comes later. After it the result is [Pending].
	Wait time.Duration
	// Resume is an earlier [Result.ID]. With no Arguments, nothing is sent again.
	Resume string
	// OnText, if set, gets text as it streams in.
	OnText func(string)
}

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

// A Runner sends a call whose arguments have been checked, and which is approved.
type Runner interface {
	Run(context.Context, Call) (*Result, error)
}

// A Previewer is a [Runner] that can show a write's effect first.
type Previewer interface {
	// Preview returns that, and the runner that then makes it so. With a nil
	// [Call.Approve] it may send only what is certain to change nothing, and
	// otherwise returns a nil result.
	Preview(context.Context, Call) (*Result, Runner, error)
}

// A Resumer is a [Runner] whose answers can come later.
type Resumer interface {
	// Resume waits for the answer to [Call.Resume], and gives it any further arguments.
	Resume(context.Context, Call) (*Result, error)
}

// Call checks the arguments, gets consent where it is needed, and runs the action.
// Consent is needed unless the action only reads, on the origin that was named.
func (a *Action) Call(ctx context.Context, c Call) (*Result, error) {
	resumer, resumable := a.Runner.(Resumer)
	switch {
	case a.Unavailable != "" || a.Runner == nil:
		return nil, fmt.Errorf("%w: %s", ErrUnavailable, a.Unavailable)
	case c.Resume != "" && !resumable:
		return nil, fmt.Errorf("%w: this action has nothing to resume", ErrArguments)
	case c.Resume == "":
		if err := a.check(c.Arguments); err != nil {
			return nil, err
		}
	}
	if c.Arguments == nil {
		c.Arguments = Arguments{}
	}
	run, err := a.getConsent(ctx, c)
	if err != nil {
		return nil, err
	}
	var result *Result
	if c.Resume != "" {
		result, err = resumer.Resume(ctx, c)
	} else {
		result, err = run.Run(ctx, c)
	}
	if result != nil {
		result.State = cmp.Or(result.State, Done)
	}
	return result, err
}

func (a *Action) getConsent(ctx context.Context, c Call) (Runner, error) {
	consent, run := Consent{Action: a}, a.Runner
	if c.Resume == "" || len(c.Arguments) > 0 {
		if a.Effect == Write {
			consent.Reasons = append(consent.Reasons, "it writes")
		} else if a.Effect != Read {
			consent.Reasons = append(consent.Reasons, "its effect is unknown")
		}
		if a.NeedsHuman {
			consent.Reasons = append(consent.Reasons, "the site wants a person to approve it")
		}
	}
	previewer, previews := run.(Previewer)
	previews = previews && consent.Reasons != nil && c.Resume == ""
	ask := func() error {
		if c.Approve == nil {
			return &ConsentError{consent}
		}
		return c.Approve(ctx, consent)
	}

	if origin := originOf(a.Endpoint); origin != a.named || origin == "" {
		consent.Elsewhere = cmp.Or(origin, "an unknown origin")
		consent.Reasons = append(consent.Reasons, fmt.Sprintf("it goes to %s, not to %s", consent.Elsewhere, a.named))
		if previews { // even a preview would hand over the arguments
			if err := ask(); err != nil {
				return nil, err
			}
		}
	}
	if previews {
		preview, commit, err := previewer.Preview(ctx, c)
		if err != nil {
			return nil, err
		}
		if consent.Preview = preview; commit != nil {
			run = commit
		}
	}
	if consent.Reasons == nil {
		return run, nil
	}
	return run, ask()
}

func originOf(address string) string {
	address, _, _ = strings.Cut(address, " ") // a site's path may be unescaped
	target, err := wire.ParseTarget(address)
	if err != nil {
		return ""
	}
	return target.Origin.String()
}
