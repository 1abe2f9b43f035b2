package client

import (
	"errors"
	"fmt"
	"strings"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/textfile"
)

// A Problem is a document that could not be used, or a fault in one that was used.
type Problem struct {
	// Protocol is the name of the protocol that reported the problem, if one did.
	Protocol string `json:"protocol,omitempty"`
	// URL is the address of the document.
	URL string `json:"url"`
	// Action is the id of the one action that the problem concerns, or empty.
	Action string `json:"action,omitempty"`
	// Code is the kind of problem. A program decides by Code, never by Message.
	Code ProblemCode `json:"code"`
	// Message is for people. Its wording may change, and it may quote the site.
	Message string `json:"message"`
}

// A ProblemCode is the kind of a [Problem]. A code keeps its meaning, and later
// versions may add codes.
type ProblemCode string

// The problem codes.
const (
	// ProblemUnreachable means that no whole answer came.
	ProblemUnreachable ProblemCode = "unreachable"
	// ProblemAbsent means that a link leads to a 404 or the like.
	ProblemAbsent ProblemCode = "absent"
	// ProblemRefused means that the site answered with another error status.
	ProblemRefused ProblemCode = "refused"
	// ProblemSkipped means that the client chose not to fetch the document, for example
	// because its address is not public. The document itself may be sound.
	ProblemSkipped ProblemCode = "skipped"
	// ProblemUnreadable means that the text is not JSON or YAML in UTF-8.
	ProblemUnreadable ProblemCode = "unreadable"
	// ProblemWrongKind means that the document is not of the kind that belongs at its address.
	ProblemWrongKind ProblemCode = "wrong-kind"
	// ProblemInvalid means that the document breaks a rule of its protocol.
	ProblemInvalid ProblemCode = "invalid"
	// ProblemLimit means that the document is too large, or that only a part of it was read.
	ProblemLimit ProblemCode = "limit"
	// ProblemProof means that the signature on a description is not valid.
	ProblemProof ProblemCode = "proof"
	// ProblemVersion means that a description does not keep to the version that it claims.
	ProblemVersion ProblemCode = "version"
	// ProblemSchema means that an action's input schema cannot be read or compiled.
	ProblemSchema ProblemCode = "schema"
)

// WithCode returns err marked with the code that [Visit.Report] will give its problem.
// The message stays as it is. If an error is marked twice, the outer mark counts.
//
// The errors of a [Visit]'s fetches and [Document.Err] have their codes already.
// Any other error that has no mark is reported as [ProblemInvalid].
func WithCode(code ProblemCode, err error) error {
	if err == nil {
		return nil
	}

	return &codedError{code: code, cause: err}
}

// A codedError is an error that [WithCode] has marked.
type codedError struct {
	code  ProblemCode
	cause error
}

func (e *codedError) Error() string { return e.cause.Error() }
func (e *codedError) Unwrap() error { return e.cause }

// newProblem describes err as a problem of the document at address. The id is that of the one
// action that it concerns, or empty.
func newProblem(protocol, address, id string, err error) Problem {
	oneLine := strings.ReplaceAll(err.Error(), "\n", ": ")

	return Problem{
		Protocol: protocol,
		URL:      address,
		Action:   fmt.Sprintf("%.200s", id),
		Code:     codeOr(err, ProblemInvalid),
		Message:  fmt.Sprintf("%.500s", oneLine),
	}
}

// codeOr returns the code that err is marked with or that its cause implies, or else fallback.
func codeOr(err error, fallback ProblemCode) ProblemCode {
	if marked, ok := errors.AsType[*codedError](err); ok {
		return marked.code
	}
	if _, ok := errors.AsType[*Error](err); ok {
		return ProblemRefused
	}

	switch {
	case errors.Is(err, ErrAbsent):
		return ProblemAbsent
	case errors.Is(err, ErrTooManyDocuments), errors.Is(err, ErrBlocked):
		return ProblemSkipped
	case errors.Is(err, document.ErrLimit), errors.Is(err, textfile.ErrTooLarge):
		return ProblemLimit
	}

	return fallback
}

// withDefaultCode marks err with code, unless err has a more exact code of its own.
func withDefaultCode(code ProblemCode, err error) error {
	return WithCode(codeOr(err, code), err)
}
