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

// fetchTimeout bounds each description, from the first byte sent to the last read.
const fetchTimeout = 15 * time.Second

// moreHeader is how a site says that it shows signed callers a fuller description.
const moreHeader = "X-Didwba-More"

// noAnswer is a fetch that got no response at all.
type noAnswer struct{ error }

func (e noAnswer) Unwrap() error { return e.error }

// A documentRequest is all that can vary in the fetch of a document.
type documentRequest struct {
	address string
	// from is the provenance of the document that named the address.
	from Provenance
	// header is a protocol's own, so any origin may see it.
	header http.Header
	signed bool
}

func (r documentRequest) key() string { return fmt.Sprintln(r.address, r.from, r.header, r.signed) }

// Fetch gets one document of at most 8 MiB, at an address that the caller chose.
// For an address that a site chose, use [Client.Follow].
func (c *Client) Fetch(ctx context.Context, address string) (*Document, error) {
	return c.fetchFullest(ctx, documentRequest{address: address})
}

// Follow is [Client.Fetch] for a link in a document. The request gets its origin's
// credentials only if no other origin had a say in that document.
func (c *Client) Follow(ctx context.Context, from Provenance, address string) (*Document, error) {
	return c.fetchFullest(ctx, documentRequest{address: address, from: from})
}

// fetchFullest reads a document again, signed, if its site has more for those who sign.
func (c *Client) fetchFullest(ctx context.Context, request documentRequest) (*Document, error) {
	public, err := c.fetch(ctx, request)
	if err != nil || !offersMore(public) {
		return public, err
	}

	fullest := *public
	fullest.more = "the site offers more to callers who sign"

	switch {
	case len(public.Provenance) > 1:
		fullest.more += fmt.Sprintf("; to read that, name %s as the target", originOf(public.URL.String()))
		return &fullest, nil
	case c.signedDocuments == nil:
		return &fullest, nil
	}

	request.signed = true

	signed, err := c.fetch(ctx, request)
	switch {
	case err != nil:
		fullest.more += fmt.Sprintf("; reading it signed failed: %.500v", err)
	case signed.HTML != public.HTML || signed.Err != nil && public.Err == nil:
		fullest.more += "; reading it signed gave no description"
	case offersMore(signed):
		more := fullest.more
		fullest = *signed
		fullest.more = more
	default:
		return signed, nil
	}

	return &fullest, nil
}

func offersMore(doc *Document) bool {
	return strings.EqualFold(strings.TrimSpace(doc.Header.Get(moreHeader)), "signed")
}

func (c *Client) fetch(ctx context.Context, request documentRequest) (*Document, error) {
	cached := c.cache.get(request.key())
	if time.Now().Before(cached.fresh) {
		return cached.doc, nil
	}

	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("no whole answer within %s", fetchTimeout))
	defer cancel()

	resp, err := c.send(ctx, request, cached.doc)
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

func (c *Client) send(ctx context.Context, request documentRequest, cached *Document) (*http.Response, error) {
	header := http.Header{"Accept": {"application/json, application/ld+json, application/yaml;q=0.9, */*;q=0.5"}}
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
		sender = c.signedDocuments
	}

	resp, err := sender.Do(req)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, withDefaultCode(ProblemUnreachable, noAnswer{wrapped.Err})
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
