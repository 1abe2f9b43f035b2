package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/watchdog"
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
// Consent is needed unless the action only reads, on the origin that was named, and
// that origin alone has described it, with no invalid proof.
//
// Unless ctx has a deadline, each answer must be whole within 30 seconds and
// [Call.Wait]. A stream or a download gets that time again as long as it delivers,
// for up to ten minutes.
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

	ctx, cancel := watchdog.With(ctx, watchdog.DefaultTimeout+max(c.Wait, 0))
	defer cancel()

	runner, err := a.getConsent(ctx, c)
	if err != nil {
		return nil, err
	}

	run := runner.Run
	if c.Resume != "" {
		run = resumer.Resume
	}

	result, err := run(ctx, c)
	if result != nil {
		result.State = cmp.Or(result.State, Done)
	}

	return result, err
}

// getConsent returns the runner for the call as it was approved.
func (a *Action) getConsent(ctx context.Context, c Call) (Runner, error) {
	effects := a.effectReasons(c)
	doubts := a.trustReasons()
	consent := Consent{Action: a, Reasons: slices.Concat(effects, doubts), Elsewhere: a.elsewhere()}

	if len(consent.Reasons) == 0 {
		return a.Runner, nil
	}

	previewer, previews := a.Runner.(Previewer)
	if !previews || len(effects) == 0 || c.Resume != "" {
		return a.Runner, c.ask(ctx, consent)
	}

	// Even a preview would hand over the arguments and the credentials.
	if len(doubts) > 0 {
		if err := c.ask(ctx, consent); err != nil {
			return nil, err
		}
	}

	preview, commit, err := previewer.Preview(ctx, c)
	if err != nil {
		return nil, err
	}
	if commit == nil {
		commit = a.Runner
	}
	consent.Preview = preview

	return commit, c.ask(ctx, consent)
}

func (c Call) ask(ctx context.Context, consent Consent) error {
	if c.Approve == nil {
		return &ConsentError{consent}
	}

	return c.Approve(ctx, consent)
}

// effectReasons say why what a call does needs consent.
func (a *Action) effectReasons(c Call) []string {
	onlyWaits := c.Resume != "" && len(c.Arguments) == 0
	if onlyWaits {
		return nil
	}

	var reasons []string

	switch {
	case a.Effect == Write:
		reasons = append(reasons, "it writes")
	case a.Effect != Read:
		reasons = append(reasons, "its effect is unknown")
	case c.Arguments["_method"] != nil:
		reasons = append(reasons, "many servers take its argument _method for another HTTP method")
	}

	if a.NeedsHuman {
		reasons = append(reasons, "the site wants a person to approve it")
	}

	return reasons
}

// trustReasons say why an action cannot be taken for the named origin's own.
func (a *Action) trustReasons() []string {
	var reasons []string

	elsewhere := a.elsewhere()
	if elsewhere != "" {
		reasons = append(reasons, fmt.Sprintf("it goes to %s, not to %s", elsewhere, a.named))
	}

	// An origin that describes its own action has been named already.
	authors := slices.DeleteFunc(slices.Clone(a.Provenance), func(origin string) bool { return origin == elsewhere })
	if other := crossorigin.Other(authors, a.named); other != "" {
		reasons = append(reasons, fmt.Sprintf("its description comes from %s, not from %s", other, a.named))
	}

	if a.proofInvalid {
		reasons = append(reasons, "the proof on its description is invalid")
	}

	return reasons
}

// elsewhere returns the endpoint's origin, or "" if that is the named one.
func (a *Action) elsewhere() string {
	origin := cmp.Or(originOf(a.Endpoint), "an unknown origin")
	if origin == a.named {
		return ""
	}

	return origin
}

func originOf(address string) string {
	address, _, _ = strings.Cut(address, " ") // a site's path may be unescaped
	target, err := wire.ParseTarget(address)
	if err != nil {
		return ""
	}
	return target.Origin.String()
}
