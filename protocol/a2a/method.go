package a2a

import "encoding/json"

// A Method is one of the protocol's operations, by its JSON-RPC name in version 1.0.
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

// namesInV03 holds the JSON-RPC names of version 0.3, which has no ListTasks.
var namesInV03 = map[Method]string{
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

// Streams reports whether the method is answered with a stream of events.
func (m Method) Streams() bool {
	return m == StreamMessage || m == SubscribeToTask
}

// Name returns a method's JSON-RPC name, or "" if the dialect lacks the method.
func (d Dialect) Name(method Method) string {
	if d == V1 {
		return string(method)
	}
	return namesInV03[method]
}

// SendParams are what a server needs of the parameters of [SendMessage].
type SendParams struct {
	// Message is for [Dialect.ReadMessage].
	Message json.RawMessage `json:"message"`
}
