package webagent

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/didwba/didwba/internal/jsonrpc"
	"github.com/didwba/didwba/protocol/a2a"
	"github.com/didwba/didwba/webagent/internal/compact"
)

// respondToA2A is the JSON-RPC endpoint of A2A 1.0 and 0.3. It answers each message at once with a message, so it
// keeps no tasks.
func (e *exchange) respondToA2A() response {
	var request jsonrpc.Request[a2a.SendParams]

	failed := e.readJSON(&request)
	if failed != nil && failed.status == http.StatusServiceUnavailable {
		busy := jsonrpc.Failure(request.ID, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: failed.message})
		return jsonResponse(failed.status, busy).withRetryAfter(failed)
	}
	if failed != nil {
		return rpcError(request.ID, jsonrpc.CodeParseError, failed.message)
	}

	if !request.Valid() {
		return rpcError(request.ID, jsonrpc.CodeInvalidRequest, "want one request of JSON-RPC 2.0")
	}

	dialect, ok := a2a.DialectOf(e.a2aVersion())
	if !ok {
		return rpcError(request.ID, a2a.CodeVersionNotSupported, "this agent speaks versions 1.0 and 0.3")
	}

	if request.Method != dialect.MethodName(a2a.SendMessage) {
		return unsupportedMethod(request.ID, dialect, request.Method)
	}

	reply, failed := e.replyToA2AMessage(dialect, request.Params.Message)
	if failed != nil {
		return rpcFailure(request.ID, failed)
	}

	return jsonResponse(http.StatusOK, jsonrpc.Success(request.ID, reply))
}

// a2aVersion returns the version that the request names, in a header or else in its query.
func (e *exchange) a2aVersion() string {
	if version := e.request.Header.Get(a2a.VersionHeader); version != "" {
		return version
	}

	return e.request.URL.Query().Get(a2a.VersionHeader)
}

func (e *exchange) replyToA2AMessage(dialect a2a.Dialect, text json.RawMessage) (json.RawMessage, *failure) {
	message, err := dialect.ReadMessage(text)
	if err != nil {
		return nil, badRequest("params.message: %v", err)
	}

	part, failed := e.runA2AMessage(message)
	if failed != nil {
		return nil, failed
	}

	contextID := cmp.Or(message.ContextID, message.ID)
	if contextID == "" {
		contextID = rand.Text()
	}

	reply, err := dialect.WriteReply(a2a.Message{
		ID:        rand.Text(),
		FromAgent: true,
		ContextID: contextID,
		Parts:     []a2a.Part{part},
	})
	if err != nil {
		return nil, &failure{status: http.StatusInternalServerError, message: err.Error()}
	}

	return reply, nil
}

// runA2AMessage runs the skill that a message's first data part names. A message with no data is free-form.
func (e *exchange) runA2AMessage(message a2a.Message) (a2a.Part, *failure) {
	var words []string

	for _, part := range message.Parts {
		if part.Data != nil {
			return e.runSkill(part.Data)
		}
		words = append(words, part.Text)
	}

	if !e.takesFreeForm() {
		return a2a.Part{Data: e.actionList()}, nil
	}

	arguments := e.agent.freeFormMapping.Arguments("", strings.Join(words, "\n"))

	return e.runForPart(e.agent.freeForm, arguments)
}

func (e *exchange) runSkill(data json.RawMessage) (a2a.Part, *failure) {
	id, arguments := a2a.ReadSkillData(data)

	action, ok := e.agent.actions[id]
	if !ok {
		return a2a.Part{}, badRequest(`a data part must be {"skill": id, ...arguments}, with an id from the agent card`)
	}

	return e.runForPart(action, arguments)
}

// runForPart runs an action, and returns its result as a part of data, of text or with a file.
func (e *exchange) runForPart(action *servedAction, arguments map[string]json.RawMessage) (a2a.Part, *failure) {
	answer, failed := e.run(action, arguments)
	if failed != nil {
		return a2a.Part{}, failed
	}

	text, data := answer.content()
	if data == nil && !answer.isText() {
		return a2a.Part{File: &a2a.File{MediaType: answer.contentType(), Content: answer.body}}, nil
	}

	return a2a.Part{Text: text, Data: data}, nil
}

func unsupportedMethod(id json.RawMessage, dialect a2a.Dialect, method string) response {
	switch method {
	case dialect.MethodName(a2a.GetTask), dialect.MethodName(a2a.CancelTask):
		return rpcError(id, a2a.CodeTaskNotFound, "this agent answers at once, and keeps no tasks")
	case dialect.MethodName(a2a.StreamMessage), dialect.MethodName(a2a.SubscribeToTask),
		dialect.MethodName(a2a.ListTasks):
		return rpcError(id, a2a.CodeUnsupportedOperation, "this agent neither streams nor keeps tasks")
	case dialect.MethodName(a2a.SetPush), dialect.MethodName(a2a.GetPush),
		dialect.MethodName(a2a.ListPushes), dialect.MethodName(a2a.DeletePush):
		return rpcError(id, a2a.CodePushNotSupported, "this agent sends no push notifications")
	case dialect.MethodName(a2a.GetExtendedCard):
		return rpcError(id, a2a.CodeNoExtendedCard, "this agent has no extended card")
	default:
		message := fmt.Sprintf("there is no such method in version %s, which the A2A-Version header selects",
			dialect.Version())
		return rpcError(id, jsonrpc.CodeMethodNotFound, message)
	}
}

func rpcError(id json.RawMessage, code int, message string) response {
	return jsonResponse(http.StatusOK, jsonrpc.Failure(id, &jsonrpc.Error{Code: code, Message: message}))
}

// relayedError is the data of a JSON-RPC error that comes from a service's answer.
type relayedError struct {
	Status int             `json:"status"`
	Body   json.RawMessage `json:"body"`
}

// rpcFailure encodes the failure of an action.
func rpcFailure(id json.RawMessage, failed *failure) response {
	status := http.StatusOK
	rpcErr := &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: failed.message}

	switch failed.status {
	case http.StatusForbidden, http.StatusTooManyRequests:
		// A2A leaves it to HTTP to say who may call, and how often.
		status = failed.status
	case http.StatusBadRequest, http.StatusNotFound, http.StatusConflict, http.StatusUnprocessableEntity:
		rpcErr.Code = jsonrpc.CodeInvalidParams
	}

	if failed.relayed != nil {
		rpcErr.Data = compact.JSON(relayedError{Status: failed.relayed.status, Body: failed.relayed.excerpt()})
	}

	return jsonResponse(status, jsonrpc.Failure(id, rpcErr)).withRetryAfter(failed)
}
