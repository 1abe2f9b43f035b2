package verifier

import (
	"fmt"
	"net/http"
	"time"
)

const (
	// maxAge is how old a signature may be.
	maxAge = 300 * time.Second
	// maxLead is how far in the future a signature may be dated.
	maxLead = 60 * time.Second
)

// runChecks is the list of all checks of one request. The steps have the numbers
// that they have under "Order of checks" in docs/security.md. Each step records in
// claimed what it has learnt.
func (v *Verifier) runChecks(r *http.Request, claimed *claim) (*http.Request, *Refusal) {
	ctx := r.Context()

	// 1. The host is a configured origin, and the headers parse and cover the request.
	if refusal := v.readClaim(r, claimed); refusal != nil {
		return nil, refusal
	}

	// 2. The signature's time is within the window, or the token has not expired.
	if refusal := claimed.checkTime(v.config.Now()); refusal != nil {
		return nil, refusal
	}

	// 3. Some rule could admit the DID. Nothing has been fetched so far.
	if refusal := v.screen(claimed.caller.DID); refusal != nil {
		return nil, refusal
	}

	// 4. The DID resolves to a valid, active document.
	doc, refusal := v.resolve(ctx, claimed.caller.DID)
	if refusal != nil {
		return nil, refusal
	}

	// 5 and 6. The document lists the key for authentication, and the signature matches.
	if refusal := v.authenticate(ctx, claimed, doc); refusal != nil {
		return nil, refusal
	}

	// 7. The authorizer admits the caller to this route.
	permit, refusal := v.authorize(claimed.caller, r)
	if refusal != nil {
		return nil, refusal
	}
	claimed.caller.Level = permit.Level

	// 8. The nonce is new, and no quota is used up.
	if refusal := v.spend(ctx, claimed, permit.Quotas); refusal != nil {
		return nil, refusal
	}

	// 9. The body matches its digest. Tokens and the legacy header cover no body.
	checksBody := claimed.caller.Via == ViaSignature && !v.config.InsecureSkipBody
	verified := r.WithContext(newAdmission(ctx, claimed, checksBody))
	if checksBody {
		if refusal := v.checkBody(verified, claimed); refusal != nil {
			return nil, refusal
		}
	}

	return verified, nil
}

// checkTime refuses a credential that is not valid at the time now.
func (c *claim) checkTime(now time.Time) *Refusal {
	if c.token != nil {
		return c.checkTokenExpiry(now)
	}

	now = now.Truncate(time.Second) // A signature's own times are no more precise.
	age := now.Sub(c.created)

	var fault string
	switch {
	case age > maxAge:
		fault = fmt.Sprintf("the signature is %s old, and the limit is %s", age, maxAge)
	case age < -maxLead:
		fault = fmt.Sprintf("the signature is dated %s ahead, and the limit is %s", age.Abs(), maxLead)
	case c.signature.HasExpires && c.signature.Expires < now.Unix():
		fault = fmt.Sprintf("the signature expired %s ago", now.Sub(clampedUnixTime(c.signature.Expires)))
	default:
		return nil
	}

	return unauthorized(InvalidTimestamp, fault+"; this server's clock says "+now.UTC().Format(time.RFC3339))
}

// clampedUnixTime converts a time from a header. A sender can write 15 digits there,
// which would overflow the result of subtracting two times.
func clampedUnixTime(seconds int64) time.Time {
	const latest = 1 << 33 // in the year 2242

	return time.Unix(min(max(seconds, 0), latest), 0)
}
