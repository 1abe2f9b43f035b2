package verifier

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/resolver"
)

var errWrongDocument = errors.New("the resolver did not return this DID's document")

// A successorCache is a [Resolver] that knows, with no fetch, the latest DID that it
// has seen in a chain of successors.
type successorCache interface {
	Latest(did.DID) did.DID
}

// resolve returns the document of a DID, unless the DID is deactivated or superseded.
func (v *Verifier) resolve(ctx context.Context, id did.DID) (*did.Document, *Refusal) {
	doc, err := v.config.Resolver.Resolve(ctx, id)
	if refusal := v.checkDocument(id, doc, err); refusal != nil {
		return nil, refusal
	}

	return doc, nil
}

// checkDocument takes the document and the error that a resolver returned for id. It
// returns a refusal unless doc is the active document of id.
func (v *Verifier) checkDocument(id did.DID, doc *did.Document, err error) *Refusal {
	switch {
	case errors.Is(err, resolver.ErrBusy):
		return unavailable(err)
	case errors.Is(err, did.ErrProof), errors.Is(err, did.ErrBinding):
		return unauthorized(InvalidDID, "the document at "+id.URL()+" fails its proof or key binding").because(err)
	case err != nil:
		return noValidDocument(id, err)
	case doc == nil || doc.ID() != id:
		return noValidDocument(id, errWrongDocument)
	}

	if successor, ok := doc.Successor(); ok {
		return v.superseded(id, successor)
	}
	if doc.Deactivated() {
		return unauthorized(InvalidDID, "this DID is deactivated")
	}

	return nil
}

// noValidDocument tells the caller the same for every cause, because the differences
// would let the caller map this server's network.
func noValidDocument(id did.DID, cause error) *Refusal {
	return unauthorized(InvalidDID, "no valid document for this DID could be fetched from "+id.URL()).because(cause)
}

// superseded returns a refusal that names the latest DID that is known here. Anyone
// can claim a superseded DID with no key at all, so the answer must cost no fetch.
func (v *Verifier) superseded(id, successor did.DID) *Refusal {
	refusal := refuse(http.StatusConflict, DIDSuperseded, "this DID has been superseded")
	if !resolver.MaySucceed(id, successor) {
		return refusal.because(fmt.Errorf("the DID is deactivated, and %s cannot be its successor", successor))
	}

	refusal.successor = successor

	if cache, ok := v.config.Resolver.(successorCache); ok {
		latest := cache.Latest(successor)
		if latest != id { // A chain may loop back to its start.
			refusal.successor = latest
		}
	}

	return refusal
}
