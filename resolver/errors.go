package resolver

import (
	"context"
	"errors"
)

// The kinds of [Error], for [errors.Is].
var (
	ErrNotFound    = errors.New("no document is published there")
	ErrRedirect    = errors.New("the host answered with a redirect, which is never followed")
	ErrStatus      = errors.New("the host refused to serve the document")
	ErrUnreachable = errors.New("the host could not be reached")
	ErrTLS         = errors.New("no trusted TLS connection")
	ErrBlocked     = errors.New("the host's address is not public")
	ErrTooLarge    = errors.New("the document is larger than 1 MiB")
	ErrMalformed   = errors.New("the answer is not a DID document")
	ErrWrongID     = errors.New("the document belongs to another DID")
	ErrProof       = errors.New("the document is not bound to its DID")
	ErrBusy        = errors.New("the resolver cannot take this fetch now")
	// ErrRollback is for a document, or a handle's record, that is older than one seen before.
	ErrRollback = errors.New("the host's answer was rolled back")
)

// The kinds of [Error] that only following a chain can give. A hop with a bad proof gives [ErrProof].
var (
	ErrDeactivated = errors.New("the DID is deactivated")
	ErrCycle       = errors.New("the successors form a cycle")
	ErrStablePath  = errors.New("the successor is not another key on the same stable path")
	ErrTooManyHops = errors.New("the chain has more than 8 hops")
	ErrConflict    = errors.New("the accounts of who succeeds whom disagree")
	ErrUnproved    = errors.New("no key of the DID's owner is known to have named the successor")
)

// The kinds of [Error] that only resolving a handle can give.
var (
	ErrRecord      = errors.New("the answer is not the handle's record")
	ErrSuspended   = errors.New("the handle is suspended")
	ErrRevoked     = errors.New("the handle is revoked")
	ErrUnconfirmed = errors.New("the handle does not verify in both directions")
)

// An Error is a failed resolution. Its text describes this machine's view of the network, so log it
// for the operator and never send it to a remote caller.
type Error struct {
	URL   string // what was being fetched
	Kind  error  // one of this package's Err values
	Cause error  // may be nil
}

func newError(url string, kind, cause error) *Error {
	return &Error{URL: url, Kind: kind, Cause: cause}
}

// Error returns the URL, the kind and the cause.
func (e *Error) Error() string {
	text := e.URL + ": " + e.Kind.Error()
	if e.Cause != nil {
		text += ": " + e.Cause.Error()
	}

	return text
}

// Unwrap returns the kind and the cause.
func (e *Error) Unwrap() []error {
	if e.Cause == nil {
		return []error{e.Kind}
	}

	return []error{e.Kind, e.Cause}
}

// temporary reports whether the failure says nothing about the document, because no answer about the
// document came from its host.
func (e *Error) temporary() bool {
	return errors.Is(e.Kind, ErrUnreachable) || errors.Is(e.Kind, ErrTLS) || errors.Is(e.Kind, ErrBusy)
}

// preferContextError returns the context's error if the context has ended, and otherwise err. The end of
// a context closes the connection, so err would then name only a symptom.
func preferContextError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}

	return err
}
