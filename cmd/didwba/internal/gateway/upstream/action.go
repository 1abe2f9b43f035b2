package upstream

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync/atomic"

	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/policy"
	"github.com/didwba/didwba/webagent"
)

// A Call is a request to an endpoint of the WebAgent. It travels in that request's context to the [ActionTransport],
// which records in it what became of the action's own request.
type Call struct {
	// Request is what the caller sent.
	Request *http.Request
	// Origin is the public origin that was called.
	Origin wire.Origin
	// Caller is zero if the request was not admitted. It can then reach only an open route.
	Caller verifier.Caller

	// Operation is the request that the action made, or nil if it made none.
	Operation *http.Request
	// Refusal is why the policy refused that request, if it did.
	Refusal *verifier.Refusal
	// Failure is why the service gave no answer, if it gave none.
	Failure *verifier.Refusal
}

type callKey struct{}

// WithCall returns a context that carries a call.
func WithCall(ctx context.Context, call *Call) context.Context {
	return context.WithValue(ctx, callKey{}, call)
}

// An ActionTransport sends the requests that the WebAgent's actions make. It treats each as if the caller had sent it
// directly, but spends no quota: the call has spent that.
type ActionTransport struct {
	Client *Client
	// Policy holds the policy that is in force.
	Policy *atomic.Pointer[policy.Policy]
}

// RoundTrip applies the policy to an action's request, and sends it. It takes over the request's header.
func (t ActionTransport) RoundTrip(operation *http.Request) (*http.Response, error) {
	call, ok := operation.Context().Value(callKey{}).(*Call)
	if !ok {
		return nil, errors.New("the action's request belongs to no call")
	}

	operation.RemoteAddr = call.Request.RemoteAddr
	call.Operation = operation

	refusal := checkOperation(operation, call.Caller, t.Policy.Load())
	if refusal != nil && call.Caller.DID.IsZero() {
		return nil, webagent.ErrNoCaller
	}
	if refusal != nil {
		call.Refusal = refusal
		return nil, actionError(refusal)
	}

	target, ok := t.Client.URL(operation.URL.RequestURI())
	if !ok {
		return nil, actionError(BadRequest("these arguments make a path that cannot be passed on"))
	}

	outgoing := *operation
	outgoing.URL = target
	copyServiceHeaders(outgoing.Header, call.Request.Header)
	t.Client.Rewrite(&httputil.ProxyRequest{In: call.Request, Out: &outgoing}, call.Origin, call.Caller)

	response, err := t.Client.Transport.RoundTrip(&outgoing)
	if err != nil {
		call.Failure = Failure(err)
		return nil, actionError(call.Failure)
	}

	return response, nil
}

// checkOperation applies the policy to an action's request, and to any _method field that the arguments have put in
// its body.
func checkOperation(operation *http.Request, caller verifier.Caller, rules *policy.Policy) *verifier.Refusal {
	if _, err := Permitted(rules, caller, operation); err != nil {
		return &verifier.Refusal{
			Status: http.StatusForbidden,
			Code:   verifier.ForbiddenDID,
			Detail: webagent.ErrNotAllowed.Error(),
			Cause:  err,
		}
	}

	// The body is in memory, so a whole copy is scanned before anything is sent, and reading it cannot fail.
	scanned := operation.WithContext(operation.Context())
	scanned.Body, _ = operation.GetBody()

	scanned, guard := GuardMethod(scanned, rules)
	if guard == nil {
		return nil
	}
	defer guard.End()

	_, _ = io.Copy(io.Discard, guard)

	return guard.Enforce(scanned, caller)
}

// copyServiceHeaders passes on those of the caller's headers that may hold a key of the service's own, unless the
// action has set them.
func copyServiceHeaders(to, from http.Header) {
	for name, values := range from {
		isForService := name == wire.HeaderAuthorization || name == "User-Agent" || strings.HasPrefix(name, "X-")
		if isForService && to[name] == nil {
			to[name] = values
		}
	}
}

// actionError returns the part of a refusal that the caller is told, for the agent to send in the caller's protocol.
func actionError(refusal *verifier.Refusal) error {
	return &webagent.Refusal{Status: refusal.Status, Message: refusal.Detail}
}
