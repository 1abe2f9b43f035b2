package signer

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
)

// superseded tells the refusal of a DID from a 409 of the application's own.
// The body's currentDid is not even read: any server can write anything there.
func superseded(resp *http.Response) bool {
	if resp.StatusCode != http.StatusConflict {
		return false
	}
	var refusal struct {
		Code string `json:"code"`
	}
	return json.Unmarshal(peek(resp), &refusal) == nil && refusal.Code == "did_superseded"
}

// keyOf returns the DID URL of the key that made these credentials, or "".
func keyOf(credentials http.Header) string {
	if signature, err := wire.ParseSignature(credentials); err == nil {
		return signature.KeyID
	}

	if legacy, err := wire.ParseLegacy(credentials.Get(wire.HeaderAuthorization)); err == nil {
		return legacy.DID + "#" + legacy.Fragment
	}

	return ""
}

// signedAs returns the DID that made these credentials, or zero.
func signedAs(credentials http.Header) did.DID {
	name, _, _ := strings.Cut(keyOf(credentials), "#")
	id, _ := did.Parse(name)

	return id
}

// signAsSuccessor signs again after a DID was refused as superseded, and reports
// whether the signer now speaks for the verified end of that DID's chain.
func (e *exchange) signAsSuccessor() bool {
	old := signedAs(e.signed.Header)

	chain, err := e.transport.resolver().FollowFresh(e.req.Context(), old, did.DID{})
	if err == nil && len(chain.Hops) > 0 && chain.Assurance == resolver.Verified {
		e.signing.Nonce = ""

		if e.sign() == nil && signedAs(e.signed.Header) == chain.Current.ID() {
			return true
		}
	}

	if e.transport.OnSuperseded != nil {
		e.transport.OnSuperseded(old, chain, err)
	}

	return false
}
