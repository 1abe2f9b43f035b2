package verifier

import (
	"errors"
	"net/http"

	"github.com/didwba/didwba/resolver"
)

// Recheck is for a request that lasts, such as a stream or a WebSocket. It returns a refusal
// once the caller's document would not let its key make a new request. It uses the resolver's
// cache, so it may be called every second.
//
// It returns nil for a request with no caller, and when it cannot tell: the resolver is busy,
// or the request's context ends first.
func (v *Verifier) Recheck(verified *http.Request) *Refusal {
	ctx := verified.Context()

	admitted, hasCaller := ctx.Value(admissionKey{}).(*admission)
	if !hasCaller {
		return nil
	}

	doc, err := v.config.Resolver.Resolve(ctx, admitted.caller.DID)
	if err != nil && (ctx.Err() != nil || errors.Is(err, resolver.ErrBusy)) {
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
