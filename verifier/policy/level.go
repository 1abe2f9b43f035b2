package policy

import (
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/domain"
	"github.com/didwba/didwba/verifier"
)

// defaultLevel is the level of the patterns in Config.Allow.
const defaultLevel = "default"

type level struct {
	name string
	rank int // 0 is the highest
	pool string
	rates
}

// rates are the quotas of a level. A zero rate is no quota.
type rates struct{ perDID, perDomain, perLevel verifier.Rate }

func (p *Policy) addLevel(name string, r rates) *level {
	l := &level{name: name, rank: len(p.levels), pool: "level " + name, rates: r}
	p.levels = append(p.levels, l)
	return l
}

func (l *level) permit(id did.DID) verifier.Permit {
	permit := verifier.Permit{Level: l.name}
	if l.rates == (rates{}) {
		return permit
	}
	permit.Quotas = make([]verifier.Quota, 0, 3)
	if l.perDID.Limit > 0 {
		permit.Quotas = append(permit.Quotas, verifier.Quota{Rate: l.perDID})
	}
	if l.perDomain.Limit > 0 {
		pool := "domain " + domain.Registrable(id.Hostname()) + " at " + l.pool
		permit.Quotas = append(permit.Quotas, verifier.Quota{Pool: pool, Rate: l.perDomain})
	}
	if l.perLevel.Limit > 0 {
		permit.Quotas = append(permit.Quotas, verifier.Quota{Pool: l.pool, Rate: l.perLevel})
	}
	return permit
}
