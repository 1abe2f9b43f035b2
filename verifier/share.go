package verifier

import (
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/domain"
)

// An owner is whom a part of a shared resource is counted against. One domain can
// make many DIDs, and many honest callers share one domain, so both count.
type owner struct {
	caller did.DID
	domain string
}

func ownerOf(caller did.DID) owner {
	return owner{caller: caller, domain: domain.Registrable(caller.Hostname())}
}

// holdings are the parts of a shared resource that callers and domains have.
// The zero value has none.
type holdings struct {
	byCaller map[did.DID]int64
	byDomain map[string]int64
}

// add counts amount against an owner. A negative amount gives back.
func (h *holdings) add(o owner, amount int64) {
	if h.byCaller == nil {
		h.byCaller = map[did.DID]int64{}
		h.byDomain = map[string]int64{}
	}

	addTo(h.byCaller, o.caller, amount)
	addTo(h.byDomain, o.domain, amount)
}

func addTo[Key comparable](amounts map[Key]int64, key Key, amount int64) {
	amounts[key] += amount
	if amounts[key] == 0 {
		delete(amounts, key)
	}
}

// newcomerFactor lets a domain's callers take their first parts until the domain has
// fifteen sixteenths of what others have left.
const newcomerFactor = 15

// withinShare reports whether a caller and a domain that hold so much may take more,
// if that would leave so much free. A share shrinks as the resource fills, so however
// many take theirs, some is left for the next.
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
