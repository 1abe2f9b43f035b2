package a2a

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/didwba/didwba/internal/document"
)

// A Method is an operation, by its JSON-RPC name in 1.0.
type Method string

// The methods.
const (
	SendMessage     Method = "SendMessage"
	StreamMessage   Method = "SendStreamingMessage"
	GetTask         Method = "GetTask"
	ListTasks       Method = "ListTasks"
	CancelTask      Method = "CancelTask"
	SubscribeToTask Method = "SubscribeToTask"
	SetPush         Method = "CreateTaskPushNotificationConfig"
	GetPush         Method = "GetTaskPushNotificationConfig"
	ListPushes      Method = "ListTaskPushNotificationConfigs"
	DeletePush      Method = "DeleteTaskPushNotificationConfig"
	GetExtendedCard Method = "GetExtendedAgentCard"
)

var oldNames = map[Method]string{
	SendMessage:     "message/send",
	StreamMessage:   "message/stream",
	GetTask:         "tasks/get",
	CancelTask:      "tasks/cancel",
	SubscribeToTask: "tasks/resubscribe",
	SetPush:         "tasks/pushNotificationConfig/set",
	GetPush:         "tasks/pushNotificationConfig/get",
	ListPushes:      "tasks/pushNotificationConfig/list",
	DeletePush:      "tasks/pushNotificationConfig/delete",
	GetExtendedCard: "agent/getAuthenticatedExtendedCard",
}

// Name returns a method's JSON-RPC name, or "" if the dialect lacks it.
func (d Dialect) Name(m Method) string {
	if d == V1 {
		return string(m)
	}
	return oldNames[m]
}

// A Request is one of JSON-RPC 2.0.
type Request struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params,omitempty"`
}

// A Response is one of JSON-RPC 2.0.
type Response struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

// An Error is either binding's. On HTTP+JSON, 1.0 has the HTTP status as its code.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
	Status  string          `json:"status,omitempty"`
	Details json.RawMessage `json:"details,omitempty"`
}

var reasons = map[int]string{
	-32700: "PARSE_ERROR",
	-32600: "INVALID_REQUEST",
	-32601: "METHOD_NOT_FOUND",
	-32602: "INVALID_PARAMS",
	-32603: "INTERNAL_ERROR",
	-32001: "TASK_NOT_FOUND",
	-32002: "TASK_NOT_CANCELABLE",
	-32003: "PUSH_NOTIFICATION_NOT_SUPPORTED",
	-32004: "UNSUPPORTED_OPERATION",
	-32005: "CONTENT_TYPE_NOT_SUPPORTED",
	-32006: "INVALID_AGENT_RESPONSE",
	-32007: "EXTENDED_AGENT_CARD_NOT_CONFIGURED",
	-32008: "EXTENSION_SUPPORT_REQUIRED",
	-32009: "VERSION_NOT_SUPPORTED",
}

// Reason names the error alike for every binding, such as TASK_NOT_FOUND.
func (e *Error) Reason() string {
	reason := reasons[e.Code]
	for _, detail := range document.Lenient[[]struct{ Reason string }](e.Details) {
		reason = cmp.Or(reason, detail.Reason)
	}
	if reason = cmp.Or(reason, e.Status); reason == "" && e.Code != 0 {
		return strconv.Itoa(e.Code)
	}
	return reason
}
