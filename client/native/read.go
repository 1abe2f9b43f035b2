package native

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/watchdog"
)

// Capabilities are what a site says that it can do.
type Capabilities struct {
	Supported   []string        `json:"capabilities"`
	Unsupported []string        `json:"unsupported"`
	Actions     []Action        `json:"actions"`
	Raw         json.RawMessage `json:"-"`
}

// An Action is a write that can be previewed.
type Action struct {
	Name                 string          `json:"name"`
	Title                string          `json:"title"`
	Description          string          `json:"description"`
	Risk                 string          `json:"risk"`
	RequiresConfirmation bool            `json:"requires_confirmation"`
	InputSchema          json.RawMessage `json:"input_schema"`
	// UnavailableReason is set while the site's state rules the action out.
	UnavailableReason string `json:"unavailable_reason,omitempty"`
}

// Capabilities returns the site's features and actions.
func (s *Site) Capabilities(ctx context.Context) (*Capabilities, error) {
	u, err := s.endpoint("capabilities", s.manifest.Endpoints.Capabilities)
	if err != nil {
		return nil, err
	}
	var c Capabilities
	if c.Raw, err = s.decode(ctx, request{url: u}, &c); err != nil {
		return nil, err
	}
	return &c, nil
}

// A Query is a search. Its operations and filters are the site's own.
type Query struct {
	// Operation defaults to products.search.
	Operation string           `json:"operation"`
	Filter    client.Arguments `json:"filter,omitempty"`
	// Limit is at most 100. With 0 the site chooses.
	Limit int `json:"limit,omitempty"`
}

// Matches are the first Items of a Total.
type Matches struct {
	Items []json.RawMessage `json:"items"`
	Total int               `json:"total"`
	Raw   json.RawMessage   `json:"-"`
}

// Query runs a search.
func (s *Site) Query(ctx context.Context, q Query) (*Matches, error) {
	if q.Limit < 0 || q.Limit > 100 {
		return nil, fmt.Errorf("%w: the limit must be from 1 to 100", client.ErrArguments)
	}
	u, err := s.endpoint("queries", s.manifest.Endpoints.Query)
	if err != nil {
		return nil, err
	}
	q.Operation = cmp.Or(q.Operation, "products.search")
	var m Matches
	if m.Raw, err = s.decode(ctx, request{url: u, body: q}, &m); err != nil {
		return nil, err
	}
	return &m, nil
}

// Ask puts a question in plain words, by NLWeb 0.55. Its items are schema.org objects.
func (s *Site) Ask(ctx context.Context, text string) (*Matches, error) {
	u, err := s.endpoint("questions", s.manifest.Endpoints.Ask)
	if err != nil {
		return nil, err
	}
	var question struct {
		Query struct {
			Text string `json:"text"`
		} `json:"query"`
		Meta struct {
			Version string `json:"version"`
		} `json:"meta"`
	}
	question.Query.Text, question.Meta.Version = text, "0.55"
	var answer struct {
		Meta struct {
			Type string `json:"response_type"`
		} `json:"_meta"`
		Results []json.RawMessage
		Error   json.RawMessage
	}
	raw, err := s.decode(ctx, request{url: u, body: question}, &answer)
	if err != nil {
		return nil, err
	}
	if kind := answer.Meta.Type; kind != "answer" && kind != "" { // a failure comes as HTTP 200 too
		reason := document.Lenient[struct{ Code, Message string }](answer.Error)
		return nil, &client.Error{Code: cmp.Or(reason.Code, kind), Message: reason.Message, Data: raw}
	}
	return &Matches{answer.Results, len(answer.Results), raw}, nil
}

// Get returns the page at a path as a media type, such as application/agent+json or
// text/markdown. An answer of another type wraps [client.ErrUnavailable].
func (s *Site) Get(ctx context.Context, path, mediaType string) (*client.Result, error) {
	if !strings.Contains(path, "://") {
		path = "/" + strings.TrimLeft(strings.TrimSpace(path), "/")
	}
	u, own := s.resolve(path)
	if !own {
		return nil, fmt.Errorf("%w: %.200q is not a path on %s", client.ErrArguments, path, s.url.Host)
	}

	ctx, cancel := watchdog.With(ctx, watchdog.DefaultTimeout)
	defer cancel()

	resp, err := s.send(ctx, request{url: u, header: http.Header{"Accept": {mediaType}}})
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if got := mediaTypeOf(resp.Header); !strings.EqualFold(got, mediaType) {
		return nil, fmt.Errorf("%w: the site has %s as %.100q, not as %s", client.ErrUnavailable, u.Path, got, mediaType)
	}
	return client.ResultOf(resp, nil)
}

func mediaTypeOf(h http.Header) string {
	mediaType, _, _ := mime.ParseMediaType(h.Get("Content-Type")) // empty if unreadable
	return mediaType
}
