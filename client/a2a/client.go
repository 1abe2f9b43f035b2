package a2a

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/protocol/a2a"
)

// A Client talks to one agent. It asks for no consent, and is safe for concurrent use.
// What the card or its version rules out is an error that wraps [errors.ErrUnsupported].
type Client struct {
	http       *http.Client
	streaming  bool
	extensions []string
	// endpoints share one origin, so that negotiating never changes who is spoken to.
	endpoints []endpoint
	agreed    atomic.Int64 // the one that last understood us
}

// NewClient takes the card's first interface that it can speak. If the agent then
// refuses that version, it tries the others on the same origin. extensions are the
// URIs of those that the caller implements.
func NewClient(hc *http.Client, card *Card, extensions ...string) (*Client, error) {
	for _, e := range card.Extensions {
		if e.Required && !slices.Contains(extensions, e.URI) {
			return nil, fmt.Errorf("%w: the agent requires the extension %.200q", errors.ErrUnsupported, e.URI)
		}
	}
	c := &Client{http: hc, streaming: card.Streaming, extensions: slices.Clone(extensions)}
	for _, in := range card.Interfaces {
		c.add(in)
	}
	if c.endpoints == nil {
		return nil, fmt.Errorf("%w: the card has no JSON-RPC or HTTP+JSON endpoint for A2A 1.0 or 0.3", errors.ErrUnsupported)
	}
	// Cards are often wrong about their version.
	for _, version := range []string{"1.0", "0.3"} {
		guess := c.endpoints[0].Interface
		guess.Version = version
		c.add(guess)
	}
	return c, nil
}

func (c *Client) add(in Interface) {
	if in.Version == "0.2" { // its messages are those of 0.3
		in.Version = "0.3"
	}
	address, err := url.Parse(in.URL)
	e := endpoint{Interface: in, address: address}
	switch {
	case err != nil || in.Binding != a2a.JSONRPC && in.Binding != a2a.HTTPJSON:
		return
	case in.Version == "1.0":
		e.dialect = a2a.V1
	case in.Version != "0.3":
		return
	case in.Binding == a2a.JSONRPC:
		e.dialect = a2a.V03
	default:
		e.dialect = a2a.V03REST
	}
	if !slices.ContainsFunc(c.endpoints, func(other endpoint) bool {
		return other.Interface == in || wire.OriginOf(other.address) != wire.OriginOf(address)
	}) {
		c.endpoints = append(c.endpoints, e)
	}
}

// Interface returns the one in use.
func (c *Client) Interface() Interface { return c.endpoints[c.agreed.Load()].Interface }

// Send returns the agent's Message, or a Task that may still be under way: see
// [Client.Wait]. A message with no ID is given one. It is never sent again after
// an error that wraps [client.ErrUnclear].
func (c *Client) Send(ctx context.Context, m Message) (Event, error) {
	return first(c.send(ctx, a2a.SendMessage, m, client.Unknown))
}

// Stream is [Client.Send] with each change as it happens. Each range over it sends the message.
func (c *Client) Stream(ctx context.Context, m Message) iter.Seq2[Event, error] {
	return c.send(ctx, a2a.StreamMessage, m, client.Unknown)
}

func (c *Client) send(ctx context.Context, method a2a.Method, m Message, effect client.Effect) iter.Seq2[Event, error] {
	m.ID = cmp.Or(m.ID, newUUID())
	return c.events(ctx, request{method: method, effect: effect, message: m})
}

// newUUID is for the agents that insist on that form for an id.
func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// Subscribe streams the changes to a task that has not ended.
func (c *Client) Subscribe(ctx context.Context, taskID string) iter.Seq2[Event, error] {
	return c.events(ctx, request{method: a2a.SubscribeToTask, effect: client.Read, task: taskID})
}

// Task returns a task as it stands.
func (c *Client) Task(ctx context.Context, id string) (*Task, error) {
	return c.task(ctx, request{method: a2a.GetTask, effect: client.Read, task: id})
}

// Cancel asks the agent to end a task, and returns it as it then stands.
func (c *Client) Cancel(ctx context.Context, id string) (*Task, error) {
	return c.task(ctx, request{method: a2a.CancelTask, effect: client.Write, task: id})
}

func (c *Client) task(ctx context.Context, r request) (*Task, error) {
	e, err := first(c.events(ctx, r))
	if err == nil && (e.Task == nil || e.Task.ID != r.task) {
		return nil, r.unclear(errors.New("the answer is not the task that was asked for"))
	}
	return e.Task, err
}

// Wait polls a task until it has ended or needs a further message.
func (c *Client) Wait(ctx context.Context, id string) (*Task, error) {
	for pause := firstPause; ; pause = longer(pause) {
		t, err := c.Task(ctx, id)
		if err != nil || t.Status.State.Settled() {
			return t, err
		}
		if err := sleep(ctx, pause); err != nil {
			return t, err
		}
	}
}

const firstPause, longestPause = 50 * time.Millisecond, 2 * time.Second

func longer(pause time.Duration) time.Duration { return min(2*pause, longestPause) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// A Filter narrows [Client.Tasks]. Its zero value asks for the first page of all.
type Filter struct {
	ContextID string
	State     State
	// PageSize is 1 to 100, or 0 for the agent's choice.
	PageSize  int
	PageToken string
}

// Tasks returns a page of the caller's tasks, and the token of the next or "". It needs 1.0.
func (c *Client) Tasks(ctx context.Context, f Filter) (tasks []Task, next string, err error) {
	a, err := first(c.exchange(ctx, request{method: a2a.ListTasks, effect: client.Read, filter: f}))
	if err != nil {
		return nil, "", err
	}
	var page struct {
		Tasks         []json.RawMessage
		NextPageToken string
	}
	if err := json.Unmarshal(a.result, &page); err != nil {
		return nil, "", fmt.Errorf("the list of tasks is malformed: %w", err)
	}
	for _, raw := range page.Tasks {
		e, err := a.dialect.ReadEvent(raw)
		if err != nil || e.Task == nil {
			return nil, "", errors.Join(errors.New("the list holds something that is no task"), err)
		}
		tasks = append(tasks, *e.Task)
	}
	return tasks, page.NextPageToken, nil
}

// ExtendedCard returns the fuller card that an agent shows to callers whom it knows.
func (c *Client) ExtendedCard(ctx context.Context) (*Card, error) {
	a, err := first(c.exchange(ctx, request{method: a2a.GetExtendedCard, effect: client.Read}))
	if err != nil {
		return nil, err
	}
	return parseCard(a.result, a.address)
}

// SetPush adds a push setting to a task, and returns it as the agent has kept it.
func (c *Client) SetPush(ctx context.Context, taskID string, p Push) (Push, error) {
	a, err := first(c.exchange(ctx, request{method: a2a.SetPush, effect: client.Write, task: taskID, push: p}))
	return document.Lenient[wirePush](a.result).read(), err
}

// Push returns one of a task's push settings.
func (c *Client) Push(ctx context.Context, taskID, id string) (Push, error) {
	a, err := first(c.exchange(ctx, request{method: a2a.GetPush, effect: client.Read, task: taskID, push: Push{ID: id}}))
	return document.Lenient[wirePush](a.result).read(), err
}

// Pushes returns a task's push settings.
func (c *Client) Pushes(ctx context.Context, taskID string) (pushes []Push, err error) {
	a, err := first(c.exchange(ctx, request{method: a2a.ListPushes, effect: client.Read, task: taskID}))
	wrapped := document.Lenient[struct{ Configs []wirePush }](a.result)
	for _, w := range append(wrapped.Configs, document.Lenient[[]wirePush](a.result)...) {
		pushes = append(pushes, w.read())
	}
	return pushes, err
}

// DeletePush removes one of a task's push settings.
func (c *Client) DeletePush(ctx context.Context, taskID, id string) error {
	_, err := first(c.exchange(ctx, request{method: a2a.DeletePush, effect: client.Write, task: taskID, push: Push{ID: id}}))
	return err
}
