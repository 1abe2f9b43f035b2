package verifier

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier/internal/issuer"
)

// A claim is what a request says about itself. None of it can be trusted until
// [Verifier.authenticate] has passed.
type claim struct {
	caller  Caller
	origin  wire.Origin
	created time.Time
	nonce   string
	message wire.Message

	// One of these is the credential, according to caller.Via.
	signature wire.Signature
	legacy    *wire.Legacy
	token     *issuer.Token

	// key is the caller's key from its document. Authentication sets it.
	key did.PublicKey
	// body is the request's body in memory. It is nil until the last check reads one.
	body *heldBody
}

// readClaim matches the request's host with an origin, and parses its credential.
func (v *Verifier) readClaim(r *http.Request, claimed *claim) *Refusal {
	host := cmp.Or(r.Host, r.URL.Host)

	origin, ok := wire.MatchOrigin(v.origins, host, r.TLS != nil)
	if !ok {
		const format = "this server does not answer for the host %.100q; send to and sign for %s"
		return unauthorized(InvalidRequest, fmt.Sprintf(format, host, v.origins[0]))
	}

	claimed.origin = origin
	claimed.message = wire.Message{
		Method: r.Method,
		Scheme: origin.Scheme,
		Host:   host,
		URI:    wire.RequestTarget(r),
		Header: r.Header,
	}

	if r.Header[wire.HeaderSignatureInput] != nil || r.Header[wire.HeaderSignature] != nil {
		return v.readSignature(r, claimed)
	}

	authorization := r.Header.Get(wire.HeaderAuthorization)
	if _, ok := wire.CutScheme(authorization, wire.AuthScheme); ok {
		return v.readLegacy(authorization, claimed)
	}
	if token, ok := wire.CutScheme(authorization, "Bearer"); ok {
		return v.readToken(token, claimed)
	}

	return unauthorized(InvalidRequest, "the request is not signed")
}

// readSignature parses an RFC 9421 signature, and checks that it covers the request.
func (v *Verifier) readSignature(r *http.Request, claimed *claim) *Refusal {
	signature, err := wire.ParseSignature(r.Header)
	if err != nil {
		return unauthorized(InvalidRequest, err.Error())
	}

	coversDigest := signature.Covers(wire.ContentDigest)

	switch {
	case !signature.Covers(wire.Method) || !signature.Covers(wire.TargetURI):
		return unauthorized(InvalidRequest, "the signature must cover @method and @target-uri")
	case r.ContentLength > 0 && !coversDigest:
		return uncoveredBody()
	case coversDigest && r.Header[wire.HeaderContentDigest] == nil:
		return unauthorized(InvalidRequest, "the signature covers content-digest, but that header is missing")
	case signature.Nonce == "":
		return unauthorized(InvalidNonce, "the signature must have a nonce")
	case r.ContentLength > v.config.MaxBodySize:
		return v.bodyTooLarge()
	}

	claimed.signature = signature
	claimed.created = clampedUnixTime(signature.Created)
	claimed.nonce = signature.Nonce

	return claimed.setCaller(signature.KeyID, ViaSignature)
}

// readLegacy parses an "Authorization: DIDWba" header.
func (v *Verifier) readLegacy(header string, claimed *claim) *Refusal {
	if !v.config.AllowLegacy {
		return unauthorized(InvalidRequest, "the legacy DIDWba header is not accepted here; send an RFC 9421 signature")
	}

	legacy, err := wire.ParseLegacy(header)
	switch {
	case errors.Is(err, wire.ErrLegacyTimestamp):
		return unauthorized(InvalidTimestamp, err.Error())
	case err != nil:
		return unauthorized(InvalidRequest, "Authorization: "+err.Error())
	case strings.Contains(legacy.DID, "#"):
		return unauthorized(InvalidDID, "the did field must not have a #fragment")
	}

	claimed.legacy = legacy
	claimed.created = legacy.Time
	claimed.nonce = legacy.Nonce

	return claimed.setCaller(legacy.DID+"#"+legacy.Fragment, ViaLegacy)
}

// setCaller takes the caller's DID from a key id of the form DID#fragment.
func (c *claim) setCaller(keyID string, via Via) *Refusal {
	name, fragment, _ := strings.Cut(keyID, "#")

	id, err := did.Parse(name)
	if err != nil {
		return unauthorized(InvalidDID, err.Error())
	}
	if fragment == "" {
		return unauthorized(InvalidRequest, "keyid must be a DID followed by a #fragment")
	}

	c.caller = Caller{DID: id, KeyID: keyID, Via: via}

	return nil
}
