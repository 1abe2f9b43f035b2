package gateway

import (
	"context"
	"net/http"
	"net/url"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/upstream"
	"github.com/didwba/didwba/internal/credential"
	"github.com/didwba/didwba/internal/sitepages"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/webagent/openapi"
)

// serveDescription shows a caller the description of its own level, and a stranger the public one.
func (p *proxy) serveDescription(w http.ResponseWriter, r *http.Request, outcome *outcome) {
	if credential.ClaimsDID(r.Header) {
		r = p.identifyReader(w, r, outcome)
		if r == nil {
			return
		}
	}

	p.serveAgentPage(w, r, outcome)
}

// identifyReader verifies a request for a page. A DID that the policy does not admit may still read what is public,
// so its request comes back with no caller. For any other refusal, identifyReader answers and returns nil.
func (p *proxy) identifyReader(w http.ResponseWriter, r *http.Request, outcome *outcome) *http.Request {
	verified, refusal := p.verifier.Verify(asPageRead(r))
	if refusal == nil {
		outcome.caller, _ = verifier.CallerFrom(verified.Context())
		return verified
	}

	if refusal.Code == verifier.ForbiddenDID {
		return r
	}

	outcome.refuse(w, refusal)

	return nil
}

// serveAgentPage answers with the WebAgent's page at a description's path or a site path, or with its 404.
func (p *proxy) serveAgentPage(w http.ResponseWriter, r *http.Request, outcome *outcome) {
	// The only error is for a request that needs a caller, and none needs one at these paths.
	_ = p.agent.Load().ServeVerified(outcome.recordStatus(w), r)
}

// serveSitePage answers at a path where both the service and the WebAgent may have a page. The service's comes first.
func (p *proxy) serveSitePage(
	w http.ResponseWriter, r *http.Request, target *url.URL, origin wire.Origin, outcome *outcome,
) {
	path := r.URL.Path
	signed := credential.ClaimsDID(r.Header)

	// At the other site paths the agent has only a 404 for strangers, so a caller's request is the service's.
	mayHavePage := sitepages.IsActionList(path) || sitepages.IsPublicFile(path)
	if signed && !mayHavePage {
		p.forward(w, r, target, origin, outcome)
		return
	}

	lookup, err := p.lookUpSitePage(r, origin, verifier.Caller{})

	switch {
	case err != nil && !signed:
		outcome.fail(w, upstream.Failure(err))
	case err != nil || lookup.Finding == sitepages.Protected:
		p.forward(w, r, target, origin, outcome)
	case lookup.Finding == sitepages.Public:
		lookup.ServeFile(outcome.recordStatus(w), r, signed)
	case !signed:
		p.serveAgentPage(w, r, outcome)
	case sitepages.IsActionList(path):
		p.serveActionList(w, r, target, origin, outcome)
	default:
		p.forward(w, r, target, origin, outcome)
	}
}

// serveActionList answers a caller at a path where the service has no page for strangers. The service may still have
// one for callers. Only if it has none does the caller get the list of its own level's actions.
func (p *proxy) serveActionList(
	w http.ResponseWriter, r *http.Request, target *url.URL, origin wire.Origin, outcome *outcome,
) {
	r = p.identifyReader(w, r, outcome)
	if r == nil {
		return
	}

	if p.mayHavePageFor(outcome.caller, r, origin) {
		p.forward(w, r, target, origin, outcome)
		return
	}

	p.serveAgentPage(w, r, outcome)
}

// mayHavePageFor reports whether the policy lets a caller read a path, and the service may have a page for it there.
func (p *proxy) mayHavePageFor(caller verifier.Caller, r *http.Request, origin wire.Origin) bool {
	if caller.DID.IsZero() {
		return false
	}

	if _, err := p.policy.Load().Authorize(caller, r); err != nil {
		return false
	}

	lookup, err := p.lookUpSitePage(r, origin, caller)

	return err != nil || lookup.Finding == sitepages.Protected
}

// lookUpSitePage finds what the service has at a request's path, for a caller or, if that is zero, for a stranger.
func (p *proxy) lookUpSitePage(r *http.Request, origin wire.Origin, caller verifier.Caller) (sitepages.Lookup, error) {
	if p.isReserved(r.URL.Path) {
		return sitepages.Lookup{Finding: sitepages.Protected}, nil
	}

	service := sitepages.Service{
		Origin: origin,
		Caller: caller.DID.String(),
		Get: func(ctx context.Context, path string) (*http.Response, error) {
			return p.client.Get(ctx, path, r, origin, caller)
		},
	}

	return p.sitePages.Look(r.Context(), service, r.URL.Path)
}

// isReserved reports whether a route other than the root gives a path a level, or the policy refuses the path to all.
func (p *proxy) isReserved(path string) bool {
	need, err := p.policy.Load().Need(http.MethodGet, path)

	return err != nil || need.Path != ""
}

// newSitePageFinder returns a finder whose probes run no operation of the service, whether it is offered or not.
func newSitePageFinder(service *openapi.Service) *sitepages.Finder {
	var operations []sitepages.Operation

	for _, operation := range service.Operations() {
		if operation.Method != http.MethodGet {
			continue
		}

		operations = append(operations, sitepages.Operation{
			Path:    operation.Path,
			Writes:  !operation.ReadOnly,
			Matches: operation.Matches,
		})
	}

	return sitepages.NewFinder(operations)
}
