package signproxy

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/internal/wire"
)

// forwardedRouteHeaders are those in which a reverse proxy tells a service the original method or path.
var forwardedRouteHeaders = []string{
	"x-original-method",
	"x-original-uri",
	"x-forwarded-method",
	"x-forwarded-uri",
	"x-forwarded-path",
	"x-forwarded-prefix",
	"x-envoy-original-path",
}

// changesRoute reports whether a header could make the service act on another method or path
// than the signed one.
func changesRoute(name string) bool {
	isName := func(header string) bool { return relay.IsHeader(name, header) }

	return relay.Overrides(name) || slices.ContainsFunc(forwardedRouteHeaders, isName)
}

func (e *exchange) editRequestHeaders(header http.Header) {
	header.Del("Referer") // Clients fill it with the last URL, which holds the secret.
	header.Del("Expect")  // The proxy has read the body already.

	maps.DeleteFunc(header, func(name string, _ []string) bool { return changesRoute(name) })

	if strings.EqualFold(header.Get("Origin"), "http://"+e.request.Host) {
		header.Set("Origin", e.config.Origin.String())
	}

	if !relay.PassableUpgrade(header) {
		header.Del("Upgrade")
		header.Del("Connection")
	}
}

func (e *exchange) editResponseHeaders(response *http.Response) {
	dropTokens(response.Header)
	dropTokens(response.Trailer)

	locations := response.Header["Location"]
	for i, location := range locations {
		locations[i] = e.rewriteLocation(location)
	}

	if len(locations) > 0 {
		response.Header.Set("Referrer-Policy", "no-referrer")
	}
}

// rewriteLocation keeps a client on the proxy for as long as it stays at the origin.
func (e *exchange) rewriteLocation(location string) string {
	requested, err := url.Parse(e.config.Origin.String() + e.target)
	if err != nil {
		return location
	}

	next, err := requested.Parse(location)
	if err != nil {
		return location
	}

	if wire.OriginOf(next) != e.config.Origin {
		// With no scheme of its own, the location would take the proxy's, which is http.
		if strings.HasPrefix(location, "//") {
			location = requested.Scheme + ":" + location
		}

		return e.externalLocation(location)
	}

	// The base URL is spelt with the host that this client uses.
	host := cmp.Or(e.request.Host, "localhost")
	rewritten := e.BaseURL(host) + next.RequestURI()
	if next.Fragment != "" {
		rewritten += "#" + next.EscapedFragment()
	}

	return rewritten
}

// dropTokens removes the headers that carry access tokens. With a token, a program could call
// the origin without the proxy, and so outside the limits of a grant.
func dropTokens(header http.Header) {
	for _, name := range [...]string{wire.HeaderAuthInfo, wire.HeaderAuthorization} {
		delete(header, name)
		delete(header, http.TrailerPrefix+name)
	}
}

// A tokenFilter drops tokens from 1xx responses, which ReverseProxy passes on with no hook.
type tokenFilter struct {
	http.ResponseWriter
}

// WriteHeader implements [http.ResponseWriter].
func (f tokenFilter) WriteHeader(status int) {
	dropTokens(f.Header())
	f.ResponseWriter.WriteHeader(status)
}

// Unwrap lets [http.ResponseController] flush and hijack.
func (f tokenFilter) Unwrap() http.ResponseWriter {
	return f.ResponseWriter
}
