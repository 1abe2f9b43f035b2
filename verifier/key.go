package verifier

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
)

// checkKey verifies the signature with the key that doc gives for the claim.
func (c *claim) checkKey(doc *did.Document) *Refusal {
	key, ok := doc.AuthenticationKey(c.caller.KeyID)
	c.key = key
	switch {
	case c.caller.Via == ViaToken:
		return c.checkTokenKey(key, ok)
	case !ok:
		return unauthorized(InvalidVerificationMethod, "the DID's document does not list this key as one that may authenticate")
	case c.caller.Via == ViaSignature:
		return c.checkSignature(key)
	}
	// The SDKs sign the host name in whichever case they were given it.
	sent := wire.Origin{Host: c.message.Host}.Hostname()
	for _, hostname := range slices.Compact([]string{c.origin.Hostname(), sent}) {
		if c.legacy.Verify(key, hostname) {
			return nil
		}
	}
	return unauthorized(InvalidSignature, "the header is not this key's for the host "+c.origin.Hostname())
}

func (c *claim) checkSignature(key did.PublicKey) *Refusal {
	s := &c.signature
	if s.Alg != "" && s.Alg != algorithmOf(key.Curve()) {
		return unauthorized(InvalidSignature, "alg must be "+algorithmOf(key.Curve())+" for this key, or be left out")
	}
	// Peers spell @authority as sent, normalised, or without IPv6 brackets. All
	// name one host, which @target-uri covers as well.
	spellings := []string{c.message.Host, c.origin.Host, unbracket(c.origin.Host)}
	for _, c.message.Authority = range slices.Compact(spellings) {
		base, err := c.message.AppendBase(make([]byte, 0, 1024), s.Components, s.Params)
		if err != nil {
			return unauthorized(InvalidSignature, err.Error())
		}
		if key.Verify(base, s.Value) {
			return nil
		}
	}
	m := &c.message
	refusal := unauthorized(InvalidSignature, fmt.Sprintf("the signature does not match the request, seen here as %s %s://%s%.500s", m.Method, m.Scheme, m.Host, m.URI))
	return refusal.because(errMismatch)
}

// errMismatch stands in the log for a detail that holds the query.
var errMismatch = errors.New("the signature does not match the request")

func unbracket(host string) string {
	if !strings.HasPrefix(host, "[") {
		return host
	}
	return strings.Replace(host[1:], "]", "", 1)
}

func algorithmOf(curve did.Curve) string {
	switch curve {
	case did.P256:
		return "ecdsa-p256-sha256"
	case did.Secp256k1:
		return "ecdsa-secp256k1-sha256" // RFC 9421 registers none
	default:
		return "ed25519"
	}
}
