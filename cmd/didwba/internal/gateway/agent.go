package gateway

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httputil"
	"strings"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/webagent"
)

func (g *Gateway) isEndpoint(r *http.Request) bool {
	return g.config.Agent != nil && webagent.IsEndpoint(r.URL.Path)
}

// catalog returns what the WebAgent shows under the policy in force.
func (g *Gateway) catalog() *webagent.Catalog { return g.config.Agent.Current(g.policy.Load, g.log) }

// open reports whether a request needs no verifying.
func (g *Gateway) open(r *http.Request) bool {
	switch {
	case isVerified(r):
		return true
	case g.isEndpoint(r) || isPageRead(r):
		return false
	}

	return g.policy.Load().Open(r)
}

// authorize judges only the caller of a request that the WebAgent answers. An endpoint's route
// is in the body, which is read only for an admitted caller, so [proxy.send] judges that.
func (g *Gateway) authorize(caller verifier.Caller, r *http.Request) (verifier.Permit, error) {
	if !g.isEndpoint(r) && !isPageRead(r) {
		return g.policy.Load().Authorize(caller, r)
	}

	permit, err := g.policy.Load().Admit(caller, r)
	if isPageRead(r) || webagent.IsPoll(r.URL.Path) {
		permit.Quotas = nil // a description is free, and a poll's message has paid
	}
	return permit, err
}

// serveAgent reports whether the request was for the WebAgent, and so is answered.
func (p *proxy) serveAgent(w http.ResponseWriter, r *http.Request, origin wire.Origin, o *outcome) bool {
	switch {
	case p.isEndpoint(r):
		p.serveEndpoint(w, r, origin, o)
	case webagent.IsDescription(r.URL.Path):
		p.serveDescription(w, r, o)
	case webagent.IsSiteRequest(r) && !p.open(r):
		return p.serveSite(w, r, origin, o)
	default:
		return false
	}

	return true
}

func (p *proxy) serveEndpoint(w http.ResponseWriter, r *http.Request, origin wire.Origin, o *outcome) {
	call := webagent.Call{Request: r}

	verified, refusal := p.verifier.Verify(r)
	if refusal != nil {
		call.Unproven = refusal
	} else {
		o.caller, _ = verifier.CallerFrom(verified.Context())
		call = webagent.Call{Request: verified, Sender: o.caller.DID.String(), Level: o.caller.Level}
		p.verifier.IssueToken(w.Header(), verified)
	}

	call.Send = func(operation *http.Request) (*http.Response, *verifier.Refusal) {
		return p.send(call, operation, origin, o)
	}

	o.status = p.catalog().Serve(w, call)
	if o.status == 0 {
		o.refuse(w, call.Unproven)
	}
}

// send treats an operation's request as if the caller had made it, but spends nothing.
func (p *proxy) send(
	call webagent.Call, operation *http.Request, origin wire.Origin, o *outcome,
) (*http.Response, *verifier.Refusal) {
	operation.RemoteAddr = call.RemoteAddr
	o.request = operation // the log names the route that was reached

	if refusal := p.judgeOperation(call, operation, o); refusal != nil {
		return nil, refusal
	}

	operation, guard := p.guardBodyMethod(operation)
	defer guard.end()

	if refusal := guard.enforce(operation, o.caller); refusal != nil {
		o.refused = true
		o.fault = refusal

		return nil, refusal
	}

	target, ok := relay.URL(p.config.Upstream.origin, operation.URL.RequestURI())
	if !ok {
		return nil, badRequest("these arguments make a path that cannot be passed on")
	}

	out := *operation
	out.URL = target
	for name, values := range call.Header {
		// These may hold a key of the service's own.
		passed := name == wire.HeaderAuthorization || name == "User-Agent" || strings.HasPrefix(name, "X-")
		if passed && out.Header[name] == nil {
			out.Header[name] = values
		}
	}
	p.rewrite(&httputil.ProxyRequest{In: call.Request, Out: &out}, origin, o.caller)

	resp, err := p.transport.RoundTrip(&out)
	if err != nil {
		o.fault = cmp.Or(guard.verdict(), upstreamFailure(err))
		return nil, o.fault
	}
	return resp, nil
}

// judgeOperation applies the policy to an operation's request.
func (p *proxy) judgeOperation(call webagent.Call, operation *http.Request, o *outcome) *verifier.Refusal {
	var refusal *verifier.Refusal

	if _, err := permitted(p.policy.Load(), o.caller, operation); err != nil {
		refusal = &verifier.Refusal{
			Status: http.StatusForbidden,
			Code:   verifier.ForbiddenDID,
			Detail: webagent.NotAllowed,
			Cause:  err,
		}
	} else {
		refusal = p.judgeBodyMethod(operation, o.caller)
	}

	if refusal == nil {
		return nil
	}
	if call.Unproven != nil {
		return call.Unproven
	}

	o.refused = true
	o.fault = refusal
	return refusal
}

// judgeBodyMethod refuses arguments that put a forbidden _method in an operation's body.
func (p *proxy) judgeBodyMethod(operation *http.Request, caller verifier.Caller) *verifier.Refusal {
	// The body is in memory, so a copy is read, and reading it cannot fail.
	scanned := operation.WithContext(operation.Context())
	scanned.Body, _ = operation.GetBody()

	scanned, guard := p.guardBodyMethod(scanned)
	if guard == nil {
		return nil
	}
	defer guard.end()

	_, _ = io.Copy(io.Discard, guard)
	return guard.enforce(scanned, caller)
}
