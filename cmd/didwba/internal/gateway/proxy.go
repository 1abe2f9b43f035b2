package gateway

import (
	"cmp"
	"errors"
	"log"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"strings"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/internal/httpcache"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
)

// A proxy is the gateway as the service's reverse proxy.
type proxy struct {
	*Gateway
	transport http.RoundTripper
	buffers   relay.BufferPool
	claims    *claimIndex
}

func newProxy(g *Gateway) *proxy {
	return &proxy{Gateway: g, transport: g.config.Upstream.transport(g.config.RootCAs), claims: newClaimIndex()}
}

func (p *proxy) handle(w http.ResponseWriter, r *http.Request, o *outcome) {
	target, ok := relay.URL(p.config.Upstream.origin, wire.RequestTarget(r))
	if !ok || r.Method == http.MethodConnect {
		o.refuse(w, badRequest("the request's target cannot be passed on as it is; send a percent-encoded path"))
		return
	}

	origin := p.findOrigin(r)
	if p.config.Agent != nil && p.serveAgent(w, r, origin, o) {
		return
	}

	rules := p.policy.Load()

	r, guard := p.guardBodyMethod(r)
	defer guard.end()

	r = p.admit(w, r, o)
	if r == nil {
		return
	}

	if refusal := guard.enforce(r, o.caller); refusal != nil {
		o.refuseAdmitted(w, refusal)
		return
	}

	if !relay.PassableUpgrade(r.Header) {
		r.Header.Del("Upgrade")
	}

	var stopWatching func() *verifier.Refusal

	defer func() { // also when a broken stream aborts the handler
		if stopWatching != nil {
			o.fault = cmp.Or(stopWatching(), o.fault)
		}
	}()

	reverseProxy := httputil.ReverseProxy{
		Transport:  p.transport,
		ErrorLog:   log.New(streamLog{o}, "", 0),
		BufferPool: &p.buffers,
		Rewrite: func(pr *httputil.ProxyRequest) {
			pr.Out.URL = target
			p.rewrite(pr, origin, o.caller)

			if o.caller.BodyChecked && pr.Out.Body != nil {
				pr.Out.Body = pr.In.Body // unwrapped, net/http sees that it is in memory, and saves a write
			}
		},
		ModifyResponse: func(response *http.Response) error {
			o.status = response.StatusCode
			w.Header()["Content-Type"] = nil // or net/http would guess one that the service left out

			if !o.caller.DID.IsZero() {
				p.verifier.IssueToken(response.Header, r)
				httpcache.KeepPrivate(response.Header)
			}

			if isStream(response) {
				stopWatching = p.watchStream(r, o.caller, rules, response.Body.Close)
			}

			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if refusal := guard.verdict(); refusal != nil {
				o.refuseAdmitted(w, refusal)
			} else {
				o.fail(w, upstreamFailure(err))
			}
		},
	}
	reverseProxy.ServeHTTP(w, r)
}

// findOrigin undoes a TLS proxy that has put the gateway's own address in Host.
// That needs no trust: the result is a configured origin, and the signature
// must have been made for it.
func (p *proxy) findOrigin(r *http.Request) wire.Origin {
	for _, host := range [...]string{r.Host, r.Header.Get(headerForwardedHost)} {
		if origin, ok := wire.MatchOrigin(p.origins, host, r.TLS != nil); ok {
			r.Host = host
			return origin
		}
	}
	name := wire.Origin{Host: r.Host}.Hostname()
	if _, err := netip.ParseAddr(name); err == nil || !strings.Contains(name, ".") {
		r.Host = p.origins[0].Host
	}
	return p.origins[0]
}

// rewrite runs after the headers that Connection names are gone, so a caller
// cannot have ours removed.
func (p *proxy) rewrite(pr *httputil.ProxyRequest, origin wire.Origin, caller verifier.Caller) {
	header := pr.Out.Header
	trusted := p.fromTrustedProxy(pr.In)

	for name := range header {
		if misleads(name) || p.claims.has(name) && (!trusted || oddlySpelt(name)) {
			delete(header, name)
		}
	}

	pr.Out.Trailer = nil // some servers merge trailers into the headers
	describe(header, caller)

	if caller.Via == verifier.ViaToken || caller.Via == verifier.ViaLegacy || carriesToken(header) {
		delete(header, wire.HeaderAuthorization)
	}

	delete(header, "Expect")    // the gateway has answered it
	delete(header, "Forwarded") // it would contradict the headers below
	relay.SendOnce(header)

	if trusted {
		header[headerForwardedFor] = pr.In.Header[headerForwardedFor]
	}

	pr.SetXForwarded()
	header.Set(headerForwardedHost, origin.Host)
	header.Set(headerForwardedProto, origin.Scheme)

	pr.Out.Host = origin.Host
	if p.config.Upstream.OwnHost {
		pr.Out.Host = ""
	}
}

func upstreamFailure(err error) *verifier.Refusal {
	return relay.Failure(err, "the service behind this gateway did not answer")
}

// A streamLog takes ReverseProxy's only report of a response that broke off,
// for the request's own log line.
type streamLog struct{ *outcome }

func (l streamLog) Write(line []byte) (int, error) {
	l.fault = upstreamFailure(errors.New(strings.TrimSpace(string(line))))
	return len(line), nil
}
