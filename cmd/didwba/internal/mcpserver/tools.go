package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/guard"
)

// wait is shorter than the time after which MCP hosts give up on a tool.
const wait = 20 * time.Second

type siteInput struct {
	Target   string `json:"target" jsonschema:"a host, a URL, a DID or a handle"`
	Protocol string `json:"protocol,omitempty" jsonschema:"use only this protocol, as discover names it"`
}

type actionInput struct {
	siteInput
	Action string `json:"action" jsonschema:"the action's id, as discover gives it"`
}

type callInput struct {
	actionInput
	Arguments map[string]any `json:"arguments,omitempty" jsonschema:"as the action's input_schema describes them"`
	Resume    string         `json:"resume,omitempty" jsonschema:"the id of an earlier result whose state was pending or input-required"`
}

type fetchInput struct {
	URL string `json:"url" jsonschema:"a link that discover or fetch has returned"`
}

func (s *server) addTools() {
	addTool(s, &mcp.Tool{Name: "discover", Description: "List a website's agents and their actions, in any protocol of the agent web."}, s.discover)
	addTool(s, &mcp.Tool{Name: "describe", Description: "Show one action's effect and the JSON Schema of its arguments."}, s.describe)
	addTool(s, &mcp.Tool{Name: "fetch", Description: "Read a document that a description links to."}, s.fetch)
	call := &mcp.Tool{Name: "call", Description: "Run an action whose effect is read. The owner has not allowed any other."}
	if s.AllowWrites {
		call.Description = "Run an action in the owner's name. One whose effect is not read may buy, book or delete: never repeat it after an unclear failure."
		call.Annotations = &mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(true)}
	}
	addTool(s, call, s.call)
	s.addNativeTools()
}

// site returns what was found also with an error, if anything was looked at.
func (s *server) site(ctx context.Context, in siteInput) (*client.Site, error) {
	target, err := client.ParseTarget(in.Target)
	if err != nil {
		return nil, err
	}
	b, err := s.browser(target.Origin())
	if err != nil {
		return nil, err
	}
	site, err := b.Discover(ctx, target)
	if errors.Is(err, guard.ErrBlocked) {
		err = errors.New("that address is not public; the owner can allow its host with --allow-private")
	}
	for _, agent := range site.Agents {
		s.remember(target.Origin(), slices.DeleteFunc(append(agent.Links, client.Link{URL: agent.URL}), func(l client.Link) bool { return site.HasEndpoint(l.URL) })...)
	}
	site.Agents = slices.DeleteFunc(site.Agents, func(a client.Agent) bool { return in.Protocol != "" && a.Protocol != in.Protocol })
	return site, err
}

// discover leaves the schemas to describe, since a site may have hundreds.
func (s *server) discover(ctx context.Context, _ *mcp.CallToolRequest, in siteInput) (any, []client.File, error) {
	site, err := s.site(ctx, in)
	if site == nil {
		return nil, nil, err
	}
	type action struct {
		ID          string        `json:"id"`
		Effect      client.Effect `json:"effect"`
		Description string        `json:"description"`
	}
	type agent struct {
		client.Agent
		Actions []action `json:"actions"`
	}
	summary := struct {
		Agents   []agent          `json:"agents"`
		Problems []client.Problem `json:"problems,omitempty"`
	}{[]agent{}, site.Problems}
	for _, found := range site.Agents {
		listed := agent{found, []action{}}
		for _, a := range found.Actions {
			listed.Actions = append(listed.Actions, action{a.ID, a.Effect, fmt.Sprintf("%.200s", a.Description)})
		}
		summary.Agents = append(summary.Agents, listed)
	}
	return summary, nil, err
}

func (s *server) action(ctx context.Context, in actionInput) (*client.Action, error) {
	site, err := s.site(ctx, in.siteInput)
	if err != nil {
		return nil, err
	}
	_, action, err := site.Find(in.Action)
	return action, err
}

func (s *server) describe(ctx context.Context, _ *mcp.CallToolRequest, in actionInput) (any, []client.File, error) {
	action, err := s.action(ctx, in)
	return action, nil, err
}

func (s *server) call(ctx context.Context, req *mcp.CallToolRequest, in callInput) (any, []client.File, error) {
	action, err := s.action(ctx, in.actionInput)
	if err != nil {
		return nil, nil, err
	}
	// From the raw message, where a long number still has all its digits.
	call := client.Call{Wait: wait, Resume: in.Resume, Arguments: document.Lenient[struct{ Arguments client.Arguments }](req.Params.Arguments).Arguments}
	remedy := "--allow-writes"
	if action.NeedsHuman {
		remedy += " and --host-confirms"
	}
	if s.AllowWrites && (s.HostConfirms || !action.NeedsHuman) {
		call.Approve = func(context.Context, client.Consent) error { return nil }
	}
	result, err := action.Call(ctx, call)
	if refused, ok := errors.AsType[*client.ConsentError](err); ok {
		return refused.Preview, nil, fmt.Errorf("refused, and not run: %w; only the owner can allow it, by starting this server with %s", err, remedy)
	} else if err != nil {
		return nil, nil, err
	}
	files := result.Files
	result.Files = slices.Clone(files)
	for i := range result.Files {
		result.Files[i].Content = nil
	}
	return result, files, nil
}

// fetch gets only what has been linked to, since a GET of the model's own choosing could write.
func (s *server) fetch(ctx context.Context, _ *mcp.CallToolRequest, in fetchInput) (any, []client.File, error) {
	s.mu.Lock()
	named, ok := s.linked[in.URL]
	s.mu.Unlock()
	if !ok {
		return nil, nil, errors.New("no description has linked to that URL; run discover first, and use one of its links")
	}
	b, err := s.browser(named)
	if err != nil {
		return nil, nil, err
	}
	doc, err := b.Fetch(ctx, in.URL)
	if err != nil {
		return nil, nil, err
	}
	read := struct {
		URL   string          `json:"url"`
		Links []client.Link   `json:"links,omitempty"`
		JSON  json.RawMessage `json:"json,omitempty"`
		Text  string          `json:"text,omitempty"`
	}{URL: doc.URL.String(), Links: doc.Links(), JSON: doc.JSON}
	if document.Lenient[document.Object](doc.JSON) == nil {
		read.JSON, read.Text = nil, string(doc.Text)
	}
	s.remember(named, read.Links...)
	return read, nil, nil
}
