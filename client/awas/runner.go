package awas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/uuid"
	"github.com/didwba/didwba/protocol/awas"
)

const (
	// maxAttempts bounds how often a write with an idempotency key is sent.
	maxAttempts = 3
	// retryInterval is the pause before the first repeat. Each further pause is longer by as much.
	retryInterval = 200 * time.Millisecond
)

// Preview implements [client.Previewer]. It sends the arguments to the action's preview URL. We have only
// the site's word that a preview changes nothing, so none is sent for a call that nobody can approve.
func (r *runner) Preview(ctx context.Context, call client.Call) (*client.Result, client.Runner, error) {
	// Bad arguments are refused before anyone is asked to approve them.
	if _, err := r.newRequest(r.entry.Method, r.entry.Endpoint, call.Arguments); err != nil {
		return nil, r, err
	}
	if r.previewURL == "" || call.Approve == nil {
		return nil, r, nil
	}

	req, err := r.newRequest(r.previewMethod(), r.previewURL, call.Arguments)
	if err != nil {
		return nil, nil, fmt.Errorf("its preview: %w", err)
	}

	preview, err := newSession(r, call, client.Read).send(ctx, req, nil)
	if refusal, ok := errors.AsType[*client.Error](err); ok && isMissingEndpoint(refusal) {
		return &client.Result{State: client.Done, Text: "There is no preview: " + refusal.Error()}, r, nil
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the preview failed, so the action was not sent: %w", err)
	}

	preview.State = client.Done
	return preview, r, nil
}

// previewMethod returns the action's own method for a preview on the endpoint's own path, which is a dry
// run of the same request. A preview on another path is a POST, unless the action is a GET.
func (r *runner) previewMethod() string {
	previewPath, _, _ := strings.Cut(r.previewURL, "?")
	endpointPath, _, _ := strings.Cut(r.entry.Endpoint, "?")

	if r.entry.Method == http.MethodGet || previewPath == endpointPath {
		return r.entry.Method
	}
	return http.MethodPost
}

func isMissingEndpoint(refusal *client.Error) bool {
	switch refusal.Status {
	case http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return true
	default:
		return false
	}
}

// Run implements [client.Runner].
func (r *runner) Run(ctx context.Context, call client.Call) (*client.Result, error) {
	req, err := r.newRequest(r.entry.Method, r.entry.Endpoint, call.Arguments)
	if err != nil {
		return nil, err
	}

	hasKey := r.addIdempotencyKey(req)
	session := newSession(r, call, r.effect)

	// A key makes a repeat safe only if the site says that it heeds the key.
	if hasKey && r.entry.IdempotencyKeySupported {
		return sendWithRetries(ctx, session, req)
	}
	return session.send(ctx, req, call.OnText)
}

// addIdempotencyKey gives a write a key if the action supports one or its level demands one, and reports
// whether it does. A key that the caller has given as an argument is kept.
func (r *runner) addIdempotencyKey(req *request) bool {
	header := cmp.Or(r.entry.IdempotencyKeyHeader, awas.DefaultIdempotencyKeyHeader)
	wantsKey := r.entry.IdempotencyKeySupported || r.level() >= idempotencyLevel
	if r.effect == client.Read || !wantsKey || !isAllowedHeader(header) {
		return false
	}

	if req.header.Get(header) == "" {
		req.header.Set(header, uuid.New())
	}
	return true
}

// sendWithRetries sends a request again if it is unclear whether the site has run it. No text is passed on
// as it arrives, since a repeat would pass it on twice.
func sendWithRetries(ctx context.Context, session *session, req *request) (*client.Result, error) {
	result, firstErr := session.send(ctx, req, nil)
	if !errors.Is(firstErr, client.ErrUnclear) {
		return result, firstErr
	}

	var lastErr error
	for attempt := 1; attempt < maxAttempts; attempt++ {
		select {
		case <-ctx.Done():
			return nil, firstErr
		case <-time.After(time.Duration(attempt) * retryInterval):
		}

		result, lastErr = session.send(ctx, req, nil)
		if lastErr == nil {
			return result, nil
		}
	}

	// Only the first error is wrapped, since a later refusal does not say what became of the first request.
	return nil, fmt.Errorf("%w; sending it again with the same idempotency key failed too: %s",
		firstErr, lastErr.Error())
}
