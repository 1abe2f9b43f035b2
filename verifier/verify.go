package verifier

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/resolver"
)

// Verify is [Verifier.Middleware] for a server that writes its own answers. It
// returns a copy of r with the caller in its context and the checked body in
// place, or else a refusal. It spends the request's nonce, so it passes once.
// A request to an open route comes back as it is, with no caller.
//
// A body counts against the memory that [Config.MaxBodySize] describes until it
// has been read or r's context ends.
func (v *Verifier) Verify(r *http.Request) (*http.Request, *Refusal) {
	var c claim
	verified, refusal := v.judge(r, &c)
	if c.body.large() {
		context.AfterFunc(r.Context(), c.body.release)
	}
	return verified, refusal
}

// judge leaves an admitted request's c.body for its caller to release.
func (v *Verifier) judge(r *http.Request, c *claim) (*http.Request, *Refusal) {
	if v.config.Open != nil && v.config.Open(r) {
		return r, nil
	}
	verified, refusal := v.verify(r, c)
	if refusal != nil {
		c.body.release()
		refusal.Claimed, refusal.realm = c.caller, v.origins[0].Hostname()
		if c.origin.Host != "" {
			refusal.realm = c.origin.Hostname()
		}
		if v.config.ServerNonces && refusal.Status == http.StatusUnauthorized && refusal.nonce == "" {
			refusal.nonce = v.issuer.Load().Nonce(v.config.Now())
		}
	}
	return verified, refusal
}

func (v *Verifier) verify(r *http.Request, c *claim) (*http.Request, *Refusal) {
	ctx := r.Context()

	if refusal := v.readClaim(r, c); refusal != nil {
		return nil, refusal
	}
	if refusal := c.checkTime(v.config.Now()); refusal != nil {
		return nil, refusal
	}
	if refusal := v.screen(c.caller.DID); refusal != nil {
		return nil, refusal
	}
	if refusal := v.authenticate(ctx, c); refusal != nil {
		return nil, refusal
	}

	permit, refusal := v.authorize(c.caller, r)
	if refusal != nil {
		return nil, refusal
	}
	c.caller.Level = permit.Level

	if refusal := v.spend(ctx, c, permit.Quotas); refusal != nil {
		return nil, refusal
	}

	admitted := &admission{c.caller, c.origin, c.key}
	admitted.caller.BodyChecked = c.caller.Via == ViaSignature && !v.config.InsecureSkipBody
	verified := r.WithContext(context.WithValue(ctx, admissionKey{}, admitted))

	if admitted.caller.BodyChecked {
		if refusal := v.checkBody(verified, c); refusal != nil {
			return nil, refusal
		}
	}

	return verified, nil
}

func (v *Verifier) authorize(caller Caller, r *http.Request) (Permit, *Refusal) {
	permit, err := v.config.Authorize(caller, r)

	switch {
	case err == nil:
		return permit, nil
	case errors.Is(err, resolver.ErrBusy): // a policy could not follow a chain
		return Permit{}, unavailable(err)
	default:
		const detail = "the caller is authenticated, but this server's policy does not allow its DID this request"
		return Permit{}, refuse(http.StatusForbidden, ForbiddenDID, detail).because(err)
	}
}

func (c *claim) checkTime(now time.Time) *Refusal {
	if c.token != nil {
		if now.Before(c.token.Expires) {
			return nil
		}
		return unauthorized(InvalidAccessToken, "the token has expired; sign the request")
	}
	now = now.Truncate(time.Second) // as precise as a signature's own times
	var fault string
	switch age := now.Sub(c.created); {
	case age > maxAge:
		fault = fmt.Sprintf("the signature is %s old, and the limit is %s", age, maxAge)
	case age < -maxLead:
		fault = fmt.Sprintf("the signature is dated %s ahead, and the limit is %s", age.Abs(), maxLead)
	case c.signature.HasExpires && c.signature.Expires < now.Unix():
		fault = fmt.Sprintf("the signature expired %s ago", now.Sub(unix(c.signature.Expires)))
	default:
		return nil
	}
	return unauthorized(InvalidTimestamp, fault+"; this server's clock says "+now.UTC().Format(time.RFC3339))
}

// authenticate checks the claim against the caller's document, and against a
// fresh copy if that fails: the key may be newer than the cache.
func (v *Verifier) authenticate(ctx context.Context, c *claim) *Refusal {
	id := c.caller.DID
	doc, err := v.config.Resolver.Resolve(ctx, id)
	if refusal := v.checkDocument(id, doc, err); refusal != nil {
		return refusal
	}
	refusal := c.checkKey(doc)
	source, canRefresh := v.config.Resolver.(refresher)
	if refusal == nil || !canRefresh {
		return refusal
	}
	fresh, err := source.Refresh(ctx, id)
	if fresh == doc {
		return refusal
	}
	if refusal := v.checkDocument(id, fresh, err); refusal != nil {
		return refusal
	}
	return c.checkKey(fresh)
}

func (v *Verifier) checkDocument(id did.DID, doc *did.Document, err error) *Refusal {
	switch {
	case errors.Is(err, resolver.ErrBusy):
		return unavailable(err)
	case errors.Is(err, did.ErrProof), errors.Is(err, did.ErrBinding):
		return unauthorized(InvalidDID, "the document at "+id.URL()+" fails its proof or key binding").because(err)
	case err == nil && (doc == nil || doc.ID() != id):
		err = errors.New("the resolver did not return this DID's document")
	}
	if err != nil {
		// One text for every cause: the difference would map this server's network.
		return unauthorized(InvalidDID, "no valid document for this DID could be fetched from "+id.URL()).because(err)
	}
	if successor, ok := doc.Successor(); ok {
		return v.superseded(id, successor)
	}
	if doc.Deactivated() {
		return unauthorized(InvalidDID, "this DID is deactivated")
	}
	return nil
}

// superseded names the latest DID that is known here. Anyone can claim a
// deactivated DID with no key at all, so the answer must cost no further fetch.
func (v *Verifier) superseded(id, successor did.DID) *Refusal {
	refusal := refuse(http.StatusConflict, DIDSuperseded, "this DID has been superseded")
	if !resolver.MaySucceed(id, successor) {
		return refusal.because(fmt.Errorf("the DID is deactivated, and %s cannot be its successor", successor))
	}
	refusal.successor = successor
	if cache, ok := v.config.Resolver.(interface{ Latest(did.DID) did.DID }); ok {
		if latest := cache.Latest(successor); latest != id {
			refusal.successor = latest
		}
	}
	return refusal
}
