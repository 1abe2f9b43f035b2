package verifier

import (
	"context"
	"errors"
	"time"

	"github.com/didwba/didwba/did"
)

// NonceLifetime is how long a [Store] must remember a nonce: longer than any
// one signature can be valid.
const NonceLifetime = maxAge + maxLead + time.Second

// A Store keeps what requests use up. It must be safe for concurrent use.
//
// A store that can lose nonces, as Redis can, must be a [VolatileStore]. If a store
// has a method Ping(context.Context) error, [Verifier.Ready] calls it.
type Store interface {
	// Spend records the nonce, or returns [ErrReplay] and changes nothing. It then
	// counts the request in every quota, or returns a [*QuotaError] and counts it in
	// none; the nonce stays spent, so a refused request cannot be replayed later.
	// Any other error refuses the request with a 503. A live nonce is never forgotten.
	Spend(context.Context, Charge) error
}

// A VolatileStore is a [Store] that can lose nonces, and knows when it last did. Its
// Spend returns [ErrForgotten] for a [Charge.Date] before that time.
type VolatileStore interface {
	Store
	// RestoreFrom names a journal. After each loss, the store takes from it the
	// nonces that are dated after the loss. [New] calls it.
	RestoreFrom(Journal)
}

// A Charge is what one admitted request uses up.
type Charge struct {
	Caller did.DID
	// Nonce is empty for a request with a token.
	Nonce string
	// Date is the earliest time at which the nonce can have passed before, unless a
	// [Journal] has it. If it is zero, a loss makes no difference.
	Date   time.Time
	Quotas []Quota
	Now    time.Time
}

var (
	// ErrReplay means that the caller has used the nonce before.
	ErrReplay = errors.New("the nonce has been used")
	// ErrForgotten means that the store cannot tell whether the nonce has been used.
	// The caller gets a challenge.
	ErrForgotten = errors.New("the signature is older than what the store remembers")
)

// A Journal keeps the nonces of signatures that are dated ahead of the clock, in a
// place that outlasts a restart. It must be safe for concurrent use.
type Journal interface {
	// Record returns once the nonce is durable, or [ErrReplay] if it is there already.
	// The nonce may be dropped half a minute after its date.
	Record(context.Context, SpentNonce) error
	// DatedFrom returns the nonces whose date is not before a time.
	DatedFrom(context.Context, time.Time) ([]SpentNonce, error)
}

// A SpentNonce is an entry in a [Journal]. Its fields are those of a [Charge].
type SpentNonce struct {
	Caller did.DID
	Nonce  string
	Date   time.Time
}
