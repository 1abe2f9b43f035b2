package anp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/openapi"
	"github.com/didwba/didwba/protocol/anp"
)

// openAPIOperations reads the operations of an OpenAPI document, and reports its problems.
func (r *reader) openAPIOperations(doc *client.Document, spec *openapi.Spec) []operation {
	for _, problem := range spec.Problems {
		r.visit.Report(doc.URL.String(), problem)
	}

	var operations []operation
	for _, httpOperation := range spec.Operations {
		server := doc.Resolve("/")
		if httpOperation.Servers != nil {
			server = chooseServer(doc, httpOperation.Servers)
		}
		operations = append(operations, r.restOperation(httpOperation, server))
	}
	return operations
}

// endpointOperations reads the short form of an interface document, whose JSON is content.
func (r *reader) endpointOperations(doc *client.Document, content json.RawMessage, list *anp.EndpointList) []operation {
	if list.Truncated {
		r.reportTruncated(doc)
	}

	schemas := anp.NewSchemas(content)

	var operations []operation
	for _, endpoint := range list.Endpoints {
		operations = append(operations, r.endpointOperation(doc, schemas, endpoint))
	}
	return operations
}

// endpointOperation reads an endpoint as if OpenAPI described it. One with no method is called with a
// POST, and its effect is unknown unless it states one.
func (r *reader) endpointOperation(doc *client.Document, schemas *anp.Schemas, endpoint anp.Endpoint) operation {
	input, schemaErr := schemas.Input(endpoint.Parameters)

	address, _ := url.Parse(endpoint.URL) // It parses, since it is empty or came from Document.Resolve.
	server := doc.Resolve(address.Scheme + "://" + address.Host)

	// Resolving the URL has escaped the braces of its placeholders.
	path := strings.NewReplacer("%7B", "{", "%7D", "}").Replace(address.RequestURI())

	httpOperation := openapi.NewOperation(cmp.Or(endpoint.Method, http.MethodPost), path, endpoint.Effect, input.Schema)
	httpOperation.ID = cmp.Or(endpoint.Name, httpOperation.ID)
	httpOperation.Summary = endpoint.Summary
	httpOperation.Description = endpoint.Description
	httpOperation.Streams = endpoint.Streams
	if schemaErr != nil {
		httpOperation.Err = client.WithCode(client.ProblemSchema, schemaErr)
	}

	op := r.restOperation(httpOperation, server)
	op.action.NeedsHuman = endpoint.HumanAuthorization
	if endpoint.Method == "" {
		op.action.Effect = effectOf(endpoint.Effect)
	}
	return op
}

// restOperation makes the action for an HTTP operation. server is an absolute URL, or "".
func (r *reader) restOperation(httpOperation *openapi.Operation, server string) operation {
	action := client.Action{
		ID:          httpOperation.ID,
		Aliases:     []string{httpOperation.Route()},
		Description: joinDescription(httpOperation.Summary, httpOperation.Description),
		Effect:      client.Read,
		InputSchema: httpOperation.Input,
		Notes:       httpOperation.Notes,
	}
	if httpOperation.Writes {
		action.Effect = client.Write
	}

	if httpOperation.Err != nil {
		return unavailable(action, httpOperation.Err)
	}

	base, _ := url.Parse(server) // It parses, since it is empty or came from Document.Resolve.
	if base.Host == "" {
		return unavailable(action, errors.New("it has no http or https endpoint"))
	}

	basePath := strings.TrimRight(base.EscapedPath(), "/")
	action.Endpoint = base.Scheme + "://" + base.Host + basePath + "/" + strings.TrimPrefix(httpOperation.Path, "/")
	action.Runner = restRunner{http: r.visit.Calls, operation: httpOperation, server: base, effect: action.Effect}

	return operation{action: action}
}

// A restRunner calls one HTTP operation.
type restRunner struct {
	http      *http.Client
	operation *openapi.Operation
	server    *url.URL
	effect    client.Effect
}

// Run implements [client.Runner].
func (r restRunner) Run(ctx context.Context, call client.Call) (*client.Result, error) {
	req, err := r.operation.Request(ctx, r.server, call.Arguments)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", client.ErrArguments, err)
	}

	resp, err := client.Send(r.http, req, r.effect) //nolint:bodyclose // ResultOf closes it
	if err != nil {
		return nil, err
	}

	return client.ResultOf(resp, call.OnText)
}
