package signproxy

import (
	"net/http"
	"net/url"
	"strings"
)

// exitPath is a redirect of the proxy's own, whose URL does not hold the secret.
//
// Go's HTTP client ignores Referrer-Policy, and gives the next origin the last URL as
// Referer. With the base URL, that origin could send the client back to be signed for.
// So such a client leaves by way of this path.
const exitPath = "/exit"

// leaving returns the Location for a redirect to another origin.
func (e *exchange) leaving(location string) string {
	tellsLastURL := strings.HasPrefix(e.r.UserAgent(), "Go-http-client/")
	isRedirect := e.status/100 == 3

	if e.secret == "" || !tellsLastURL || !isRedirect {
		return location
	}

	return "http://" + e.r.Host + exitPath + "?to=" + url.QueryEscape(location)
}

func (e *exchange) isExit() bool {
	return e.secret != "" && e.r.URL.Path == exitPath && checkLocal(e.r) == nil
}

// exit changes neither method nor body: the service's own status has decided those.
func (e *exchange) exit() {
	e.status = http.StatusTemporaryRedirect

	e.w.Header().Set("Location", e.r.URL.Query().Get("to"))
	e.w.WriteHeader(e.status)
}
