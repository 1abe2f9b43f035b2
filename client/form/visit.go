package form

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/didwba/didwba/client/form/internal/htmlform"
	"github.com/didwba/didwba/client/form/internal/weburl"
	"github.com/didwba/didwba/internal/crossorigin"
)

const (
	maxResponseSize = 8 << 20
	// requestTimeout covers one request and its whole response.
	requestTimeout = 30 * time.Second
)

// A visit makes the HTTP requests of one call of a [Bridge].
type visit struct {
	transport http.RoundTripper
	// url is the page's URL as the user gave it. No request leaves its origin.
	url     weburl.URL
	session *session
}

// A request holds all that the bridge chooses of an HTTP request, so that an approval can cover all of it.
type request struct {
	method string
	url    weburl.URL
	// referer is the page that has the form. It is zero in the request for that page.
	referer weburl.URL
	body    string
	cookies []*http.Cookie
}

func (r request) header() http.Header {
	header := http.Header{"Accept": {"text/html,*/*;q=0.8"}, "User-Agent": {"didwba"}}

	if r.referer != (weburl.URL{}) {
		header.Set("Referer", r.referer.String())
	}
	if r.method == http.MethodPost {
		header.Set("Origin", r.referer.Origin.String())
		header.Set("Content-Type", htmlform.URLEncoded)
	}
	if len(r.cookies) > 0 {
		header.Set("Cookie", cookieHeader(r.cookies))
	}

	return header
}

// build makes the HTTP request.
func (r request) build(ctx context.Context) *http.Request {
	// No connection is kept for reuse, because net/http sends a GET again when a reused connection breaks.
	built := &http.Request{Method: r.method, URL: r.url.Wire(), Header: r.header(), Close: true}

	if r.body != "" {
		built.Body = io.NopCloser(strings.NewReader(r.body))
		built.ContentLength = int64(len(r.body))
	}

	return built.WithContext(ctx)
}

// A response is an HTTP response whose body has been read.
type response struct {
	status int
	header http.Header
	body   []byte
}

// send makes one request, and stores the cookies of its response. If only the body fails, it returns both the
// response and an error.
func (v *visit) send(ctx context.Context, outgoing request) (*response, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	resp, err := crossorigin.FollowNone(v.transport, outgoing.build(ctx))
	if err != nil {
		return nil, unreachable(err)
	}
	defer resp.Body.Close()

	v.session.storeCookies(outgoing.url, resp.Cookies())

	body, err := io.ReadAll(io.LimitReader(resp.Body, maxResponseSize+1))
	answer := &response{status: resp.StatusCode, header: resp.Header, body: body}
	if err != nil {
		return answer, unreachable(err)
	}
	if len(body) > maxResponseSize {
		return answer, problemf(CodeTooLarge, "the response is larger than %d MiB", maxResponseSize>>20)
	}

	return answer, nil
}

// unreachable returns the problem for a failure of the network.
func unreachable(cause error) *Problem {
	return problemf(CodeUnreachable, "no answer from the site: %s", describeFailure(cause)).withCause(cause)
}

// describeFailure explains a failure of the network. It repeats only errors that cannot quote a header or a URL.
func describeFailure(err error) string {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Error()
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificate.Error()
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "it does not speak TLS"
	}

	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return "the wait for it ended"
	}

	return "its answer was cut short, or is not HTTP"
}

// A page is a fetched and parsed HTML document.
type page struct {
	// url is the page's URL after any redirects.
	url      weburl.URL
	response *response
	forms    *htmlform.Page
}

// loadPage fetches the page, and follows redirects within its origin.
//
// An [http.Client] cannot follow them here: a Location must be read as a browser reads it, and each step needs
// the session's cookies exactly as the site set them.
func (v *visit) loadPage(ctx context.Context) (*page, error) {
	address := v.url

	for range crossorigin.MaxRedirects + 1 {
		get := request{method: http.MethodGet, url: address, cookies: v.session.cookiesFor(address)}
		answer, err := v.send(ctx, get)
		if err != nil {
			return nil, err
		}

		location := crossorigin.Location(answer.status, answer.header)
		if location == "" {
			return parsePage(address, answer)
		}

		address, err = redirectTarget(address, location)
		if err != nil {
			return nil, err
		}
	}

	return nil, problemf(CodeRedirect, "the page redirects more than %d times", crossorigin.MaxRedirects)
}

// redirectTarget resolves the Location of a redirect, and refuses one that the bridge must not follow.
func redirectTarget(from weburl.URL, location string) (weburl.URL, error) {
	target, err := weburl.Resolve(from, location)

	if err == nil && htmlform.IsOAuth(target) {
		return weburl.URL{}, problemf(CodeOAuth,
			"the page leads to an OAuth authorization, which belongs in the user's own browser")
	}
	if err != nil || target.Origin != from.Origin || target.UserInfo {
		return weburl.URL{}, problemf(CodeRedirect, "the page redirects out of its origin")
	}

	return target, nil
}

// parsePage reads the forms in a response. A page with a form counts under any status, because sites send
// their login page with a 401.
func parsePage(address weburl.URL, answer *response) (*page, error) {
	forms, err := htmlform.Parse(address, answer.header, answer.body)
	hasForm := err == nil && len(forms.Operations) > 0

	if !hasForm && answer.status >= http.StatusBadRequest {
		return nil, statusProblem(answer.status)
	}
	if err != nil {
		return nil, err
	}

	return &page{url: address, response: answer, forms: forms}, nil
}

// statusProblem returns the problem for an error status in place of the page.
func statusProblem(status int) *Problem {
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		return problemf(CodeNeedsLogin, "the site answered %d: log in first, with the same session", status)
	}

	return problemf(CodeUnreachable, "the site answered %d", status)
}
