package verifier

import (
	"net/http"
	"strconv"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier/internal/issuer"
)

// IssueToken adds an access token to the headers of the response to verified, which
// is a result of [Verifier.Verify]. It does nothing unless tokens are turned on and
// the request had an RFC 9421 signature. [Verifier.Middleware] calls it.
func (v *Verifier) IssueToken(header http.Header, verified *http.Request) {
	if v.config.TokenLifetime == 0 {
		return
	}

	// A token or a legacy header must not be traded for a credential that lives longer.
	admitted, hasCaller := admissionFrom(verified.Context())
	if !hasCaller || admitted.caller.Via != ViaSignature {
		return
	}

	now := v.config.Now()
	content := issuer.Token{
		DID:        admitted.caller.DID,
		KeyID:      admitted.caller.KeyID,
		Thumbprint: admitted.key.Thumbprint(),
		Origin:     admitted.origin,
		Expires:    now.Add(v.config.TokenLifetime),
	}

	token, err := v.issuer.Load().SignToken(content, now)
	if err != nil { // The request still succeeds, and the caller goes on signing.
		v.config.Logger.ErrorContext(verified.Context(), "didwba: no token issued", "cause", err)
		return
	}

	params := wire.FormatAuthParams("access_token", token, "token_type", "Bearer")
	seconds := int(v.config.TokenLifetime / time.Second)
	header.Set(wire.HeaderAuthInfo, params+", expires_in="+strconv.Itoa(seconds))

	// A shared cache would hand the token to others.
	header.Set("Cache-Control", "no-store")
}

// readToken checks that this server issued a bearer token for the request's origin.
func (v *Verifier) readToken(text string, claimed *claim) *Refusal {
	if v.config.TokenLifetime == 0 {
		return unauthorized(InvalidAccessToken, "this server issues no tokens; sign the request")
	}

	token, err := v.issuer.Load().VerifyToken(text)
	if err != nil {
		return unauthorized(InvalidAccessToken, err.Error()+"; sign the request")
	}

	claimed.token = token
	claimed.caller = Caller{DID: token.DID, KeyID: token.KeyID, Via: ViaToken}

	if token.Origin != claimed.origin {
		return unauthorized(InvalidAccessToken, "the token is for "+token.Origin.String()+"; sign the request")
	}

	return nil
}

func (c *claim) checkTokenExpiry(now time.Time) *Refusal {
	if !now.Before(c.token.Expires) {
		return unauthorized(InvalidAccessToken, "the token has expired; sign the request")
	}

	return nil
}

// checkTokenKey refuses a token once the key that earned it has left the caller's
// document. The arguments are what the document has under the token's key id.
func (c *claim) checkTokenKey(key did.PublicKey, listed bool) *Refusal {
	if !listed || key.Thumbprint() != c.token.Thumbprint {
		return unauthorized(InvalidAccessToken, "the key that earned the token has left the DID's document")
	}

	return nil
}
