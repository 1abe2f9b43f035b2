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

// signedAs returns the DID that made these credentials, or zero.
func signedAs(h http.Header) did.DID {
	var name string
	if s, err := wire.ParseSignature(h); err == nil {
		name, _, _ = strings.Cut(s.KeyID, "#")
	} else if legacy, err := wire.ParseLegacy(h.Get(wire.HeaderAuthorization)); err == nil {
		name = legacy.DID
	}
	id, _ := did.Parse(name)
	return id
}

// signAsSuccessor signs again after old was refused as superseded, and reports
// whether the signer now speaks for the verified end of old's chain.
func (e *exchange) signAsSuccessor(old did.DID, r Request) (Signed, bool) {
	ctx := e.req.Context()
	chain, err := e.t.resolver().FollowFresh(ctx, old, did.DID{})
	if err == nil && len(chain.Hops) > 0 && chain.Assurance == resolver.Verified {
		if signed, err := e.t.Signer.Sign(ctx, r); err == nil && signedAs(signed.Header) == chain.Current.ID() {
			return signed, true
		}
	}
	if e.t.OnSuperseded != nil {
		e.t.OnSuperseded(old, chain, err)
	}
	return Signed{}, false
}

func (t *Transport) resolver() *resolver.Resolver {
	if t.Resolver != nil {
		return t.Resolver
	}
	t.ownOnce.Do(func() { t.own = resolver.New(resolver.Config{}) })
	return t.own
}
