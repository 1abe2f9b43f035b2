package agentd

import (
	"errors"

	"github.com/didwba/didwba/signer"
)

// An Error is the daemon's refusal of a call.
type Error struct {
	Code    Code   `json:"error"`
	Message string `json:"message"`
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// A Code is a kind of [Error] that a caller can act on.
type Code string

// The codes. A later daemon may add more.
const (
	CodeBadRequest       Code = "bad_request"
	CodeForbidden        Code = "forbidden"
	CodeNotFound         Code = "not_found"          // no such identity or route
	CodeAmbiguous        Code = "ambiguous_identity" // there are several identities, and none was named
	CodeExists           Code = "exists"
	CodeConflict         Code = "conflict" // another change to the identity is under way
	CodeDeactivated      Code = "deactivated"
	CodeNotApproved      Code = "not_approved"          // denied, or not answered in time
	CodeLocked           Code = "locked"                // see [Client.Lock]
	CodeNeedPassphrase   Code = "passphrase_needed"     // the file store; see [Client.Unlock]
	CodeNewPassphrase    Code = "new_passphrase_needed" // the file store is yet to be made
	CodeWrongPassphrase  Code = "wrong_passphrase"
	CodeStoreLocked      Code = "store_locked"
	CodeStoreUnreachable Code = "store_unreachable"
	CodeKeyMissing       Code = "key_missing"
	CodeInternal         Code = "internal"
)

// An invalidRequest is a refusal to sign that also matches [signer.ErrInvalidRequest],
// as the same refusal from a signer in this process would.
type invalidRequest struct{ error }

func (e invalidRequest) Unwrap() []error { return []error{e.error, signer.ErrInvalidRequest} }

// CodeOf returns the code of the [Error] in err's chain, or "".
func CodeOf(err error) Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}

	return ""
}
