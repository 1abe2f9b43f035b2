package verifier

import (
	"errors"
	"net/http"

	"github.com/didwba/didwba/resolver"
)

// Recheck is for a long-lived request, such as a stream or a WebSocket. It returns a
// refusal once the caller's document would no longer let the same key make a new
// request. It uses the resolver's cache, so it may be called every second.
//
// Recheck returns nil for a request with no caller. It also returns nil when it cannot
// tell, because the resolver is busy or the request's context has ended.
func (v *Verifier) Recheck(verified *http.Request) *Refusal {
	ctx := verified.Context()

	admitted, hasCaller := admissionFrom(ctx)
	if !hasCaller {
		return nil
	}

	doc, err := v.config.Resolver.Resolve(ctx, admitted.caller.DID)

	cannotTell := err != nil && (ctx.Err() != nil || errors.Is(err, resolver.ErrBusy))
	if cannotTell {
		return nil
	}

	if refusal := v.checkDocument(admitted.caller.DID, doc, err); refusal != nil {
		return refusal
	}

	key, listed := doc.AuthenticationKey(admitted.caller.KeyID)
	if !listed || key.Thumbprint() != admitted.key.Thumbprint() {
		return unauthorized(InvalidVerificationMethod, "the caller's key has left the DID's document")
	}

	return nil
}
