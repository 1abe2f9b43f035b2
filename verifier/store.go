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
type Store interface {
	// Spend records the nonce, or returns [ErrReplay] and changes nothing. It then
	// counts the request in every quota, or returns a [*QuotaError] and counts it in
	// none; the nonce stays spent, so a refused request cannot be replayed later.
	// Any other error refuses the request with a 503. A live nonce is never forgotten.
	Spend(context.Context, Charge) error
}

// A Charge is what one admitted request uses up.
type Charge struct {
	Caller did.DID
	// Nonce is empty for a request with a token.
	Nonce  string
	Quotas []Quota
	Now    time.Time
}

// ErrReplay means that the caller has used the nonce before.
var ErrReplay = errors.New("the nonce has been used")
