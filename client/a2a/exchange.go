package a2a

import (
	"bytes"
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
	"github.com/didwba/didwba/internal/watchdog"
	"github.com/didwba/didwba/protocol/a2a"
)

// An answer is one result, with the endpoint whose dialect it is in.
type answer struct {
	endpoint
	result json.RawMessage
}

func first[T any](all iter.Seq2[T, error]) (item T, err error) {
	for item, err = range all {
		break
	}
	return item, err
}

func (c *Client) events(ctx context.Context, r request) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for a, err := range c.exchange(ctx, r) {
			var e Event
			if err == nil {
				if e, err = a.dialect.ReadEvent(a.result); err != nil {
					err = r.unclear(err)
				}
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// maxAttempts bounds the versions and endpoints that one request is offered to.
const maxAttempts = 3

// exchange yields at least once, and nothing after an error. It repeats a request
// only if the agent has said that it did not understand the version.
func (c *Client) exchange(ctx context.Context, r request) iter.Seq2[answer, error] {
	return func(yield func(answer, error) bool) {
		if r.streams() && !c.streaming {
			yield(answer{}, fmt.Errorf("%w: the agent does not stream", errors.ErrUnsupported))
			return
		}
		var refusal error
		start, attempts := int(c.agreed.Load()), 0
		for n := 0; n < len(c.endpoints) && attempts < maxAttempts; n++ {
			i, answered := (start+n)%len(c.endpoints), false
			err := c.attempt(ctx, c.endpoints[i], r, func(result json.RawMessage) bool {
				answered = true
				c.agreed.Store(int64(i))
				return yield(answer{c.endpoints[i], result}, nil)
			})
			if err == nil {
				return
			}
			lacking := r.method == a2a.ListTasks && errors.Is(err, errors.ErrUnsupported)
			if answered || !lacking && !refusesVersion(err) {
				// An endpoint that was only a guess may not exist.
				if e, ok := errors.AsType[*client.Error](err); ok && e.Status == http.StatusNotFound && e.Code != "TASK_NOT_FOUND" {
					err = cmp.Or(refusal, err)
				}
				yield(answer{}, err)
				return
			}
			if refusal = cmp.Or(refusal, err); !lacking {
				attempts++
			}
		}
		yield(answer{}, refusal)
	}
}

func refusesVersion(err error) bool {
	e, ok := errors.AsType[*client.Error](err)
	return ok && (e.Code == "VERSION_NOT_SUPPORTED" || e.Code == "METHOD_NOT_FOUND")
}

func (c *Client) attempt(ctx context.Context, e endpoint, r request, yield func(json.RawMessage) bool) error {
	req, err := e.newRequest(ctx, r)
	if err != nil {
		return err
	}
	if c.extensions != nil {
		req.Header.Set(e.dialect.ExtensionsHeader(), strings.Join(c.extensions, ","))
	}
	resp, err := client.Send(c.http, req, r.effect)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return refusalOf(resp)
	}
	if r.method == a2a.DeletePush && e.Binding == a2a.HTTPJSON { // the status is all of its answer
		yield(nil)
		return nil
	}
	err = r.unclear(errors.New("the stream ended with no answer"))
	for body, failure := range bodies(resp) {
		if failure != nil {
			return r.unclear(failure)
		}
		watchdog.From(ctx).Progress()

		var result json.RawMessage
		if result, err = e.unwrap(body, r); err != nil || !yield(result) {
			break
		}
	}
	return err
}

// bodies yields each event of a stream, or else the whole body.
func bodies(resp *http.Response) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		if mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type")); mediaType != "text/event-stream" {
			yield(io.ReadAll(resp.Body))
			return
		}
		for event, err := range sse.Read(resp.Body, &sse.ReadConfig{MaxEventSize: client.MaxResultSize}) {
			if (err != nil || event.Data != "" && event.Data != "[DONE]") && !yield([]byte(event.Data), err) {
				return
			}
		}
	}
}

// unwrap returns a body's result, or the error that it holds.
func (e endpoint) unwrap(body []byte, r request) (json.RawMessage, error) {
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	if err := document.CheckDepth(body); err != nil {
		return nil, r.unclear(fmt.Errorf("the answer is %w", err))
	}
	if !json.Valid(body) {
		return nil, r.unclear(errors.New("the answer is not JSON, so the card may not name an A2A endpoint"))
	}
	if refusal := (&client.Error{}); explain(refusal, body) {
		return nil, refusal
	}
	if e.Binding == a2a.HTTPJSON {
		return body, nil
	}
	response := document.Lenient[a2a.Response](body)
	if response.Result == nil && response.JSONRPC == "" {
		return nil, r.unclear(errors.New("the answer is not JSON-RPC, so the card may not name an A2A endpoint"))
	}
	return response.Result, nil
}

func refusalOf(resp *http.Response) error {
	refusal := client.ErrorOf(resp)
	explain(refusal, refusal.Data)
	return refusal
}

// explain fills e in, if body is an A2A error.
func explain(e *client.Error, body json.RawMessage) bool {
	outer := document.Lenient[struct {
		Error json.RawMessage
		Code  int
	}](body)
	switch {
	case outer.Code < 0: // HTTP+JSON has no wrapper in 0.3
		outer.Error = body
	case outer.Error == nil || string(outer.Error) == "null":
		return false
	}
	reason := document.Lenient[a2a.Error](outer.Error)
	e.Code, e.Data = cmp.Or(reason.Reason(), e.Code), outer.Error
	e.Message = cmp.Or(reason.Message, e.Message, document.Lenient[string](outer.Error))
	return true
}
