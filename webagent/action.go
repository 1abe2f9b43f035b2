package webagent

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
)

// An Action is something that callers can have the agent do. [Read] and [Write] make one from a typed Go function. To
// define one from raw schemas, fill in ID, Description, InputSchema and Run.
//
// The zero value of each other field is the strict choice: the action is a write, and needs an admitted caller.
type Action struct {
	// ID names the action in every protocol. It is required, and unique in its agent.
	ID string
	// Description tells a caller, which may be a language model, what the action does.
	Description string
	// ReadOnly promises that the action changes nothing. Clients call such an action without asking their user.
	ReadOnly bool

	// InputSchema is the JSON Schema of the arguments: an object, with no references. Run gets only arguments that
	// fit it. If it is nil, the action takes none.
	InputSchema json.RawMessage
	// AllowPartialCheck accepts an InputSchema of which some part does not compile, such as a pattern with a
	// look-ahead. An argument with such a part reaches Run unchecked, and the others are checked as usual. [New] then
	// logs each such part, and does not fail.
	AllowPartialCheck bool
	// OutputSchema, if set, describes the result to callers. Results are not checked against it.
	OutputSchema json.RawMessage

	// Access says who may call the action.
	Access Access
	// Level, if set, is the lowest of [Config.Levels] that may call the action and is shown it.
	Level string
	// Hidden leaves the action out of every description and list. It does not limit who may call. A call with bad
	// arguments gets a 403 in place of a 400, since the reason would describe the action.
	Hidden bool

	// Run does the work. [verifier.CallerFrom] finds the caller in ctx, which ends when the caller leaves.
	//
	// A [*Refusal] is passed on to the caller. Any other error, or a panic, is logged, and the caller learns only that
	// the action failed.
	Run func(ctx context.Context, call *Call) (*Result, error)

	// err is why Read or Write could not make the action. New reports it.
	err error
}

// An Access says who may call an action.
type Access int

const (
	// AdmittedCallers are those that the agent's verifier admits, and that have the action's Level or a higher one.
	AdmittedCallers Access = iota
	// Anyone may call, signed or not. The action has a caller only if the verifier admitted one.
	Anyone
	// CheckedByAction runs the action for anyone, and leaves the decision to Run, which must return [ErrNoCaller] or
	// [ErrNotAllowed] to those that may not call. Level then says only who is shown the action. It suits an action
	// whose permission depends on its arguments.
	CheckedByAction
)

// A Call is one request to run an action. It is the same in every protocol.
type Call struct {
	// Arguments fit the action's InputSchema.
	Arguments map[string]json.RawMessage
}

// A Result is an action's answer. The agent encodes it in the caller's protocol. A nil Result is an empty one.
type Result struct {
	// Body is JSON, text or a file, of at most 8 MiB. The agent closes it if it is an [io.Closer].
	Body io.Reader
	// Size is the length of Body, if that is known. A large body of unknown length counts as 8 MiB against the memory
	// that its caller may use.
	Size int64
	// Header has the body's Content-Type, and the Retry-After of a 429. The caller gets no other header from it.
	Header http.Header
	// Status is for an action that relays another HTTP service's answer, and is 200 by default. Unless it is 2xx, the
	// caller is told that the service answered so, and is shown the body.
	Status int
}
