package host

import (
	"fmt"
	"net/http"
	"time"

	"github.com/didwba/didwba/internal/hosting"
)

// The codes that a publisher only shows. Package hosting has those that it acts on.
const (
	codeRequest        = "invalid_request"
	codeDocument       = "invalid_document"
	codeInvite         = "invalid_invite"
	codeSignature      = "invalid_signature"
	codeKey            = "key_not_allowed"
	codePathTaken      = "path_taken"
	codeHandleTaken    = "handle_taken"
	codeHandleNotFound = "handle_not_found"
	codeHandleRevoked  = "handle_revoked"
	codeSuccession     = "invalid_succession"
	codeOlder          = "older_document"
	codeFinal          = "deactivated"
	codeGone           = "gone"
	codeLimit          = "limit_exceeded"
	codeRate           = "rate_limited"
	codeInternal       = "server_error"
)

// A refusal is an error that the sender may see.
type refusal struct {
	hosting.Refusal
	status     int
	retryAfter time.Duration
}

func refuse(status int, code, format string, args ...any) *refusal {
	return &refusal{
		Refusal: hosting.Refusal{Code: code, Message: fmt.Sprintf(format, args...)},
		status:  status,
	}
}

func invalidDocument(format string, args ...any) error {
	return refuse(http.StatusBadRequest, codeDocument, format, args...)
}

func forbidden(code, format string, args ...any) error {
	return refuse(http.StatusForbidden, code, format, args...)
}

func conflict(code, format string, args ...any) error {
	return refuse(http.StatusConflict, code, format, args...)
}

func tooLarge() error {
	return refuse(http.StatusRequestEntityTooLarge, codeLimit,
		"a hosted document has at most %d KiB", maxDocumentSize>>10)
}

func notAnUpload() error {
	return refuse(http.StatusBadRequest, codeRequest,
		"the body is not an upload in JSON; send it with 'didwba publish --to'")
}

func needsBindingKey() error {
	return forbidden(codeKey, "a recovery key can only name a successor; sign with the binding key")
}

func recoveryUnderWay(successor *announcement) error {
	return forbidden(codeKey, "a recovery key has announced the successor %s, "+
		"which the binding key cannot undo; finish the recovery", successor.Document.ID())
}
