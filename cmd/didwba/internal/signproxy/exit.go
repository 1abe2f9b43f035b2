package signproxy

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/didwba/didwba/internal/httpstatus"
)

// exitPath serves a redirect of the proxy's own, at a URL that does not hold the secret.
//
// Go's HTTP client ignores Referrer-Policy, and sends the last URL as Referer when it follows
// a redirect. Another origin would learn the base URL that way, and could then redirect the
// client to any signed request. So a Go client leaves the proxy by way of this path.
const exitPath = "/exit"

// externalLocation returns the Location header for a location at another origin.
func (e *exchange) externalLocation(location string) string {
	sendsReferer := strings.HasPrefix(e.request.UserAgent(), "Go-http-client/")
	isRedirect := httpstatus.IsRedirection(e.status)

	if e.secret == "" || !sendsReferer || !isRedirect {
		return location
	}

	return "http://" + e.request.Host + exitPath + "?to=" + url.QueryEscape(location)
}

func (e *exchange) isExit() bool {
	return e.secret != "" && e.request.URL.Path == exitPath && checkLocalProgram(e.request) == nil
}

// serveExit redirects with a status that changes neither method nor body, since the client
// has already applied the status of the service's own redirect.
func (e *exchange) serveExit() {
	e.status = http.StatusTemporaryRedirect

	e.writer.Header().Set("Location", e.request.URL.Query().Get("to"))
	e.writer.WriteHeader(e.status)
}
