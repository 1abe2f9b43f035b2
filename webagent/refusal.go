package webagent

import (
	"fmt"
	"net/http"
	"time"
)

// A Refusal is an error that is meant for the caller. An action returns one, wrapped or not, to say why a call has no
// result, and the agent encodes it in the caller's protocol.
type Refusal struct {
	// Status is the HTTP status, from 400 to 599, that fits best: 400 for bad arguments, 403, 404, 409, 429, 503.
	// A refusal with any other status is treated as an unexpected error.
	Status int
	// Message is what the caller is told.
	Message string
	// RetryAfter, if set, tells the caller how long to wait before it tries again.
	RetryAfter time.Duration
	// Cause, if set, is logged. The caller never sees it.
	Cause error
}

// Refuse returns a [*Refusal] with a status and a message.
func Refuse(status int, message string) error {
	return &Refusal{Status: status, Message: message}
}

// Error returns the message for the caller.
func (r *Refusal) Error() string {
	return r.Message
}

// Unwrap returns the cause.
func (r *Refusal) Unwrap() error {
	return r.Cause
}

// The refusals of access. Test for them with [errors.Is].
var (
	// ErrNoCaller refuses a request that has no admitted caller. The sender gets the verifier's challenge, as it does
	// for any refusal with the status 401.
	ErrNoCaller error = &Refusal{Status: http.StatusUnauthorized, Message: "this needs an authenticated caller"}
	// ErrNotAllowed refuses a caller that may not use an action.
	ErrNotAllowed error = &Refusal{Status: http.StatusForbidden, Message: notAllowedMessage}
)

const notAllowedMessage = "this server's policy does not allow the caller's DID this action"

// A failure is why a call has no result: an action's refusal, or the agent's own.
type failure struct {
	status  int
	message string
	// retryAfter is the value of the Retry-After header, if there is to be one.
	retryAfter []string
	// relayed is set if the failure is another service's answer.
	relayed *answer
}

func badRequest(format string, args ...any) *failure {
	return &failure{status: http.StatusBadRequest, message: fmt.Sprintf(format, args...)}
}

func notAllowed() *failure {
	return &failure{status: http.StatusForbidden, message: notAllowedMessage}
}
