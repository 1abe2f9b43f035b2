package gateway

import (
	"net/http"
	"net/http/httputil"
	"strings"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/cmd/didwba/internal/webagent"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
)

func (g *Gateway) isEndpoint(r *http.Request) bool {
	return g.config.Agent != nil && webagent.IsEndpoint(r.URL.Path)
}

func (g *Gateway) open(r *http.Request) bool { return !g.isEndpoint(r) && g.policy.Load().Open(r) }

// authorize judges an endpoint's caller alone. The route is in the body, which is
// read only for an admitted caller, so [proxy.send] judges that.
func (g *Gateway) authorize(caller verifier.Caller, r *http.Request) (verifier.Permit, error) {
	if !g.isEndpoint(r) {
		return g.policy.Load().Authorize(caller, r)
	}
	permit, err := g.policy.Load().Admit(caller, r)
	if webagent.IsPoll(r.URL.Path) {
		permit.Quotas = nil // the message has paid
	}
	return permit, err
}

// serveAgent reports whether the request was for the WebAgent, and so is answered.
func (p *proxy) serveAgent(w http.ResponseWriter, r *http.Request, origin wire.Origin, o *outcome) bool {
	if !p.isEndpoint(r) {
		o.status = p.config.Agent.ServePage(w, r, func() bool {
			return r.Header[wire.HeaderSignatureInput] == nil && r.Header[wire.HeaderAuthorization] == nil && !p.open(r)
		})
		return o.status != 0
	}
	call := webagent.Call{Request: r}
	if verified, refusal := p.verifier.Verify(r); refusal != nil {
		call.Unproven = refusal
	} else {
		o.caller, _ = verifier.CallerFrom(verified.Context())
		call.Request, call.Sender = verified, o.caller.DID.String()
		p.verifier.IssueToken(w.Header(), verified)
	}
	call.Send = func(operation *http.Request) (*http.Response, *verifier.Refusal) {
		return p.send(call, operation, origin, o)
	}
	if o.status = p.config.Agent.Serve(w, call); o.status == 0 {
		o.refuse(w, call.Unproven)
	}
	return true
}

// send treats an operation's request as if the caller had made it, but spends nothing.
func (p *proxy) send(call webagent.Call, operation *http.Request, origin wire.Origin, o *outcome) (*http.Response, *verifier.Refusal) {
	o.request, operation.RemoteAddr = operation, call.RemoteAddr // the log names the route that was reached
	if rules := p.policy.Load(); !rules.Open(operation) {
		if call.Unproven != nil {
			return nil, call.Unproven
		}
		if _, err := rules.Authorize(o.caller, operation); err != nil {
			o.refused, o.fault = true, &verifier.Refusal{Status: http.StatusForbidden, Code: verifier.ForbiddenDID, Detail: "this server's policy does not allow the caller's DID this action", Cause: err}
			return nil, o.fault
		}
	}
	out := *operation
	var ok bool
	if out.URL, ok = relay.URL(p.config.Upstream.origin, operation.URL.RequestURI()); !ok {
		return nil, badRequest("these arguments make a path that cannot be passed on")
	}
	for name, values := range call.Header { // such as a key of the service's own
		if out.Header[name] == nil && (name == wire.HeaderAuthorization || name == "User-Agent" || strings.HasPrefix(name, "X-")) {
			out.Header[name] = values
		}
	}
	p.rewrite(&httputil.ProxyRequest{In: call.Request, Out: &out}, origin, o.caller)
	resp, err := p.transport.RoundTrip(&out)
	if err != nil {
		o.fault = upstreamFailure(err)
		return nil, o.fault
	}
	return resp, nil
}
