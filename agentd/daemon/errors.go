package daemon

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/signer"
)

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
