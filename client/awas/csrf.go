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
)

const pageTimeout = 15 * time.Second

// addCSRFToken returns the name of a header that is wanted and could not be filled.
// The request is still worth sending, since the caller's client may add it.
func (s *session) addCSRFToken(req *http.Request) (missing string) {
	security := s.manifest.Security.is
	header := cmp.Or(security.CSRFTokenHeader, "X-CSRF-Token")
	if s.runner.effect == client.Read || !security.CSRFRequired || !isFreeHeader(header) || req.Header.Get(header) != "" {
		return ""
	}
	// A site must not have us read another origin's token, nor send its own away.
	source := cmp.Or(s.page.url, at(s.manifest.url, "/"))
	if origin := wire.OriginOf(req.URL); origin != wire.OriginOf(s.manifest.url) {
		return header
	} else if origin != wire.OriginOf(source) {
		source = at(req.URL, "/")
	}
	if s.http.Jar == nil { // a token is good only with its session's cookie
		s.http.Jar, _ = cookiejar.New(nil) // it never fails
	}
	token := s.pageToken(req.Context(), source)
	for _, cookie := range s.http.Jar.Cookies(req.URL) {
		// A page's token and a cookie's differ in some frameworks, each with its header.
		if among(cookie.Name, csrfNames...) && (token == "" || among(header, "x-xsrf-token") && among(cookie.Name, "xsrf-token")) {
			token, _ = url.PathUnescape(cookie.Value)
		}
	}
	if token == "" || !httpguts.ValidHeaderFieldValue(token) {
		return header
	}
	req.Header.Set(header, token)
	return ""
}

// pageToken loads the page anew, as the caller and past any cache.
func (s *session) pageToken(ctx context.Context, source *url.URL) string {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, source.String(), nil) //nolint:gosec // the page is on the origin that is being called
	if err != nil {
		return ""
	}
	req.Header.Set("Accept", "text/html")
	req.Header.Set("User-Agent", product)
	resp, err := client.Send(&s.http, req, client.Read) //nolint:bodyclose // ResultOf closes it
	if err != nil {
		return ""
	}
	result, err := client.ResultOf(resp, nil)
	if err != nil {
		return ""
	}
	return readPage(&client.Document{URL: source, HTML: true, Text: []byte(result.Text)}).csrfToken
}
