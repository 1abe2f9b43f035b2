package a2a

import (
	"encoding/json"
	"strconv"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/jsonrpc"
)

// The error codes that A2A adds to those of JSON-RPC.
const (
	CodeTaskNotFound            = -32001
	CodeTaskNotCancelable       = -32002
	CodePushNotSupported        = -32003
	CodeUnsupportedOperation    = -32004
	CodeContentTypeNotSupported = -32005
	CodeInvalidAgentResponse    = -32006
	CodeNoExtendedCard          = -32007
	CodeExtensionRequired       = -32008
	CodeVersionNotSupported     = -32009
)

// These results of [Error.Reason] tell a caller whether to try another version or endpoint.
const (
	ReasonMethodNotFound      = "METHOD_NOT_FOUND"
	ReasonTaskNotFound        = "TASK_NOT_FOUND"
	ReasonVersionNotSupported = "VERSION_NOT_SUPPORTED"
)

var reasonsByCode = map[int]string{
	jsonrpc.CodeParseError:      "PARSE_ERROR",
	jsonrpc.CodeInvalidRequest:  "INVALID_REQUEST",
	jsonrpc.CodeMethodNotFound:  ReasonMethodNotFound,
	jsonrpc.CodeInvalidParams:   "INVALID_PARAMS",
	jsonrpc.CodeInternalError:   "INTERNAL_ERROR",
	CodeTaskNotFound:            ReasonTaskNotFound,
	CodeTaskNotCancelable:       "TASK_NOT_CANCELABLE",
	CodePushNotSupported:        "PUSH_NOTIFICATION_NOT_SUPPORTED",
	CodeUnsupportedOperation:    "UNSUPPORTED_OPERATION",
	CodeContentTypeNotSupported: "CONTENT_TYPE_NOT_SUPPORTED",
	CodeInvalidAgentResponse:    "INVALID_AGENT_RESPONSE",
	CodeNoExtendedCard:          "EXTENDED_AGENT_CARD_NOT_CONFIGURED",
	CodeExtensionRequired:       "EXTENSION_SUPPORT_REQUIRED",
	CodeVersionNotSupported:     ReasonVersionNotSupported,
}

// An Error is an agent's refusal, in either binding.
type Error struct {
	// Code is a JSON-RPC error code, such as [CodeTaskNotFound]. Over HTTP+JSON, version 1.0 puts the HTTP status here.
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`

	// Status and Details are those of google.rpc.Status. Only HTTP+JSON has them.
	Status  string          `json:"status,omitempty"`
	Details json.RawMessage `json:"details,omitempty"`
}

// Reason names the error in the same way for every version and binding, such as TASK_NOT_FOUND.
func (e *Error) Reason() string {
	if reason, ok := reasonsByCode[e.Code]; ok {
		return reason
	}

	for _, detail := range document.Lenient[[]struct{ Reason string }](e.Details) {
		if detail.Reason != "" {
			return detail.Reason
		}
	}

	if e.Status == "" && e.Code != 0 {
		return strconv.Itoa(e.Code)
	}
	return e.Status
}

// FindError returns the error in a response body of either binding, or nil if the body holds none. The
// result is the JSON of an [Error], or a bare JSON string, which some agents send instead.
func FindError(body json.RawMessage) json.RawMessage {
	outer := document.Lenient[struct {
		Error json.RawMessage
		Code  int
	}](body)

	// Over HTTP+JSON, version 0.3 sends a JSON-RPC error with no envelope.
	if outer.Code < 0 {
		return body
	}

	if string(outer.Error) == "null" {
		return nil
	}
	return outer.Error
}
