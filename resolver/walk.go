package resolver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"weak"

	"github.com/didwba/didwba/did"
)

// A checkedHop is a hop with the deactivated document that it was read from. While the cache serves that
// same document, its proof needs no second check.
type checkedHop struct {
	Hop
	source weak.Pointer[did.Document]
}

// walk returns the hops that lead on from id, proved or not, and the active document at their end. With
// an error, it returns the hops so far.
func (r *Resolver) walk(
	ctx context.Context, id did.DID, resolve resolveFunc, copies []*did.Document,
) ([]checkedHop, *did.Document, error) {
	doc, err := resolve(ctx, id)
	if err != nil {
		return nil, nil, err
	}

	var hops []checkedHop
	for doc.Deactivated() {
		hop, err := r.nextHop(doc, hops, copies)
		if err != nil {
			return hops, nil, err
		}
		hops = append(hops, hop)

		doc, err = resolve(ctx, hop.To)
		if err != nil {
			return hops, nil, err
		}
		if err := r.checkPredecessor(doc, hop.From); err != nil {
			return hops, nil, err
		}
	}

	// A DID whose successor has been proved cannot end a chain, even if an active copy of it turns up.
	if proved, ok := r.provedHops.GetIfPresent(doc.ID()); ok {
		return hops, nil, conflictWith(proved.Hop)
	}

	return hops, doc, nil
}

// nextHop checks the hop that leaves a deactivated document. passed holds the hops that led there.
func (r *Resolver) nextHop(doc *did.Document, passed []checkedHop, copies []*did.Document) (checkedHop, error) {
	id := doc.ID()
	successor, _ := doc.Successor()

	proved, provedBefore := r.provedHops.GetIfPresent(id)
	if provedBefore && proved.To != successor {
		return checkedHop{}, conflictWith(proved.Hop)
	}

	if err := checkSuccessor(id, successor, passed); err != nil {
		return checkedHop{}, err
	}

	if provedBefore && proved.source.Value() == doc && copies == nil {
		return proved, nil
	}

	assurance, err := assuranceOf(doc, r.recoveryKeysFor(id, copies))
	if err != nil {
		return checkedHop{}, newError(id.URL(), ErrProof, err)
	}

	// A hop that a key once proved stays proved.
	if provedBefore && !assurance.proved() {
		assurance = proved.Assurance
	}

	hop := Hop{From: id, To: successor, Assurance: assurance}

	return checkedHop{Hop: hop, source: weak.Make(doc)}, nil
}

// checkSuccessor makes the checks that need no proof. It refuses a missing successor, a cycle, a change
// of stable path, and a chain that is too long.
func checkSuccessor(id, successor did.DID, passed []checkedHop) error {
	visited := slices.ContainsFunc(passed, func(hop checkedHop) bool { return hop.From == successor })

	switch {
	case successor.IsZero():
		return newError(id.URL(), ErrDeactivated, errors.New("it names no successor"))
	case successor == id || visited:
		return newError(id.URL(), ErrCycle, fmt.Errorf("it leads back to %s", successor))
	case !MaySucceed(id, successor):
		return newError(id.URL(), ErrStablePath, fmt.Errorf("it names %s", successor))
	case len(passed) == maxHops:
		return newError(id.URL(), ErrTooManyHops, nil)
	default:
		return nil
	}
}

// checkPredecessor refuses a successor's document if its alsoKnownAs names only other predecessors. A hop
// that has been proved before is not checked again.
func (r *Resolver) checkPredecessor(doc *did.Document, predecessor did.DID) error {
	if _, ok := r.provedHops.GetIfPresent(predecessor); ok {
		return nil
	}

	var other did.DID
	for _, name := range doc.AlsoKnownAs() {
		named, err := did.Parse(name)
		if err != nil {
			continue
		}

		if named == predecessor {
			return nil
		}
		if MaySucceed(named, doc.ID()) {
			other = named
		}
	}

	if other.IsZero() {
		return nil
	}

	return newError(doc.ID().URL(), ErrConflict, fmt.Errorf("its alsoKnownAs names %s, and not %s", other, predecessor))
}

// rememberProved keeps the proved hops of a chain that has been walked to its end.
func (r *Resolver) rememberProved(ctx context.Context, hops []checkedHop) error {
	for _, hop := range hops {
		if !hop.Assurance.proved() {
			continue
		}

		known, ok := r.provedHops.GetIfPresent(hop.From)
		if ok && known == hop {
			continue
		}

		if err := r.pinSuccessor(ctx, hop.Hop); err != nil {
			return err
		}

		// A concurrent walk may have proved another successor first.
		known, _ = r.provedHops.SetIfAbsent(hop.From, hop)
		if known.To != hop.To {
			return conflictWith(known.Hop)
		}
		r.provedHops.Set(hop.From, hop)
	}

	return nil
}

// pinSuccessor puts a proved hop into the history, so that no later document can name another successor.
func (r *Resolver) pinSuccessor(ctx context.Context, hop Hop) error {
	successor := digestOf(hop.To.String())
	pin := func(known record) (record, error) { return known.withSuccessor(successor) }

	if _, err := r.history.update(ctx, hop.From, record{}, r.now(), pin); err != nil {
		return newError(hop.From.URL(), ErrConflict, err)
	}

	return nil
}

// conflictWith returns the error for a document that contradicts a proved hop.
func conflictWith(proved Hop) error {
	cause := fmt.Errorf("it was proved before to be superseded by %s", proved.To)

	return newError(proved.From.URL(), ErrConflict, cause)
}
