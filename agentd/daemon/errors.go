package daemon

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/signer"
)

var errUnlogged = errors.New("refused, because the audit log cannot be written")

// forGuest returns an error as a grant's socket may show it. Only a refusal of the
// request itself keeps its text: any other could name the owner's files or stores.
func forGuest(err error) error {
	const seeLog = "; its owner finds the cause with 'didwba agentd log --refused'"

	switch code := codeOf(err); code {
	case agentd.CodeForbidden, agentd.CodeNotApproved, agentd.CodeBadRequest:
		return err
	case agentd.CodeLocked, agentd.CodeNeedPassphrase, agentd.CodeNewPassphrase, agentd.CodeWrongPassphrase:
		return errLocked() // a guest is not asked for the owner's passphrase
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

func errorf(code agentd.Code, format string, args ...any) error {
	return &agentd.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func codeOf(err error) agentd.Code {
	switch {
	case agentd.CodeOf(err) != "":
		return agentd.CodeOf(err)
	case errors.Is(err, signer.ErrInvalidRequest):
		return agentd.CodeBadRequest
	case errors.Is(err, keystore.ErrNeedPassphrase):
		return agentd.CodeNeedPassphrase
	case errors.Is(err, keystore.ErrNewPassphrase):
		return agentd.CodeNewPassphrase
	case errors.Is(err, keystore.ErrUnusablePassphrase):
		return agentd.CodeBadRequest
	case errors.Is(err, keystore.ErrWrongPassphrase):
		return agentd.CodeWrongPassphrase
	case errors.Is(err, keystore.ErrLocked):
		return agentd.CodeStoreLocked
	case errors.Is(err, keystore.ErrUnreachable):
		return agentd.CodeStoreUnreachable
	case errors.Is(err, keystore.ErrMissing):
		return agentd.CodeKeyMissing
	}
	return agentd.CodeInternal
}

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
	case agentd.CodeNeedPassphrase, agentd.CodeNewPassphrase, agentd.CodeWrongPassphrase, agentd.CodeStoreLocked, agentd.CodeLocked:
		return http.StatusLocked
	case agentd.CodeStoreUnreachable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}
