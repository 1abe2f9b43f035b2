package awas

import (
	"cmp"
	"context"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/protocol/awas"
)

// tokenPageTimeout bounds the fetch of the page that holds a CSRF token.
const tokenPageTimeout = 15 * time.Second

// isCSRFName reports whether a common web framework keeps its CSRF token in a meta tag, a field or a
// cookie of that name.
func isCSRFName(name string) bool {
	return isOneOf(name, "csrf-token", "csrf_token", "csrftoken", "csrf", "_csrf", "_csrf_token", "x-csrf-token",
		"xsrf-token", "csrfmiddlewaretoken", "authenticity_token", "_token")
}

// addCSRFToken gives the request a CSRF token if the manifest asks for one. If no token can be found, it
// returns the name of the header that lacks it. The request is then still worth sending, since the
// caller's own HTTP client may add the token.
func (s *session) addCSRFToken(req *http.Request) (missingHeader string) {
	security := s.runner.site.manifest.Security
	if !security.CSRFRequired || s.runner.effect == client.Read {
		return ""
	}

	header := cmp.Or(security.CSRFTokenHeader, awas.DefaultCSRFTokenHeader)
	if !isAllowedHeader(header) || req.Header.Get(header) != "" {
		return ""
	}

	token := s.findCSRFToken(req, header)
	if token == "" || !httpguts.ValidHeaderFieldValue(token) {
		return header
	}

	req.Header.Set(header, token)
	return ""
}

// findCSRFToken loads a page of the site, and returns the token in that page or in a cookie, or "".
func (s *session) findCSRFToken(req *http.Request, header string) string {
	// A site must not make us read another origin's token, nor send its own token elsewhere.
	origin := wire.OriginOf(req.URL)
	if origin != wire.OriginOf(s.runner.site.manifest.url) {
		return ""
	}

	// A token is valid only together with the cookie of its session.
	if s.http.Jar == nil {
		s.http.Jar, _ = cookiejar.New(nil) // It never fails.
	}

	token := s.fetchPageToken(req.Context(), s.tokenPage(origin))

	for _, cookie := range s.http.Jar.Cookies(req.URL) {
		// Some frameworks put different tokens in the page and in a cookie, each for its own header.
		belongsToHeader := isOneOf(header, "x-xsrf-token") && isOneOf(cookie.Name, "xsrf-token")

		if isCSRFName(cookie.Name) && (token == "" || belongsToHeader) {
			token, _ = url.PathUnescape(cookie.Value) // A cookie that is badly escaped gives no token.
		}
	}
	return token
}

// tokenPage returns the page to look for a token in: the page that was discovered, or the home page if that
// one is on another origin. origin is the origin of the manifest.
func (s *session) tokenPage(origin wire.Origin) *url.URL {
	discovered := s.runner.site.page.url
	if discovered != nil && wire.OriginOf(discovered) == origin {
		return discovered
	}
	return onOrigin(s.runner.site.manifest.url, "/")
}

// fetchPageToken loads a page anew, with the caller's credentials and past any cache, and returns the
// token in it or "".
func (s *session) fetchPageToken(ctx context.Context, address *url.URL) string {
	ctx, cancel := context.WithTimeout(ctx, tokenPageTimeout)
	defer cancel()

	//nolint:gosec // the page is on the origin that is being called
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return ""
	}
	req.Header.Set("Accept", "text/html")
	req.Header.Set("User-Agent", userAgent)

	resp, err := client.Send(&s.http, req, client.Read) //nolint:bodyclose // ResultOf closes it
	if err != nil {
		return ""
	}

	result, err := client.ResultOf(resp, nil)
	if err != nil {
		return ""
	}

	return readPage(&client.Document{URL: address, Text: []byte(result.Text)}).csrfToken
}
