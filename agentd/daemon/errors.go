package daemon

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/agefile"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/signer"
)

var errUnlogged = errors.New("refused, because the audit log cannot be written")

// errorf returns a refusal with a code that the client can act on.
func errorf(code agentd.Code, format string, args ...any) error {
	return &agentd.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// badRequest returns err as the client's fault.
func badRequest(err error) error {
	return &agentd.Error{Code: agentd.CodeBadRequest, Message: err.Error()}
}

func errLocked() error {
	return errorf(agentd.CodeLocked, "the daemon is locked until its owner runs 'didwba agentd unlock'")
}

func errRotating(name string) error {
	return errorf(agentd.CodeConflict, "%s is in the middle of a rotation; finish it with 'didwba rotate'", name)
}

func errDeactivated(name string) error {
	return errorf(agentd.CodeDeactivated, "identity %s is deactivated, for good", name)
}

// isKeyLost reports whether err is about one key, in a store that works otherwise.
func isKeyLost(err error) bool {
	return errors.Is(err, keystore.ErrMissing) || errors.Is(err, keystore.ErrDamaged)
}

// redactForGrant returns an error as a grant's socket may show it. Only a refusal of the
// request itself keeps its text: any other error could name the owner's files or stores.
func redactForGrant(err error) error {
	const seeLog = "; its owner finds the cause with 'didwba agentd log --refused'"

	code := codeOf(err)
	switch code {
	case agentd.CodeForbidden, agentd.CodeNotApproved, agentd.CodeBadRequest:
		return err
	case agentd.CodeLocked, agentd.CodeNeedPassphrase, agentd.CodeNewPassphrase, agentd.CodeWrongPassphrase:
		return errLocked() // A grant's client is never asked for the owner's passphrase.
	case agentd.CodeDeactivated:
		return errorf(code, "this grant's identity is deactivated, for good")
	case agentd.CodeStoreLocked:
		return errorf(code, "the keyring of this grant's owner is locked")
	case agentd.CodeKeyMissing:
		return errorf(code, "the daemon's key is missing from its store"+seeLog)
	default:
		if errors.Is(err, errUnlogged) {
			return errUnlogged
		}

		return errorf(code, "the daemon cannot sign for this grant"+seeLog)
	}
}

// codeOf returns the code that the client gets for an error.
func codeOf(err error) agentd.Code {
	if code := agentd.CodeOf(err); code != "" {
		return code
	}

	switch {
	case errors.Is(err, signer.ErrInvalidRequest):
		return agentd.CodeBadRequest
	case errors.Is(err, keystore.ErrNeedPassphrase):
		return agentd.CodeNeedPassphrase
	case errors.Is(err, keystore.ErrNewPassphrase):
		return agentd.CodeNewPassphrase
	case errors.Is(err, agefile.ErrUnusablePassphrase):
		return agentd.CodeBadRequest
	case errors.Is(err, keystore.ErrWrongPassphrase):
		return agentd.CodeWrongPassphrase
	case errors.Is(err, keystore.ErrLocked):
		return agentd.CodeStoreLocked
	case errors.Is(err, keystore.ErrUnreachable):
		return agentd.CodeStoreUnreachable
	case errors.Is(err, keystore.ErrMissing):
		return agentd.CodeKeyMissing
	default:
		return agentd.CodeInternal
	}
}

// statusOf returns the HTTP status that goes with a code.
func statusOf(code agentd.Code) int {
	switch code {
	case agentd.CodeBadRequest, agentd.CodeAmbiguous:
		return http.StatusBadRequest
	case agentd.CodeForbidden, agentd.CodeNotApproved, agentd.CodeDeactivated:
		return http.StatusForbidden
	case agentd.CodeNotFound:
		return http.StatusNotFound
	case agentd.CodeExists, agentd.CodeConflict:
		return http.StatusConflict
	case agentd.CodeLocked, agentd.CodeStoreLocked,
		agentd.CodeNeedPassphrase, agentd.CodeNewPassphrase, agentd.CodeWrongPassphrase:
		return http.StatusLocked
	case agentd.CodeStoreUnreachable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}
