package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/didwba/didwba/internal/watchdog"
)

var (
	// ErrUnavailable is wrapped by the error for an action that is [Action.Unavailable].
	ErrUnavailable = errors.New("the action cannot be called")
	// ErrUnclear means that a request left and no whole answer came. It is not sent again.
	ErrUnclear = errors.New("the request may or may not have taken effect")
	// ErrTimeout is wrapped by the error for an answer that made no progress in time.
	ErrTimeout = watchdog.ErrTimeout
)

// Arguments are an action's input, by name.
type Arguments map[string]json.RawMessage

// A Call is one use of an action.
type Call struct {
	Arguments Arguments
	// Approve is asked before anything that needs consent is sent. An error from it
	// stops the call. If Approve is nil, such a call fails with a [*ConsentError].
	Approve func(context.Context, Consent) error
	// Wait bounds the wait for an answer that comes later. After it the result is [Pending].
	Wait time.Duration
	// Resume is an earlier [Result.ID]. With no Arguments, nothing is sent again.
	Resume string
	// OnText, if set, gets text as it streams in.
	OnText func(string)
}

// A Runner sends a call whose arguments have been checked, and which is approved.
type Runner interface {
	Run(context.Context, Call) (*Result, error)
}

// A Previewer is a [Runner] that can show a write's effect first.
type Previewer interface {
	// Preview returns the site's account of the effect, and the runner that commits it.
	// With a nil [Call.Approve] it may send only what is certain to change nothing. If it
	// has no such request, it returns a nil result.
	Preview(context.Context, Call) (*Result, Runner, error)
}

// A Resumer is a [Runner] whose answers can come later.
type Resumer interface {
	// Resume waits for the answer to [Call.Resume], and gives it any further arguments.
	Resume(context.Context, Call) (*Result, error)
}

// Call checks the arguments, gets consent where it is needed, and runs the action.
// No consent is needed for an action that only reads, at the origin that was named, if
// that origin alone has described it and the description has no invalid proof.
//
// Unless ctx has a deadline, each answer must be whole within 30 seconds and
// [Call.Wait]. A stream or a download gets that time again as long as it delivers,
// for up to ten minutes.
func (a *Action) Call(ctx context.Context, call Call) (*Result, error) {
	if err := a.checkCall(call); err != nil {
		return nil, err
	}

	if call.Arguments == nil {
		call.Arguments = Arguments{}
	}

	ctx, cancel := watchdog.With(ctx, watchdog.DefaultTimeout+max(call.Wait, 0))
	defer cancel()

	runner, err := a.getConsent(ctx, call)
	if err != nil {
		return nil, err
	}

	run := runner.Run
	if resumer, ok := a.Runner.(Resumer); ok && call.Resume != "" {
		run = resumer.Resume
	}

	result, err := run(ctx, call)
	if result != nil && result.State == "" {
		result.State = Done
	}

	return result, err
}

// checkCall refuses a call that the action cannot take.
func (a *Action) checkCall(call Call) error {
	if a.Unavailable != "" || a.Runner == nil {
		return fmt.Errorf("%w: %s", ErrUnavailable, a.Unavailable)
	}

	if call.Resume == "" {
		return a.checkArguments(call.Arguments)
	}

	if _, ok := a.Runner.(Resumer); !ok {
		return fmt.Errorf("%w: this action has nothing to resume", ErrArguments)
	}

	return nil
}
