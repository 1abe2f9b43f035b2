package verifier

import (
	"context"
	"errors"
	"time"

	"github.com/didwba/didwba/did"
)

// NonceLifetime is how long a [Store] must remember a nonce. It is longer than any
// one signature can be valid.
const NonceLifetime = maxAge + maxLead + time.Second

// A Store records spent nonces and counts requests in quotas. It must be safe for
// concurrent use.
//
// A store that can lose nonces, as Redis can, must be a [VolatileStore]. If a store
// has a method Ping(context.Context) error, [Verifier.Ready] calls that method.
type Store interface {
	// Spend first records the nonce, or returns [ErrReplay] and changes nothing.
	// It then counts the request in every quota, or returns a [*QuotaError] and counts
	// the request in none. The nonce stays spent after a QuotaError, so that a refused
	// request cannot be replayed later.
	//
	// Any other error refuses the request with a 503. A full store must return such an
	// error, and never evict a nonce that is younger than [NonceLifetime].
	Spend(context.Context, Charge) error
}

// A pinger is a [Store] that can report whether it is reachable.
type pinger interface {
	Ping(context.Context) error
}

// A VolatileStore is a [Store] that can lose nonces, and knows when it last did. Its
// Spend returns [ErrForgotten] for a [Charge.Date] before that time.
type VolatileStore interface {
	Store
	// RestoreFrom gives the store a journal. After each loss, the store takes from the
	// journal the nonces that are dated after the loss. [New] calls RestoreFrom.
	RestoreFrom(Journal)
}

// A Charge is what one admitted request uses up: its nonce, and a place in each quota.
type Charge struct {
	Caller did.DID
	// Nonce is empty for a request with a token.
	Nonce string
	// Date is the earliest time at which a request with this nonce can have been
	// admitted, unless a [Journal] has the nonce. If Date is zero, the store does not
	// compare it with the time of its last loss.
	Date   time.Time
	Quotas []Quota
	// Now is the time by the verifier's clock.
	Now time.Time
}

var (
	// ErrReplay means that the caller has used the nonce before.
	ErrReplay = errors.New("the nonce has been used")
	// ErrForgotten means that the store cannot tell whether the nonce has been used.
	// The caller gets a challenge.
	ErrForgotten = errors.New("the signature is older than what the store remembers")
)

// A Journal keeps the nonces of signatures that are dated in the future, in a place
// that outlasts a restart. It must be safe for concurrent use.
type Journal interface {
	// Record returns once the nonce is durable, or returns [ErrReplay] if the journal
	// has the nonce already. A nonce may be dropped half a minute after its date.
	Record(context.Context, SpentNonce) error
	// DatedFrom returns the nonces that are dated at the given time or later.
	DatedFrom(context.Context, time.Time) ([]SpentNonce, error)
}

// A SpentNonce is an entry in a [Journal]. Its fields are those of a [Charge].
type SpentNonce struct {
	Caller did.DID
	Nonce  string
	Date   time.Time
}
