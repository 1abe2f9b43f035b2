package gateway

import (
	"errors"
	"log"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/cmd/didwba/internal/gateway/upstream"
	"github.com/didwba/didwba/internal/httpcache"
	"github.com/didwba/didwba/internal/sitepages"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/policy"
	"github.com/didwba/didwba/webagent"
)

// A proxy is the gateway as the service's reverse proxy.
type proxy struct {
	*Gateway
	client  *upstream.Client
	buffers relay.BufferPool

	// These two are set only if the service is a WebAgent.
	agent     atomic.Pointer[webagent.Agent]
	sitePages *sitepages.Finder
}

func newProxy(gateway *Gateway) *proxy {
	config := gateway.config
	proxy := &proxy{
		Gateway: gateway,
		client:  upstream.NewClient(config.Upstream, config.RootCAs, config.TrustedProxies),
	}

	if config.Agent != nil {
		proxy.sitePages = newSitePageFinder(config.Agent.Service)
	}

	return proxy
}

// serve gives a request to the WebAgent if it is for the agent, and otherwise to the service.
func (p *proxy) serve(w http.ResponseWriter, r *http.Request, outcome *outcome) {
	target, ok := p.client.URL(wire.RequestTarget(r))
	if !ok || r.Method == http.MethodConnect {
		const detail = "the request's target cannot be passed on as it is; send a percent-encoded path"
		outcome.refuse(w, upstream.BadRequest(detail))
		return
	}

	origin := p.restoreOrigin(r)

	if p.config.Agent == nil {
		p.forward(w, r, target, origin, outcome)
		return
	}

	kind := webagent.KindOf(r.URL.Path)

	switch {
	case kind == webagent.EndpointPath || kind == webagent.PollPath:
		p.serveEndpoint(w, r, origin, outcome)
	case kind == webagent.DescriptionPath:
		p.serveDescription(w, r, outcome)
	case sitepages.IsSiteRequest(r) && !p.isOpen(r):
		p.serveSitePage(w, r, target, origin, outcome)
	default:
		p.forward(w, r, target, origin, outcome)
	}
}

// restoreOrigin returns the public origin of a request, and sets its Host to match where a TLS proxy has put the
// gateway's own address there. This trusts nobody: the result is a configured origin, and the signature must have been
// made for that origin.
func (p *proxy) restoreOrigin(r *http.Request) wire.Origin {
	for _, host := range [...]string{r.Host, r.Header.Get(upstream.HeaderForwardedHost)} {
		if origin, ok := wire.MatchOrigin(p.origins, host, r.TLS != nil); ok {
			r.Host = host
			return origin
		}
	}

	hostname := wire.Origin{Host: r.Host}.Hostname()
	_, err := netip.ParseAddr(hostname)
	isAddress := err == nil

	if isAddress || !strings.Contains(hostname, ".") {
		r.Host = p.origins[0].Host
	}

	return p.origins[0]
}

// forward admits a request, and passes it on to the service at target.
func (p *proxy) forward(
	w http.ResponseWriter, r *http.Request, target *url.URL, origin wire.Origin, outcome *outcome,
) {
	rules := p.policy.Load()

	r, guard := upstream.GuardMethod(r, rules)
	defer guard.End()

	r = p.admit(w, r, outcome)
	if r == nil {
		return
	}

	if refusal := guard.Enforce(r, outcome.caller); refusal != nil {
		outcome.refuseAdmitted(w, refusal)
		return
	}

	if !relay.PassableUpgrade(r.Header) {
		r.Header.Del("Upgrade")
	}

	p.passOn(w, admittedRequest{request: r, target: target, origin: origin, rules: rules, guard: guard}, outcome)
}

// An admittedRequest is one that may go to the service.
type admittedRequest struct {
	request *http.Request
	// target is the request's URL at the service, and origin the public origin that it was sent to.
	target *url.URL
	origin wire.Origin
	// rules is the policy that was in force when the request arrived.
	rules *policy.Policy
	guard *upstream.MethodGuard
}

// passOn sends a request to the service, and streams the answer back.
func (p *proxy) passOn(w http.ResponseWriter, admitted admittedRequest, outcome *outcome) {
	// The watch is stopped in a deferred call, which also runs when a broken stream aborts the handler.
	var stopWatching func() *verifier.Refusal
	defer func() {
		if stopWatching == nil {
			return
		}
		if refusal := stopWatching(); refusal != nil {
			outcome.fault = refusal
		}
	}()

	reverseProxy := httputil.ReverseProxy{
		Transport:  p.client.Transport,
		ErrorLog:   log.New(brokenStreamLog{outcome: outcome}, "", 0),
		BufferPool: &p.buffers,

		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL = admitted.target
			p.client.Rewrite(request, admitted.origin, outcome.caller)

			// Without ReverseProxy's wrapper, net/http sees that a checked body is in memory, and saves a write.
			if outcome.caller.BodyChecked && request.Out.Body != nil {
				request.Out.Body = request.In.Body
			}
		},

		ModifyResponse: func(response *http.Response) error {
			outcome.status = response.StatusCode

			// This keeps net/http from guessing a Content-Type that the service left out.
			w.Header()["Content-Type"] = nil

			if !outcome.caller.DID.IsZero() {
				p.verifier.IssueToken(response.Header, admitted.request)
				httpcache.KeepPrivate(response.Header)
			}

			if isStream(response) {
				stopWatching = p.watchStream(admitted.request, outcome.caller, admitted.rules, response.Body.Close)
			}

			return nil
		},

		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if refusal := admitted.guard.Refusal(); refusal != nil {
				outcome.refuseAdmitted(w, refusal)
				return
			}

			outcome.fail(w, upstream.Failure(err))
		},
	}
	reverseProxy.ServeHTTP(w, admitted.request)
}

// A brokenStreamLog moves a line of ReverseProxy's log into the request's outcome. That line is ReverseProxy's only
// report of a response that broke off.
type brokenStreamLog struct {
	outcome *outcome
}

func (l brokenStreamLog) Write(line []byte) (int, error) {
	cause := errors.New(strings.TrimSpace(string(line)))
	l.outcome.fault = upstream.Failure(cause)

	return len(line), nil
}
