package policy

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/resolver"
)

// A Follower follows chains of successors, as a [*resolver.Resolver] does.
type Follower interface {
	FollowFresh(ctx context.Context, id, expected did.DID) (resolver.Chain, error)
}

// successors holds what a policy needs to pass a level from a listed DID to its successor.
type successors struct {
	follower Follower
	// byPath has the listed DIDs by their canonical stable path, in the order listed.
	byPath map[string][]predecessor
}

// A predecessor is a listed DID that ends in a key fingerprint, and so can have a successor.
type predecessor struct {
	lastSegment string // the fingerprint, with the colon before it
	pattern     *pattern
}

// newSuccessors uses a default resolver if follower is nil.
func newSuccessors(follower Follower) *successors {
	if follower == nil {
		follower = resolver.New(resolver.Config{})
	}

	return &successors{follower: follower, byPath: map[string][]predecessor{}}
}

// add records a pattern, if the pattern is one DID with a key fingerprint.
func (s *successors) add(key patternKey, listed *pattern) {
	if key.scope != oneDID {
		return
	}

	id, _ := did.Parse(key.name) // The name was made from a valid DID.
	if id == id.Stable() {
		return
	}

	path := id.Stable().String()
	s.byPath[path] = append(s.byPath[path], predecessor{lastSegment: key.name[len(path):], pattern: listed})
}

// predecessors returns the listed DIDs on a caller's stable path, unless the caller is listed
// itself. The caller's document is not consulted, so only someone who can publish on such a
// path can cause a fetch.
func (p *Policy) predecessors(id did.DID) []predecessor {
	if p.successors == nil || id == id.Stable() {
		return nil
	}

	name := canonical(id)
	if p.allowed.byScope[oneDID][name] != nil {
		return nil
	}

	stablePath := name[:strings.LastIndexByte(name, ':')]

	return p.successors.byPath[stablePath]
}

// inherit returns the pattern of the nearest listed DID from which a verified chain leads
// to id. If there is none, the error says why each chain failed. Both results are nil if
// id has no listed predecessor.
func (p *Policy) inherit(ctx context.Context, id did.DID) (*pattern, error) {
	var (
		nearest     *pattern
		nearestHops int
		faults      error
	)

	for _, listed := range p.predecessors(id) {
		hops, err := p.successors.countHops(ctx, listed, id)
		if err != nil {
			faults = errors.Join(faults, fmt.Errorf("it does not inherit from %s: %w", listed.pattern.text, err))
			continue
		}

		if nearest == nil || hops < nearestHops {
			nearest = listed.pattern
			nearestHops = hops
		}
	}

	if nearest == nil {
		return nil, faults
	}

	return nearest, nil
}

// countHops returns the length of the verified chain from a listed DID to id.
//
// A chain that rests on a recovery key does not count. Whether such a key is known depends
// on what this process happened to cache, and the host can bring back a removed key by
// serving an old document.
func (s *successors) countHops(ctx context.Context, listed predecessor, id did.DID) (int, error) {
	// A chain keeps one spelling of the host, so the caller's spelling is the one to fetch.
	start, _ := did.Parse(id.Stable().String() + listed.lastSegment) // Both parts are from valid DIDs.

	chain, err := s.follower.FollowFresh(ctx, start, id)
	if err != nil {
		return 0, err
	}

	if chain.Current.ID() != id {
		return 0, fmt.Errorf("its chain ends at %s", chain.Current.ID())
	}
	if chain.Assurance != resolver.Verified {
		return 0, fmt.Errorf("its chain is %s, not %s", chain.Assurance, resolver.Verified)
	}

	return len(chain.Hops), nil
}
