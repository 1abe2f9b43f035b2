package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/a2a"
)

// A skill runs one of a card's skills as an action.
type skill struct {
	client *Client
	id     string
	effect client.Effect
	typed  bool // the card gives its schema
}

// ClientOf returns the client behind the actions of an agent that [Protocol] has found.
func ClientOf(agent *client.Agent) (*Client, error) {
	reason := "the agent has no A2A skill"
	for _, action := range agent.Actions {
		if s, ok := action.Runner.(*skill); ok && s.client != nil {
			return s.client, nil
		}
		reason = cmp.Or(action.Unavailable, reason)
	}
	return nil, fmt.Errorf("%w: %s", client.ErrUnavailable, reason)
}

// Run implements [client.Runner].
func (s *skill) Run(ctx context.Context, call client.Call) (*client.Result, error) {
	return s.send(ctx, call, &Task{})
}

// Resume implements [client.Resumer].
func (s *skill) Resume(ctx context.Context, call client.Call) (*client.Result, error) {
	t, err := s.client.Task(ctx, call.Resume)
	switch {
	case err != nil:
		return nil, err
	case len(call.Arguments) > 0 && t.Status.State.Final():
		return nil, fmt.Errorf("%w: the task is %s, and takes no more", client.ErrArguments, t.Status.State)
	case len(call.Arguments) > 0:
		return s.send(ctx, call, t)
	}
	w := &watch{client: s.client, call: call, task: *t, answered: true}
	return w.follow(ctx, func(ctx context.Context) iter.Seq2[Event, error] {
		if s.streams(call) && !t.Status.State.Settled() && call.Wait > 0 {
			return s.client.Subscribe(ctx, t.ID)
		}
		return func(func(Event, error) bool) {}
	})
}

func (s *skill) streams(call client.Call) bool { return s.client.streaming && call.OnText != nil }

func (s *skill) send(ctx context.Context, call client.Call, earlier *Task) (*client.Result, error) {
	parts, err := s.parts(call.Arguments)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", client.ErrArguments, err)
	}
	method := a2a.SendMessage
	if s.streams(call) {
		method = a2a.StreamMessage
	}
	m := Message{TaskID: earlier.ID, ContextID: earlier.ContextID, Parts: parts, Metadata: a2a.Wrap("skill", document.Quote(s.id))}
	w := &watch{client: s.client, call: call, task: *earlier, before: earlier.Status}
	return w.follow(ctx, func(ctx context.Context) iter.Seq2[Event, error] { return s.client.send(ctx, method, m, s.effect) })
}

// parts sends text alone as text alone, since many agents take nothing else.
func (s *skill) parts(arguments client.Arguments) (parts []Part, err error) {
	if raw := arguments["text"]; raw != nil && !s.typed {
		parts, arguments = []Part{{}}, maps.Clone(arguments)
		if err := json.Unmarshal(raw, &parts[0].Text); err != nil {
			return nil, errors.New("text must be a string")
		}
		if delete(arguments, "text"); len(arguments) == 0 {
			return parts, nil
		}
	}
	data, err := a2a.SkillData(s.id, arguments, s.typed)
	return append(parts, Part{Data: data}), err
}

// A watch follows one call to its answer: by a stream while that lasts, then by polling.
type watch struct {
	client   *Client
	call     client.Call
	task     Task
	before   Status // the task's, before the message was sent
	answered bool   // the agent is known to have the message
	printer  printer
}

var errWaitOver = errors.New("the wait is over")

func (w *watch) follow(ctx context.Context, open func(context.Context) iter.Seq2[Event, error]) (*client.Result, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// The wait starts once there is an id to come back with.
	timer := time.AfterFunc(time.Hour, func() { stop(errWaitOver) })
	if timer.Stop(); w.answered {
		timer.Reset(w.call.Wait)
	}
	defer timer.Stop()
	w.printer.out = w.call.OnText

	for e, err := range open(ctx) {
		if err != nil && !w.answered {
			return nil, err
		} else if err != nil {
			break // the task outlives its stream, and polling says what became of it
		}
		if e.Message != nil && !w.answered {
			return w.finish(&client.Result{}, nil, e.Message), nil
		}
		if !w.answered {
			w.answered = true
			timer.Reset(w.call.Wait)
		}
		if err := w.apply(e); err != nil {
			return w.pending(err)
		}
		if w.settled() {
			break
		}
	}
	for pause := firstPause; !w.settled(); pause = longer(pause) {
		err := sleep(ctx, pause)
		if err == nil {
			err = w.poll(ctx)
		}
		if err != nil && errors.Is(context.Cause(ctx), errWaitOver) {
			return w.pending(nil)
		} else if err != nil {
			return w.pending(err)
		}
	}
	return w.result()
}

func (w *watch) poll(ctx context.Context) error {
	t, err := w.client.Task(ctx, w.task.ID)
	if busy, ok := errors.AsType[*client.Error](err); ok && (busy.Status == http.StatusTooManyRequests || busy.Status == http.StatusServiceUnavailable) {
		return sleep(ctx, time.Duration(min(busy.RetryAfter, 3600))*time.Second)
	} else if err != nil {
		return err
	}
	return w.apply(Event{Task: t, TaskID: t.ID})
}

func (w *watch) apply(e Event) error {
	if err := w.task.Apply(e); err != nil {
		return err
	}
	switch {
	case e.Status != nil:
		w.before = Status{} // whatever it says, it is news
	case e.Artifact != nil:
		w.printer.artifact(*e.Artifact, e.Append)
	case e.Task != nil:
		for _, a := range e.Task.Artifacts {
			w.printer.artifact(a, false)
		}
	}
	return nil
}

// settled is false while the task still shows the question that was just answered.
func (w *watch) settled() bool {
	mark := func(s Status) string {
		if s.Message != nil {
			return s.Timestamp + s.Message.ID
		}
		return s.Timestamp
	}
	now := w.task.Status
	return now.State.Settled() && (now.State != w.before.State || mark(now) != mark(w.before) || mark(now) == "")
}

// pending keeps the id, also with an error, since the task goes on.
func (w *watch) pending(err error) (*client.Result, error) {
	if err != nil {
		err = fmt.Errorf("task %.200q was started, but waiting for it failed: %w", w.task.ID, err)
	}
	return w.finish(&client.Result{State: client.Pending, ID: w.task.ID}, w.task.Artifacts, nil), err
}

func (w *watch) result() (*client.Result, error) {
	t, result := w.task, &client.Result{ID: w.task.ID}
	last := t.Status.Message
	switch t.Status.State {
	case InputRequired, AuthRequired:
		result.State = client.InputRequired
	case Completed:
		// Some agents leave their answer only in the history.
		if n := len(t.History); last == nil && len(t.Artifacts) == 0 && n > 0 && t.History[n-1].FromAgent {
			last = &t.History[n-1]
		}
	default:
		reason := collect(&client.Result{}, nil, last)
		return nil, &client.Error{Code: string(t.Status.State), Message: reason.Text, Data: reason.Data}
	}
	return w.finish(result, t.Artifacts, last), nil
}

func (w *watch) finish(result *client.Result, artifacts []Artifact, last *Message) *client.Result {
	for _, a := range artifacts {
		w.printer.artifact(a, false)
	}
	if last != nil {
		w.printer.print(nil, textOf(last.Parts, "\n"))
	}
	return collect(result, artifacts, last)
}
