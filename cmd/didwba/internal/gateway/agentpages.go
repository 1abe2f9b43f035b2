package gateway

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httputil"
	"strings"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/relay"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/webagent"
)

// pageReadKey marks the context of a request that is verified only to learn its caller's level.
type pageReadKey struct{}

func isPageRead(r *http.Request) bool { return r.Context().Value(pageReadKey{}) != nil }

func isVerified(r *http.Request) bool {
	_, verified := verifier.CallerFrom(r.Context())

	return verified
}

// hasCredential reports whether a request claims a DID. A key of the service's own does not,
// and nor does a crawler's signature.
func hasCredential(r *http.Request) bool {
	if r.Header[wire.HeaderSignatureInput] != nil || r.Header[wire.HeaderSignature] != nil {
		signature, err := wire.ParseSignature(r.Header)
		return err != nil || strings.HasPrefix(signature.KeyID, "did:")
	}

	_, legacy := wire.CutScheme(r.Header.Get(wire.HeaderAuthorization), wire.Scheme)
	return legacy || carriesToken(r.Header)
}

// serveDescription shows a caller the description of its own level.
func (p *proxy) serveDescription(w http.ResponseWriter, r *http.Request, o *outcome) {
	reader := webagent.Reader{Signed: hasCredential(r)}

	if reader.Signed {
		if _, ok := p.identifyReader(w, r, o); !ok {
			return
		}
		reader.Level = o.caller.Level
	}

	o.status = p.catalog().ServePage(w, r, reader)
}

// identifyReader verifies a request for a page, or refuses it and reports false. A DID that the
// policy does not admit may still read what is public, and has no verified request.
func (p *proxy) identifyReader(w http.ResponseWriter, r *http.Request, o *outcome) (verified *http.Request, ok bool) {
	verified, refusal := p.verifier.Verify(r.WithContext(context.WithValue(r.Context(), pageReadKey{}, true)))

	switch {
	case refusal == nil:
		o.caller, _ = verifier.CallerFrom(verified.Context())
		return verified, true
	case refusal.Code == verifier.ForbiddenDID:
		return nil, true
	}

	o.refuse(w, refusal)
	return nil, false
}

// serveSite answers at a path where strangers look, unless the service has a protected page
// there. It reports whether it has answered.
func (p *proxy) serveSite(w http.ResponseWriter, r *http.Request, origin wire.Origin, o *outcome) bool {
	signed := hasCredential(r)
	if signed && !webagent.IsGuide(r.URL.Path) && !webagent.IsPublicFile(r.URL.Path) {
		return false
	}

	lookup, err := p.catalog().Look(r.Context(), p.service(r, origin, verifier.Caller{}), r.URL.Path)

	switch {
	case err != nil && !signed:
		o.fail(w, upstreamFailure(err))
	case err != nil || lookup.Finding == webagent.Has:
		return false
	case lookup.Finding == webagent.Publishes:
		o.status = lookup.ServeFile(w, r, webagent.Reader{Signed: signed})
	case !signed:
		o.status = p.catalog().ServePage(w, r, webagent.Reader{})
	case webagent.IsGuide(r.URL.Path):
		p.serveGuide(w, r, origin, o)
	default:
		return false
	}

	return true
}

// serveGuide answers a caller at a path where the service has no page for strangers. It may
// have one for callers, and only if not does the caller get the guide of its own level.
func (p *proxy) serveGuide(w http.ResponseWriter, r *http.Request, origin wire.Origin, o *outcome) {
	verified, ok := p.identifyReader(w, r, o)
	if !ok {
		return
	}

	if verified != nil && p.mayCall(o.caller, verified) {
		lookup, err := p.catalog().Look(r.Context(), p.service(r, origin, o.caller), r.URL.Path)
		if err != nil || lookup.Finding == webagent.Has {
			p.handle(w, verified, o) // which does not verify it again
			return
		}
	}

	o.status = p.catalog().ServePage(w, r, webagent.Reader{Signed: true, Level: o.caller.Level})
}

func (p *proxy) mayCall(caller verifier.Caller, r *http.Request) bool {
	_, err := p.policy.Load().Authorize(caller, r)

	return err == nil
}

// service asks the service for pages on behalf of r. The answers are shared, so nothing of r's
// but its address goes with the question.
func (p *proxy) service(r *http.Request, origin wire.Origin, caller verifier.Caller) webagent.Service {
	get := func(ctx context.Context, path string) (*http.Response, error) {
		target, ok := relay.URL(p.config.Upstream.origin, path)
		if !ok {
			return nil, fmt.Errorf("the path %q cannot be passed on", path)
		}

		header := http.Header{"Accept": {"*/*"}, "User-Agent": {"didwba-gateway"}}
		out := (&http.Request{Method: http.MethodGet, URL: target, Header: header}).WithContext(ctx)
		p.rewrite(&httputil.ProxyRequest{In: r, Out: out}, origin, caller)

		return p.transport.RoundTrip(out)
	}

	return webagent.Service{Origin: origin, Caller: caller.DID.String(), Get: get}
}
