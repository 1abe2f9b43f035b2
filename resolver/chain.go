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
	// Current is the active document at the end. It is nil after an error.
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

// Follow walks from id through at most 8 successors to an active document. A key of
// the owner must have proved every hop: a chain that is only [ProviderAsserted] or
// [Unverified] fails with [ErrUnproved], and its Hops say what was claimed.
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

// Latest returns the last DID that cached documents lead to from id by proved hops,
// which may be id. It fetches nothing and may be out of date, so it is only a hint.
func (r *Resolver) Latest(id did.DID) did.DID {
	for range maxHops {
		cached, ok := r.cache.GetIfPresent(id)
		if !ok || !cached.endProved {
			break
		}

		next, ok := cached.doc.Successor()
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

// A resolveFunc is [Resolver.Resolve], or a variant of it that fetches more often.
type resolveFunc func(context.Context, did.DID) (*did.Document, error)

func (r *Resolver) follow(ctx context.Context, id did.DID, resolve resolveFunc, copies []*did.Document) (Chain, error) {
	links, end, err := r.walk(ctx, id, resolve, copies)
	if err == nil {
		err = r.remember(ctx, links)
	}

	// One stable path means one origin, so the end decides what the host's word is worth.
	endsAtE1 := err == nil && end.ID().Profile() == did.E1

	chain := Chain{Assurance: Verified}
	for _, passed := range links {
		if passed.Assurance == ProviderAsserted && !endsAtE1 {
			passed.Assurance = Unverified
		}

		chain.Hops = append(chain.Hops, passed.Hop)
		chain.Assurance = weaker(chain.Assurance, passed.Assurance)
	}

	if err != nil {
		chain.Assurance = Unverified
		return chain, err
	}

	for _, hop := range chain.Hops {
		if !hop.Assurance.proved() {
			return chain, &Error{hop.From.URL(), ErrUnproved, fmt.Errorf("the hop is %s", hop.Assurance)}
		}
	}

	chain.Current = end

	return chain, nil
}

// walk returns the links from id, proved or not, and the active document at their end.
func (r *Resolver) walk(
	ctx context.Context, id did.DID, resolve resolveFunc, copies []*did.Document,
) (links []link, end *did.Document, err error) {
	doc, err := resolve(ctx, id)
	if err != nil {
		return nil, nil, err
	}

	for doc.Deactivated() {
		next, err := r.next(doc, links, copies)
		if err != nil {
			return links, nil, err
		}
		links = append(links, next)

		doc, err = resolve(ctx, next.To)
		if err != nil {
			return links, nil, err
		}
		if err := r.checkPredecessor(doc, next.From); err != nil {
			return links, nil, err
		}
	}

	// A copy can be from before the DID's end was known.
	if known, remembered := r.links.GetIfPresent(doc.ID()); remembered {
		return links, nil, conflict(known)
	}

	return links, doc, nil
}

// next returns the link that leaves a deactivated document.
func (r *Resolver) next(doc *did.Document, passed []link, copies []*did.Document) (link, error) {
	id := doc.ID()
	fail := func(kind, cause error) (link, error) { return link{}, &Error{id.URL(), kind, cause} }

	to, superseded := doc.Successor()
	known, remembered := r.links.GetIfPresent(id)

	switch {
	case remembered && known.To != to:
		return link{}, conflict(known)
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

	assurance, err := judge(doc, r.earlier(id, copies))
	if err != nil {
		return fail(ErrProof, err)
	}
	if remembered && !assurance.proved() {
		assurance = known.Assurance // what a key once proved stays proved
	}

	return link{Hop{id, to, assurance}, weak.Make(doc)}, nil
}

func (a Assurance) proved() bool { return a == Verified || a == RecoveryVerified }

// judge says who vouches for a deactivated document. earlier is nil if no active copy is known.
func judge(doc *did.Document, earlier *recovery) (Assurance, error) {
	prover, proved := doc.Prover()
	if !proved {
		return ProviderAsserted, nil
	}

	binding, found := doc.BindingKey()
	if found && doc.VerifyProof(binding.Key) == nil {
		return Verified, nil
	}

	// The document's own list proves nothing: whoever wrote it chose the keys.
	if earlier == nil {
		return Unverified, nil
	}

	for _, method := range earlier.keys {
		if method.ID == prover {
			return RecoveryVerified, doc.VerifyProof(method.Key)
		}
	}

	return Unverified, fmt.Errorf("%w: its key %.200q is neither the binding key nor a recovery key of the earlier copy",
		did.ErrProof, prover)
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
func (r *Resolver) remember(ctx context.Context, links []link) error {
	for _, passed := range links {
		if !passed.Assurance.proved() {
			continue
		}

		known, remembered := r.links.GetIfPresent(passed.From)
		if remembered && known == passed {
			continue
		}

		if err := r.fixSuccessor(ctx, passed.Hop); err != nil {
			return err
		}

		known, _ = r.links.SetIfAbsent(passed.From, passed)
		if known.To != passed.To { // another walk came first
			return conflict(known)
		}
		r.links.Set(passed.From, passed)
	}

	return nil
}

// fixSuccessor puts a proved hop into the history, so that no later document can name another successor.
func (r *Resolver) fixSuccessor(ctx context.Context, hop Hop) error {
	successor := digestOf(hop.To.String())

	_, err := r.history.update(ctx, hop.From, record{}, r.now(), func(known record) (record, error) {
		if known.Successor != 0 && known.Successor != successor {
			return known, errOtherEnding
		}

		known.Deactivated = true
		known.Successor = successor

		return known, nil
	})
	if err != nil {
		return &Error{hop.From.URL(), ErrConflict, err}
	}

	return nil
}

func conflict(known link) error {
	return &Error{known.From.URL(), ErrConflict, fmt.Errorf("it was proved before to be superseded by %s", known.To)}
}
