package agentjson

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/protocol/agentjson"
)

// defaultAgent is the name of a sender that gives none.
const defaultAgent = "didwba"

const (
	// The pause between two polls of a message starts at firstPollInterval, and doubles up to maxPollInterval.
	firstPollInterval = 250 * time.Millisecond
	maxPollInterval   = 30 * time.Second

	// maxRetryAfter bounds how long a busy site can put off the next poll, in seconds.
	maxRetryAfter = 3600
)

// ErrNotForwarded means that the site has stored a message, but failed to pass it on. The message may
// still be answered, so sending it again could deliver it twice.
var ErrNotForwarded = errors.New("the site stored the message, but could not forward it")

var errNoStatus = errors.New("the inbox's answer is not a JSON object")

// An Inbox sends messages to one site. Unlike [client.Action.Call], it does not ask for approval first.
// Both fields are required.
type Inbox struct {
	// HTTP sends the requests, and must add the site's bearer token if the site asks for one.
	HTTP *http.Client
	// URL is the site's message_endpoint.
	URL string
}

// Send posts a message once, and returns the site's acknowledgement. If the error wraps
// [ErrNotForwarded], the status is returned too, since it has the message's id.
//
// The sender's Agent defaults to "didwba".
func (in Inbox) Send(ctx context.Context, message agentjson.Message) (*agentjson.Status, error) {
	req, err := in.newSendRequest(ctx, message)
	if err != nil {
		return nil, err
	}

	status, err := in.exchange(req, client.Write)
	if err != nil {
		return explainSendError(err)
	}

	return status, forwardingError(status)
}

func (in Inbox) newSendRequest(ctx context.Context, message agentjson.Message) (*http.Request, error) {
	if message.Action == "" && message.Subject == "" {
		return nil, fmt.Errorf("%w: a message needs an action or a subject", client.ErrArguments)
	}
	if utf8.RuneCountInString(message.Body) > agentjson.MaxBodyLength {
		return nil, fmt.Errorf("%w: the body is longer than 50,000 characters", client.ErrArguments)
	}

	if message.From.Agent == "" {
		message.From.Agent = defaultAgent
	}

	body, err := json.Marshal(message)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", client.ErrArguments, err)
	}

	req, err := http.NewRequestWithContext(ctx, http.MethodPost, in.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}

	req.Header.Set("Content-Type", "application/json")
	return req, nil
}

// explainSendError adds what the body of a refusal says. If the site has stored the message despite
// the error, it returns the message's status too.
func explainSendError(err error) (*agentjson.Status, error) {
	if errors.Is(err, errNoStatus) {
		return nil, fmt.Errorf("%w: %w", client.ErrUnclear, err)
	}

	refusal, ok := errors.AsType[*client.Error](err)
	if !ok {
		return nil, err
	}

	stored := agentjson.ReadStatus(refusal.Data)
	if stored.ID != "" && stored.State == agentjson.Failed {
		return stored, errors.Join(forwardingError(stored), refusal)
	}

	available := document.Lenient[agentjson.Refusal](refusal.Data).AvailableActions
	if len(available) > 0 {
		refusal.Message += "; there are: " + strings.Join(available, ", ")
	}
	return nil, err
}

// Status asks once how far a message has come. id is the [agentjson.Status.ID] that Send returned. If the
// error wraps [ErrNotForwarded], the status is returned too.
func (in Inbox) Status(ctx context.Context, id string) (*agentjson.Status, error) {
	// As a segment of a path, an id of dots alone would name another resource.
	if strings.Trim(id, ".") == "" {
		return nil, fmt.Errorf("%w: %.10q is no message id", client.ErrArguments, id)
	}

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, in.statusURL(id), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Cache-Control", "no-cache")

	status, err := in.exchange(req, client.Read)
	if err != nil {
		return nil, err
	}

	status.ID = id
	return status, forwardingError(status)
}

// statusURL adds a message's id to the path of the inbox, and keeps the query.
func (in Inbox) statusURL(id string) string {
	path, query, hasQuery := strings.Cut(in.URL, "?")

	address := strings.TrimSuffix(path, "/") + "/" + url.PathEscape(id)
	if hasQuery {
		address += "?" + query
	}
	return address
}

// Wait polls, ever less often, until a message is answered or ctx ends. It keeps polling while the
// site is busy or down. With an error it returns the last status that it saw, which may be nil.
func (in Inbox) Wait(ctx context.Context, id string) (*agentjson.Status, error) {
	var last *agentjson.Status

	for interval := firstPollInterval; ; interval = min(2*interval, maxPollInterval) {
		status, err := in.Status(ctx, id)
		if status != nil {
			last = status
		}

		if err == nil && status.Answered() {
			return last, nil
		}
		if err != nil && !isTemporary(err) {
			return last, err
		}

		if refusal, ok := errors.AsType[*client.Error](err); ok {
			retryAfter := time.Duration(min(refusal.RetryAfter, maxRetryAfter)) * time.Second
			interval = max(interval, retryAfter)
		}

		select {
		case <-ctx.Done():
			return last, errors.Join(context.Cause(ctx), err)
		case <-time.After(interval):
		}
	}
}

// isTemporary reports whether a later poll may succeed where this one failed.
func isTemporary(err error) bool {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal.Status == http.StatusTooManyRequests || refusal.Status >= http.StatusInternalServerError
	}

	isFinal := errors.Is(err, ErrNotForwarded) || errors.Is(err, client.ErrArguments) || errors.Is(err, errNoStatus)
	return !isFinal
}

// exchange sends a request to the inbox, and reads the status that answers it.
func (in Inbox) exchange(req *http.Request, effect client.Effect) (*agentjson.Status, error) {
	req.Header.Set("Accept", "application/json")

	resp, err := client.Send(in.HTTP, req, effect) //nolint:bodyclose // ResultOf closes it
	if err != nil {
		return nil, err
	}

	result, err := client.ResultOf(resp, nil)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(result.Data, []byte("{")) {
		return nil, errNoStatus
	}

	return agentjson.ReadStatus(result.Data), nil
}

// forwardingError returns an [ErrNotForwarded] for a message that has failed and has no answer.
func forwardingError(status *agentjson.Status) error {
	if status.State != agentjson.Failed || status.Answered() {
		return nil
	}
	return fmt.Errorf("%w; its id is %.200q", ErrNotForwarded, status.ID)
}
