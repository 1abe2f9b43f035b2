// Package credential tells what kind of credential a request carries, without verifying it. Its answers choose how
// a request is handled, and must never admit a caller. Call [ClaimsDID] or [CarriesToken].
package credential

import (
	"net/http"
	"strings"

	"github.com/didwba/didwba/internal/jose"
	"github.com/didwba/didwba/internal/wire"
)

// ClaimsDID reports whether a request claims to come from a DID. An API key of the service's own makes no such
// claim, and nor does a crawler's signature. A signature that cannot be parsed counts as a claim.
func ClaimsDID(header http.Header) bool {
	if header[wire.HeaderSignatureInput] != nil || header[wire.HeaderSignature] != nil {
		signature, err := wire.ParseSignature(header)
		return err != nil || strings.HasPrefix(signature.KeyID, "did:")
	}

	_, isLegacy := wire.CutScheme(header.Get(wire.HeaderAuthorization), wire.AuthScheme)

	return isLegacy || CarriesToken(header)
}

// CarriesToken reports whether a request has a bearer token of the shape that a verifier issues.
func CarriesToken(header http.Header) bool {
	token, isBearer := wire.CutScheme(header.Get(wire.HeaderAuthorization), "Bearer")
	if !isBearer || len(token) > wire.MaxHeaderSize {
		return false
	}

	return jose.LooksLikeToken(token)
}
