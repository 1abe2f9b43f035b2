package form

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/didwba/didwba/client/form/internal/htmlform"
)

// A Code is the kind of a [Problem].
type Code string

// The codes. All but the last are the bridge specification's.
const (
	CodeNotFound         Code = htmlform.NotFound
	CodeUnsupported      Code = htmlform.Unsupported
	CodeScriptDependent  Code = htmlform.ScriptDependent
	CodeAmbiguous        Code = htmlform.Ambiguous
	CodeCaptcha          Code = htmlform.Captcha
	CodePasskey          Code = htmlform.Passkey
	CodeOAuth            Code = htmlform.OAuth
	CodeTooLarge         Code = htmlform.TooLarge
	CodeBadInput         Code = htmlform.BadInput
	CodeNeedsLogin       Code = "AUTH_CREDENTIAL_REQUIRED"
	CodeTLSRequired      Code = "TLS_REQUIRED"
	CodeRedirect         Code = "REDIRECT_POLICY_VIOLATION"
	CodeDrifted          Code = "CONTRACT_DRIFTED"
	CodeStale            Code = "PREVIEW_STALE"
	CodeApprovalRequired Code = "APPROVAL_REQUIRED"
	CodeApprovalMismatch Code = "APPROVAL_BINDING_MISMATCH"
	CodeOutcomeUnknown   Code = "COMMIT_OUTCOME_UNKNOWN"
	CodeSessionConflict  Code = "BRIDGE_SESSION_CONFLICT"
	CodeFile             Code = "BRIDGE_SESSION_PERSISTENCE_FAILED"
	CodeUnreachable      Code = "SITE_UNREACHABLE"
)

// A Problem is every error of a [Bridge], in the shape of RFC 9457.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Code   Code   `json:"code"`
	Stage  string `json:"stage"`
	// Retryable is never, safe, after_refresh or after_user_action.
	Retryable string `json:"retryable"`

	cause error
}

// Error returns the detail. The cause may quote the site, and is left to Unwrap.
func (p *Problem) Error() string { return p.Detail }

func (p *Problem) Unwrap() error { return p.cause }

// Problem returns a problem of this kind.
func (c Code) Problem(detail string) *Problem {
	p := &Problem{Type: "urn:didwba:form:" + string(c), Code: c, Detail: detail}
	p.Status, p.Title, p.Stage, p.Retryable = c.describe()
	return p
}

func (c Code) describe() (status int, title, stage, retryable string) {
	switch c {
	case CodeNotFound:
		return http.StatusNotFound, "No such form", "inference", "never"
	case CodeUnsupported, CodeScriptDependent:
		return http.StatusUnprocessableEntity, "The form needs a browser", "inference", "never"
	case CodeAmbiguous:
		return http.StatusConflict, "The form has no clear way to be sent", "inference", "never"
	case CodeCaptcha, CodePasskey, CodeOAuth:
		return http.StatusConflict, "A person must take this step", "auth", "after_user_action"
	case CodeNeedsLogin:
		return http.StatusUnauthorized, "The site refused the page", "auth", "after_user_action"
	case CodeTooLarge:
		return http.StatusRequestEntityTooLarge, "Past a limit", "network", "never"
	case CodeTLSRequired, CodeRedirect:
		return http.StatusForbidden, "Against the network rule", "network", "never"
	case CodeUnreachable:
		return http.StatusBadGateway, "The site gave no page", "network", "safe"
	case CodeDrifted:
		return http.StatusConflict, "The form changes", "freshness", "after_refresh"
	case CodeStale:
		return http.StatusConflict, "The preview expired", "commit", "after_refresh"
	case CodeApprovalRequired:
		return http.StatusPreconditionRequired, "Not approved", "commit", "after_user_action"
	case CodeApprovalMismatch:
		return http.StatusConflict, "Not the approved request", "commit", "after_user_action"
	case CodeOutcomeUnknown:
		return http.StatusConflict, "It may have been received", "outcome", "never"
	case CodeSessionConflict:
		return http.StatusConflict, "The session is in use or has moved on", "cli_session", "after_refresh"
	case CodeFile:
		return http.StatusInternalServerError, "A private file cannot be used", "cli_session", "never"
	default:
		return http.StatusBadRequest, "Bad input", "bridge", "never"
	}
}

func problem(code Code, format string, args ...any) *Problem {
	return code.Problem(fmt.Sprintf(format, args...))
}

func (p *Problem) because(cause error) *Problem {
	p.cause = cause
	return p
}

func asProblem(err error) error {
	if refusal, ok := errors.AsType[*htmlform.Refusal](err); ok {
		return Code(refusal.Code).Problem(refusal.Reason)
	}
	return err
}

// asDrift rewords what went wrong with a form that was fine when it was approved.
func asDrift(err error) error {
	refusal, ok := errors.AsType[*htmlform.Refusal](err)
	if !ok {
		return err
	}
	if code := Code(refusal.Code); code == CodeCaptcha || code == CodePasskey || code == CodeOAuth {
		return err
	}
	return problem(CodeApprovalMismatch, "the form or the input is not as approved, so nothing was sent: %s", refusal.Reason)
}
