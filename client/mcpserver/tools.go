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

	browser, err := s.browser(target.Origin())
	if err != nil {
		return nil, err
	}

	site, err := browser.Discover(ctx, target)
	if errors.Is(err, guard.ErrBlocked) {
		err = errors.New("that address is not public; the owner can allow its host with --allow-private")
	}

	for _, agent := range site.Agents {
		links := append(slices.Clone(agent.Links), client.Link{URL: agent.URL})
		links = slices.DeleteFunc(links, func(link client.Link) bool { return site.HasEndpoint(link.URL) })
		s.remember(linkSource{named: target.Origin(), from: agent.Provenance}, links)
	}

	if in.Protocol != "" {
		site.Agents = slices.DeleteFunc(site.Agents, func(agent client.Agent) bool { return agent.Protocol != in.Protocol })
	}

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
		More     string           `json:"more,omitempty"`
	}{[]agent{}, site.Problems, site.More}

	for _, found := range site.Agents {
		listed := agent{found, []action{}}
		for _, a := range found.Actions {
			listed.Actions = append(listed.Actions, action{a.ID, a.Effect, fmt.Sprintf("%.200s", a.Description)})
		}
		summary.Agents = append(summary.Agents, listed)
	}
	return summary, nil, err
}

func (s *server) action(ctx context.Context, in actionInput) (*client.Agent, *client.Action, error) {
	site, err := s.site(ctx, in.siteInput)
	if err != nil {
		return nil, nil, err
	}

	agent, action, err := site.Find(in.Action)
	if errors.Is(err, client.ErrNoAction) && site.More != "" {
		err = fmt.Errorf("%w; %s", err, site.More)
	}

	return agent, action, err
}

func (s *server) describe(ctx context.Context, _ *mcp.CallToolRequest, in actionInput) (any, []client.File, error) {
	_, action, err := s.action(ctx, in)

	return action, nil, err
}

func (s *server) call(ctx context.Context, req *mcp.CallToolRequest, in callInput) (any, []client.File, error) {
	agent, action, err := s.action(ctx, in.actionInput)
	if err != nil {
		return nil, nil, err
	}

	// From the raw message, where a long number still has all its digits.
	raw := document.Lenient[struct{ Arguments client.Arguments }](req.Params.Arguments)
	call := client.Call{Wait: wait, Resume: in.Resume, Arguments: raw.Arguments}

	// A standing yes to writes is no yes to a description that may have been tampered with.
	needsPerson := action.NeedsHuman || agent.Proof == client.ProofInvalid
	if s.AllowWrites && (s.HostConfirms || !needsPerson) {
		call.Approve = func(context.Context, client.Consent) error { return nil }
	}

	result, err := action.Call(ctx, call)
	if refused, ok := errors.AsType[*client.ConsentError](err); ok {
		flags := "--allow-writes"
		if needsPerson {
			flags += " and --host-confirms"
		}

		return refused.Preview, nil, fmt.Errorf(
			"refused, and not run: %w; only the owner can allow it, by starting this server with %s", err, flags)
	}
	if err != nil {
		return nil, nil, err
	}

	// The files' content goes beside the answer, and not in its text.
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
	source, ok := s.linked[in.URL]
	s.mu.Unlock()

	if !ok {
		return nil, nil, errors.New("no description has linked to that URL; run discover first, and use one of its links")
	}

	browser, err := s.browser(source.named)
	if err != nil {
		return nil, nil, err
	}

	doc, err := browser.Follow(ctx, source.from, in.URL)
	if err != nil {
		return nil, nil, err
	}

	read := struct {
		URL   string          `json:"url"`
		Links []client.Link   `json:"links,omitempty"`
		JSON  json.RawMessage `json:"json,omitempty"`
		Text  string          `json:"text,omitempty"`
	}{URL: doc.URL.String(), Links: doc.Links()}

	if document.Lenient[document.Object](doc.JSON) != nil {
		read.JSON = doc.JSON
	} else {
		read.Text = string(doc.Text)
	}

	s.remember(linkSource{named: source.named, from: doc.Provenance}, read.Links)

	return read, nil, nil
}
