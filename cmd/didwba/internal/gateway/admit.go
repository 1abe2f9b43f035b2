package gateway

import (
	"context"
	"net/http"

	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/webagent"
)

// admit returns the verified request. If the request is refused, admit answers it and returns nil.
func (g *Gateway) admit(w http.ResponseWriter, r *http.Request, outcome *outcome) *http.Request {
	verified, refusal := g.verifier.Verify(r)
	if refusal != nil {
		outcome.refuse(w, refusal)
		return nil
	}

	outcome.caller, _ = verifier.CallerFrom(verified.Context())

	return verified
}

// isOpen is the verifier's Open: it reports whether a request needs no verifying.
func (g *Gateway) isOpen(r *http.Request) bool {
	// A request is verified only once, since that spends its nonce.
	if _, ok := verifier.CallerFrom(r.Context()); ok {
		return true
	}

	if g.isForAgent(r) {
		return false
	}

	return g.policy.Load().Open(r)
}

// authorize is the verifier's Authorize.
//
// For a request that the WebAgent answers it checks only the caller. The route that an action reaches depends on the
// body, which is read after admission, so [upstream.ActionTransport] checks that route.
func (g *Gateway) authorize(caller verifier.Caller, r *http.Request) (verifier.Permit, error) {
	if !g.isForAgent(r) {
		return g.policy.Load().Authorize(caller, r)
	}

	permit, err := g.policy.Load().Admit(caller, r)

	// A description is free, and the message whose result a poll fetches has already been counted.
	if isPageRead(r) || webagent.KindOf(r.URL.Path) == webagent.PollPath {
		permit.Quotas = nil
	}

	return permit, err
}

// isForAgent reports whether a request that is being verified is one that the WebAgent answers.
func (g *Gateway) isForAgent(r *http.Request) bool {
	if g.config.Agent == nil {
		return false
	}

	kind := webagent.KindOf(r.URL.Path)

	return kind == webagent.EndpointPath || kind == webagent.PollPath || isPageRead(r)
}

type pageReadKey struct{}

// asPageRead marks a request as one that is verified only to learn which level's page its caller is shown.
func asPageRead(r *http.Request) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), pageReadKey{}, true))
}

func isPageRead(r *http.Request) bool {
	return r.Context().Value(pageReadKey{}) != nil
}
