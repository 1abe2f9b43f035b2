package publish

import (
	"context"
	"errors"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
)

// handleServiceID is the fragment of the service that names a document's handle.
const handleServiceID = "handle"

// A Service is an entry to put in a document's list of services. Every field is required.
type Service struct {
	// ID is a fragment, such as "ad".
	ID string
	// Type is a name such as "AgentDescription".
	Type string
	// Endpoint is an absolute URL.
	Endpoint string
}

// SetService adds a service to an identity's document, or replaces the one with the same ID,
// and publishes the document.
func (p *Publisher) SetService(ctx context.Context, name string, service Service) (Result, error) {
	if service.Type == "" || service.Endpoint == "" {
		return Result{}, errorOfKind(ErrBadService, "a service needs a type and an endpoint")
	}

	request := agentd.ServiceRequest{ID: service.ID, Type: service.Type, Endpoint: service.Endpoint}

	return p.changeService(ctx, name, request)
}

// RemoveService removes the service with the fragment serviceID, and publishes the document.
func (p *Publisher) RemoveService(ctx context.Context, name, serviceID string) (Result, error) {
	return p.changeService(ctx, name, agentd.ServiceRequest{ID: serviceID})
}

func (p *Publisher) changeService(ctx context.Context, name string, request agentd.ServiceRequest) (Result, error) {
	operation, err := p.begin(ctx, name)
	if err != nil {
		return Result{}, err
	}
	defer operation.unlock()

	if err := operation.catchUp(ctx); err != nil {
		return Result{}, err
	}

	err = operation.editService(ctx, request)
	if agentd.CodeOf(err) == agentd.CodeBadRequest {
		return Result{}, errorOfKind(ErrBadService, "%w", err)
	}
	if err != nil {
		return Result{}, err
	}

	result, err := operation.makeLive(ctx)

	return result, unfinished(err)
}

func (op *operation) editService(ctx context.Context, request agentd.ServiceRequest) error {
	request.Identity = op.identity.Name

	return op.edit(ctx, func(ctx context.Context) (agentd.Identity, error) {
		return op.daemon.SetService(ctx, request)
	})
}

// SetHandle gives an identity a short name on its DID's own domain, and publishes the document
// with the handle's record. A handle is never taken from another identity.
func (p *Publisher) SetHandle(ctx context.Context, name string, handle did.Handle) (Result, error) {
	operation, err := p.begin(ctx, name)
	if err != nil {
		return Result{}, err
	}
	defer operation.unlock()

	if err := operation.checkHandle(handle); err != nil {
		return Result{}, err
	}

	if err := operation.catchUp(ctx); err != nil {
		return Result{}, err
	}

	undo := currentHandleService(operation.identity)
	claim := agentd.ServiceRequest{ID: handleServiceID, Type: did.HandleService, Endpoint: handle.URL()}
	if err := operation.editService(ctx, claim); err != nil {
		return Result{}, err
	}

	result, err := operation.makeLive(ctx)
	if _, refused := errors.AsType[*HostError](err); refused {
		// With the claim in the document, the host would refuse every later upload too.
		undoErr := operation.editService(ctx, undo)

		return result, errors.Join(err, undoErr)
	}

	return result, unfinished(err)
}

// checkHandle refuses a handle that the identity cannot have. A didwba host makes its own check
// of who has the handle, at the upload.
func (op *operation) checkHandle(handle did.Handle) error {
	if op.target.IsZero() {
		return ErrNoTarget
	}

	id := op.identity.DID
	if handle.Domain() != id.Hostname() {
		return errorOfKind(ErrBadHandle,
			"a handle is on its DID's own domain, as %s.%s is", handle.Local(), id.Hostname())
	}

	if op.target.Dir == "" {
		return nil
	}

	_, err := folderStore{op: op}.readOwnHandle(handle, id)

	return err
}

// currentHandleService returns the request that puts the identity's handle back as it is now.
// If the identity has no handle, the request removes the service.
func currentHandleService(identity agentd.Identity) agentd.ServiceRequest {
	request := agentd.ServiceRequest{ID: handleServiceID}

	doc, err := did.ParseDocument([]byte(identity.Document))
	if err != nil {
		return request
	}

	if handle, ok := doc.Handle(); ok {
		request.Type = did.HandleService
		request.Endpoint = handle.URL()
	}

	return request
}
