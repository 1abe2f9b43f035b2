package webagent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"strconv"
	"time"

	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/fairstore"
	"github.com/didwba/didwba/protocol/agentjson"
	"github.com/didwba/didwba/webagent/internal/compact"
)

// Results are stored in a few buckets of a fixed size. A full bucket drops those of the sender who has the most in it,
// so nobody crowds out a sender who has less.
const (
	bucketCount    = 16
	bucketSize     = 4 << 20
	maxStoredSize  = 1 << 20
	resultLifetime = time.Hour
)

// respondToMessage is the inbox of agent.json. It runs a message's action before it acknowledges the message.
func (e *exchange) respondToMessage() response {
	var message agentjson.Message
	if failed := e.readJSON(&message); failed != nil {
		return plainFailure(failed)
	}

	if action, ok := e.agent.actions[message.Action]; ok {
		return e.runMessage(action, message.Parameters)
	}

	switch {
	case message.Action != "":
		return jsonResponse(http.StatusBadRequest, agentjson.Refusal{
			Error:            fmt.Sprintf("there is no action %.100q", message.Action),
			AvailableActions: e.shownIDs(),
		})
	case message.Subject == "":
		return plainFailure(badRequest("a message needs an action or a subject"))
	case e.takesFreeForm():
		return e.runMessage(e.agent.freeForm, e.agent.freeFormMapping.Arguments(message.Subject, message.Body))
	default:
		return e.acknowledge(newStatus(agentjson.ActionGeneral), agentjson.Response{Data: e.actionList()})
	}
}

func newStatus(actionID string) agentjson.Status {
	return agentjson.Status{ID: "msg_" + rand.Text(), Action: actionID, ReceivedAt: agentjson.FormatTime(time.Now())}
}

func (e *exchange) runMessage(action *servedAction, arguments map[string]json.RawMessage) response {
	status := newStatus(action.ID)

	answer, failed := e.run(action, arguments)
	if failed == nil {
		return e.acknowledge(status, inboxResponse(answer))
	}

	if failed.status < http.StatusInternalServerError {
		return plainFailure(failed)
	}

	// In agent.json, "failed" is the state of a message that was accepted and then could not be handled.
	status.State = agentjson.Failed
	status.Message = failed.message
	e.store(status)

	return jsonResponse(http.StatusBadGateway, status).withRetryAfter(failed)
}

// acknowledge stores a message's result for polling. It also sends the result, which spares a client the poll.
func (e *exchange) acknowledge(status agentjson.Status, result agentjson.Response) response {
	result.ID = status.ID + "_1"
	result.RespondedAt = agentjson.FormatTime(time.Now())

	status.State = agentjson.Responded
	status.Response = &result
	status.Message = "The message was run."

	// The action has taken effect, so a result that cannot be stored is no failure.
	if !e.store(status) {
		status.Message += " Its result cannot be kept for polling."
	}

	status.State = agentjson.Routed

	return jsonResponse(http.StatusOK, status)
}

// inboxFile is the structured data of an answer that is neither JSON nor text.
type inboxFile struct {
	Content   []byte `json:"base64"`
	MediaType string `json:"media_type"`
}

// inboxResponse encodes an answer. The protocol's structured data is always an object.
func inboxResponse(answer *answer) agentjson.Response {
	text, data := answer.content()

	switch {
	case data != nil && data[0] == '{':
		return agentjson.Response{Data: data}
	case data != nil:
		return agentjson.Response{Data: document.Object{{Name: "result", Value: data}}.JSON()}
	case answer.isText():
		return agentjson.Response{Body: agentjson.NullString(text), Data: json.RawMessage("{}")}
	default:
		return agentjson.Response{Data: compact.JSON(inboxFile{Content: answer.body, MediaType: answer.contentType()})}
	}
}

// resultKey returns where a message's result is stored. The sender is part of the id, so that nobody else can find
// the result.
func (e *exchange) resultKey(messageID string) (bucket, id string) {
	sender := e.caller.DID.String()
	number := crc32.ChecksumIEEE([]byte(sender)) % bucketCount

	return strconv.Itoa(int(number)), fairstore.ID(messageID, sender)
}

// store keeps a status for polling, and reports whether it could.
func (e *exchange) store(status agentjson.Status) bool {
	// A stranger who is about to be refused must not fill the store.
	if !e.mayAnswer {
		return false
	}

	value := compact.JSON(status)
	if len(value) > maxStoredSize {
		return false
	}

	// The result is stored even if the caller has left.
	ctx := context.WithoutCancel(e.request.Context())
	bucket, id := e.resultKey(status.ID)
	err := e.agent.results.PutResult(ctx, bucket, id, value, bucketSize, resultLifetime)

	return err == nil
}

// respondToPoll gives the sender of a message its stored status.
func (e *exchange) respondToPoll(messageID string) response {
	if e.request.Method != http.MethodGet {
		return wrongMethod(http.MethodGet)
	}

	bucket, id := e.resultKey(messageID)

	value, err := e.agent.results.GetResult(e.request.Context(), bucket, id)
	if err != nil {
		message := "results cannot be read now; try again shortly"
		return plainFailure(&failure{status: http.StatusServiceUnavailable, message: message})
	}

	// A store may hold a value beyond its lifetime. A missing value has no time, and fails here too.
	received, err := time.Parse(time.RFC3339Nano, agentjson.ReadStatus(value).ReceivedAt)
	if err != nil || time.Since(received) > resultLifetime {
		message := "there is no such message of yours, or its result is no longer kept"
		return plainFailure(&failure{status: http.StatusNotFound, message: message})
	}

	// A stranger who knows the id has sent the message, to an action that is open to strangers.
	e.mayAnswer = true

	return jsonResponse(http.StatusOK, json.RawMessage(value))
}
