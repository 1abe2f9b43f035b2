package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/didwba/didwba/internal/crossorigin"
)

const (
	// fetchTimeout bounds each description, from the first byte sent to the last byte read.
	fetchTimeout = 15 * time.Second
	// moreHeader is how a site says that it shows signed callers a fuller description.
	moreHeader = "X-Didwba-More"
	// acceptDocuments is the Accept header of a request for a description.
	acceptDocuments = "application/json, application/ld+json, application/yaml;q=0.9, */*;q=0.5"
)

// A noResponseError is the failure of a fetch that got no response at all.
type noResponseError struct {
	cause error
}

func (e noResponseError) Error() string { return e.cause.Error() }
func (e noResponseError) Unwrap() error { return e.cause }

// A documentRequest is all that can vary in the fetch of a document.
type documentRequest struct {
	address string
	// from is the provenance of the document that named the address.
	from Provenance
	// header is a protocol's own, so any origin may see it.
	header http.Header
	// signed asks for a signature from the start, and not only after a refusal.
	signed bool
}

// key is the same for requests that can share one document.
func (r documentRequest) key() string {
	return fmt.Sprintln(r.address, r.from, r.header, r.signed)
}

// namedOrigin returns the origin at which the chain of links began.
func (r documentRequest) namedOrigin() string {
	if len(r.from) > 0 {
		return r.from[0]
	}

	return originOf(r.address)
}

// Fetch gets one document of at most 8 MiB, at an address that the caller chose. For an address
// that a site chose, use [Client.Follow].
func (c *Client) Fetch(ctx context.Context, address string) (*Document, error) {
	return c.fetchFullest(ctx, documentRequest{address: address})
}

// Follow is [Client.Fetch] for a link in a document. The request gets its origin's credentials
// only if no other origin had a say in that document.
func (c *Client) Follow(ctx context.Context, from Provenance, address string) (*Document, error) {
	return c.fetchFullest(ctx, documentRequest{address: address, from: from})
}

// fetchFullest reads a document, and reads it again signed if its site offers more to callers
// who sign. If the fuller version cannot be had, the public one is returned with the reason.
func (c *Client) fetchFullest(ctx context.Context, request documentRequest) (*Document, error) {
	public, err := c.fetch(ctx, request)
	if err != nil {
		return nil, err
	}

	if !offersMore(public) {
		return public, nil
	}

	crossedOrigins := len(public.Provenance) > 1
	if crossedOrigins {
		advice := fmt.Sprintf("; to read that, name %s as the target", originOf(public.URL.String()))
		return withMoreNote(public, advice), nil
	}

	if !c.callsMaySign {
		return withMoreNote(public, ""), nil
	}

	request.signed = true
	signed, err := c.fetch(ctx, request)
	if err != nil {
		return withMoreNote(public, fmt.Sprintf("; reading it signed failed: %.500v", err)), nil
	}

	becameUnreadable := signed.Err != nil && public.Err == nil
	if signed.HTML != public.HTML || becameUnreadable {
		return withMoreNote(public, "; reading it signed gave no description"), nil
	}

	if offersMore(signed) {
		return withMoreNote(signed, ""), nil
	}

	return signed, nil
}

func offersMore(doc *Document) bool {
	return strings.EqualFold(strings.TrimSpace(doc.Header.Get(moreHeader)), "signed")
}

// withMoreNote returns a copy of doc that says that its site has a fuller version.
func withMoreNote(doc *Document, detail string) *Document {
	noted := *doc
	noted.more = "the site offers more to callers who sign" + detail

	return &noted
}

// fetch returns a document from the cache or from its site.
func (c *Client) fetch(ctx context.Context, request documentRequest) (*Document, error) {
	cached := c.cache.get(request.key())
	if time.Now().Before(cached.freshUntil) {
		return cached.doc, nil
	}

	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("no whole answer within %s", fetchTimeout))
	defer cancel()

	resp, err := c.get(ctx, request, cached.doc)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()

	doc, err := documentIn(resp, cached.doc)
	if err != nil {
		return nil, err
	}

	c.cache.put(request.key(), doc, resp.Header)

	return doc, nil
}

// get sends the request for a document. With a cached copy, the request is conditional.
func (c *Client) get(ctx context.Context, request documentRequest, cached *Document) (*http.Response, error) {
	header := http.Header{"Accept": {acceptDocuments}}
	maps.Copy(header, request.header)

	ctx = crossorigin.LinkedFrom(ctx, request.from)
	ctx = crossorigin.WithPublicHeader(ctx, header)

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, request.address, nil)
	if err != nil {
		return nil, err
	}

	req.Header = header.Clone()
	if cached != nil && cached.Header.Get("ETag") != "" {
		req.Header.Set("If-None-Match", cached.Header.Get("ETag"))
	}

	sender := c.documents
	if request.signed {
		sender = c.calls
	}

	resp, err := c.withCookies(sender, request.namedOrigin()).Do(req)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, withDefaultCode(ProblemUnreachable, noResponseError{cause: wrapped.Err})
	}

	return resp, err
}

// documentIn returns the document of a response, which may be the cached one.
func documentIn(resp *http.Response, cached *Document) (*Document, error) {
	switch resp.StatusCode {
	case http.StatusOK:
		return readDocument(resp)
	case http.StatusNotFound, http.StatusGone, http.StatusMethodNotAllowed, http.StatusNoContent:
		return nil, fmt.Errorf("%w (HTTP %d)", ErrAbsent, resp.StatusCode)
	case http.StatusNotModified:
		if cached != nil {
			return cached, nil
		}
	}

	return nil, ErrorOf(resp)
}
