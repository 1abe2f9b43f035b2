package anp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
)

const maxURL = 2048

// methods reads OpenRPC, and the looser lists of JSON-RPC methods.
func (r *reader) methods(doc *client.Document, content json.RawMessage, owner *description) (actions []client.Action) {
	root, refs := nodeOf(content), document.NewRefs(content)
	shared := cmp.Or(serverOf(doc, root), root.link(doc, "endpoint"))
	if shared == "" && owner != nil {
		shared = owner.server
	}
	for i, raw := range r.bounded(doc, root.list("methods")) {
		n := entryOf(raw, "name")
		if n.text("name") == "" {
			_, err := refs.Find(cmp.Or(n.text("$ref"), "#"))
			r.Report(doc.URL.String(), errors.Join(fmt.Errorf("method %d has no name", i+1), err))
			continue
		}
		a := client.Action{
			ID: n.text("name"), Description: describe(n.text("summary"), n.text("description")), Effect: effectOf(n),
			Endpoint: cmp.Or(serverOf(doc, n), shared), NeedsHuman: n.flag("humanAuthorization", "x-humanAuthorization"),
		}
		if protocol := n.text("x-protocol"); strings.HasPrefix(protocol, "AP2") {
			a.Notes = []string{"it belongs to the AP2 payment protocol"}
		}
		call := rpcCall{http: r.Calls, endpoint: a.Endpoint, method: a.ID, effect: a.Effect, byPosition: n.text("paramStructure") == "by-position"}
		var err error
		switch a.InputSchema, call.order, err = inputOf(refs, n.get("params", "parameters")); {
		case err != nil:
			a.Unavailable = err.Error()
		case a.Endpoint == "":
			a.Unavailable = "no http or https server is named for it"
		default:
			a.Runner = call
		}
		actions = append(actions, a)
	}
	return actions
}

// serverOf finds where JSON-RPC goes, in each place that documents say it.
func serverOf(doc *client.Document, n node) string {
	var servers []string
	for _, raw := range n.list("servers") {
		server := entryOf(raw, "url")
		address, variables := server.text("url"), document.Lenient[document.Object](server.get("variables"))
		for _, v := range variables[:min(len(variables), 20)] {
			if value := strings.Trim(string(nodeOf(v.Value).get("default")), `"`); max(len(address), len(value)) <= maxURL {
				address = strings.NewReplacer("${"+v.Name+"}", value, "{"+v.Name+"}", value).Replace(address)
			}
		}
		servers = append(servers, address)
	}
	if transport := nodeOf(n.get("transport", "x-transport")); servers == nil && transport.text("host") != "" {
		host := transport.text("host")
		if port := strings.Trim(string(transport.get("port")), `"`); port != "" {
			host = net.JoinHostPort(host, port)
		}
		servers = []string{strings.ToLower(cmp.Or(transport.text("protocol"), "https")) + "://" + host + "/" + strings.TrimPrefix(transport.text("path"), "/")}
	}
	return chooseServer(doc, servers)
}

type rpcCall struct {
	http             *http.Client
	endpoint, method string
	effect           client.Effect
	// Parameters go by name unless the method insists, since the SDK fails on a list.
	byPosition bool
	order      []string
}

func (c rpcCall) params(arguments client.Arguments) any {
	if !c.byPosition {
		return arguments
	}
	list, given := make([]json.RawMessage, len(c.order)), 0
	for i, name := range c.order {
		if list[i] = arguments[name]; list[i] != nil {
			given = i + 1
		}
	}
	return list[:given]
}

// Run implements [client.Runner].
func (c rpcCall) Run(ctx context.Context, call client.Call) (*client.Result, error) {
	body, err := json.Marshal(struct {
		Version string `json:"jsonrpc"`
		ID      string `json:"id"`
		Method  string `json:"method"`
		Params  any    `json:"params"`
	}{"2.0", rand.Text(), c.method, c.params(call.Arguments)})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", client.ErrArguments, err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream;q=0.9")
	resp, err := client.Send(c.http, req, c.effect) //nolint:bodyclose // ResultOf closes it
	if err != nil {
		return nil, err
	}
	result, err := client.ResultOf(resp, call.OnText)
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		if failure := rpcError(refusal.Data); failure != nil { // servers send these with any status
			refusal.Code = cmp.Or(failure.Code, refusal.Code)
		}
	}
	if err != nil || strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return result, err
	}
	if failure := rpcError(result.Data); failure != nil {
		return nil, failure
	}
	if value := document.Lenient[document.Object](result.Data).Get("result"); value != nil {
		return &client.Result{Data: value}, nil
	}
	if err = errors.New("the answer is not JSON-RPC: it has neither a result nor an error"); c.effect != client.Read {
		err = fmt.Errorf("%w: %w", client.ErrUnclear, err)
	}
	return nil, err
}

func rpcError(answer json.RawMessage) *client.Error {
	raw := nodeOf(answer).get("error")
	if raw == nil {
		return nil
	}
	failure := entryOf(raw, "message")
	return &client.Error{
		Code:    strings.Trim(string(failure.get("code")), `"`),
		Message: cmp.Or(failure.text("message"), fmt.Sprintf("%.500s", raw)),
		Data:    failure.get("data"),
	}
}
