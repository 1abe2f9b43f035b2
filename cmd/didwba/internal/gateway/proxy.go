package gateway

import (
	"context"
	"errors"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"sync"

	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
)

// A proxy is the gateway as the service's reverse proxy.
type proxy struct {
	*Gateway
	transport http.RoundTripper
	buffers   bufferPool
}

func newProxy(g *Gateway) *proxy {
	return &proxy{Gateway: g, transport: g.config.Upstream.transport(g.config.RootCAs)}
}

func (p *proxy) handle(w http.ResponseWriter, r *http.Request, o *outcome) {
	target, ok := p.upstreamURL(r)
	if !ok {
		o.refuse(w, badRequest("the request's target cannot be passed on as it is; send a percent-encoded path"))
		return
	}
	origin := p.findOrigin(r)
	if r = p.admit(w, r, o); r == nil {
		return
	}
	if !passableUpgrade(r.Header) {
		r.Header.Del("Upgrade")
	}
	(&httputil.ReverseProxy{
		Transport: p.transport, ErrorLog: log.New(streamLog{o}, "", 0), BufferPool: &p.buffers,
		Rewrite: func(pr *httputil.ProxyRequest) {
			pr.Out.URL = target
			p.rewrite(pr, origin, o.caller)
		},
		ModifyResponse: func(resp *http.Response) error {
			o.status = resp.StatusCode
			w.Header()["Content-Type"] = nil // or net/http would guess one that the service left out
			p.verifier.IssueToken(resp.Header, r)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { o.fail(w, upstreamFailure(err)) },
	}).ServeHTTP(w, r)
}

// upstreamURL returns a URL that net/http sends as exactly the target that was
// signed and judged, if there is one.
func (p *proxy) upstreamURL(r *http.Request) (*url.URL, bool) {
	target := wire.RequestTarget(r)
	path, query, hasQuery := strings.Cut(target, "?")
	to := p.config.Upstream.origin
	u := &url.URL{Scheme: to.Scheme, Host: to.Host, Opaque: path, RawQuery: query, ForceQuery: hasQuery}
	if strings.HasPrefix(path, "//") { // as Opaque, this would name a host
		u.Opaque, u.Path, u.RawPath = "", r.URL.Path, path
	}
	return u, r.Method != http.MethodConnect && passableTarget(target) && u.RequestURI() == target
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
	h := pr.Out.Header
	maps.DeleteFunc(h, func(name string, _ []string) bool { return misleads(name) || mimicsForwarded(name) })
	pr.Out.Trailer = nil // some servers merge trailers into the headers
	describe(h, caller)
	if caller.Via == verifier.ViaToken || caller.Via == verifier.ViaLegacy || carriesToken(h) {
		delete(h, wire.HeaderAuthorization)
	}
	delete(h, "Expect") // the gateway has answered it

	if p.fromTrustedProxy(pr.In) {
		h[headerForwardedFor] = pr.In.Header[headerForwardedFor]
	}
	pr.SetXForwarded()
	h.Set(headerForwardedHost, origin.Host)
	h.Set(headerForwardedProto, origin.Scheme)
	pr.Out.Host = origin.Host
	if p.config.Upstream.OwnHost {
		pr.Out.Host = ""
	}
}

// statusCallerGone is nginx's status for this, and reaches only the log.
const statusCallerGone = 499

func upstreamFailure(err error) *verifier.Refusal {
	failure := &verifier.Refusal{Status: http.StatusBadGateway, Code: "bad_gateway", Detail: "the service behind this gateway did not answer", Cause: err}
	if errors.Is(err, context.Canceled) {
		failure.Status = statusCallerGone
	} else if e, ok := errors.AsType[net.Error](err); ok && e.Timeout() {
		failure.Status = http.StatusGatewayTimeout
	}
	return failure
}

// A streamLog takes ReverseProxy's only report of a response that broke off,
// for the request's own log line.
type streamLog struct{ *outcome }

func (l streamLog) Write(line []byte) (int, error) {
	l.fault = upstreamFailure(errors.New(strings.TrimSpace(string(line))))
	return len(line), nil
}

// A bufferPool spares each response a new copy buffer.
type bufferPool struct{ pool sync.Pool }

type copyBuffer [32 << 10]byte

func (b *bufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*copyBuffer); ok {
		return buffer[:]
	}
	return new(copyBuffer)[:]
}

func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*copyBuffer)(buffer)) }
