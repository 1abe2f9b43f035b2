package agentd

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"time"

	"github.com/didwba/didwba/agentd/internal/api"
)

const signRoute = "sign"

// callTimeout ends the wait on a frozen daemon. It is longer than any wait of the daemon's own.
const callTimeout = api.MaxApprovalSeconds*time.Second + time.Minute

// forIdentity returns a route with an identity's name in its query.
func forIdentity(route, name string) string {
	return route + "?name=" + url.QueryEscape(name)
}

// get returns the reply of a route below /v1/.
func get[Reply any](ctx context.Context, c *Client, route string) (Reply, error) {
	return call[Reply](ctx, c, http.MethodGet, route, nil)
}

// post sends a message to a route below /v1/, and returns the reply.
func post[Reply any](ctx context.Context, c *Client, route string, message any) (Reply, error) {
	return call[Reply](ctx, c, http.MethodPost, route, message)
}

// postNoReply is [post] for a route whose reply is empty.
func postNoReply(ctx context.Context, c *Client, route string, message any) error {
	_, err := post[api.Empty](ctx, c, route, message)
	return err
}

func call[Reply any](ctx context.Context, c *Client, method, route string, message any) (Reply, error) {
	var reply Reply

	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	body, err := c.send(ctx, method, route, message)
	if err != nil {
		return reply, err
	}
	defer body.Close()

	if err := readJSON(body, &reply); err != nil {
		return reply, fmt.Errorf("reading the daemon's answer: %w", err)
	}

	return reply, nil
}

// send sends a message, and returns the body of a 200 answer. Any other answer is an error.
func (c *Client) send(ctx context.Context, method, route string, message any) (io.ReadCloser, error) {
	body, err := encode(message, api.Limit(route))
	if err != nil {
		return nil, err
	}

	req, err := http.NewRequestWithContext(ctx, method, "http://agentd/v1/"+route, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}

	transport := c.transport
	if route == signRoute {
		transport = c.signTransport
	}

	resp, err := transport.RoundTrip(req)
	switch {
	case errors.Is(err, ErrNotRunning):
		return nil, err
	case errors.Is(err, fs.ErrPermission):
		return nil, &Error{Code: CodeForbidden, Message: "this account may not open " + c.socket}
	case err != nil:
		return nil, fmt.Errorf("talking to the daemon at %s: %w", c.socket, err)
	}

	if resp.StatusCode != http.StatusOK {
		return nil, c.readRefusal(resp)
	}

	return resp.Body, nil
}

// readRefusal returns the [Error] in an answer, and closes the answer's body.
func (c *Client) readRefusal(resp *http.Response) error {
	defer resp.Body.Close()

	refusal := &Error{}
	err := readJSON(resp.Body, refusal)
	if err != nil || refusal.Code == "" {
		return fmt.Errorf("%s answered HTTP %d, and not as a didwba daemon would", c.socket, resp.StatusCode)
	}

	return refusal
}

// encode returns a message as JSON. It refuses a message over the limit itself, because
// the daemon stops reading there, and a broken pipe could then hide its answer.
func encode(message any, limit int) ([]byte, error) {
	if message == nil {
		return nil, nil
	}

	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // Each & of a URL would take six bytes.
	if err := encoder.Encode(message); err != nil {
		return nil, err
	}

	if body.Len() > limit {
		return nil, &Error{
			Code:    CodeBadRequest,
			Message: fmt.Sprintf("the message is larger than the limit of %d KiB", limit>>10),
		}
	}

	return body.Bytes(), nil
}

func readJSON(body io.Reader, value any) error {
	text, err := io.ReadAll(body)
	if err != nil {
		return err
	}

	return json.Unmarshal(text, value)
}
