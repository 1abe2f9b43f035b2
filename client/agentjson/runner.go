package agentjson

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/agentjson"
)

// resumeTimeout bounds the first poll of a resumed call, which is made however short the call's wait is.
const resumeTimeout = 15 * time.Second

// errWaitOver is the cause with which polling ends once [client.Call.Wait] has passed.
var errWaitOver = errors.New("the wait is over")

// A runner runs an action by sending a message, and waits for the answer.
type runner struct {
	inbox Inbox
	from  agentjson.Sender
	// action is the name of a structured action. It is empty for a free-form message.
	action string
	// intent labels a free-form message for a site of the first draft.
	intent string
	// polls says that the site can be asked for a message's status.
	polls bool
}

// Run implements [client.Runner].
func (r runner) Run(ctx context.Context, call client.Call) (*client.Result, error) {
	status, err := r.inbox.Send(ctx, r.message(call.Arguments))
	if status == nil {
		return nil, err
	}
	if err != nil { // The site has stored the message despite the error, so the caller needs its id.
		return resultOf(status), err
	}
	if status.Answered() {
		return resultOf(status), nil
	}

	// Without polling, the acknowledgement is all that the caller can get.
	if !r.polls || status.ID == "" {
		result := resultOf(status)
		result.State = client.Done
		return result, nil
	}

	return r.wait(ctx, status, call.Wait)
}

func (r runner) message(arguments client.Arguments) agentjson.Message {
	if r.action != "" {
		return agentjson.Message{From: r.from, Action: r.action, Parameters: arguments}
	}

	return agentjson.Message{
		From:     r.from,
		Intent:   r.intent,
		Subject:  document.Lenient[string](arguments["subject"]),
		Body:     document.Lenient[string](arguments["body"]),
		Priority: document.Lenient[string](arguments["priority"]),
		ThreadID: document.Lenient[string](arguments["thread_id"]),
	}
}

// Resume implements [client.Resumer].
func (r runner) Resume(ctx context.Context, call client.Call) (*client.Result, error) {
	if len(call.Arguments) > 0 {
		return nil, fmt.Errorf("%w: nothing can be added to a message that was sent", client.ErrArguments)
	}
	deadline := time.Now().Add(call.Wait)

	firstPoll, cancel := context.WithTimeout(ctx, resumeTimeout)
	defer cancel()

	status, err := r.inbox.Status(firstPoll, call.Resume)
	if err != nil {
		return nil, err
	}
	if status.Answered() {
		return resultOf(status), nil
	}

	return r.wait(ctx, status, time.Until(deadline))
}

// wait polls for the answer to a message that has been sent. It returns a result even with an error,
// so that the caller has the message's id.
func (r runner) wait(ctx context.Context, known *agentjson.Status, limit time.Duration) (*client.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errWaitOver)
	defer cancel()

	// The known status is fresh, so the first poll comes after a pause.
	select {
	case <-ctx.Done(): // Inbox.Wait then returns at once, with the cause.
	case <-time.After(min(firstPollInterval, limit/2)):
	}

	status, err := r.inbox.Wait(ctx, known.ID)
	if status == nil {
		status = known
	}
	result := resultOf(status)

	switch {
	case err == nil, errors.Is(err, errWaitOver):
		return result, nil
	case errors.Is(err, ErrNotForwarded):
		return result, err
	default:
		return result, fmt.Errorf("the message was sent and has the id %.200q, but waiting for its answer failed: %w",
			known.ID, err)
	}
}

// resultOf returns a message's answer, or a pending result if it has none yet.
func resultOf(status *agentjson.Status) *client.Result {
	if !status.Answered() {
		return pendingResult(status)
	}

	result := &client.Result{State: client.Done, ID: status.ID}
	if status.Response == nil {
		return result
	}

	result.Text = string(status.Response.Body)
	if !isEmptyData(status.Response.Data) {
		result.Data = status.Response.Data
	}
	return result
}

// isEmptyData reports whether data is null or an empty object, which an answer in words alone has.
func isEmptyData(data json.RawMessage) bool {
	members := document.Lenient[document.Object](data)
	isEmptyObject := members != nil && len(members) == 0

	return isEmptyObject || string(data) == "null"
}

// An acknowledgement is the data of a pending result: the members of a status that tell the caller something.
type acknowledgement struct {
	ID        string          `json:"id"`
	State     agentjson.State `json:"status"`
	Action    string          `json:"action,omitempty"`
	AutoReply string          `json:"auto_reply,omitempty"`
	Message   string          `json:"message,omitempty"`
}

func pendingResult(status *agentjson.Status) *client.Result {
	autoReply := string(status.AutoReply)
	data, _ := json.Marshal(acknowledgement{ // Strings always encode.
		ID:        status.ID,
		State:     status.State,
		Action:    status.Action,
		AutoReply: autoReply,
		Message:   status.Message,
	})

	return &client.Result{State: client.Pending, ID: status.ID, Text: autoReply, Data: data}
}
