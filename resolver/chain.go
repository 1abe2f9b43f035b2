package resolver

import (
	"context"
	"fmt"

	"github.com/didwba/didwba/did"
)

const maxHops = 8

// A Hop is one change of DID.
type Hop struct {
	From      did.DID   `json:"from"`
	To        did.DID   `json:"to"`
	Assurance Assurance `json:"assurance"`
}

// A Chain leads from a DID to the one that is in force.
type Chain struct {
	// Hops is empty if the DID is itself in force.
	Hops []Hop
	// Current is the active document at the end. It is nil after an error.
	Current *did.Document
	// Assurance is that of the weakest hop, or [Verified] if there are no hops.
	Assurance Assurance
}

// Follow walks from id through at most 8 successors to an active document. A key of the owner must have
// proved every hop. A chain that is only [ProviderAsserted] or [Unverified] fails with [ErrUnproved], and
// its Hops say what was claimed. After any other error, Hops has only the hops that were passed.
//
// A recovery key counts if this resolver saw it in the document while the DID was active. Hops that a key
// proved are remembered, and may never change.
func (r *Resolver) Follow(ctx context.Context, id did.DID) (Chain, error) {
	return r.follow(ctx, id, r.Resolve, nil)
}

// FollowTrusting is [Resolver.Follow] with copies of documents that you trusted while they were active.
// Their recovery keys replace those that the resolver has seen.
func (r *Resolver) FollowTrusting(ctx context.Context, id did.DID, copies ...*did.Document) (Chain, error) {
	return r.follow(ctx, id, r.Resolve, copies)
}

// FollowFresh is [Resolver.Follow] for when a rotation has been reported that the cache may not have
// seen. Before it ends the chain at any DID other than expected, it calls [Resolver.Refresh] on that DID.
// expected may be zero. The chain can still end elsewhere, so compare its end yourself.
func (r *Resolver) FollowFresh(ctx context.Context, id, expected did.DID) (Chain, error) {
	resolve := func(ctx context.Context, id did.DID) (*did.Document, error) {
		if id == expected || r.isCachedAsDeactivated(id) {
			return r.Resolve(ctx, id)
		}

		return r.Refresh(ctx, id)
	}

	return r.follow(ctx, id, resolve, nil)
}

func (r *Resolver) isCachedAsDeactivated(id did.DID) bool {
	cached, ok := r.cache.GetIfPresent(id)

	return ok && cached.doc != nil && cached.doc.Deactivated()
}

// Latest follows id's successors through the cached documents, for as long as a key has proved each hop.
// It returns the last DID that it reaches, which may be id itself. It fetches nothing and may be out of
// date, so its result is only a hint.
func (r *Resolver) Latest(id did.DID) did.DID {
	for range maxHops {
		cached, ok := r.cache.GetIfPresent(id)
		if !ok || !cached.deactivationProved {
			break
		}

		successor, ok := cached.doc.Successor()
		if !ok || !MaySucceed(id, successor) {
			break
		}

		id = successor
	}

	return id
}

// MaySucceed reports whether next can be old's successor, judging by their names alone: both end in a
// key fingerprint, and they differ in nothing else.
func MaySucceed(old, next did.DID) bool {
	stable := old.Stable()
	bothHaveFingerprints := old != stable && next != next.Stable()

	return bothHaveFingerprints && old != next && next.Stable() == stable
}

// A resolveFunc is [Resolver.Resolve], or a variant of it that fetches more often.
type resolveFunc func(context.Context, did.DID) (*did.Document, error)

// follow walks a chain, remembers its proved hops, and refuses it unless all hops are proved.
func (r *Resolver) follow(ctx context.Context, id did.DID, resolve resolveFunc, copies []*did.Document) (Chain, error) {
	hops, current, err := r.walk(ctx, id, resolve, copies)
	if err != nil {
		return brokenChain(hops), err
	}

	if err := r.rememberProved(ctx, hops); err != nil {
		return brokenChain(hops), err
	}

	endsAtE1 := current.ID().Profile() == did.E1
	chain := newChain(hops, endsAtE1)

	for _, hop := range chain.Hops {
		if !hop.Assurance.proved() {
			return chain, newError(hop.From.URL(), ErrUnproved, fmt.Errorf("the hop is %s", hop.Assurance))
		}
	}
	chain.Current = current

	return chain, nil
}

// newChain returns hops with their weakest assurance. A hop that only the host asserts counts as
// [ProviderAsserted] if the chain ends at an active e1 document, and otherwise as [Unverified].
func newChain(hops []checkedHop, endsAtE1 bool) Chain {
	chain := Chain{Assurance: Verified}

	for _, checked := range hops {
		hop := checked.Hop
		if hop.Assurance == ProviderAsserted && !endsAtE1 {
			hop.Assurance = Unverified
		}

		chain.Hops = append(chain.Hops, hop)
		chain.Assurance = weaker(chain.Assurance, hop.Assurance)
	}

	return chain
}

// brokenChain returns the hops that were passed before an error.
func brokenChain(hops []checkedHop) Chain {
	chain := newChain(hops, false)
	chain.Assurance = Unverified

	return chain
}
