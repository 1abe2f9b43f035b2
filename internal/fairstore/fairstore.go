// Package fairstore keeps values for many owners in buckets of a fixed size. Use a [Memory], or for a fleet a
// redisstore.Store, which has the same methods.
//
// A full bucket finds the domain that has the most in it, then that domain's owner who has the most, and drops that
// owner's oldest value. Domains come first because one domain can make any number of DIDs.
package fairstore

import (
	"errors"
	"strings"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/domain"
)

// ErrNoRoom is the error for a value that is larger than its owner's share of a full bucket.
var ErrNoRoom = errors.New("the value is larger than its owner's share of the bucket")

// ID returns the id of an owner's value. The owner is a DID, or empty.
func ID(name, owner string) string {
	return name + " " + owner
}

// Size is what a value counts for in a bucket. The owner's DID counts too, since the owner chooses its length.
func Size(owner string, value []byte) int {
	return max(len(owner)+len(value), 1)
}

// Owner returns the owner of an [ID], and the owner's registrable domain. Both are empty if the id names no DID, so
// all such ids have one share between them.
func Owner(id string) (owner, registrable string) {
	_, owner, _ = strings.Cut(id, " ")

	parsed, err := did.Parse(owner)
	if err != nil {
		return "", ""
	}

	return owner, domain.Registrable(parsed.Hostname())
}
