package a2a

import "encoding/json"

// A Method is one of the protocol's operations, by its JSON-RPC name in version 1.0.
type Method string

// These methods are answered with messages, tasks and changes to tasks, which [Dialect.ReadEvent] reads.
const (
	SendMessage     Method = "SendMessage"
	StreamMessage   Method = "SendStreamingMessage"
	GetTask         Method = "GetTask"
	CancelTask      Method = "CancelTask"
	SubscribeToTask Method = "SubscribeToTask"
)

// These methods manage the [Push] settings of a task. [ReadPush] and [ReadPushes] read their results.
const (
	SetPush    Method = "CreateTaskPushNotificationConfig"
	GetPush    Method = "GetTaskPushNotificationConfig"
	ListPushes Method = "ListTaskPushNotificationConfigs"
	DeletePush Method = "DeleteTaskPushNotificationConfig"
)

const (
	// ListTasks asks for a page of the caller's tasks, which [Dialect.ReadTasks] reads.
	ListTasks Method = "ListTasks"
	// GetExtendedCard asks for the fuller card that a known caller may see, which [ReadCard] reads.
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

// MethodName returns a method's JSON-RPC name, or "" if the dialect lacks the method.
func (d Dialect) MethodName(method Method) string {
	if d == V1 {
		return string(method)
	}
	return namesInV03[method]
}

// SendParams are the parameters of [SendMessage], as a server decodes them.
type SendParams struct {
	// Message is the caller's message as it was sent. Read it with [Dialect.ReadMessage].
	Message json.RawMessage `json:"message"`
}
