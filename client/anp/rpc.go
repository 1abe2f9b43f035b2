package anp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/jsonrpc"
	"github.com/didwba/didwba/protocol/anp"
)

// methodOperations reads a list of JSON-RPC methods, whose JSON is content. owner is the agent whose
// description has the list, or nil.
func (r *reader) methodOperations(
	doc *client.Document, content json.RawMessage, list *anp.MethodList, owner *agentDraft,
) []operation {
	if list.Truncated {
		r.reportTruncated(doc)
	}

	defaultServer := chooseServer(doc, list.Servers)
	if defaultServer == "" {
		defaultServer = list.Endpoint
	}
	if defaultServer == "" && owner != nil {
		defaultServer = owner.server
	}

	schemas := anp.NewSchemas(content)
	refs := document.NewRefs(content)

	var operations []operation
	for i, method := range list.Methods {
		if method.Name == "" {
			r.visit.Report(doc.URL.String(), unnamedMethodError(refs, method, i+1))
			continue
		}

		server := chooseServer(doc, method.Servers)
		operations = append(operations, r.methodOperation(schemas, method, cmp.Or(server, defaultServer)))
	}
	return operations
}

// unnamedMethodError also says what is wrong with the reference that stands in the method's place.
func unnamedMethodError(refs *document.Refs, method anp.Method, position int) error {
	err := fmt.Errorf("method %d has no name", position)
	if method.Ref == "" {
		return err
	}

	_, refErr := refs.Find(method.Ref)
	return errors.Join(err, refErr)
}

// methodOperation makes the action for a JSON-RPC method. server is an absolute URL, or "".
func (r *reader) methodOperation(schemas *anp.Schemas, method anp.Method, server string) operation {
	input, schemaErr := schemas.Input(method.Parameters)

	action := client.Action{
		ID:          method.Name,
		Description: joinDescription(method.Summary, method.Description),
		Effect:      effectOf(method.Effect),
		InputSchema: input.Schema,
		Endpoint:    server,
		NeedsHuman:  method.HumanAuthorization,
	}
	if method.IsPayment {
		action.Notes = []string{"it belongs to the AP2 payment protocol"}
	}

	if schemaErr != nil {
		return unavailable(action, client.WithCode(client.ProblemSchema, schemaErr))
	}
	if server == "" {
		return unavailable(action, errors.New("no http or https server is named for it"))
	}

	action.Runner = rpcRunner{
		http:       r.visit.Calls,
		endpoint:   server,
		method:     method.Name,
		effect:     action.Effect,
		byPosition: method.ByPosition,
		parameters: input.Names,
	}
	return operation{action: action}
}

// An rpcRunner calls one JSON-RPC method.
type rpcRunner struct {
	http     *http.Client
	endpoint string
	method   string
	effect   client.Effect
	// byPosition says that the arguments are sent as a list, in the order of parameters.
	byPosition bool
	parameters []string
}

// Run implements [client.Runner].
func (r rpcRunner) Run(ctx context.Context, call client.Call) (*client.Result, error) {
	req, err := r.newRequest(ctx, call.Arguments)
	if err != nil {
		return nil, err
	}

	resp, err := client.Send(r.http, req, r.effect) //nolint:bodyclose // ResultOf closes it
	if err != nil {
		return nil, err
	}

	result, err := client.ResultOf(resp, call.OnText)
	if err != nil {
		addRPCCode(err)
		return result, err
	}

	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return result, nil
	}
	return r.readResponse(result.Data)
}

func (r rpcRunner) newRequest(ctx context.Context, arguments client.Arguments) (*http.Request, error) {
	// The arguments go by name unless the method forbids that, since ANP's own SDK fails on a list.
	var params any = arguments
	if r.byPosition {
		params = r.inOrder(arguments)
	}

	body, err := json.Marshal(jsonrpc.NewRequest(rand.Text(), r.method, params))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", client.ErrArguments, err)
	}

	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}

	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream;q=0.9")
	return req, nil
}

// inOrder lists the arguments up to the last one that was given. One that is missing before it is null.
func (r rpcRunner) inOrder(arguments client.Arguments) []json.RawMessage {
	list := make([]json.RawMessage, len(r.parameters))
	length := 0

	for i, name := range r.parameters {
		if arguments[name] != nil {
			list[i] = arguments[name]
			length = i + 1
		}
	}
	return list[:length]
}

// readResponse returns the result or the error in a JSON-RPC response.
func (r rpcRunner) readResponse(body json.RawMessage) (*client.Result, error) {
	if failure := anp.ReadRPCError(body); failure != nil {
		return nil, &client.Error{Code: failure.Code, Message: failure.Message, Data: failure.Data}
	}

	response := jsonrpc.ReadResponse(body)
	if response.Result != nil {
		return &client.Result{Data: response.Result}, nil
	}

	err := errors.New("the answer is not JSON-RPC: it has neither a result nor an error")
	if r.effect != client.Read {
		return nil, fmt.Errorf("%w: %w", client.ErrUnclear, err)
	}
	return nil, err
}

// addRPCCode gives an HTTP refusal the code of the JSON-RPC error in its body, since servers send those
// errors with any status.
func addRPCCode(err error) {
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok {
		return
	}

	failure := anp.ReadRPCError(refusal.Data)
	if failure != nil && failure.Code != "" {
		refusal.Code = failure.Code
	}
}
