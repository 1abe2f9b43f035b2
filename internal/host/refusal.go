package host

import (
	"fmt"
	"net/http"
	"time"

	"github.com/didwba/didwba/internal/hosting"
)

// The codes that a publisher only shows. Package hosting has the others.
const (
	codeRequest     = "invalid_request"
	codeDocument    = "invalid_document"
	codeInvite      = "invalid_invite"
	codeSignature   = "invalid_signature"
	codeKey         = "key_not_allowed"
	codePathTaken   = "path_taken"
	codeHandleTaken = "handle_taken"
	codeSuccession  = "invalid_succession"
	codeOlder       = "older_document"
	codeFinal       = "deactivated"
	codeGone        = "gone"
	codeLimit       = "limit_exceeded"
	codeRate        = "rate_limited"
	codeInternal    = "server_error"
)

// A refusal is an error that the sender may see.
type refusal struct {
	hosting.Refusal
	status     int
	retryAfter time.Duration
}

func refuse(status int, code, format string, args ...any) *refusal {
	return &refusal{Refusal: hosting.Refusal{Code: code, Message: fmt.Sprintf(format, args...)}, status: status}
}

func invalid(format string, args ...any) error {
	return refuse(http.StatusBadRequest, codeDocument, format, args...)
}

func forbidden(code, format string, args ...any) error {
	return refuse(http.StatusForbidden, code, format, args...)
}

func conflict(code, format string, args ...any) error {
	return refuse(http.StatusConflict, code, format, args...)
}
