package webagent

import (
	"log/slog"
	"net/http"
	"strings"

	"github.com/didwba/didwba/internal/credential"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/webagent/internal/description"
)

// ServeHTTP authenticates a request, and answers it. Descriptions need no caller. A path where the agent has nothing
// gets a 404, or for a stranger a challenge, unless it is one where clients look for descriptions.
func (a *Agent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var refusal *verifier.Refusal

	if a.needsVerifying(r) {
		var verified *http.Request
		verified, refusal = a.verifier.Verify(r)

		if refusal == nil {
			r = verified
			a.issueToken(w, r)
		}
	}

	// A sender whose credential has failed is told so. But a stranger, or a DID that is not admitted, may still have
	// what is public.
	hasFailed := refusal != nil && refusal.Code != verifier.ForbiddenDID && credential.ClaimsDID(r.Header)
	if hasFailed {
		a.refuse(w, r, refusal)
		return
	}

	if err := a.ServeVerified(w, r); err != nil {
		a.refuse(w, r, refusal)
	}
}

// needsVerifying reports whether the answer to a request can depend on its caller.
func (a *Agent) needsVerifying(r *http.Request) bool {
	if a.verifier == nil {
		return false
	}

	switch KindOf(r.URL.Path) {
	case DescriptionPath, PagePath:
		return a.catalog.HasMore() && credential.ClaimsDID(r.Header)
	case OtherPath:
		return !isDiscoveryPath(r.URL.Path)
	default:
		return true
	}
}

// isDiscoveryPath reports whether a path is one where clients look for the description of some protocol. A challenge
// there would suggest that the agent speaks that protocol.
func isDiscoveryPath(path string) bool {
	return strings.HasPrefix(path, "/.well-known/") || path == "/agent/manifest.json"
}

// issueToken adds a token to the answer of an endpoint. A page gets none, since a cache may keep a page.
func (a *Agent) issueToken(w http.ResponseWriter, verified *http.Request) {
	kind := KindOf(verified.URL.Path)
	if kind == EndpointPath || kind == PollPath {
		a.verifier.IssueToken(w.Header(), verified)
	}
}

// refuse answers a request that needs a caller and has none. The verifier's refusal is nil if there is no verifier, or
// if it passed the request as open. Signing would then not help, so there is no challenge.
func (a *Agent) refuse(w http.ResponseWriter, r *http.Request, refusal *verifier.Refusal) {
	if refusal == nil {
		refusal = &verifier.Refusal{
			Status: http.StatusForbidden,
			Code:   verifier.ForbiddenDID,
			Detail: "this needs an authenticated caller, and this server authenticates none here",
		}
	}

	a.log.Log(r.Context(), logLevelOf(refusal.Status), "didwba: request refused",
		"code", string(refusal.Code),
		"key", refusal.Claimed.KeyID,
		"method", r.Method,
		"path", r.URL.EscapedPath(),
		"cause", refusal.Reason())

	refusal.Write(w)
}

func logLevelOf(status int) slog.Level {
	if status >= http.StatusInternalServerError {
		return slog.LevelError
	}

	return slog.LevelInfo
}

// ServeVerified is [Agent.ServeHTTP] for a server that calls [verifier.Verifier.Verify] itself. It takes the caller
// from the request's context, and treats a request with none as a stranger's.
//
// Its only error is [ErrNoCaller]. It has then written nothing, and the server must send its verifier's refusal.
func (a *Agent) ServeVerified(w http.ResponseWriter, r *http.Request) error {
	caller, hasCaller := verifier.CallerFrom(r.Context())
	isStranger := !hasCaller && a.verifier != nil

	kind := KindOf(r.URL.Path)
	if kind == EndpointPath || kind == PollPath {
		return a.serveEndpoint(w, r, caller, isStranger)
	}

	if kind == OtherPath && isStranger && !isDiscoveryPath(r.URL.Path) {
		return ErrNoCaller
	}

	reader := description.Reader{Signed: hasCaller || credential.ClaimsDID(r.Header), Level: caller.Level}
	a.catalog.Serve(w, r, reader)

	return nil
}

// serveEndpoint answers a call or a poll in the protocol of its path.
func (a *Agent) serveEndpoint(w http.ResponseWriter, r *http.Request, caller verifier.Caller, isStranger bool) error {
	// The body of a stranger's request is not even read, unless some action can run for a stranger.
	if isStranger && !a.strangersMayCall {
		return ErrNoCaller
	}

	exchange := &exchange{agent: a, request: r, caller: caller, mayAnswer: !isStranger}
	defer exchange.releaseMemory()

	response := exchange.respond()
	if !exchange.mayAnswer {
		return ErrNoCaller
	}

	response.write(w)

	return nil
}
