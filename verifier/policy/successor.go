package policy

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/resolver"
)

// A Follower walks chains of successors, as a [*resolver.Resolver] does.
type Follower interface {
	FollowFresh(ctx context.Context, id, expected did.DID) (resolver.Chain, error)
}

// A lineage finds the listed DIDs that a caller may have succeeded.
type lineage struct {
	follower Follower
	byPath   map[string][]predecessor // by canonical stable path, in the order listed
}

type predecessor struct {
	segment string // the last, with its colon
	*entry
}

// add takes note of a pattern, if that is one DID with a key fingerprint.
func (l *lineage) add(k key, e *entry) {
	if l == nil || k.scope != oneDID {
		return
	}
	if id, _ := did.Parse(k.name); id != id.Stable() {
		path := id.Stable().String()
		l.byPath[path] = append(l.byPath[path], predecessor{k.name[len(path):], e})
	}
}

// predecessors returns the listed DIDs on a caller's stable path, unless it is
// listed itself. Nothing that the caller's document says is asked, so whoever
// cannot publish on such a path causes no fetch.
func (p *Policy) predecessors(id did.DID, name string) []predecessor {
	if p.lineage == nil || id == id.Stable() || p.allowed.by[oneDID][name] != nil {
		return nil
	}
	return p.lineage.byPath[name[:strings.LastIndexByte(name, ':')]]
}

// inherit returns the pattern of the nearest listed DID from which a verified
// chain leads to id, or else why there is none.
//
// A recovery key does not count. Whether it is known depends on what this process
// happened to cache, and the host can bring back a removed one with an old document.
func (l *lineage) inherit(ctx context.Context, id did.DID, listed []predecessor) (*entry, error) {
	var nearest *entry
	var hops int
	var faults error
	for _, p := range listed {
		// A chain keeps one spelling of the host, so the caller's is the one to fetch.
		old, _ := did.Parse(id.Stable().String() + p.segment)
		chain, err := l.follower.FollowFresh(ctx, old, id)
		switch {
		case err != nil:
		case chain.Current.ID() != id:
			err = fmt.Errorf("its chain ends at %s", chain.Current.ID())
		case chain.Assurance != resolver.Verified:
			err = fmt.Errorf("its chain is %s, not %s", chain.Assurance, resolver.Verified)
		case nearest == nil || len(chain.Hops) < hops:
			nearest, hops = p.entry, len(chain.Hops)
		}
		if err != nil {
			faults = errors.Join(faults, fmt.Errorf("it does not inherit from %s: %w", p.text, err))
		}
	}
	if nearest == nil {
		return nil, faults
	}
	return nearest, nil
}
