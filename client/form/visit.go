package form

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/didwba/didwba/client/form/internal/htmlform"
	"github.com/didwba/didwba/client/form/internal/weburl"
)

const (
	maxResponse  = 8 << 20
	maxRedirects = 5
	patience     = 30 * time.Second // for each request
)

// A visit is one call's traffic.
type visit struct {
	transport http.RoundTripper
	url       weburl.URL
	session   *session
}

// A request is all that we choose of what goes on the wire.
type request struct {
	method  string
	url     weburl.URL
	from    weburl.URL // the page, for a submission
	body    string
	cookies []*http.Cookie
}

func (r request) header() http.Header {
	h := http.Header{"Accept": {"text/html,*/*;q=0.8"}, "User-Agent": {"didwba"}}
	if r.from != (weburl.URL{}) {
		h.Set("Referer", r.from.String())
	}
	if r.method == http.MethodPost {
		h.Set("Origin", r.from.Origin.String())
		h.Set("Content-Type", htmlform.URLEncoded)
	}
	if len(r.cookies) > 0 {
		h.Set("Cookie", cookieHeader(r.cookies))
	}
	return h
}

type response struct {
	status int
	header http.Header
	body   []byte
}

// send makes one request. It may return a response with an error about its body.
func (v *visit) send(ctx context.Context, r request) (*response, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// No connection is reused, since net/http sends a GET again when an old one breaks.
	out := &http.Request{Method: r.method, URL: r.url.Wire(), Header: r.header(), Close: true}
	if r.body != "" {
		out.Body, out.ContentLength = io.NopCloser(strings.NewReader(r.body)), int64(len(r.body))
	}
	res, err := v.transport.RoundTrip(out.WithContext(ctx))
	if err != nil {
		return nil, unreachable(err)
	}
	defer res.Body.Close()
	v.session.keep(r.url, res.Cookies())
	got := &response{status: res.StatusCode, header: res.Header}
	if got.body, err = io.ReadAll(io.LimitReader(res.Body, maxResponse+1)); err != nil {
		return got, unreachable(err)
	}
	if len(got.body) > maxResponse {
		return got, problem(CodeTooLarge, "the response is larger than %d MiB", maxResponse>>20)
	}
	return got, nil
}

// unreachable shows only the causes that cannot quote a header or a URL.
func unreachable(err error) *Problem {
	detail := "its answer was cut short, or is not HTTP"
	if network, ok := errors.AsType[*net.OpError](err); ok {
		detail = network.Error()
	} else if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		detail = certificate.Error()
	} else if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		detail = "it does not speak TLS"
	} else if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		detail = "the wait for it ended"
	}
	return problem(CodeUnreachable, "no answer from the site: %s", detail).because(err)
}

// A page is a fetched and compiled document.
type page struct {
	*htmlform.Page
	*response
	url weburl.URL
}

// load fetches the page, through redirects within its origin.
func (v *visit) load(ctx context.Context) (*page, error) {
	at := v.url
	for range maxRedirects + 1 {
		res, err := v.send(ctx, request{method: http.MethodGet, url: at, cookies: v.session.cookiesFor(at)})
		if err != nil {
			return nil, err
		}
		if !res.redirects() {
			return compile(at, res)
		}
		switch at, err = weburl.Resolve(at, res.header.Get("Location")); {
		case err == nil && htmlform.IsOAuth(at):
			return nil, problem(CodeOAuth, "the page leads to an OAuth authorization, which belongs in the user's own browser")
		case err != nil || at.Origin != v.url.Origin || at.UserInfo:
			return nil, problem(CodeRedirect, "the page redirects out of its origin")
		}
	}
	return nil, problem(CodeRedirect, "the page redirects more than %d times", maxRedirects)
}

func (r *response) redirects() bool { return r.status/100 == 3 && r.header.Get("Location") != "" }

// compile takes a form under any status, as sites send their login page with a 401.
func compile(at weburl.URL, res *response) (*page, error) {
	parsed, err := htmlform.Parse(at, res.header, res.body)
	switch {
	case err == nil && len(parsed.Operations) > 0 || res.status < http.StatusBadRequest:
		return &page{parsed, res, at}, err
	case res.status == http.StatusUnauthorized || res.status == http.StatusForbidden:
		return nil, problem(CodeNeedsLogin, "the site answered %d: log in first, with the same session", res.status)
	}
	return nil, problem(CodeUnreachable, "the site answered %d", res.status)
}

// dispatch sends the submission once, and follows no redirect.
func (v *visit) dispatch(ctx context.Context, a *approval, p *plan) (*Receipt, error) {
	var asked, connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { asked.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	receipt := newReceipt(a, p)
	res, err := v.send(ctx, p.request)
	receipt.ObservedAt = now()
	switch {
	case res != nil: // a body that broke off changes nothing of what is known
		receipt.Dispatch, receipt.Response = ResponseReceived, newResponse(a.Key, p.request, res, err == nil)
		return receipt, nil
	case asked.Load() && !connected.Load():
		receipt.Dispatch = NotSent
		return receipt, err
	}
	receipt.Dispatch, receipt.Outcome = TransportAmbiguous, "unknown"
	return receipt, problem(CodeOutcomeUnknown, "the request may have been received: %v", err).because(err)
}
