package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"mime"
	"net/http"
	"strings"

	"github.com/tmaxmax/go-sse"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/httpstatus"
	"github.com/didwba/didwba/internal/watchdog"
	"github.com/didwba/didwba/protocol/a2a"
)

// maxAttempts bounds the versions and endpoints that one request is offered to.
const maxAttempts = 3

const eventStreamType = "text/event-stream"

// An operation is a request together with its effect, which decides whether it may be repeated.
type operation struct {
	a2a.Request
	effect client.Effect
}

func readOperation(request a2a.Request) operation {
	return operation{Request: request, effect: client.Read}
}

func writeOperation(request a2a.Request) operation {
	return operation{Request: request, effect: client.Write}
}

// markUnclear wraps err in [client.ErrUnclear] if the operation may have changed something. It is for
// failures that do not say whether the agent has run the operation.
func (op operation) markUnclear(err error) error {
	if op.effect == client.Read || errors.Is(err, client.ErrUnclear) {
		return err
	}
	return fmt.Errorf("%w: %w", client.ErrUnclear, err)
}

// An answer is one result, with the endpoint that gave it and so decides its dialect.
type answer struct {
	from   endpoint
	result json.RawMessage
}

// first returns the first item of a sequence, and stops the sequence there.
func first[T any](sequence iter.Seq2[T, error]) (T, error) {
	for item, err := range sequence {
		return item, err
	}

	var none T
	return none, nil
}

// events sends an operation that is answered with messages and tasks, and yields each as an event.
func (c *Client) events(ctx context.Context, op operation) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		for reply, err := range c.exchange(ctx, op) {
			if err != nil {
				yield(a2a.Event{}, err)
				return
			}

			event, err := reply.from.dialect.ReadEvent(reply.result)
			if err != nil {
				yield(a2a.Event{}, op.markUnclear(err))
				return
			}

			if !yield(event, nil) {
				return
			}
		}
	}
}

// exchange sends an operation and yields its answers. It yields at least once, and nothing after
// an error.
func (c *Client) exchange(ctx context.Context, op operation) iter.Seq2[answer, error] {
	return func(yield func(answer, error) bool) {
		err := c.negotiate(ctx, op, func(reply answer) bool { return yield(reply, nil) })
		if err != nil {
			yield(answer{}, err)
		}
	}
}

// negotiate offers an operation to one endpoint after another, starting with the last that answered.
// It goes on to the next only if it is certain that the agent has not run the operation.
func (c *Client) negotiate(ctx context.Context, op operation, yield func(answer) bool) error {
	if op.Method.Streams() && !c.streaming {
		return fmt.Errorf("%w: the agent does not stream", errors.ErrUnsupported)
	}

	var firstRefusal error
	start := int(c.current.Load())
	attempts := 0

	for offset := range c.endpoints {
		index := (start + offset) % len(c.endpoints)
		answered := false

		err := c.attempt(ctx, c.endpoints[index], op, func(result json.RawMessage) bool {
			answered = true
			c.current.Store(int64(index))
			return yield(answer{from: c.endpoints[index], result: result})
		})
		if err == nil {
			return nil
		}

		// Version 0.3 has no ListTasks, so an endpoint of that version was sent nothing.
		notSent := op.Method == a2a.ListTasks && errors.Is(err, errors.ErrUnsupported)
		mayTryNext := !answered && (notSent || refusesVersion(err))
		if !mayTryNext {
			// An endpoint that was only a guess may not exist. The earlier refusal then says more.
			if firstRefusal != nil && isMissingEndpoint(err) {
				return firstRefusal
			}
			return err
		}

		if firstRefusal == nil {
			firstRefusal = err
		}
		if !notSent {
			attempts++
		}
		if attempts == maxAttempts {
			break
		}
	}

	return firstRefusal
}

// refusesVersion reports whether the agent has said that it did not understand the request's version.
func refusesVersion(err error) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && (refusal.Code == a2a.ReasonVersionNotSupported || refusal.Code == a2a.ReasonMethodNotFound)
}

// isMissingEndpoint reports whether a 404 is about the endpoint itself, and not about a task.
func isMissingEndpoint(err error) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Status == http.StatusNotFound && refusal.Code != a2a.ReasonTaskNotFound
}

// attempt sends an operation to one endpoint, and yields each result until yield returns false.
func (c *Client) attempt(ctx context.Context, target endpoint, op operation, yield func(json.RawMessage) bool) error {
	req, err := target.newRequest(ctx, op)
	if err != nil {
		return err
	}
	if c.extensions != nil {
		req.Header.Set(target.dialect.ExtensionsHeader(), strings.Join(c.extensions, ","))
	}

	resp, err := client.Send(c.http, req, op.effect)
	if err != nil {
		return err
	}
	defer resp.Body.Close()

	if !httpstatus.IsSuccess(resp.StatusCode) {
		return refusalOf(resp)
	}

	// Over HTTP+JSON, the status is the whole answer to a deletion.
	if op.Method == a2a.DeletePush && target.Binding == a2a.HTTPJSON {
		yield(nil)
		return nil
	}

	answered := false
	for body, err := range bodies(resp) {
		if err != nil {
			return op.markUnclear(err)
		}
		watchdog.From(ctx).Progress()

		result, err := target.readResult(body, op)
		if err != nil {
			return err
		}

		answered = true
		if !yield(result) {
			break
		}
	}

	if !answered {
		return op.markUnclear(errors.New("the stream ended with no answer"))
	}
	return nil
}

// bodies yields the data of each event of a stream, or else the whole body.
func bodies(resp *http.Response) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
		if mediaType != eventStreamType {
			yield(io.ReadAll(resp.Body))
			return
		}

		for event, err := range sse.Read(resp.Body, &sse.ReadConfig{MaxEventSize: client.MaxResultSize}) {
			hasNoContent := event.Data == "" || event.Data == "[DONE]"
			if err == nil && hasNoContent {
				continue
			}
			if !yield([]byte(event.Data), err) {
				return
			}
		}
	}
}

// refusalOf returns the error for a response whose status is not a success.
func refusalOf(resp *http.Response) error {
	refusal := client.ErrorOf(resp)
	if errorJSON := a2a.FindError(refusal.Data); errorJSON != nil {
		addAgentError(refusal, errorJSON)
	}
	return refusal
}

// addAgentError gives a refusal the code and the message of the A2A error that came with it.
func addAgentError(refusal *client.Error, errorJSON json.RawMessage) {
	agentError := document.Lenient[a2a.Error](errorJSON)
	bareMessage := document.Lenient[string](errorJSON)

	refusal.Code = cmp.Or(agentError.Reason(), refusal.Code)
	refusal.Message = cmp.Or(agentError.Message, refusal.Message, bareMessage)
	refusal.Data = errorJSON
}
