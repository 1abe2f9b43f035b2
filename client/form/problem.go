package form

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/didwba/didwba/client/form/internal/htmlform"
)

// A Code is the kind of a [Problem].
type Code string

// The codes. All but [CodeUnreachable] are those of the HTTP Form Bridge.
const (
	// CodeNotFound means that the page has no such form or operation.
	CodeNotFound Code = "FORM_NOT_FOUND"
	// CodeUnsupported means that the form uses a feature that the bridge does not reproduce.
	CodeUnsupported Code = "FORM_SEMANTICS_UNSUPPORTED"
	// CodeScriptDependent means that a script decides what the form sends.
	CodeScriptDependent Code = "FORM_SCRIPT_DEPENDENT"
	// CodeAmbiguous means that the form has several text fields and no submit button.
	CodeAmbiguous Code = "FORM_SUBMITTER_AMBIGUOUS"
	// CodeCaptcha means that the form has a CAPTCHA.
	CodeCaptcha Code = "AUTH_CAPTCHA_REQUIRED"
	// CodePasskey means that the form asks for a passkey and takes no password.
	CodePasskey Code = "AUTH_PASSKEY_REQUIRED" //nolint:gosec // This is a code, not a credential.
	// CodeOAuth means that the request is an OAuth authorization, which belongs in the user's own browser.
	CodeOAuth Code = "AUTH_EXTERNAL_USER_AGENT_REQUIRED"
	// CodeTooLarge means that the page is past a limit.
	CodeTooLarge Code = "BODY_LIMIT_EXCEEDED"
	// CodeBadInput means that the caller's URL, values or configuration are wrong.
	CodeBadInput Code = "INVALID_BRIDGE_DATA"
	// CodeNeedsLogin means that the site answered 401 or 403 with no form.
	CodeNeedsLogin Code = "AUTH_CREDENTIAL_REQUIRED"
	// CodeTLSRequired means that the URL has plain HTTP and is not on loopback.
	CodeTLSRequired Code = "TLS_REQUIRED"
	// CodeRedirect means that the page redirects out of its origin, or too often.
	CodeRedirect Code = "REDIRECT_POLICY_VIOLATION"
	// CodeDrifted means that two fetches of the page differ in more than per-fetch tokens.
	CodeDrifted Code = "CONTRACT_DRIFTED"
	// CodeStale means that the preview has expired.
	CodeStale Code = "PREVIEW_STALE"
	// CodeApprovalRequired means that there is no approval to submit with.
	CodeApprovalRequired Code = "APPROVAL_REQUIRED"
	// CodeApprovalMismatch means that the request would not be the one that was approved.
	CodeApprovalMismatch Code = "APPROVAL_BINDING_MISMATCH"
	// CodeOutcomeUnknown means that the site may have received the submission, but did not answer.
	CodeOutcomeUnknown Code = "COMMIT_OUTCOME_UNKNOWN"
	// CodeSessionConflict means that the session is in use, or that the approval is not for its next submission.
	CodeSessionConflict Code = "BRIDGE_SESSION_CONFLICT"
	// CodeFile means that the session file or the approval file cannot be used.
	CodeFile Code = "BRIDGE_SESSION_PERSISTENCE_FAILED"
	// CodeUnreachable means that the site gave no answer, or an error status with no form.
	CodeUnreachable Code = "SITE_UNREACHABLE"
)

// A Problem is an error of a [Bridge], in the shape of RFC 9457. Code decides all its fields but Detail.
type Problem struct {
	Type  string `json:"type"`
	Title string `json:"title"`
	// Status is the HTTP status that suits the problem. It is not the site's.
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Code   Code   `json:"code"`
	// Stage is the part of the bridge's work that failed, such as network or commit.
	Stage string `json:"stage"`
	// Retryable is never, safe, after_refresh or after_user_action.
	Retryable string `json:"retryable"`

	cause error
}

// Error returns the detail. It leaves out the cause, which may quote a secret.
func (p *Problem) Error() string {
	return p.Detail
}

// Unwrap returns the cause, if there is one.
func (p *Problem) Unwrap() error {
	return p.cause
}

// Problem returns a problem with this code.
func (c Code) Problem(detail string) *Problem {
	status, title, stage, retryable := c.describe()

	return &Problem{
		Type:      "urn:didwba:form:" + string(c),
		Title:     title,
		Status:    status,
		Detail:    detail,
		Code:      c,
		Stage:     stage,
		Retryable: retryable,
	}
}

// describe returns the fields that all problems with this code share.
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

func problemf(code Code, format string, args ...any) *Problem {
	return code.Problem(fmt.Sprintf(format, args...))
}

// withCause sets what Unwrap returns, and returns the problem.
func (p *Problem) withCause(cause error) *Problem {
	p.cause = cause

	return p
}

// problemOf translates a refusal of the HTML reader into a problem.
func problemOf(refusal *htmlform.Refusal) *Problem {
	return codeOf(refusal.Kind).Problem(refusal.Reason)
}

func codeOf(kind htmlform.RefusalKind) Code {
	switch kind {
	case htmlform.NotFound:
		return CodeNotFound
	case htmlform.ScriptDependent:
		return CodeScriptDependent
	case htmlform.Ambiguous:
		return CodeAmbiguous
	case htmlform.Captcha:
		return CodeCaptcha
	case htmlform.Passkey:
		return CodePasskey
	case htmlform.OAuth:
		return CodeOAuth
	case htmlform.TooLarge:
		return CodeTooLarge
	case htmlform.BadInput:
		return CodeBadInput
	default:
		return CodeUnsupported
	}
}

// asProblem translates a refusal of the HTML reader, and returns any other error as it is.
func asProblem(err error) error {
	if refusal, ok := errors.AsType[*htmlform.Refusal](err); ok {
		return problemOf(refusal)
	}

	return err
}

// asMismatch translates the refusal of a submission that was fine when it was approved: either the form or the
// input has changed. A new step of authentication keeps its own code, since preparing again would not help.
func asMismatch(err error) error {
	refusal, ok := errors.AsType[*htmlform.Refusal](err)
	if !ok {
		return err
	}

	switch refusal.Kind {
	case htmlform.Captcha, htmlform.Passkey, htmlform.OAuth:
		return problemOf(refusal)
	}

	return problemf(CodeApprovalMismatch,
		"the form or the input is not as approved, so nothing was sent: %s", refusal.Reason)
}
