package client

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/httpstatus"
)

// maxErrorBody is how much of a failure's body is read.
const maxErrorBody = 64 << 10

// An Error is a site's refusal of a call, or its report of a failure.
type Error struct {
	// Status is the HTTP status. It is 0 if the failure was inside the protocol's own answer.
	Status int `json:"status,omitempty"`
	// Code is the site's or the protocol's name for the failure.
	Code    string          `json:"code,omitempty"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
	// RetryAfter is in seconds, or 0.
	RetryAfter int `json:"retry_after,omitempty"`
}

func (e *Error) Error() string {
	text := "the site answered"

	if e.Status != 0 {
		text += fmt.Sprintf(" HTTP %d", e.Status)
	}

	if e.Code != "" {
		text += fmt.Sprintf(": %.1000s", e.Code)
	}

	if e.Message != "" {
		text += fmt.Sprintf(": %.1000s", e.Message)
	}

	return text
}

// ErrorOf reads the reason for a failure from the places where sites put it.
func ErrorOf(resp *http.Response) *Error {
	// If the body cannot be read, the status is reason enough.
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
	text := strings.TrimSpace(string(body))
	isWebPage := strings.HasPrefix(text, "<")

	failure := &Error{Status: resp.StatusCode}
	failure.RetryAfter, _ = strconv.Atoi(resp.Header.Get("Retry-After"))

	switch {
	case httpstatus.IsRedirection(resp.StatusCode):
		failure.Message = fmt.Sprintf("a redirect to %.200q, which was not followed", resp.Header.Get("Location"))
	case isUsableJSON(body):
		failure.readJSON(body)
	case !isWebPage:
		failure.Message = fmt.Sprintf("%.500s", strings.ToValidUTF8(text, ""))
	}

	return failure
}

// An errorBody has the members of the common JSON error formats.
type errorBody struct {
	// Error is a string, or another errorBody.
	Error            json.RawMessage
	Code             string
	Message          string
	Detail           string
	Title            string
	Details          document.List[string]
	ErrorDescription string `json:"error_description"`
	RetryAfter       int    `json:"retry_after"`
}

// readJSON fills in the error from a JSON body.
func (e *Error) readJSON(body json.RawMessage) {
	outer := document.Lenient[errorBody](body)
	inner := document.Lenient[errorBody](outer.Error)
	errorText := document.Lenient[string](outer.Error)

	e.Data = body
	e.Code = cmp.Or(inner.Code, outer.Code)
	e.RetryAfter = cmp.Or(e.RetryAfter, outer.RetryAfter)
	e.Message = cmp.Or(inner.Message, outer.ErrorDescription, outer.Message, outer.Detail, outer.Title)

	// A string in "error" is the message if there is no other, and otherwise the code.
	if e.Message == "" {
		e.Message = errorText
	} else if errorText != "" {
		e.Code = errorText
	}

	details := strings.Trim(strings.Join(outer.Details, "; "), "; ")
	if details != "" {
		e.Message += " (" + details + ")"
	}

	if e.Message == "" {
		e.Message = fmt.Sprintf("%.500s", body)
	}
}
