package verifier

// A restart empties the in-memory store, and Redis can lose its data too. Two rules
// keep a nonce spent even so:
//
//   - A signature dated before the store's last loss gets a challenge.
//   - A signature never passes before its date, unless the journal has its nonce.
//
// Whatever passed before a loss is therefore dated before the loss, or is in the journal.

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/didwba/didwba/verifier/internal/issuer"
)

// maxHold is the longest that a request waits for the date of its signature. A
// signature dated further ahead gets a challenge.
const maxHold = 5 * time.Second

var errDraining = errors.New("the signature is dated ahead, and the next process would not know that it has passed")

// spend uses up the claim's nonce, and counts the request in its quotas.
func (v *Verifier) spend(ctx context.Context, claimed *claim, quotas []Quota) *Refusal {
	hasNonce := claimed.token == nil
	if !hasNonce && len(quotas) == 0 {
		return nil
	}

	// The time is checked again, because resolving may have taken long enough for the
	// store to drop the nonce of an earlier copy of this request.
	now := v.config.Now()
	if refusal := claimed.checkTime(now); refusal != nil {
		return refusal
	}

	charge := Charge{Caller: claimed.caller.DID, Nonce: claimed.nonce, Quotas: quotas, Now: now}
	if !hasNonce {
		return v.charge(ctx, charge)
	}

	if v.config.ServerNonces && !v.issuedRecently(claimed.nonce, now) {
		return v.challenge("this server issues the nonces")
	}
	if !v.storeIsVolatile {
		return v.charge(ctx, charge)
	}

	date, precision := claimed.date()
	charge.Date = date

	if date.Before(v.startedAt.Truncate(precision)) {
		return v.challenge("the signature is dated before this server started, so it could be a replay")
	}
	if date.After(now) {
		return v.spendAhead(ctx, charge)
	}

	return v.charge(ctx, charge)
}

// date returns the date of the signature, and the precision of that date. The answer to
// a challenge is dated by the challenge's nonce, so the caller's clock does not matter.
// The date depends only on signed values, so every process gives a signature the same one.
func (c *claim) date() (date time.Time, precision time.Duration) {
	issued, looksLikeChallenge := issuer.UnverifiedNonceDate(c.nonce)

	// A nonce whose date is far from the signature's own is not from a recent challenge.
	if looksLikeChallenge && issued.Sub(c.created).Abs() <= 2*NonceLifetime {
		return issued, issuer.Precision
	}

	return c.created, time.Second
}

// spendAhead spends the nonce of a signature that is dated in the future.
func (v *Verifier) spendAhead(ctx context.Context, charge Charge) *Refusal {
	_, inMemory := v.config.Store.(*memoryStore)

	// A shared store may go down together with this replica, and then comes back without
	// the nonces in this replica's journal. That does no harm if the signature's date is
	// so near that it has passed by then. For a later date, the journal is no protection.
	dateIsNear := charge.Date.Sub(charge.Now) <= maxHold
	useJournal := v.config.Journal != nil && (inMemory || dateIsNear)

	var refusal *Refusal
	if useJournal {
		refusal = v.chargeAndRecord(ctx, charge)
	} else {
		refusal = v.holdAndCharge(ctx, charge)
	}
	if refusal != nil {
		return refusal
	}

	if inMemory && v.draining.Load() {
		return unavailable(errDraining)
	}

	return nil
}

// holdAndCharge waits for the signature's date, and then spends the nonce. In the
// other order, the store could lose the nonce during the wait.
func (v *Verifier) holdAndCharge(ctx context.Context, charge Charge) *Refusal {
	if refusal := v.hold(ctx, charge.Date); refusal != nil {
		return refusal
	}

	charge.Now = v.config.Now()

	return v.charge(ctx, charge)
}

// chargeAndRecord spends the nonce, and then writes it to the journal. The store is
// asked first, so that a replay costs no write.
func (v *Verifier) chargeAndRecord(ctx context.Context, charge Charge) *Refusal {
	refusal := v.charge(ctx, charge)

	// A request that is past its quota has spent its nonce too.
	nonceIsSpent := refusal == nil || refusal.Code == QuotaExceeded
	if !nonceIsSpent {
		return refusal
	}

	err := v.config.Journal.Record(ctx, SpentNonce{Caller: charge.Caller, Nonce: charge.Nonce, Date: charge.Date})

	switch {
	case refusal != nil: // The request is past its quota, whatever the journal answered.
		return refusal
	case err == nil:
		return nil
	case errors.Is(err, ErrReplay):
		return replayed()
	default:
		v.config.Logger.WarnContext(ctx, "didwba: a signature dated ahead could not be recorded", "cause", err)
		return v.hold(ctx, charge.Date)
	}
}

// hold waits until date, or returns a challenge if date is too far away.
func (v *Verifier) hold(ctx context.Context, date time.Time) *Refusal {
	wait := date.Sub(v.config.Now())
	if wait > maxHold {
		lead := wait.Round(time.Second)
		return v.challenge(fmt.Sprintf("the signature is dated %s ahead of this server's clock", lead))
	}

	// If this process made a new verifier within the signature's second, that verifier
	// would accept the signature again. So the request waits for that second to end too,
	// unless the lead is small enough to be ordinary clock jitter.
	if wait >= time.Second {
		wait += time.Second
	}

	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return unavailable(context.Cause(ctx))
	}
}

// charge passes a charge to the store, and turns the store's error into a refusal.
func (v *Verifier) charge(ctx context.Context, charge Charge) *Refusal {
	err := v.config.Store.Spend(ctx, charge)
	if err == nil {
		return nil
	}

	if exceeded, ok := errors.AsType[*QuotaError](err); ok {
		refusal := refuse(http.StatusTooManyRequests, QuotaExceeded, exceeded.Error())
		refusal.retryAfter = max(exceeded.RetryAfter, time.Second)

		return refusal
	}

	switch {
	case errors.Is(err, ErrReplay):
		return replayed()
	case errors.Is(err, ErrForgotten):
		return v.challenge("the signature is older than this server's record of nonces, so it could be a replay")
	default:
		return unavailable(err)
	}
}

// issuedRecently reports whether nonce is from a challenge of this server that has
// not expired.
func (v *Verifier) issuedRecently(nonce string, now time.Time) bool {
	issued, isGenuine := v.issuer.Load().VerifyNonce(nonce)

	return isGenuine && now.Sub(issued) <= maxAge
}

// challenge asks for a new signature, which only the key's holder can make.
func (v *Verifier) challenge(reason string) *Refusal {
	refusal := unauthorized(InvalidNonce, reason+"; sign again with the challenge's nonce")
	refusal.nonce = v.newNonce()

	return refusal
}

func (v *Verifier) newNonce() string {
	return v.issuer.Load().NewNonce(v.config.Now())
}

func replayed() *Refusal {
	return unauthorized(InvalidNonce, "this nonce has been used; sign each request afresh")
}
