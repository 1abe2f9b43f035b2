package verifier

// A restart empties the in-memory store, and Redis can be emptied too. Two rules keep
// a nonce spent all the same:
//
//   - A signature dated before the store's last loss gets a challenge.
//   - A signature never passes before its date, unless the journal has its nonce.
//
// So whatever passed before a loss is either dated before it, or in the journal.

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/didwba/didwba/verifier/internal/issuer"
)

// maxHold is the longest lead that a request waits out. A longer one gets a challenge.
const maxHold = 5 * time.Second

var errDraining = errors.New("the signature is dated ahead, and the next process would not know that it has passed")

// processStart is when any earlier process of this server had stopped at the latest.
var processStart = time.Now()

// awaitOwnSecond lets the second end in which this process started. Signatures are
// dated to the second, so the process before may have admitted one of that date.
func awaitOwnSecond(now time.Time) {
	if now.Unix() == processStart.Unix() {
		time.Sleep(now.Truncate(time.Second).Add(time.Second).Sub(now))
	}
}

// useMemoryStore starts an empty store, with the journal's nonces in it.
func (v *Verifier) useMemoryStore() error {
	store := newMemoryStore(maxNonces())
	v.config.Store = store

	if v.config.InsecureSkipRestartCheck {
		return nil
	}

	awaitOwnSecond(v.config.Now())
	now := v.config.Now()
	v.startedAt = now.Truncate(issuer.Precision)
	v.storeIsVolatile = true

	if v.config.Journal == nil {
		return nil
	}

	recorded, err := v.config.Journal.DatedFrom(context.Background(), now.Truncate(time.Second))
	if err != nil {
		return fmt.Errorf("verifier: reading the journal: %w", err)
	}

	for _, spent := range recorded {
		err := store.spendNonce(Charge{Caller: spent.Caller, Nonce: spent.Nonce, Now: now})
		if err != nil && !errors.Is(err, ErrReplay) {
			return fmt.Errorf("verifier: reading the journal: %w", err)
		}
	}

	return nil
}

// Drain tells a verifier with the default store that another process is taking over.
// That process would not learn of a signature dated ahead, so from here on such a
// signature gets a 503. Give Drain to [http.Server.RegisterOnShutdown].
func (v *Verifier) Drain() { v.draining.Store(true) }

// Ready returns nil if the store would take a request, or else why not.
func (v *Verifier) Ready(ctx context.Context) error {
	switch store := v.config.Store.(type) {
	case *memoryStore:
		return store.ready(v.config.Now())
	case interface{ Ping(context.Context) error }:
		return store.Ping(ctx)
	default:
		return nil
	}
}

// date returns the claim's date, and how precise that is. The answer to a challenge is
// dated by the challenge's nonce, so the caller's clock does not count. Only what was
// signed decides, so that every process gives one signature the same date.
func (c *claim) date() (_ time.Time, precision time.Duration) {
	issued, isChallenge := issuer.NonceDate(c.nonce)
	if isChallenge && issued.Sub(c.created).Abs() <= 2*NonceLifetime {
		return issued, issuer.Precision
	}

	return c.created, time.Second
}

// spend uses up the claim's nonce and its part of the quotas.
func (v *Verifier) spend(ctx context.Context, c *claim, quotas []Quota) *Refusal {
	if c.token != nil && len(quotas) == 0 {
		return nil
	}

	// Resolving takes time, in which the first copy's nonce could be forgotten.
	now := v.config.Now()
	if refusal := c.checkTime(now); refusal != nil {
		return refusal
	}

	charge := Charge{Caller: c.caller.DID, Nonce: c.nonce, Quotas: quotas, Now: now}
	if c.token != nil {
		return v.charge(ctx, charge)
	}

	if v.config.ServerNonces && !v.issuedRecently(c.nonce, now) {
		return v.challenge("this server issues the nonces")
	}
	if !v.storeIsVolatile {
		return v.charge(ctx, charge)
	}

	date, precision := c.date()
	charge.Date = date

	switch {
	case date.Before(v.startedAt.Truncate(precision)):
		return v.challenge("the signature is dated before this server started, so it could be a replay")
	case date.After(now):
		return v.spendAhead(ctx, charge)
	default:
		return v.charge(ctx, charge)
	}
}

// spendAhead spends a nonce whose date has not come yet.
func (v *Verifier) spendAhead(ctx context.Context, charge Charge) *Refusal {
	_, inMemory := v.config.Store.(*memoryStore)

	// A replica's journal may go down together with a shared store. A short lead is
	// over before the store is back, and a long one is not.
	mayRecord := v.config.Journal != nil && (inMemory || charge.Date.Sub(charge.Now) <= maxHold)

	var refusal *Refusal
	if mayRecord {
		refusal = v.chargeAndRecord(ctx, charge)
	} else {
		refusal = v.holdAndCharge(ctx, charge)
	}

	if refusal == nil && inMemory && v.draining.Load() {
		return unavailable(errDraining)
	}

	return refusal
}

// holdAndCharge waits first, since the store could lose the nonce during the wait.
func (v *Verifier) holdAndCharge(ctx context.Context, charge Charge) *Refusal {
	if refusal := v.hold(ctx, charge.Date); refusal != nil {
		return refusal
	}

	charge.Now = v.config.Now()

	return v.charge(ctx, charge)
}

// chargeAndRecord asks the store first, so that a replay costs no write.
func (v *Verifier) chargeAndRecord(ctx context.Context, charge Charge) *Refusal {
	refusal := v.charge(ctx, charge)
	if refusal != nil && refusal.Code != QuotaExceeded { // a request past its quota has spent its nonce too
		return refusal
	}

	err := v.config.Journal.Record(ctx, SpentNonce{Caller: charge.Caller, Nonce: charge.Nonce, Date: charge.Date})
	switch {
	case err == nil || refusal != nil:
		return refusal
	case errors.Is(err, ErrReplay):
		return replayed()
	default:
		v.config.Logger.WarnContext(ctx, "didwba: a signature dated ahead could not be recorded", "cause", err)
		return v.hold(ctx, charge.Date)
	}
}

// hold waits until date, or returns a challenge if that is too far off.
func (v *Verifier) hold(ctx context.Context, date time.Time) *Refusal {
	wait := date.Sub(v.config.Now())
	if wait > maxHold {
		return v.challenge(fmt.Sprintf("the signature is dated %s ahead of this server's clock", wait.Round(time.Second)))
	}

	// A verifier that this process makes within the signature's second would take it for
	// fresh. That second is waited out too, except for a lead that is mere jitter.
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

// charge turns the store's answer into the caller's.
func (v *Verifier) charge(ctx context.Context, charge Charge) *Refusal {
	err := v.config.Store.Spend(ctx, charge)
	if err == nil {
		return nil
	}

	if over, ok := errors.AsType[*QuotaError](err); ok {
		refusal := refuse(http.StatusTooManyRequests, QuotaExceeded, over.Error())
		refusal.retryAfter = max(over.RetryAfter, time.Second)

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

func (v *Verifier) issuedRecently(nonce string, now time.Time) bool {
	issued, ours := v.issuer.Load().NonceTime(nonce)
	return ours && now.Sub(issued) <= maxAge
}

// challenge asks for a new signature, which only the key's holder can make.
func (v *Verifier) challenge(why string) *Refusal {
	refusal := unauthorized(InvalidNonce, why+"; sign again with the challenge's nonce")
	refusal.nonce = v.issuer.Load().Nonce(v.config.Now())

	return refusal
}

func replayed() *Refusal {
	return unauthorized(InvalidNonce, "this nonce has been used; sign each request afresh")
}
