package a2a

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"net/http"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/protocol/a2a"
)

// maxRetryAfter bounds how long a busy agent can put off the next poll, in seconds.
const maxRetryAfter = 3600

// errWaitOver is the cause with which a watcher's context ends once [client.Call.Wait] has passed.
var errWaitOver = errors.New("the wait is over")

// An eventSource starts the request whose events a watcher follows.
type eventSource func(context.Context) iter.Seq2[a2a.Event, error]

// noEvents is the source for a task that is only polled.
func noEvents(context.Context) iter.Seq2[a2a.Event, error] {
	return func(func(a2a.Event, error) bool) {}
}

// A watcher follows one call to its answer: by its events while they last, and then by polling.
type watcher struct {
	client  *Client
	wait    time.Duration
	printer printer

	// task is kept up to date with each event and poll.
	task a2a.Task
	// statusBefore is the task's status from before the message was sent.
	statusBefore a2a.Status
	// acknowledged says that the agent is known to have the task.
	acknowledged bool
}

func newWatcher(agent *Client, call client.Call, task *a2a.Task) *watcher {
	return &watcher{client: agent, wait: call.Wait, printer: printer{out: call.OnText}, task: *task}
}

// follow returns the call's result, or a pending result if the wait is over first.
func (w *watcher) follow(ctx context.Context, source eventSource) (*client.Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	// The wait starts only once there is a task id that the caller can come back with. Until then, the
	// timer is set to a time that never comes.
	waitTimer := time.AfterFunc(math.MaxInt64, func() { cancel(errWaitOver) })
	defer waitTimer.Stop()

	if w.acknowledged {
		waitTimer.Reset(w.wait)
	}

	for event, err := range source(ctx) {
		if err != nil && w.acknowledged {
			break // The task outlives its stream, and polling says what became of it.
		}
		if err != nil {
			return nil, err
		}

		if !w.acknowledged {
			if event.Message != nil { // The agent has answered at once, with no task.
				return w.finish(&client.Result{}, nil, event.Message), nil
			}
			w.acknowledged = true
			waitTimer.Reset(w.wait)
		}

		if err := w.apply(event); err != nil {
			return w.interrupted(err)
		}
		if w.settled() {
			break
		}
	}

	err := w.pollUntilSettled(ctx)
	switch {
	case err == nil:
		return w.result()
	case errors.Is(context.Cause(ctx), errWaitOver):
		return w.pending(), nil
	default:
		return w.interrupted(err)
	}
}

func (w *watcher) pollUntilSettled(ctx context.Context) error {
	for interval := firstPollInterval; !w.settled(); interval = nextPollInterval(interval) {
		if err := sleep(ctx, interval); err != nil {
			return err
		}
		if err := w.poll(ctx); err != nil {
			return err
		}
	}
	return nil
}

// poll asks for the task once. If the agent is busy, poll waits for as long as the agent asks.
func (w *watcher) poll(ctx context.Context) error {
	task, err := w.client.Task(ctx, w.task.ID)
	if refusal, ok := errors.AsType[*client.Error](err); ok && isBusy(refusal) {
		seconds := min(refusal.RetryAfter, maxRetryAfter)
		return sleep(ctx, time.Duration(seconds)*time.Second)
	}
	if err != nil {
		return err
	}

	return w.apply(a2a.Event{Task: task, TaskID: task.ID})
}

func isBusy(refusal *client.Error) bool {
	return refusal.Status == http.StatusTooManyRequests || refusal.Status == http.StatusServiceUnavailable
}

// apply updates the task, and prints the text that is new.
func (w *watcher) apply(event a2a.Event) error {
	if err := w.task.Apply(event); err != nil {
		return err
	}

	switch {
	case event.Status != nil:
		// A status update is newer than the message, even if it repeats the earlier status.
		w.statusBefore = a2a.Status{}
	case event.Artifact != nil:
		w.printer.printArtifact(*event.Artifact, event.Append)
	case event.Task != nil:
		w.printer.printArtifacts(event.Task.Artifacts)
	}
	return nil
}

// settled reports whether the task has ended or asks a question. After a message that answers a question,
// the task may show that question for a while longer. Such a stale status does not count.
func (w *watcher) settled() bool {
	status := w.task.Status
	if !status.State.Settled() {
		return false
	}

	id := statusID(status)
	isStale := status.State == w.statusBefore.State && id != "" && id == statusID(w.statusBefore)
	return !isStale
}

// statusID tells apart two statuses that have the same state. It is empty if the status has
// neither a timestamp nor a message.
func statusID(status a2a.Status) string {
	if status.Message == nil {
		return status.Timestamp
	}
	return status.Timestamp + status.Message.ID
}

// pending returns the result of a task that goes on.
func (w *watcher) pending() *client.Result {
	result := &client.Result{State: client.Pending, ID: w.task.ID}
	return w.finish(result, w.task.Artifacts, nil)
}

// interrupted returns the pending result together with the error, so that the caller has the task's id.
func (w *watcher) interrupted(err error) (*client.Result, error) {
	return w.pending(), fmt.Errorf("task %.200q was started, but waiting for it failed: %w", w.task.ID, err)
}

// result returns the outcome of a settled task.
func (w *watcher) result() (*client.Result, error) {
	status := w.task.Status

	switch status.State {
	case a2a.InputRequired, a2a.AuthRequired:
		result := &client.Result{State: client.InputRequired, ID: w.task.ID}
		return w.finish(result, w.task.Artifacts, status.Message), nil

	case a2a.Completed:
		result := &client.Result{ID: w.task.ID}
		return w.finish(result, w.task.Artifacts, closingMessage(w.task)), nil

	default:
		reason := collect(&client.Result{}, nil, status.Message)
		return nil, &client.Error{Code: string(status.State), Message: reason.Text, Data: reason.Data}
	}
}

// closingMessage returns the message with which the agent has completed a task, or nil.
func closingMessage(task a2a.Task) *a2a.Message {
	if task.Status.Message != nil || len(task.Artifacts) > 0 || len(task.History) == 0 {
		return task.Status.Message
	}

	// Some agents leave their answer only in the history.
	last := &task.History[len(task.History)-1]
	if !last.FromAgent {
		return nil
	}
	return last
}

// finish prints the text that has not been printed yet, and fills the result.
func (w *watcher) finish(result *client.Result, artifacts []a2a.Artifact, last *a2a.Message) *client.Result {
	w.printer.printArtifacts(artifacts)
	if last != nil {
		w.printer.printLine(messageText(last))
	}

	return collect(result, artifacts, last)
}
