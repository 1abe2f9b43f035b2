package verifier

import (
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/domain"
)

// An owner is the user of a part of a shared resource, such as the replay store or the
// memory for bodies. One domain can make many DIDs, and many honest callers may share
// one domain, so use is counted both by DID and by registrable domain.
type owner struct {
	caller did.DID
	domain string
}

func ownerOf(caller did.DID) owner {
	return owner{caller: caller, domain: domain.Registrable(caller.Hostname())}
}

// holdings records how much of a shared resource each caller and each domain holds.
// The zero value is ready to use.
type holdings struct {
	byCaller map[did.DID]int64
	byDomain map[string]int64
}

// add counts amount against an owner. A negative amount is given back.
func (h *holdings) add(holder owner, amount int64) {
	if h.byCaller == nil {
		h.byCaller = map[did.DID]int64{}
		h.byDomain = map[string]int64{}
	}

	addTo(h.byCaller, holder.caller, amount)
	addTo(h.byDomain, holder.domain, amount)
}

// addTo adds amount to an entry, and deletes the entry if it becomes zero.
func addTo[Key comparable](amounts map[Key]int64, key Key, amount int64) {
	amounts[key] += amount
	if amounts[key] == 0 {
		delete(amounts, key)
	}
}

// newcomerFactor favours callers that hold nothing yet. Such a caller is served until its
// domain holds this many times as much as is free.
const newcomerFactor = 15

// withinShare reports whether a caller may take more of a resource. The arguments are what
// the caller and its domain hold now, and what would be free afterwards.
//
// A domain may hold as much as is left free. Its share thus shrinks as the resource fills,
// and however many domains take theirs, some is left for the next.
func withinShare(callerHolds, domainHolds, leftFree int64) bool {
	switch {
	case leftFree < 0:
		return false
	case callerHolds == 0:
		return domainHolds/newcomerFactor <= leftFree
	default:
		return domainHolds <= leftFree
	}
}
