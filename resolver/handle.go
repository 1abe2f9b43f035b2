package resolver

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/didwba/didwba/did"
)

// The assurances of a handle, strongest first. Below them is [Unverified].
const (
	// ExactHandle means that the document points to this very handle's record. Demand it wherever the
	// name itself matters.
	ExactHandle Assurance = "exact-handle"
	// ProviderConfirmed means that the domain confirms that the DID has some handle there.
	ProviderConfirmed Assurance = "provider-confirmed"
	// DomainOnly means that a did:web document points to the handle's domain. Nothing more is checked
	// for that method.
	DomainOnly Assurance = "domain-only"
)

// A Binding is a handle's record, with the document that the record leads to.
type Binding struct {
	did.HandleRecord
	Document  *did.Document
	Assurance Assurance
}

// ResolveHandle fetches a handle's record, and checks that the document of the DID in it points back. A
// handle outlives a rotation, so it is no proof that today's DID succeeds yesterday's: use
// [Resolver.Follow] for that.
//
// Records are not cached, but one that is older than the resolver has seen is refused. With an error, the
// binding is [Unverified] and has as much of the record as was read.
func (r *Resolver) ResolveHandle(ctx context.Context, handle did.Handle) (Binding, error) {
	if handle.IsZero() {
		return Binding{Assurance: Unverified}, &Error{Kind: ErrNotFound, Cause: did.ErrHandleSyntax}
	}

	record, err := r.activeHandleRecord(ctx, handle)
	unverified := Binding{HandleRecord: record, Assurance: Unverified}
	if err != nil {
		return unverified, preferContextError(ctx, err)
	}

	// The document must be as fresh as the record.
	doc, err := r.Refresh(ctx, record.DID)
	if err != nil {
		return unverified, err
	}
	if doc.Deactivated() {
		cause := fmt.Errorf("the record of %s still names it", handle)
		return unverified, newError(record.DID.URL(), ErrDeactivated, cause)
	}

	assurance, err := r.checkPointsBack(ctx, handle, doc)
	if err != nil {
		return unverified, preferContextError(ctx, newError(record.DID.URL(), ErrUnconfirmed, err))
	}

	return Binding{HandleRecord: record, Document: doc, Assurance: assurance}, nil
}

// checkPointsBack says how closely a document confirms the handle whose record names it.
func (r *Resolver) checkPointsBack(ctx context.Context, handle did.Handle, doc *did.Document) (Assurance, error) {
	endpoints := handleEndpoints(doc, handle.Domain())
	if len(endpoints) == 0 {
		return Unverified, fmt.Errorf("the document has no %s at https://%s", did.HandleService, handle.Domain())
	}

	if doc.ID().Profile() == did.Web {
		return DomainOnly, nil
	}

	// This endpoint needs no fetch: it serves the record that has just been read.
	if slices.Contains(endpoints, handle.URL()) {
		return ExactHandle, nil
	}

	if err := r.checkConfirmation(ctx, endpoints[0], doc.ID()); err != nil {
		return Unverified, err
	}

	return ProviderConfirmed, nil
}

// handleEndpoints returns the endpoints of a document's handle services that are on a domain.
func handleEndpoints(doc *did.Document, domain string) []string {
	var endpoints []string

	for _, service := range doc.Services() {
		if !slices.Contains(service.Types, did.HandleService) {
			continue
		}

		endpoint, err := url.Parse(service.Endpoint)
		if err == nil && fetchable(endpoint) && strings.EqualFold(endpoint.Hostname(), domain) {
			endpoints = append(endpoints, service.Endpoint)
		}
	}

	return endpoints
}

// A confirmation is a domain's statement that a DID has a handle there, without saying which one.
type confirmation struct {
	DID       string `json:"did"`
	Confirmed bool   `json:"confirmed"`
	// Handle must be absent. An answer that has it is the record of some other handle.
	Handle json.RawMessage `json:"handle"`
}

// checkConfirmation asks an endpoint to confirm id.
func (r *Resolver) checkConfirmation(ctx context.Context, endpoint string, id did.DID) error {
	var answer confirmation
	if err := r.fetchHandleJSON(ctx, endpoint, confirmationAnswer, &answer); err != nil {
		return err
	}

	if answer.DID != id.String() || !answer.Confirmed || answer.Handle != nil {
		return fmt.Errorf("the document points to %.200q, which is neither this handle's record "+
			"nor a confirmation of the DID", endpoint)
	}

	return nil
}
