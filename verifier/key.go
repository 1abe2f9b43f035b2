package verifier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
)

// errMismatch is logged in place of the refusal's detail, which quotes the query.
var errMismatch = errors.New("the signature does not match the request")

// A refresher is a [Resolver] that can be told to bypass its cache.
type refresher interface {
	Refresh(context.Context, did.DID) (*did.Document, error)
}

// authenticate checks the credential against the caller's document. If that fails,
// it tries once more with a fresh copy, since the key may be newer than the cache.
func (v *Verifier) authenticate(ctx context.Context, claimed *claim, doc *did.Document) *Refusal {
	firstRefusal := claimed.checkCredential(doc)
	if firstRefusal == nil {
		return nil
	}

	source, canRefresh := v.config.Resolver.(refresher)
	if !canRefresh {
		return firstRefusal
	}

	fresh, err := source.Refresh(ctx, claimed.caller.DID)
	if fresh == doc { // The resolver has nothing newer.
		return firstRefusal
	}
	if refusal := v.checkDocument(claimed.caller.DID, fresh, err); refusal != nil {
		return refusal
	}

	return claimed.checkCredential(fresh)
}

// checkCredential finds the claimed key in doc, and checks the credential with it.
func (c *claim) checkCredential(doc *did.Document) *Refusal {
	key, listed := doc.AuthenticationKey(c.caller.KeyID)
	c.key = key

	if c.caller.Via == ViaToken {
		return c.checkTokenKey(key, listed)
	}

	if !listed {
		const detail = "the DID's document does not list this key as one that may authenticate"
		return unauthorized(InvalidVerificationMethod, detail)
	}

	if c.caller.Via == ViaSignature {
		return c.checkSignature(key)
	}

	return c.checkLegacySignature(key)
}

// checkSignature verifies an RFC 9421 signature.
func (c *claim) checkSignature(key did.PublicKey) *Refusal {
	signature := &c.signature
	message := &c.message

	algorithm := algorithmOf(key.Curve())
	if signature.Alg != "" && signature.Alg != algorithm {
		return unauthorized(InvalidSignature, "alg must be "+algorithm+" for this key, or be left out")
	}

	// Clients write @authority as sent, normalised, or without IPv6 brackets. All three
	// name the same host, which @target-uri covers as well.
	authorities := []string{message.Host, c.origin.Host, withoutBrackets(c.origin.Host)}

	for _, authority := range slices.Compact(authorities) {
		message.Authority = authority

		base, err := message.AppendBase(make([]byte, 0, 1024), signature.Components, signature.Params)
		if err != nil {
			return unauthorized(InvalidSignature, err.Error())
		}
		if key.Verify(base, signature.Value) {
			return nil
		}
	}

	detail := fmt.Sprintf("the signature does not match the request, seen here as %s %s://%s%.500s",
		message.Method, message.Scheme, message.Host, message.URI)

	return unauthorized(InvalidSignature, detail).because(errMismatch)
}

// checkLegacySignature verifies the legacy header, which signs only the host name.
func (c *claim) checkLegacySignature(key did.PublicKey) *Refusal {
	// The official SDKs sign the host name in whichever letter case they were given it.
	configured := c.origin.Hostname()
	sent := wire.Origin{Host: c.message.Host}.Hostname()

	for _, hostname := range slices.Compact([]string{configured, sent}) {
		if c.legacy.Verify(key, hostname) {
			return nil
		}
	}

	return unauthorized(InvalidSignature, "the header is not this key's for the host "+configured)
}

// withoutBrackets turns "[::1]:8443" into "::1:8443", and leaves other hosts alone.
func withoutBrackets(host string) string {
	if !strings.HasPrefix(host, "[") {
		return host
	}

	return strings.Replace(host[1:], "]", "", 1)
}

// algorithmOf returns the value that a signature's alg parameter has for a curve.
func algorithmOf(curve did.Curve) string {
	switch curve {
	case did.P256:
		return "ecdsa-p256-sha256"
	case did.Secp256k1:
		return "ecdsa-secp256k1-sha256" // RFC 9421 registers no name for this curve.
	default:
		return "ed25519"
	}
}
