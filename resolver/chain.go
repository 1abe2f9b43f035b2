package resolver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"weak"

	"github.com/didwba/didwba/did"
)

const (
	maxHops           = 8
	maxRememberedHops = 10_000
)

// An Assurance says who vouches for a [Chain] or a [Binding].
type Assurance string

// The assurances of a hop, strongest first.
const (
	// Verified means that the old DID's binding key named the successor.
	Verified Assurance = "verified"
	// RecoveryVerified means that a recovery key did, which a copy from before the
	// deactivation lists.
	RecoveryVerified Assurance = "recovery_verified"
	// ProviderAsserted means that no key did: it is the word of the host.
	ProviderAsserted Assurance = "provider_asserted"
	// Unverified is a bare claim.
	Unverified Assurance = "unverified"
)

func weaker(a, b Assurance) Assurance {
	order := []Assurance{Verified, RecoveryVerified, ProviderAsserted, Unverified}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}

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
	// Current is the active document at the end.
	Current *did.Document
	// Assurance is that of the weakest hop, or [Verified] with none.
	Assurance Assurance
}

// A link is a hop with the document that it was judged by. While the cache
// serves that same document, its proof needs no second check.
type link struct {
	Hop
	judged weak.Pointer[did.Document]
}

// Follow walks from id through at most 8 successors to an active document. Check
// the chain's Assurance before you take one DID for the other.
//
// A recovery key counts if this resolver saw it in the document while that was
// active. Hops that a key proved are remembered, and may never change. With an
// error, the chain has only the hops that were passed.
func (r *Resolver) Follow(ctx context.Context, id did.DID) (Chain, error) {
	return r.follow(ctx, id, r.Resolve, nil)
}

// FollowTrusting is [Resolver.Follow] with copies of documents that you trusted
// while they were active. Their recovery keys replace those that r has seen.
func (r *Resolver) FollowTrusting(ctx context.Context, id did.DID, copies ...*did.Document) (Chain, error) {
	return r.follow(ctx, id, r.Resolve, copies)
}

// FollowFresh is [Resolver.Follow] for when there is word of a rotation, which the
// cache may predate. It does a [Resolver.Refresh] before it ends the chain at any
// DID but expected, which may be zero. The chain can still end elsewhere.
func (r *Resolver) FollowFresh(ctx context.Context, id, expected did.DID) (Chain, error) {
	return r.follow(ctx, id, func(ctx context.Context, id did.DID) (*did.Document, error) {
		if doc := r.cached(id); id == expected || doc != nil && doc.Deactivated() {
			return r.Resolve(ctx, id)
		}
		return r.Refresh(ctx, id)
	}, nil)
}

// Latest returns the last DID that cached documents lead to from id, which may be
// id. It fetches nothing and checks no proof, so it is only a hint.
func (r *Resolver) Latest(id did.DID) did.DID {
	for range maxHops {
		doc := r.cached(id)
		if doc == nil {
			break
		}
		next, ok := doc.Successor()
		if !ok || !MaySucceed(id, next) {
			break
		}
		id = next
	}
	return id
}

// MaySucceed reports whether next can be old's successor by their names alone:
// they differ in their key fingerprints and in nothing else.
func MaySucceed(old, next did.DID) bool {
	path := old.Stable()
	return old != next && path == next.Stable() && path != old && path != next
}

func (r *Resolver) cached(id did.DID) *did.Document {
	if e, ok := r.cache.GetIfPresent(id); ok {
		return e.doc
	}
	return nil
}

func (r *Resolver) follow(ctx context.Context, id did.DID, resolve func(context.Context, did.DID) (*did.Document, error), copies []*did.Document) (Chain, error) {
	var links []link
	doc, err := resolve(ctx, id)
	for err == nil {
		var l link
		if l, err = r.next(doc, links, copies); err != nil || l.To.IsZero() {
			break
		}
		links = append(links, l)
		if doc, err = resolve(ctx, l.To); err == nil {
			err = r.checkPredecessor(doc, l.From)
		}
	}
	if err == nil {
		err = r.remember(links)
	}
	chain := Chain{Assurance: Verified}
	for _, l := range links {
		// One stable path means one origin, so the end decides what the host's word is worth.
		if l.Assurance == ProviderAsserted && (err != nil || doc.ID().Profile() != did.E1) {
			l.Assurance = Unverified
		}
		chain.Hops, chain.Assurance = append(chain.Hops, l.Hop), weaker(chain.Assurance, l.Assurance)
	}
	if err != nil {
		return Chain{Hops: chain.Hops, Assurance: Unverified}, err
	}
	chain.Current = doc
	return chain, nil
}

// next returns the link that leaves doc, which is zero if doc is active.
func (r *Resolver) next(doc *did.Document, passed []link, copies []*did.Document) (link, error) {
	id := doc.ID()
	fail := func(kind, cause error) (link, error) { return link{}, &Error{id.URL(), kind, cause} }
	to, superseded := doc.Successor()
	known, remembered := r.links.GetIfPresent(id)
	switch {
	case remembered && known.To != to:
		return link{}, conflict(known)
	case !doc.Deactivated():
		return link{}, nil
	case !superseded:
		return fail(ErrDeactivated, errors.New("it names no successor"))
	case to == id || slices.ContainsFunc(passed, func(l link) bool { return l.From == to }):
		return fail(ErrCycle, fmt.Errorf("it leads back to %s", to))
	case !MaySucceed(id, to):
		return fail(ErrStablePath, fmt.Errorf("it names %s", to))
	case len(passed) == maxHops:
		return fail(ErrTooManyHops, nil)
	case remembered && known.judged.Value() == doc && copies == nil:
		return known, nil
	}
	assurance, err := r.judge(doc, copies)
	if err != nil {
		return fail(ErrProof, err)
	}
	if remembered && !assurance.proved() {
		assurance = known.Assurance // what a key once proved stays proved
	}
	return link{Hop{id, to, assurance}, weak.Make(doc)}, nil
}

func (a Assurance) proved() bool { return a == Verified || a == RecoveryVerified }

// judge says who vouches for a deactivated document.
func (r *Resolver) judge(doc *did.Document, copies []*did.Document) (Assurance, error) {
	prover, proved := doc.Prover()
	if !proved {
		return ProviderAsserted, nil
	}
	if binding, _ := doc.BindingKey(); doc.VerifyProof(binding.Key) == nil {
		return Verified, nil
	}
	// The document's own list proves nothing: whoever wrote it chose the keys.
	earlier := r.earlier(doc.ID(), copies)
	if earlier == nil {
		return Unverified, nil
	}
	for _, m := range earlier.keys {
		if m.ID == prover {
			return RecoveryVerified, doc.VerifyProof(m.Key)
		}
	}
	return Unverified, fmt.Errorf("%w: its key %.200q is neither the binding key nor a recovery key of the earlier copy", did.ErrProof, prover)
}

// A recovery is the recovery keys of a copy from when its DID was active.
type recovery struct{ keys []did.Method }

// recoveryOf returns nil unless doc is active and its binding key proved it. The
// host could have added any key to an unproved k1 document.
func recoveryOf(doc *did.Document) *recovery {
	if id := doc.ID(); doc.Deactivated() || id == id.Stable() {
		return nil
	} else if id.Profile() == did.K1 {
		if _, proved := doc.Prover(); !proved {
			return nil
		}
	}
	return &recovery{slices.Clone(doc.RecoveryKeys())}
}

func (r *recovery) size() (bytes int) {
	if r != nil {
		for _, m := range r.keys {
			bytes += len(m.ID) + 128
		}
	}
	return bytes
}

func (r *Resolver) earlier(id did.DID, copies []*did.Document) *recovery {
	for _, doc := range copies {
		if doc.ID() == id && !doc.Deactivated() {
			return &recovery{doc.RecoveryKeys()}
		}
	}
	if e, ok := r.cache.GetIfPresent(id); ok {
		return e.recovery
	}
	return nil
}

// checkPredecessor refuses a successor that names predecessors, and not this one.
func (r *Resolver) checkPredecessor(doc *did.Document, from did.DID) error {
	if _, passedBefore := r.links.GetIfPresent(from); passedBefore {
		return nil
	}
	var fault error
	for _, name := range doc.AlsoKnownAs() {
		if other, _ := did.Parse(name); other == from {
			return nil
		} else if MaySucceed(other, doc.ID()) {
			fault = &Error{doc.ID().URL(), ErrConflict, fmt.Errorf("its alsoKnownAs names %s, and not %s", other, from)}
		}
	}
	return fault
}

// remember keeps the proved links of a chain that has passed.
func (r *Resolver) remember(links []link) error {
	for _, l := range links {
		if !l.Assurance.proved() {
			continue
		}
		if known, _ := r.links.SetIfAbsent(l.From, l); known.To != l.To { // another walk came first
			return conflict(known)
		} else if known != l {
			r.links.Set(l.From, l)
		}
	}
	return nil
}

func conflict(known link) error {
	return &Error{known.From.URL(), ErrConflict, fmt.Errorf("it was proved before to be superseded by %s", known.To)}
}
