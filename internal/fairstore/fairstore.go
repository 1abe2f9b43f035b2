// Package fairstore keeps values for many owners in a fixed amount of memory. Use a [Memory], or
// for a fleet a redisstore.Store, which has the same methods.
//
// A full shelf drops the oldest value of the owner who has the most, in the domain that has the
// most. One domain can make any number of DIDs, so owners alone would be no fair share.
package fairstore

import (
	"errors"
	"strings"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/domain"
)

// ErrNoRoom is the error for a value that is larger than its owner's share of a full shelf.
var ErrNoRoom = errors.New("the value is larger than its owner's share of the shelf")

// ID returns the id of an owner's value. The owner is a DID, or empty.
func ID(name, owner string) string { return name + " " + owner }

// Size is what a value counts for on a shelf. Its owner chooses how long a DID to have.
func Size(owner string, value []byte) int { return max(len(owner)+len(value), 1) }

// Owner returns the owner of an [ID], and the domain that was registered for it. Ids that name
// no DID have one owner between them.
func Owner(id string) (owner, registered string) {
	_, text, _ := strings.Cut(id, " ")

	parsed, err := did.Parse(text)
	if err != nil {
		return "", ""
	}

	return text, domain.Registrable(parsed.Hostname())
}
