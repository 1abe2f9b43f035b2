package gateway

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/cmd/didwba/internal/gateway/upstream"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
)

const (
	headerForwardedMethod = "X-Forwarded-Method"
	headerForwardedURI    = "X-Forwarded-Uri"
	// headerForwardedBody carries the original Content-Length and Transfer-Encoding. It can only count against a
	// request, so it need not be trusted.
	headerForwardedBody = "X-Forwarded-Body"
)

// serveForwardAuth answers another proxy's question about a request. A 200 admits the request, and has the headers
// that describe its caller, for the proxy to copy.
func (g *Gateway) serveForwardAuth(w http.ResponseWriter, question *http.Request, outcome *outcome) {
	original, refusal := g.originalRequest(question)
	if refusal != nil {
		outcome.refuse(w, refusal)
		return
	}
	outcome.request = original

	if refusal := g.checkPassable(original); refusal != nil {
		outcome.refuse(w, refusal)
		return
	}

	verified := g.admit(w, original, outcome)
	if verified == nil {
		return
	}

	upstream.DescribeCaller(w.Header(), outcome.caller)
	w.Header().Set("Cache-Control", "no-store")
	g.verifier.IssueToken(w.Header(), verified)
	outcome.status = http.StatusOK
}

// originalRequest rebuilds the request that the proxy is asking about.
func (g *Gateway) originalRequest(question *http.Request) (*http.Request, *verifier.Refusal) {
	if !g.config.TrustedProxies.Sent(question) {
		return nil, forbidden("this gateway answers only the addresses in its --trusted-proxy")
	}

	header := question.Header
	required := [...]string{
		headerForwardedMethod, upstream.HeaderForwardedProto, upstream.HeaderForwardedHost, headerForwardedURI,
	}
	for _, name := range required {
		if len(header[name]) != 1 || header[name][0] == "" {
			return nil, upstream.BadRequest("the proxy must send exactly one " + name)
		}
	}

	target := header.Get(headerForwardedURI)
	parsed, err := url.ParseRequestURI(target)
	if err != nil || !relay.PassableTarget(target) {
		return nil, forbidden("the request's target is not a percent-encoded path")
	}

	original := question.WithContext(question.Context())
	original.Method = header.Get(headerForwardedMethod)
	original.Host = header.Get(upstream.HeaderForwardedHost)
	original.RequestURI = target
	original.URL = parsed

	original.TLS = nil
	scheme := strings.ToLower(header.Get(upstream.HeaderForwardedProto))
	if scheme == "https" || scheme == "wss" {
		original.TLS = &tls.ConnectionState{}
	}

	return original, nil
}

// checkPassable refuses a request that has something which the gateway, as a reverse proxy, would have checked or
// removed. In forward authentication it can do neither.
func (g *Gateway) checkPassable(r *http.Request) *verifier.Refusal {
	for name := range r.Header {
		if upstream.SurvivesProxy(name) {
			return forbidden(fmt.Sprintf("the header %.60q is not allowed", name))
		}
	}

	if !relay.PassableUpgrade(r.Header) {
		return forbidden("only WebSocket upgrades are allowed")
	}

	if g.config.AllowUncheckedBody || !mayHaveBody(r) {
		return nil
	}

	rules := g.policy.Load()
	if !rules.Open(r) {
		return forbidden("this server cannot check a request's body, so it takes neither a body nor POST, PUT or PATCH")
	}

	if upstream.NeedsMethodGuard(r, rules) {
		refusal := forbidden("this server cannot check a form or JSON for a _method field, so it takes none here")
		refusal.Cause = errors.New("a _method field in the body could reach a route that is not open: " +
			"open this path for all methods, or give --allow-unchecked-body if the service ignores that field")

		return refusal
	}

	return nil
}

// mayHaveBody errs towards yes, since proxies drop the body and its length from their question.
func mayHaveBody(r *http.Request) bool {
	switch strings.ToUpper(r.Method) {
	case http.MethodPost, http.MethodPut, http.MethodPatch:
		return true
	}

	statedLength := strings.Join(r.Header[headerForwardedBody], "")
	if strings.Trim(statedLength, "0 ") != "" || r.ContentLength != 0 {
		return true
	}

	// Some clients send the digest of an empty body. Any other digest means that there is a body.
	return r.Header[wire.HeaderContentDigest] != nil && wire.CheckDigest(r.Header, nil) != nil
}

// forbidden returns a 403, which is the one refusal besides 401 that nginx passes on as it is.
func forbidden(detail string) *verifier.Refusal {
	return &verifier.Refusal{Status: http.StatusForbidden, Code: verifier.InvalidRequest, Detail: detail}
}
