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

// A claim is what a request says about itself, before any of it is believed.
type claim struct {
	caller  Caller
	origin  wire.Origin
	created time.Time
	nonce   string
	message wire.Message

	signature wire.Signature // for ViaSignature
	legacy    *wire.Legacy   // for ViaLegacy
	token     *issuer.Token  // for ViaToken

	key  did.PublicKey // set once the claim is proved
	body *heldBody     // set once it is admitted, if it has one
}

func (v *Verifier) readClaim(r *http.Request, c *claim) *Refusal {
	host := cmp.Or(r.Host, r.URL.Host)
	var ok bool
	if c.origin, ok = wire.MatchOrigin(v.origins, host, r.TLS != nil); !ok {
		return unauthorized(InvalidRequest, fmt.Sprintf("this server does not answer for the host %.100q; send to and sign for %s", host, v.origins[0]))
	}
	c.message = wire.Message{Method: r.Method, Scheme: c.origin.Scheme, Host: host, URI: wire.RequestTarget(r), Header: r.Header}
	if r.Header[wire.HeaderSignatureInput] != nil || r.Header[wire.HeaderSignature] != nil {
		return v.readSignature(r, c)
	}
	authorization := r.Header.Get(wire.HeaderAuthorization)
	if _, ok := wire.CutScheme(authorization, wire.Scheme); ok {
		return v.readLegacy(authorization, c)
	}
	if token, ok := wire.CutScheme(authorization, "Bearer"); ok {
		return v.readToken(token, c)
	}
	return unauthorized(InvalidRequest, "the request is not signed")
}

func (v *Verifier) readSignature(r *http.Request, c *claim) *Refusal {
	var err error
	if c.signature, err = wire.ParseSignature(r.Header); err != nil {
		return unauthorized(InvalidRequest, err.Error())
	}
	s := &c.signature
	switch {
	case !s.Covers(wire.Method) || !s.Covers(wire.TargetURI):
		return unauthorized(InvalidRequest, "the signature must cover @method and @target-uri")
	case r.ContentLength > 0 && !s.Covers(wire.ContentDigest):
		return uncoveredBody()
	case s.Covers(wire.ContentDigest) && r.Header[wire.HeaderContentDigest] == nil:
		return unauthorized(InvalidRequest, "the signature covers content-digest, but that header is missing")
	case s.Nonce == "":
		return unauthorized(InvalidNonce, "the signature must have a nonce")
	case r.ContentLength > v.config.MaxBodySize:
		return v.tooLarge()
	}
	c.created, c.nonce = unix(s.Created), s.Nonce
	return c.setCaller(s.KeyID, ViaSignature)
}

func (v *Verifier) readLegacy(header string, c *claim) *Refusal {
	if !v.config.AllowLegacy {
		return unauthorized(InvalidRequest, "the legacy DIDWba header is not accepted here; send an RFC 9421 signature")
	}
	var err error
	if c.legacy, err = wire.ParseLegacy(header); errors.Is(err, wire.ErrLegacyTimestamp) {
		return unauthorized(InvalidTimestamp, err.Error())
	} else if err != nil {
		return unauthorized(InvalidRequest, "Authorization: "+err.Error())
	}
	if strings.Contains(c.legacy.DID, "#") {
		return unauthorized(InvalidDID, "the did field must not have a #fragment")
	}
	c.created, c.nonce = c.legacy.Time, c.legacy.Nonce
	return c.setCaller(c.legacy.DID+"#"+c.legacy.Fragment, ViaLegacy)
}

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

// unix keeps a hostile 15-digit time within what time.Time can subtract.
func unix(seconds int64) time.Time { return time.Unix(min(max(seconds, 0), 1<<33), 0) }
