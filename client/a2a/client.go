package a2a

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/uuid"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/protocol/a2a"
)

// The pause between two polls of a task starts at firstPollInterval, and doubles up to maxPollInterval.
const (
	firstPollInterval = 50 * time.Millisecond
	maxPollInterval   = 2 * time.Second
)

// A Client talks to one agent. Unlike [client.Action.Call], its methods send a write without asking for
// approval. It is safe for concurrent use.
//
// An operation that the agent's card or version rules out fails with an error that wraps
// [errors.ErrUnsupported].
type Client struct {
	http       *http.Client
	streaming  bool
	extensions []string

	// endpoints all have one origin, so that negotiating a version never changes who gets a request.
	endpoints []endpoint
	// current is the index of the endpoint that answered last.
	current atomic.Int64
}

// NewClient returns a client for the first of the card's interfaces that it can speak. If the agent
// then refuses that version, the client tries the other interfaces on the same origin.
//
// Requests go to the origin that the card names, with whatever credentials httpClient adds. extensions
// are the URIs of the extensions that the caller implements. A card that requires any other is refused.
func NewClient(httpClient *http.Client, card *a2a.Card, extensions ...string) (*Client, error) {
	for _, extension := range card.Extensions {
		if extension.Required && !slices.Contains(extensions, extension.URI) {
			return nil, fmt.Errorf("%w: the agent requires the extension %.200q", errors.ErrUnsupported, extension.URI)
		}
	}

	c := &Client{http: httpClient, streaming: card.Streaming, extensions: slices.Clone(extensions)}
	for _, offered := range card.Interfaces {
		c.addEndpoint(offered)
	}
	if c.endpoints == nil {
		const reason = "the card has no JSON-RPC or HTTP+JSON endpoint for A2A 1.0 or 0.3"
		return nil, fmt.Errorf("%w: %s", errors.ErrUnsupported, reason)
	}

	// Cards are often wrong about their version, so the first endpoint is also tried in the other one.
	for _, version := range []string{a2a.Version1, a2a.Version03} {
		guess := c.endpoints[0].Interface
		guess.Version = version
		c.addEndpoint(guess)
	}

	return c, nil
}

// addEndpoint leaves out an interface that cannot be spoken, is known already, or is on another origin.
func (c *Client) addEndpoint(offered a2a.Interface) {
	added, ok := newEndpoint(offered)
	if !ok {
		return
	}

	for _, known := range c.endpoints {
		sameOrigin := wire.OriginOf(known.address) == wire.OriginOf(added.address)
		if !sameOrigin || known.Interface == added.Interface {
			return
		}
	}

	c.endpoints = append(c.endpoints, added)
}

// Interface returns the interface that answered last, or else the one that will be tried first.
func (c *Client) Interface() a2a.Interface {
	return c.endpoints[c.current.Load()].Interface
}

// Send sends a message. The event holds the agent's Message, or a Task that may still be under way:
// see [Client.Wait].
//
// A message with no ID is given one. After an error that wraps [client.ErrUnclear] the agent may have
// the message, so Send never sends it again.
func (c *Client) Send(ctx context.Context, message a2a.Message) (a2a.Event, error) {
	return first(c.send(ctx, a2a.SendMessage, message, client.Unknown))
}

// Stream is like [Client.Send], but yields each change as it happens. Each range over the sequence
// sends the message.
func (c *Client) Stream(ctx context.Context, message a2a.Message) iter.Seq2[a2a.Event, error] {
	return c.send(ctx, a2a.StreamMessage, message, client.Unknown)
}

func (c *Client) send(
	ctx context.Context, method a2a.Method, message a2a.Message, effect client.Effect,
) iter.Seq2[a2a.Event, error] {
	if message.ID == "" {
		message.ID = uuid.New()
	}

	request := a2a.Request{Method: method, Message: message}
	return c.events(ctx, operation{Request: request, effect: effect})
}

// Subscribe yields the changes to a task that has not ended.
func (c *Client) Subscribe(ctx context.Context, taskID string) iter.Seq2[a2a.Event, error] {
	op := readOperation(a2a.Request{Method: a2a.SubscribeToTask, TaskID: taskID})
	return c.events(ctx, op)
}

// Task returns a task as it stands.
func (c *Client) Task(ctx context.Context, id string) (*a2a.Task, error) {
	op := readOperation(a2a.Request{Method: a2a.GetTask, TaskID: id})
	return c.requestTask(ctx, op)
}

// Cancel asks the agent to end a task, and returns the task as it then stands.
func (c *Client) Cancel(ctx context.Context, id string) (*a2a.Task, error) {
	op := writeOperation(a2a.Request{Method: a2a.CancelTask, TaskID: id})
	return c.requestTask(ctx, op)
}

// requestTask sends an operation whose answer must be the task that it names.
func (c *Client) requestTask(ctx context.Context, op operation) (*a2a.Task, error) {
	event, err := first(c.events(ctx, op))
	if err != nil {
		return nil, err
	}

	if event.Task == nil || event.Task.ID != op.TaskID {
		return nil, op.markUnclear(errors.New("the answer is not the task that was asked for"))
	}
	return event.Task, nil
}

// Wait polls a task until it has ended or needs a further message. If ctx ends between two polls, Wait
// returns the task as it last stood, together with the error.
func (c *Client) Wait(ctx context.Context, id string) (*a2a.Task, error) {
	for interval := firstPollInterval; ; interval = nextPollInterval(interval) {
		task, err := c.Task(ctx, id)
		if err != nil {
			return nil, err
		}
		if task.Status.State.Settled() {
			return task, nil
		}

		if err := sleep(ctx, interval); err != nil {
			return task, err
		}
	}
}

func nextPollInterval(interval time.Duration) time.Duration {
	return min(2*interval, maxPollInterval)
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}

// Tasks returns a page of the caller's tasks, and the token of the next page or "". It needs an agent
// of version 1.0.
func (c *Client) Tasks(ctx context.Context, filter a2a.Filter) (tasks []a2a.Task, next string, err error) {
	op := readOperation(a2a.Request{Method: a2a.ListTasks, Filter: filter})
	reply, err := first(c.exchange(ctx, op))
	if err != nil {
		return nil, "", err
	}

	return reply.from.dialect.ReadTasks(reply.result)
}

// ExtendedCard returns the fuller card that an agent shows to callers whom it knows.
func (c *Client) ExtendedCard(ctx context.Context) (*a2a.Card, error) {
	op := readOperation(a2a.Request{Method: a2a.GetExtendedCard})
	reply, err := first(c.exchange(ctx, op))
	if err != nil {
		return nil, err
	}

	return parseCard(reply.result, reply.from.address)
}

// SetPush adds a push setting to a task, and returns the setting as the agent has stored it.
func (c *Client) SetPush(ctx context.Context, taskID string, push a2a.Push) (a2a.Push, error) {
	op := writeOperation(a2a.Request{Method: a2a.SetPush, TaskID: taskID, Push: push})
	reply, err := first(c.exchange(ctx, op))
	if err != nil {
		return a2a.Push{}, err
	}

	return a2a.ReadPush(reply.result), nil
}

// Push returns one of a task's push settings.
func (c *Client) Push(ctx context.Context, taskID, id string) (a2a.Push, error) {
	op := readOperation(a2a.Request{Method: a2a.GetPush, TaskID: taskID, Push: a2a.Push{ID: id}})
	reply, err := first(c.exchange(ctx, op))
	if err != nil {
		return a2a.Push{}, err
	}

	return a2a.ReadPush(reply.result), nil
}

// Pushes returns all of a task's push settings.
func (c *Client) Pushes(ctx context.Context, taskID string) ([]a2a.Push, error) {
	op := readOperation(a2a.Request{Method: a2a.ListPushes, TaskID: taskID})
	reply, err := first(c.exchange(ctx, op))
	if err != nil {
		return nil, err
	}

	return a2a.ReadPushes(reply.result), nil
}

// DeletePush removes one of a task's push settings.
func (c *Client) DeletePush(ctx context.Context, taskID, id string) error {
	op := writeOperation(a2a.Request{Method: a2a.DeletePush, TaskID: taskID, Push: a2a.Push{ID: id}})
	_, err := first(c.exchange(ctx, op))
	return err
}
