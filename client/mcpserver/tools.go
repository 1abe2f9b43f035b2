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
)

// callWait is how long a call waits for an answer that comes later. It is shorter than the time
// after which MCP hosts give up on a tool.
const callWait = 20 * time.Second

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

	Resume string `json:"resume,omitempty" jsonschema:"the id of an earlier result whose state was pending or input-required"`
}

type fetchInput struct {
	URL string `json:"url" jsonschema:"a link that discover or fetch has returned"`
}

// addSiteTools adds the tools that work in every protocol.
func (s *server) addSiteTools() {
	addTool(s, &mcp.Tool{
		Name:        "discover",
		Description: "List a website's agents and their actions, in any protocol of the agent web.",
	}, s.discover)

	addTool(s, &mcp.Tool{
		Name:        "describe",
		Description: "Show one action's effect and the JSON Schema of its arguments.",
	}, s.describe)

	addTool(s, &mcp.Tool{
		Name:        "fetch",
		Description: "Read a document that a description links to.",
	}, s.fetch)

	addTool(s, callTool(s.config.AllowWrites), s.call)
}

func callTool(allowWrites bool) *mcp.Tool {
	if !allowWrites {
		return &mcp.Tool{
			Name:        "call",
			Description: "Run an action whose effect is read. The owner has not allowed any other.",
		}
	}

	return &mcp.Tool{
		Name: "call",
		Description: "Run an action in the owner's name. " +
			"One whose effect is not read may buy, book or delete: never repeat it after an unclear failure.",
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(true)},
	}
}

// A siteSummary is a site without the schemas of its actions, since it may have hundreds.
type siteSummary struct {
	Agents   []agentSummary   `json:"agents"`
	Problems []client.Problem `json:"problems,omitempty"`
	More     string           `json:"more,omitempty"`
}

type agentSummary struct {
	client.Agent
	Actions []actionSummary `json:"actions"`
}

type actionSummary struct {
	ID          string        `json:"id"`
	Effect      client.Effect `json:"effect"`
	Description string        `json:"description"`
}

func (s *server) discover(ctx context.Context, _ *mcp.CallToolRequest, input siteInput) (output, error) {
	target, err := client.ParseTarget(input.Target)
	if err != nil {
		return output{}, err
	}

	// The site is shown with an error too, since its problems explain the error.
	site, err := s.client.Discover(ctx, target)
	s.links.add(linksOfSite(site))
	keepProtocol(site, input.Protocol)

	return output{data: summarize(site)}, explainBlocked(err)
}

func summarize(site *client.Site) siteSummary {
	summary := siteSummary{Agents: []agentSummary{}, Problems: site.Problems, More: site.More}

	for _, agent := range site.Agents {
		actions := []actionSummary{}
		for _, action := range agent.Actions {
			description := fmt.Sprintf("%.200s", action.Description)
			actions = append(actions, actionSummary{ID: action.ID, Effect: action.Effect, Description: description})
		}

		summary.Agents = append(summary.Agents, agentSummary{Agent: agent, Actions: actions})
	}

	return summary
}

// keepProtocol removes the agents of other protocols, unless protocol is empty.
func keepProtocol(site *client.Site, protocol string) {
	if protocol == "" {
		return
	}

	site.Agents = slices.DeleteFunc(site.Agents, func(agent client.Agent) bool { return agent.Protocol != protocol })
}

func (s *server) findAction(ctx context.Context, input actionInput) (*client.Agent, *client.Action, error) {
	target, err := client.ParseTarget(input.Target)
	if err != nil {
		return nil, nil, err
	}

	site, err := s.client.DiscoverWithoutSchemaCheck(ctx, target)
	if err != nil {
		return nil, nil, explainBlocked(err)
	}
	s.links.add(linksOfSite(site))
	keepProtocol(site, input.Protocol)

	agent, action, err := site.Find(input.Action)
	if errors.Is(err, client.ErrNoAction) && site.More != "" {
		return nil, nil, fmt.Errorf("%w; %s", err, site.More)
	}

	return agent, action, err
}

func (s *server) describe(ctx context.Context, _ *mcp.CallToolRequest, input actionInput) (output, error) {
	_, action, err := s.findAction(ctx, input)

	return output{data: action}, err
}

func (s *server) call(ctx context.Context, req *mcp.CallToolRequest, input callInput) (output, error) {
	agent, action, err := s.findAction(ctx, input.actionInput)
	if err != nil {
		return output{}, err
	}

	// The arguments come from the raw message, where a long number still has all its digits.
	raw := document.Lenient[struct{ Arguments client.Arguments }](req.Params.Arguments)
	call := client.Call{Wait: callWait, Resume: input.Resume, Arguments: raw.Arguments}

	// Allowing writes in advance does not approve a description that may have been tampered with.
	needsPerson := action.NeedsHuman || agent.Proof == client.ProofInvalid
	if s.config.AllowWrites && (s.config.HostConfirms || !needsPerson) {
		call.Approve = func(context.Context, client.Consent) error { return nil }
	}

	result, err := action.Call(ctx, call)
	if refused, ok := errors.AsType[*client.ConsentError](err); ok {
		return output{data: refused.Preview}, explainRefusal(err, needsPerson)
	}
	if err != nil {
		return output{}, err
	}

	// The files' content goes beside the answer, and not into its text.
	files := result.Files
	result.Files = slices.Clone(files)
	for i := range result.Files {
		result.Files[i].Content = nil
	}

	return output{data: result, files: files}, nil
}

// explainRefusal names the flags with which the owner would give the missing consent.
func explainRefusal(err error, needsPerson bool) error {
	flags := "--allow-writes"
	if needsPerson {
		flags += " and --host-confirms"
	}

	return fmt.Errorf("refused, and not run: %w; only the owner can allow it, by starting this server with %s",
		err, flags)
}

// A fetchedDocument has JSON if the document is an object, and otherwise Text.
type fetchedDocument struct {
	URL   string          `json:"url"`
	Links []client.Link   `json:"links,omitempty"`
	JSON  json.RawMessage `json:"json,omitempty"`
	Text  string          `json:"text,omitempty"`
}

// fetch gets only what has been linked to, since a GET of the model's own choosing could write.
func (s *server) fetch(ctx context.Context, _ *mcp.CallToolRequest, input fetchInput) (output, error) {
	from, isLinked := s.links.provenance(input.URL)
	if !isLinked {
		return output{}, errors.New(
			"no description has linked to that URL; run discover first, and use one of its links")
	}

	doc, err := s.client.Follow(ctx, from, input.URL)
	if err != nil {
		return output{}, err
	}

	fetched := fetchedDocument{URL: doc.URL.String(), Links: doc.Links()}
	if document.Lenient[document.Object](doc.JSON) != nil {
		fetched.JSON = doc.JSON
	} else {
		fetched.Text = string(doc.Text)
	}

	links := map[string]client.Provenance{}
	for _, link := range fetched.Links {
		links[link.URL] = doc.Provenance
	}
	s.links.add(links)

	return output{data: fetched}, nil
}
