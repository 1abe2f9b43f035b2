package native

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/watchdog"
	nativeprotocol "github.com/didwba/didwba/protocol/native"
)

// Capabilities returns the site's features and actions.
func (s *Site) Capabilities(ctx context.Context) (*nativeprotocol.Capabilities, error) {
	endpoint, err := s.endpoint("capabilities", s.manifest.Endpoints.Capabilities)
	if err != nil {
		return nil, err
	}

	var capabilities nativeprotocol.Capabilities
	capabilities.Raw, err = s.fetchJSON(ctx, request{url: endpoint}, &capabilities)
	if err != nil {
		return nil, err
	}

	return &capabilities, nil
}

// Query runs a search. The operation defaults to products.search.
func (s *Site) Query(ctx context.Context, query nativeprotocol.Query) (*nativeprotocol.Matches, error) {
	if query.Limit < 0 || query.Limit > nativeprotocol.MaxQueryLimit {
		return nil, fmt.Errorf("%w: the limit must be from 1 to %d", client.ErrArguments, nativeprotocol.MaxQueryLimit)
	}
	query.Operation = cmp.Or(query.Operation, nativeprotocol.SearchOperation)

	endpoint, err := s.endpoint("queries", s.manifest.Endpoints.Query)
	if err != nil {
		return nil, err
	}

	var matches nativeprotocol.Matches
	matches.Raw, err = s.fetchJSON(ctx, request{url: endpoint, body: query}, &matches)
	if err != nil {
		return nil, err
	}

	return &matches, nil
}

// Ask puts a question in plain words, by NLWeb 0.55. The items are schema.org objects.
func (s *Site) Ask(ctx context.Context, text string) (*nativeprotocol.Matches, error) {
	endpoint, err := s.endpoint("questions", s.manifest.Endpoints.Ask)
	if err != nil {
		return nil, err
	}

	question := nativeprotocol.AskRequest{
		Query: nativeprotocol.Question{Text: text},
		Meta:  nativeprotocol.AskRequestMeta{Version: nativeprotocol.NLWebVersion},
	}

	var answer nativeprotocol.AskResponse
	raw, err := s.fetchJSON(ctx, request{url: endpoint, body: question}, &answer)
	if err != nil {
		return nil, err
	}

	// NLWeb sends a failure with HTTP status 200 too.
	responseType := answer.Meta.ResponseType
	if responseType != nativeprotocol.ResponseAnswer && responseType != "" {
		reason := document.Lenient[nativeprotocol.Error](answer.Error)
		return nil, &client.Error{Code: cmp.Or(reason.Code, responseType), Message: reason.Message, Data: raw}
	}

	return &nativeprotocol.Matches{Items: answer.Results, Total: len(answer.Results), Raw: raw}, nil
}

// Get returns the page at path in the given media type, such as application/agent+json or text/markdown.
// If the site answers in another type, the error wraps [client.ErrUnavailable].
func (s *Site) Get(ctx context.Context, path, mediaType string) (*client.Result, error) {
	if !strings.Contains(path, "://") {
		path = "/" + strings.TrimLeft(strings.TrimSpace(path), "/")
	}

	page, sameOrigin := s.resolve(path)
	if !sameOrigin {
		return nil, fmt.Errorf("%w: %.200q is not a path on %s", client.ErrArguments, path, s.manifestURL.Host)
	}

	ctx, cancel := watchdog.With(ctx, watchdog.DefaultTimeout)
	defer cancel()

	resp, err := s.send(ctx, request{url: page, header: http.Header{"Accept": {mediaType}}})
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()

	received := mediaTypeOf(resp.Header)
	if !strings.EqualFold(received, mediaType) {
		return nil, fmt.Errorf("%w: the site has %s as %.100q, not as %s",
			client.ErrUnavailable, page.Path, received, mediaType)
	}

	return client.ResultOf(resp, nil)
}
