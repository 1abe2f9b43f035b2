package signer

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
)

// isSuperseded reports whether a response refuses the DID as superseded, and is not a 409 of the
// application's own. The body's currentDid is never read, because any server can write anything there.
func isSuperseded(response *http.Response) bool {
	if response.StatusCode != http.StatusConflict {
		return false
	}

	var refusal struct {
		Code string `json:"code"`
	}
	err := json.Unmarshal(peekBody(response), &refusal)

	return err == nil && refusal.Code == "did_superseded"
}

// signAsSuccessor signs again after a DID was refused as superseded. It reports whether the signer now
// signs as the verified end of that DID's chain.
func (e *exchange) signAsSuccessor() bool {
	old := didOf(e.signed.Header)

	chain, chainErr := e.transport.resolver().FollowFresh(e.request.Context(), old, did.DID{})

	hasVerifiedSuccessor := chainErr == nil && len(chain.Hops) > 0 && chain.Assurance == resolver.Verified
	if hasVerifiedSuccessor {
		e.toSign.Nonce = ""

		err := e.sign()
		if err == nil && didOf(e.signed.Header) == chain.Current.ID() {
			return true
		}
	}

	if e.transport.OnSuperseded != nil {
		e.transport.OnSuperseded(old, chain, chainErr)
	}

	return false
}

// keyIDOf returns the DID URL of the key that made these credentials, or "".
func keyIDOf(credentials http.Header) string {
	signature, err := wire.ParseSignature(credentials)
	if err == nil {
		return signature.KeyID
	}

	legacy, err := wire.ParseLegacy(credentials.Get(wire.HeaderAuthorization))
	if err == nil {
		return legacy.DID + "#" + legacy.Fragment
	}

	return ""
}

// didOf returns the DID that made these credentials, or the zero DID.
func didOf(credentials http.Header) did.DID {
	name, _, _ := strings.Cut(keyIDOf(credentials), "#")
	id, _ := did.Parse(name)

	return id
}
