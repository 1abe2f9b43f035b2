package anp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/openapi"
)

const maxActions = 10_000

// operations reads OpenAPI.
func (r *reader) operations(doc *client.Document, spec *openapi.Spec) (actions []client.Action) {
	for _, problem := range spec.Problems {
		r.Report(doc.URL.String(), problem)
	}
	for _, o := range spec.Operations {
		server := doc.Resolve("/")
		if o.Servers != nil {
			server = chooseServer(doc, o.Servers)
		}
		actions = append(actions, r.restAction(o, server))
	}
	return actions
}

// endpoints reads the short YAML form.
func (r *reader) endpoints(doc *client.Document, content json.RawMessage, short node) (actions []client.Action) {
	refs := document.NewRefs(content)
	for _, raw := range r.bounded(doc, short.list("endpoints")) {
		n := nodeOf(raw)
		actions = append(actions, r.endpoint(doc, refs, n, n.link(doc, "path", "url")))
	}
	return actions
}

func (r *reader) bounded(doc *client.Document, list []json.RawMessage) []json.RawMessage {
	if len(list) > maxActions {
		r.Report(doc.URL.String(), fmt.Errorf("only its first %d actions are read", maxActions))
	}
	return list[:min(len(list), maxActions)]
}

// endpoint reads an operation that has little more than a name and an address. With
// no method it is a POST of unknown effect.
func (r *reader) endpoint(doc *client.Document, refs *document.Refs, n node, address string) client.Action {
	input, _, err := inputOf(refs, n.get("parameters", "params", "inputSchema"))
	u, _ := url.Parse(address) // it is from Resolve
	method, path := n.text("method", "httpMethod"), strings.NewReplacer("%7B", "{", "%7D", "}").Replace(u.RequestURI())
	o := openapi.NewOperation(cmp.Or(method, http.MethodPost), path, n.text("x-effect"), input)
	o.ID, o.Summary, o.Description = cmp.Or(n.text("name"), o.ID), n.text("summary"), n.text("description")
	o.Streams, o.Err = n.flag("sseSupport"), cmp.Or(err, o.Err)
	action := r.restAction(o, doc.Resolve(u.Scheme+"://"+u.Host))
	if action.NeedsHuman = n.flag("humanAuthorization"); method == "" {
		action.Effect = effectOf(n)
	}
	return action
}

func (r *reader) restAction(o *openapi.Operation, server string) client.Action {
	a := client.Action{
		ID: o.ID, Aliases: []string{o.Route()}, Description: describe(o.Summary, o.Description),
		Effect: client.Read, InputSchema: o.Input, Notes: o.Notes,
	}
	if o.Writes {
		a.Effect = client.Write
	}
	base, _ := url.Parse(server) // it is from Resolve
	switch {
	case o.Err != nil:
		a.Unavailable = o.Err.Error()
	case base.Host == "":
		a.Unavailable = "it has no http or https endpoint"
	default:
		a.Endpoint = base.Scheme + "://" + base.Host + strings.TrimRight(base.EscapedPath(), "/") + "/" + strings.TrimPrefix(o.Path, "/")
		a.Runner = restCall{r.Calls, o, base, a.Effect}
	}
	return a
}

// describe keeps both, since a summary may be a sentence or only a name.
func describe(summary, description string) string {
	summary, description = strings.TrimSpace(summary), strings.TrimSpace(description)
	if summary == "" || description == "" || strings.Contains(description, summary) {
		return cmp.Or(description, summary)
	}
	return strings.TrimRight(summary, ".。") + ": " + description
}

type restCall struct {
	http      *http.Client
	operation *openapi.Operation
	server    *url.URL
	effect    client.Effect
}

// Run implements [client.Runner].
func (c restCall) Run(ctx context.Context, call client.Call) (*client.Result, error) {
	req, err := c.operation.Request(ctx, c.server, call.Arguments)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", client.ErrArguments, err)
	}
	resp, err := client.Send(c.http, req, c.effect) //nolint:bodyclose // ResultOf closes it
	if err != nil {
		return nil, err
	}
	return client.ResultOf(resp, call.OnText)
}
