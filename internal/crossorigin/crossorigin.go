// Package crossorigin holds the one policy for redirects, and for where a credential may go.
//
// A request is "crossed" once a link or a redirect from another origin has led to it. It stays crossed
// even if a later hop returns to the first origin. A crossed request is sent as a bare GET or HEAD: it
// has no body, and none of the sender's headers, cookies, keys, tokens or signatures. Package guard lets
// it reach public addresses only.
//
// A sender picks one of three ways to treat a redirect:
//
//   - [Enforce] follows it anywhere, with a bare request once that is crossed.
//   - [FollowWithinOrigin] follows it only while the request is not crossed.
//   - [FollowNone] returns it as the response.
//
// A transport that adds credentials calls [Prepare] on each request, and adds none if it is [Crossed].
package crossorigin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/didwba/didwba/internal/wire"
)

// ErrNotFollowed is wrapped by the error for a redirect that asks for a write to be repeated at another origin.
var ErrNotFollowed = errors.New("the redirect was not followed")

// unknownOrigin stands for a hop that a transport did not record. It equals no real origin, so a request
// that came through such a hop counts as crossed.
const unknownOrigin = "an unknown origin"

type (
	linkedFromKey   struct{}
	publicHeaderKey struct{}
)

// LinkedFrom returns a context for a request whose URL was found in a document.
// origins are the [Origins] of the request that fetched that document.
func LinkedFrom(ctx context.Context, origins []string) context.Context {
	return context.WithValue(ctx, linkedFromKey{}, origins)
}

// WithPublicHeader returns a context whose crossed requests get this header in
// place of their own. It is for the program's own headers, such as User-Agent and
// Accept, and never for a header that a user has set.
func WithPublicHeader(ctx context.Context, header http.Header) context.Context {
	return context.WithValue(ctx, publicHeaderKey{}, header)
}

// Origins returns each origin whose link or redirect led to a request, and the
// request's own. None is listed twice.
func Origins(request *http.Request) []string {
	linkedFrom, _ := request.Context().Value(linkedFromKey{}).([]string)

	// Each request points to the redirect that caused it, and each redirect to the request before.
	hops := []string{wire.OriginOf(request.URL).String()}
	for redirect := request.Response; redirect != nil; redirect = redirect.Request.Response {
		if redirect.Request == nil {
			hops = append(hops, unknownOrigin)
			break
		}

		hops = append(hops, wire.OriginOf(redirect.Request.URL).String())
	}
	slices.Reverse(hops)

	return Union(linkedFrom, hops)
}

// Union joins lists of origins in their order, with none twice.
func Union(lists ...[]string) []string {
	var union []string
	for _, origin := range slices.Concat(lists...) {
		if !slices.Contains(union, origin) {
			union = append(union, origin)
		}
	}

	return union
}

// FirstUntrusted returns the first of origins that is not the trusted one, or "". A
// document speaks for an origin only if no other origin's link or redirect led to it.
func FirstUntrusted(origins []string, trusted string) string {
	for _, origin := range origins {
		if origin != trusted {
			return origin
		}
	}

	return ""
}

// Crossed reports whether another origin's link or redirect led to a request.
func Crossed(request *http.Request) bool {
	return len(Origins(request)) > 1
}

// Prepare returns the request as the policy lets it be sent, and leaves the given
// one unchanged. As a transport must, it closes the body when it fails.
func Prepare(request *http.Request) (*http.Request, error) {
	if !Crossed(request) {
		return withoutAddedReferer(request), nil
	}

	if request.Body != nil {
		request.Body.Close()
	}

	// A write is refused rather than stripped: without its body, it is not the request that was asked for.
	method := cmp.Or(request.Method, http.MethodGet)
	isRead := method == http.MethodGet || method == http.MethodHead
	hasBody := request.Body != nil && request.Body != http.NoBody

	if hasBody || !isRead {
		return nil, fmt.Errorf("%w, since it would repeat the %s and any body at another origin, %s",
			ErrNotFollowed, method, wire.OriginOf(request.URL))
	}

	bare := request.Clone(request.Context())
	bare.Host = ""
	bare.Body = nil
	bare.GetBody = nil
	bare.Trailer = nil
	bare.Header = http.Header{}

	if public, ok := request.Context().Value(publicHeaderKey{}).(http.Header); ok {
		bare.Header = public.Clone()
	}

	return bare, nil
}

// withoutAddedReferer removes the Referer that net/http adds when it follows a redirect. That header
// holds the previous URL, whose query may be a secret. The request must not be crossed, which also means
// that every earlier hop was recorded.
func withoutAddedReferer(request *http.Request) *http.Request {
	if request.Response == nil {
		return request
	}

	first := request
	for first.Response != nil {
		first = first.Response.Request
	}

	prepared := request.Clone(request.Context())
	prepared.Header.Del("Referer")

	sendersReferer := first.Header.Get("Referer")
	if sendersReferer != "" {
		prepared.Header.Set("Referer", sendersReferer)
	}

	return prepared
}

// Enforce returns a copy of a client that sends only what [Prepare] returns.
func Enforce(client *http.Client) *http.Client {
	next := client.Transport
	if next == nil {
		next = http.DefaultTransport
	}

	enforced := *client
	enforced.Transport = preparingTransport{next: next}

	return &enforced
}

// A preparingTransport passes each request through [Prepare].
type preparingTransport struct {
	next http.RoundTripper
}

// RoundTrip implements [http.RoundTripper].
func (t preparingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	prepared, err := Prepare(request)
	if err != nil {
		return nil, err
	}

	response, err := t.next.RoundTrip(prepared)
	if err != nil {
		return nil, err
	}

	// If the response is a redirect, Origins finds the earlier hops through this field.
	response.Request = request

	return response, nil
}
