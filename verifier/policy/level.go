package policy

import (
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/domain"
	"github.com/didwba/didwba/verifier"
)

// defaultLevel is the level of the patterns in [Config.Allow].
const defaultLevel = "default"

// A level is a named class of callers, with its quotas.
type level struct {
	name  string
	rank  int    // 0 is the highest
	pool  string // the name of the quota pool that all callers of the level share
	rates rates
}

// rates holds the quotas of a level. A zero rate means no quota.
type rates struct {
	perDID    verifier.Rate
	perDomain verifier.Rate
	perLevel  verifier.Rate
}

// Levels returns the names of the levels, highest first.
func (p *Policy) Levels() []string {
	names := make([]string, len(p.levels))
	for i, level := range p.levels {
		names[i] = level.name
	}

	return names
}

// addLevel adds a level below all others.
func (p *Policy) addLevel(name string, quotas rates) *level {
	added := &level{name: name, rank: len(p.levels), pool: "level " + name, rates: quotas}
	p.levels = append(p.levels, added)

	return added
}

// levelNamed returns the level with this name, or nil.
func (p *Policy) levelNamed(name string) *level {
	for _, level := range p.levels {
		if level.name == name {
			return level
		}
	}

	return nil
}

func (l *level) outranks(other *level) bool {
	return l.rank < other.rank
}

// permit returns the terms on which a caller of this level is admitted.
func (l *level) permit(id did.DID) verifier.Permit {
	if l.rates == (rates{}) {
		return verifier.Permit{Level: l.name}
	}

	quotas := make([]verifier.Quota, 0, 3)

	if l.rates.perDID.Limit > 0 {
		quotas = append(quotas, verifier.Quota{Rate: l.rates.perDID})
	}

	if l.rates.perDomain.Limit > 0 {
		pool := "domain " + domain.Registrable(id.Hostname()) + " at " + l.pool
		quotas = append(quotas, verifier.Quota{Pool: pool, Rate: l.rates.perDomain})
	}

	if l.rates.perLevel.Limit > 0 {
		quotas = append(quotas, verifier.Quota{Pool: l.pool, Rate: l.rates.perLevel})
	}

	return verifier.Permit{Level: l.name, Quotas: quotas}
}
