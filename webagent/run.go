package webagent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/httpstatus"
	"github.com/didwba/didwba/webagent/internal/compact"
)

// maxExcerptLength bounds how much of a service's error is quoted to the caller.
const maxExcerptLength = 2000

// run is the one way from any protocol to an action. It checks the caller and the arguments, runs the action, and
// reads its result.
func (e *exchange) run(action *servedAction, arguments map[string]json.RawMessage) (*answer, *failure) {
	if !e.mayCall(action) {
		return nil, notAllowed()
	}

	if action.Access == Anyone {
		e.mayAnswer = true
	}

	if err := action.validator.Check(arguments); err != nil {
		return nil, e.badArguments(action, err.Error())
	}

	result, err := e.invoke(action, &Call{Arguments: arguments})
	if err != nil {
		return nil, e.failureOf(action, err)
	}

	// An action that checks its own callers has now accepted this one.
	e.mayAnswer = true

	answer, failed := e.readResult(action, result)
	if failed != nil {
		return nil, failed
	}

	if !httpstatus.IsSuccess(answer.status) {
		return nil, relayedFailure(answer)
	}

	return answer, nil
}

// mayCall applies an action's Access and Level.
func (e *exchange) mayCall(action *servedAction) bool {
	if action.Access != AdmittedCallers {
		return true
	}

	if !e.hasCaller() {
		return false
	}

	if action.Level == "" {
		return true
	}

	// The levels are highest first. A caller whose level is not among them has the index -1.
	callerIndex := slices.Index(e.agent.levels, e.caller.Level)
	actionIndex := slices.Index(e.agent.levels, action.Level)

	return callerIndex >= 0 && callerIndex <= actionIndex
}

// badArguments tells the caller what is wrong, unless that would describe an action which the caller is not shown.
func (e *exchange) badArguments(action *servedAction, message string) *failure {
	if !e.isShown(action) {
		return notAllowed()
	}

	return &failure{status: http.StatusBadRequest, message: message}
}

// invoke calls the action's function, and turns a panic into an error.
func (e *exchange) invoke(action *servedAction, call *Call) (result *Result, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()

	return action.Run(e.request.Context(), call)
}

// failureOf returns what the caller is told of an action's error, and logs the rest.
func (e *exchange) failureOf(action *servedAction, err error) *failure {
	refusal, ok := errors.AsType[*Refusal](err)

	isRefusal := ok && refusal != nil && refusal.Status >= 400 && refusal.Status <= 599
	if !isRefusal {
		refusal = &Refusal{Status: http.StatusInternalServerError, Message: "the action failed", Cause: err}
	}

	if refusal.Cause != nil {
		e.logFailure(action, refusal.Status, refusal.Cause)
	}

	switch refusal.Status {
	case http.StatusUnauthorized:
		// A stranger gets the challenge. A caller must not, since its signature was good.
		e.mayAnswer = e.hasCaller()
		return &failure{status: http.StatusForbidden, message: refusal.Message}
	case http.StatusBadRequest:
		// Refusing the arguments does not accept the sender, so mayAnswer stays as it is.
		return e.badArguments(action, refusal.Message)
	}

	e.mayAnswer = true

	failed := &failure{status: refusal.Status, message: refusal.Message}
	if refusal.RetryAfter > 0 {
		secondsRoundedUp := (refusal.RetryAfter + time.Second - 1) / time.Second
		failed.retryAfter = []string{strconv.FormatInt(int64(secondsRoundedUp), 10)}
	}

	return failed
}

func (e *exchange) logFailure(action *servedAction, status int, cause error) {
	e.agent.log.Log(e.request.Context(), logLevelOf(status), "didwba: action failed",
		"action", action.ID,
		"did", e.caller.DID.String(),
		"status", status,
		"cause", cause)
}

// An answer is an action's result, read whole.
type answer struct {
	status int
	header http.Header
	body   []byte
}

// readResult reads a result whole, within the caller's share of memory, and closes its body.
func (e *exchange) readResult(action *servedAction, result *Result) (*answer, *failure) {
	if result == nil {
		result = &Result{}
	}

	if closer, ok := result.Body.(io.Closer); ok {
		defer closer.Close()
	}

	status := cmp.Or(result.Status, http.StatusOK)
	if status < 100 || status > 999 {
		return nil, e.failureOf(action, fmt.Errorf("the result's status is %d", status))
	}

	body, err := e.readWhole(&e.agent.memory.answers, result.Body, result.Size, maxAnswerSize)
	if errors.Is(err, errNoMemory) {
		message := "the action was run, but its answer was dropped: " + err.Error()
		return nil, &failure{status: http.StatusBadGateway, message: message}
	}
	if err != nil {
		message := "the action was run, but its answer broke off or is larger than 8 MiB"
		return nil, &failure{status: http.StatusBadGateway, message: message}
	}

	return &answer{status: status, header: result.Header, body: body}, nil
}

// relayedFailure returns the failure for a service's answer that is not a success.
func relayedFailure(relayed *answer) *failure {
	failed := &failure{
		message: fmt.Sprintf("the service answered HTTP %d: %s", relayed.status, relayed.excerpt()),
		relayed: relayed,
	}

	switch {
	case relayed.status == http.StatusUnauthorized || relayed.status == http.StatusForbidden:
		// A 401 from the agent would say that the caller's signature was at fault.
		failed.status = http.StatusForbidden
	case relayed.status == http.StatusTooManyRequests:
		failed.status = http.StatusTooManyRequests
		failed.retryAfter = relayed.header["Retry-After"]
	case httpstatus.IsClientError(relayed.status):
		failed.status = http.StatusBadRequest
	default:
		failed.status = http.StatusBadGateway
	}

	return failed
}

func (a *answer) contentType() string {
	return a.header.Get("Content-Type")
}

func (a *answer) isText() bool {
	return utf8.Valid(a.body)
}

// content returns the body as data if it is JSON, or else as text if it is UTF-8. For a file it returns neither. The
// data of an empty body is the status.
func (a *answer) content() (text string, data json.RawMessage) {
	trimmed := bytes.TrimSpace(a.body)

	switch {
	case len(trimmed) == 0:
		return "", compact.JSON(map[string]int{"status": a.status})
	case !a.isText():
		return "", nil
	case json.Valid(trimmed) && !strings.HasPrefix(a.contentType(), "text/html"):
		return "", trimmed
	default:
		return string(a.body), nil
	}
}

// excerpt returns the body if it is short JSON, or else its start as a JSON string.
func (a *answer) excerpt() json.RawMessage {
	text, data := a.content()
	if data != nil && len(data) <= maxExcerptLength {
		return data
	}

	return document.Quote(fmt.Sprintf("%.*s", maxExcerptLength, text+string(data)))
}
