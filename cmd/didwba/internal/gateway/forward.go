package gateway

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
)

const (
	headerForwardedFor    = "X-Forwarded-For"
	headerForwardedHost   = "X-Forwarded-Host"
	headerForwardedMethod = "X-Forwarded-Method"
	headerForwardedProto  = "X-Forwarded-Proto"
	headerForwardedURI    = "X-Forwarded-Uri"
	// headerForwardedBody carries the original Content-Length and Transfer-Encoding.
	// It only ever counts against a request, so it need not be trusted.
	headerForwardedBody = "X-Forwarded-Body"
)

// answerProxy is forward authentication: another proxy asks about a request,
// and copies the caller's description from a 200.
func (g *Gateway) answerProxy(w http.ResponseWriter, question *http.Request, o *outcome) {
	r, refusal := g.original(question)
	if refusal == nil {
		o.request = r
		refusal = g.checkPassable(r)
	}
	if refusal != nil {
		o.refuse(w, refusal)
		return
	}
	if r = g.admit(w, r, o); r == nil {
		return
	}
	describe(w.Header(), o.caller)
	w.Header().Set("Cache-Control", "no-store")
	g.verifier.IssueToken(w.Header(), r)
	o.status = http.StatusOK
}

// original rebuilds the request that the proxy is asking about.
func (g *Gateway) original(question *http.Request) (*http.Request, *verifier.Refusal) {
	if !g.fromTrustedProxy(question) {
		return nil, forbidden("this gateway answers only the addresses in its --trusted-proxy")
	}
	h := question.Header
	for _, name := range [...]string{headerForwardedMethod, headerForwardedProto, headerForwardedHost, headerForwardedURI} {
		if len(h[name]) != 1 || h[name][0] == "" {
			return nil, badRequest("the proxy must send exactly one " + name)
		}
	}
	r := question.WithContext(question.Context())
	r.Method, r.Host, r.RequestURI, r.TLS = h.Get(headerForwardedMethod), h.Get(headerForwardedHost), h.Get(headerForwardedURI), nil
	if proto := strings.ToLower(h.Get(headerForwardedProto)); proto == "https" || proto == "wss" {
		r.TLS = &tls.ConnectionState{}
	}
	var err error
	if r.URL, err = url.ParseRequestURI(r.RequestURI); err != nil || !relay.PassableTarget(r.RequestURI) {
		return nil, forbidden("the request's target is not a percent-encoded path")
	}
	return r, nil
}

// checkPassable refuses what a reverse proxy would have checked or removed.
func (g *Gateway) checkPassable(r *http.Request) *verifier.Refusal {
	for name := range r.Header {
		// The proxy overwrites our five headers and its own claims, but only as they are usually spelt.
		if misleads(name) && !isDescribed(name) || oddlySpelt(name) && isAmong(name, proxyClaims[:]) {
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

	if scanner := scannerFor(r, rules); scanner != nil {
		scanner.End()

		refusal := forbidden("this server cannot check a form or JSON for a _method field, so it takes none here")
		refusal.Cause = errors.New("a _method field in the body could reach a route that is not open: " +
			"open this path for all methods, or give --allow-unchecked-body if the service ignores that field")

		return refusal
	}

	return nil
}

// mayHaveBody errs towards yes, since proxies drop the body and its length.
func mayHaveBody(r *http.Request) bool {
	switch strings.ToUpper(r.Method) {
	case http.MethodPost, http.MethodPut, http.MethodPatch:
		return true
	}
	stated := strings.Trim(strings.Join(r.Header[headerForwardedBody], ""), "0 ")
	digested := r.Header[wire.HeaderContentDigest] != nil && wire.CheckDigest(r.Header, nil) != nil // some clients digest an empty body
	return stated != "" || r.ContentLength != 0 || digested
}

// forbidden is the one refusal, besides 401, that nginx passes on as it is.
func forbidden(detail string) *verifier.Refusal {
	return &verifier.Refusal{Status: http.StatusForbidden, Code: verifier.InvalidRequest, Detail: detail}
}

func badRequest(detail string) *verifier.Refusal {
	return &verifier.Refusal{Status: http.StatusBadRequest, Code: verifier.InvalidRequest, Detail: detail}
}
