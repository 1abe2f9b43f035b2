package agentjson

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
)

// pollTimeout bounds the one poll that resuming makes however short its wait.
const pollTimeout = 15 * time.Second

var errWaited = errors.New("the wait is over")

type runner struct {
	inbox  Inbox
	from   Sender
	action string // empty for a free-form message
	intent string
	polls  bool
}

func (r runner) Run(ctx context.Context, c client.Call) (*client.Result, error) {
	m := Message{From: r.from, Action: r.action, Parameters: c.Arguments}
	if r.action == "" {
		text := func(name string) string { return document.Lenient[string](c.Arguments[name]) }
		m = Message{From: r.from, Intent: r.intent, Subject: text("subject"), Body: text("body"), Priority: text("priority"), ThreadID: text("thread_id")}
	}
	status, err := r.inbox.Send(ctx, m)
	switch {
	case status == nil:
		return nil, err
	case err != nil || status.answered():
		return status.result(), err
	case !r.polls || status.ID == "":
		result := status.result()
		result.State = client.Done // nothing more will come this way
		return result, nil
	}
	return r.wait(ctx, status, c.Wait)
}

func (r runner) Resume(ctx context.Context, c client.Call) (*client.Result, error) {
	if len(c.Arguments) > 0 {
		return nil, fmt.Errorf("%w: nothing can be added to a message that was sent", client.ErrArguments)
	}
	deadline := time.Now().Add(c.Wait)
	once, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	status, err := r.inbox.Status(once, c.Resume)
	if err != nil {
		return nil, err
	}
	if status.answered() {
		return status.result(), nil
	}
	return r.wait(ctx, status, time.Until(deadline))
}

// wait keeps the id in its result and its error, since the message has been sent.
func (r runner) wait(ctx context.Context, known *Status, limit time.Duration) (*client.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errWaited)
	defer cancel()
	select {
	case <-ctx.Done(): // Wait then ends at once, with the cause
	case <-time.After(min(firstPause, limit/2)):
	}
	status, err := r.inbox.Wait(ctx, known.ID)
	result := cmp.Or(status, known).result()
	switch {
	case err == nil || errors.Is(err, errWaited):
		return result, nil
	case errors.Is(err, ErrNotForwarded):
		return result, err
	}
	return result, fmt.Errorf("the message was sent and has the id %.200q, but waiting for its answer failed: %w", known.ID, err)
}

func (s *Status) result() *client.Result {
	if !s.answered() {
		acknowledgement, _ := json.Marshal(s) // it holds only text
		return &client.Result{State: client.Pending, ID: s.ID, Text: s.AutoReply, Data: acknowledgement}
	}
	result := &client.Result{State: client.Done, ID: s.ID}
	if s.Response != nil {
		result.Text = s.Response.Body
		// An answer in words alone comes with an empty object.
		if members := document.Lenient[document.Object](s.Response.Data); len(members) > 0 || members == nil && string(s.Response.Data) != "null" {
			result.Data = s.Response.Data
		}
	}
	return result
}
