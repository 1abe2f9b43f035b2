package signproxy

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/internal/wire"
)

// routeClaims are the headers in which a reverse proxy tells a service the first method or path.
var routeClaims = []string{
	"x-original-method",
	"x-original-uri",
	"x-forwarded-method",
	"x-forwarded-uri",
	"x-forwarded-path",
	"x-forwarded-prefix",
	"x-envoy-original-path",
}

// changesRoute reports whether a header could have the service act on another method or path than the signed one.
func changesRoute(name string) bool {
	isClaim := func(claim string) bool { return relay.IsHeader(name, claim) }

	return relay.Overrides(name) || slices.ContainsFunc(routeClaims, isClaim)
}

func (e *exchange) editRequest(h http.Header) {
	h.Del("Referer") // clients fill it with the last URL, secret and all
	h.Del("Expect")  // the proxy has answered it

	maps.DeleteFunc(h, func(name string, _ []string) bool { return changesRoute(name) })

	if strings.EqualFold(h.Get("Origin"), "http://"+e.r.Host) {
		h.Set("Origin", e.config.Origin.String())
	}

	if !relay.PassableUpgrade(h) {
		h.Del("Upgrade")
		h.Del("Connection")
	}
}

func (e *exchange) editResponse(resp *http.Response) {
	dropTokens(resp.Header)
	dropTokens(resp.Trailer)
	for i, location := range resp.Header["Location"] {
		resp.Header["Location"][i] = e.relocate(location)
		resp.Header.Set("Referrer-Policy", "no-referrer")
	}
}

// relocate keeps a client on the proxy for as long as it stays at the origin.
// Other locations are made absolute, or they would take the proxy's scheme.
func (e *exchange) relocate(location string) string {
	from, err := url.Parse(e.config.Origin.String() + e.target)
	if err != nil {
		return location
	}

	to, err := from.Parse(location)
	switch {
	case err != nil:
		return location
	case wire.OriginOf(to) != e.config.Origin:
		if strings.HasPrefix(location, "//") {
			location = from.Scheme + ":" + location
		}
		return e.leaving(location)
	case to.Fragment != "":
		return e.base() + to.RequestURI() + "#" + to.EscapedFragment()
	}
	return e.base() + to.RequestURI()
}

// dropTokens removes what would let a program call the origin with no proxy,
// and so outside a grant.
func dropTokens(h http.Header) {
	for _, name := range [...]string{wire.HeaderAuthInfo, wire.HeaderAuthorization} {
		delete(h, name)
		delete(h, http.TrailerPrefix+name)
	}
}

// A tokenFilter covers 1xx responses, which ReverseProxy passes on with no hook.
type tokenFilter struct{ http.ResponseWriter }

func (f tokenFilter) WriteHeader(status int) {
	dropTokens(f.Header())
	f.ResponseWriter.WriteHeader(status)
}

// Unwrap lets [http.ResponseController] flush and hijack.
func (f tokenFilter) Unwrap() http.ResponseWriter { return f.ResponseWriter }
