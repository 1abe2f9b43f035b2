package a2a

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/jsonrpc"
	"github.com/didwba/didwba/internal/uuid"
	"github.com/didwba/didwba/protocol/a2a"
)

// An endpoint is one of a card's interfaces, in a binding and a version that this package speaks.
type endpoint struct {
	a2a.Interface
	address *url.URL
	dialect a2a.Dialect
}

// newEndpoint returns false for an interface that this package cannot speak to.
func newEndpoint(offered a2a.Interface) (endpoint, bool) {
	if offered.Binding != a2a.JSONRPC && offered.Binding != a2a.HTTPJSON {
		return endpoint{}, false
	}

	address, err := url.Parse(offered.URL)
	if err != nil {
		return endpoint{}, false
	}

	if offered.Version == "0.2" { // Its messages are those of 0.3.
		offered.Version = a2a.Version03
	}

	var dialect a2a.Dialect
	switch {
	case offered.Version == a2a.Version1:
		dialect = a2a.V1
	case offered.Version == a2a.Version03 && offered.Binding == a2a.JSONRPC:
		dialect = a2a.V03
	case offered.Version == a2a.Version03:
		dialect = a2a.V03REST
	default:
		return endpoint{}, false
	}

	return endpoint{Interface: offered, address: address, dialect: dialect}, true
}

// newRequest writes an operation in the endpoint's version and binding.
func (e endpoint) newRequest(ctx context.Context, op operation) (*http.Request, error) {
	if e.dialect.MethodName(op.Method) == "" {
		return nil, fmt.Errorf("%w: A2A %s has no %s", errors.ErrUnsupported, e.Version, op.Method)
	}

	op.Tenant = e.Tenant
	params, err := e.dialect.WriteParams(op.Request)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", client.ErrArguments, err)
	}

	var req *http.Request
	if e.Binding == a2a.JSONRPC {
		req, err = e.newRPCRequest(ctx, op, params)
	} else {
		req, err = e.newRESTRequest(ctx, op, params)
	}
	if err != nil {
		return nil, err
	}

	accept := "application/json, " + a2a.MediaType
	if op.Method.Streams() {
		accept = eventStreamType
	}
	req.Header.Set("Accept", accept)
	req.Header.Set(a2a.VersionHeader, e.dialect.Version())

	return req, nil
}

func (e endpoint) newRPCRequest(ctx context.Context, op operation, params json.RawMessage) (*http.Request, error) {
	envelope := jsonrpc.NewRequest(uuid.New(), e.dialect.MethodName(op.Method), params)
	body, err := json.Marshal(envelope)
	if err != nil {
		return nil, err
	}

	return newPost(ctx, e.address, "application/json", body)
}

func (e endpoint) newRESTRequest(ctx context.Context, op operation, params json.RawMessage) (*http.Request, error) {
	method, address, err := e.dialect.Route(op.Request, e.address)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", client.ErrArguments, err)
	}

	if method != http.MethodPost {
		return http.NewRequestWithContext(ctx, method, address.String(), http.NoBody)
	}

	mediaType := "application/json"
	if e.dialect == a2a.V1 {
		mediaType = a2a.MediaType
	}
	return newPost(ctx, address, mediaType, params)
}

func newPost(ctx context.Context, address *url.URL, mediaType string, body []byte) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}

	req.Header.Set("Content-Type", mediaType)
	return req, nil
}

// readResult returns the result in a response body or in one event of a stream. If the body holds
// an A2A error instead, readResult returns that as a [*client.Error].
func (e endpoint) readResult(body []byte, op operation) (json.RawMessage, error) {
	body = bytes.TrimPrefix(body, []byte("\ufeff")) // a byte order mark

	if err := document.CheckDepth(body); err != nil {
		return nil, op.markUnclear(fmt.Errorf("the answer is %w", err))
	}
	if !json.Valid(body) {
		return nil, op.markUnclear(errors.New("the answer is not JSON, so the card may not name an A2A endpoint"))
	}

	if errorJSON := a2a.FindError(body); errorJSON != nil {
		refusal := &client.Error{}
		addAgentError(refusal, errorJSON)
		return nil, refusal
	}

	if e.Binding == a2a.HTTPJSON {
		return body, nil
	}

	response := jsonrpc.ReadResponse(body)
	if response.Result == nil && response.JSONRPC == "" {
		return nil, op.markUnclear(errors.New("the answer is not JSON-RPC, so the card may not name an A2A endpoint"))
	}
	return response.Result, nil
}
