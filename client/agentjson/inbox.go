package agentjson

import (
	"bytes"
	"cmp"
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
)

// ErrNotForwarded means that the site has stored a message, and failed to pass it on.
// It may still be answered, so sending it again could make two.
var ErrNotForwarded = errors.New("the site stored the message, but could not forward it")

// An Inbox takes a site's messages. It asks nobody for consent.
type Inbox struct {
	HTTP *http.Client
	// URL is the site's message_endpoint.
	URL string
}

// A Sender is a label that the site does not check.
type Sender struct {
	// Agent defaults to "didwba".
	Agent      string `json:"agent"`
	OnBehalfOf string `json:"on_behalf_of,omitempty"`
	// CallbackURL asks the site to POST its answer there.
	CallbackURL string `json:"callback_url,omitempty"`
}

// A Message is structured if it has an Action. A free-form one needs a Subject.
type Message struct {
	From       Sender           `json:"from"`
	Action     string           `json:"action,omitempty"`
	Parameters client.Arguments `json:"parameters,omitzero"`
	Subject    string           `json:"subject,omitempty"`
	Body       string           `json:"body,omitempty"`
	// Intent is the first draft's hint at what a free-form message is about.
	Intent string `json:"intent,omitempty"`
	// Priority is low, normal, high or urgent.
	Priority string          `json:"priority,omitempty"`
	ThreadID string          `json:"thread_id,omitempty"`
	Metadata json.RawMessage `json:"metadata,omitempty"`
}

// A Status is how far a message has come.
type Status struct {
	ID string `json:"id"`
	// State is received, classifying, routed, failed or responded.
	State string `json:"status"`
	// Action is the one that the site took the message for.
	Action    string `json:"action,omitempty"`
	AutoReply string `json:"auto_reply,omitempty"`
	// Message is the site's acknowledgement, in words.
	Message string `json:"message,omitempty"`
	// Response is the newest answer, or nil.
	Response *Response `json:"response,omitempty"`
}

// A Response is an answer to a message.
type Response struct {
	ID   string          `json:"id"`
	Body string          `json:"body,omitempty"`
	Data json.RawMessage `json:"structured_data,omitempty"`
	// RespondedAt is in ISO 8601, as the site wrote it.
	RespondedAt string `json:"responded_at,omitempty"`
}

// Send posts a message once, and returns the acknowledgement. [ErrNotForwarded]
// comes with the status, which has the id.
func (in Inbox) Send(ctx context.Context, m Message) (*Status, error) {
	m.From.Agent = cmp.Or(m.From.Agent, "didwba")
	switch {
	case m.Action == "" && m.Subject == "":
		return nil, fmt.Errorf("%w: a message needs an action or a subject", client.ErrArguments)
	case utf8.RuneCountInString(m.Body) > 50000:
		return nil, fmt.Errorf("%w: the body is longer than 50,000 characters", client.ErrArguments)
	}
	body, err := json.Marshal(m)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", client.ErrArguments, err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, in.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	status, err := in.exchange(req, client.Write)
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		if stored := readStatus(refusal.Data); stored.ID != "" && stored.State == "failed" {
			return stored, errors.Join(stored.failure(), refusal)
		}
		if known := document.Lenient[struct {
			Actions []string `json:"available_actions"`
		}](refusal.Data).Actions; len(known) > 0 {
			refusal.Message += "; there are: " + strings.Join(known, ", ")
		}
	}
	if errors.Is(err, errNoStatus) {
		return nil, fmt.Errorf("%w: %w", client.ErrUnclear, err)
	} else if err != nil {
		return nil, err
	}
	return status, status.failure()
}

// Status asks once about a message.
func (in Inbox) Status(ctx context.Context, id string) (*Status, error) {
	if strings.Trim(id, ".") == "" {
		return nil, fmt.Errorf("%w: %.10q is no message id", client.ErrArguments, id)
	}
	path, query, hasQuery := strings.Cut(in.URL, "?")
	address := strings.TrimSuffix(path, "/") + "/" + url.PathEscape(id)
	if hasQuery {
		address += "?" + query
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Cache-Control", "no-cache")
	status, err := in.exchange(req, client.Read)
	if err != nil {
		return nil, err
	}
	status.ID = id
	return status, status.failure()
}

const firstPause, longestPause = 250 * time.Millisecond, 30 * time.Second

// Wait polls, ever less often, until a message is answered or ctx ends. It outlasts
// a site that is busy or down. With an error comes the last status seen, if any.
func (in Inbox) Wait(ctx context.Context, id string) (last *Status, err error) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		status, err := in.Status(ctx, id)
		if last = cmp.Or(status, last); err == nil && status.answered() || err != nil && !passing(err) {
			return last, err
		}
		if refusal, ok := errors.AsType[*client.Error](err); ok {
			pause = max(pause, time.Duration(min(refusal.RetryAfter, 3600))*time.Second)
		}
		select {
		case <-ctx.Done():
			return last, errors.Join(context.Cause(ctx), err)
		case <-time.After(pause):
		}
	}
}

// passing reports whether a later poll may fare better.
func passing(err error) bool {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal.Status == http.StatusTooManyRequests || refusal.Status >= 500
	}
	return !errors.Is(err, ErrNotForwarded) && !errors.Is(err, client.ErrArguments) && !errors.Is(err, errNoStatus)
}

var errNoStatus = errors.New("the inbox's answer is not a JSON object")

func (in Inbox) exchange(req *http.Request, effect client.Effect) (*Status, error) {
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
	return readStatus(result.Data), nil
}

func readStatus(raw json.RawMessage) *Status {
	status := document.Lenient[Status](raw)
	if id := document.Lenient[struct{ ID json.Number }](raw).ID; status.ID == "" {
		status.ID = id.String()
	}
	return &status
}

func (s *Status) answered() bool { return s.Response != nil || s.State == "responded" }

func (s *Status) failure() error {
	if s.State != "failed" || s.answered() {
		return nil
	}
	return fmt.Errorf("%w; its id is %.200q", ErrNotForwarded, s.ID)
}
