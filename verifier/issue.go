package verifier

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier/internal/issuer"
)

const maxTokenLifetime = 24 * time.Hour

// SetSecrets replaces [Config.Secrets] in a running verifier. Tokens and nonces
// from a secret that is no longer listed stop working at once.
func (v *Verifier) SetSecrets(secrets [][]byte) error {
	next, err := issuer.New(secrets, v.nonceScope)
	if err != nil {
		return fmt.Errorf("verifier: %w", err)
	}
	v.issuer.Store(next)
	return nil
}

// IssueToken adds a token to the response headers h, if tokens are on and
// verified, a result of [Verifier.Verify], earned one. The middleware calls it.
func (v *Verifier) IssueToken(h http.Header, verified *http.Request) {
	a, ok := verified.Context().Value(admissionKey{}).(*admission)
	// Neither weaker credential may be traded for a longer-lived one.
	if v.config.TokenLifetime == 0 || !ok || a.caller.Via != ViaSignature {
		return
	}
	now := v.config.Now()
	token, err := v.issuer.Load().Token(issuer.Token{
		DID: a.caller.DID, KeyID: a.caller.KeyID, Thumbprint: a.key.Thumbprint(),
		Origin: a.origin, Expires: now.Add(v.config.TokenLifetime),
	}, now)
	if err != nil { // the caller goes on signing
		v.config.Logger.ErrorContext(verified.Context(), "didwba: no token issued", "cause", err)
		return
	}
	h.Set(wire.HeaderAuthInfo, wire.FormatParamList("access_token", token, "token_type", "Bearer")+
		", expires_in="+strconv.Itoa(int(v.config.TokenLifetime/time.Second)))
	h.Set("Cache-Control", "no-store") // a shared cache would hand the token to others
}

func (v *Verifier) readToken(text string, c *claim) *Refusal {
	if v.config.TokenLifetime == 0 {
		return unauthorized(InvalidAccessToken, "this server issues no tokens; sign the request")
	}
	token, err := v.issuer.Load().ReadToken(text)
	if err != nil {
		return unauthorized(InvalidAccessToken, err.Error()+"; sign the request")
	}
	c.token, c.caller = token, Caller{DID: token.DID, KeyID: token.KeyID, Via: ViaToken}
	if token.Origin != c.origin {
		return unauthorized(InvalidAccessToken, "the token is for "+token.Origin.String()+"; sign the request")
	}
	return nil
}

// checkTokenKey ends a token with the key that earned it.
func (c *claim) checkTokenKey(key did.PublicKey, listed bool) *Refusal {
	if !listed || key.Thumbprint() != c.token.Thumbprint {
		return unauthorized(InvalidAccessToken, "the key that earned the token has left the DID's document")
	}
	return nil
}
