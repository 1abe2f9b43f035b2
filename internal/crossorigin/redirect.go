package crossorigin

import "net/http"

// MaxRedirects is how many redirects a call or a form's page may take within its origin.
const MaxRedirects = 5

// FollowWithinOrigin returns a copy of a client that enforces the policy, and follows only redirects that
// stay on the request's origin. A redirect to another origin, or one past [MaxRedirects], is returned
// as the response.
func FollowWithinOrigin(client *http.Client) *http.Client {
	enforced := Enforce(client)
	enforced.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if Crossed(next) || len(via) > MaxRedirects {
			return http.ErrUseLastResponse
		}

		return nil
	}

	return enforced
}

// FollowNone sends one request and returns its response, even if that is a redirect.
//
// It takes a transport because an [http.Client] would fail on a malformed Location, and would put the
// URL, which may hold a secret, in every error.
func FollowNone(transport http.RoundTripper, request *http.Request) (*http.Response, error) {
	return transport.RoundTrip(request)
}

// Location returns the target of a redirect as the server wrote it, or "" if the response is no redirect.
func Location(status int, header http.Header) string {
	if status < http.StatusMultipleChoices || status >= http.StatusBadRequest {
		return ""
	}

	return header.Get("Location")
}
