package client

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"sync"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/resolver"
)

// ErrNoAgent is the error of [Client.Discover] for a site that answers and describes no agent.
var ErrNoAgent = errors.New("no agent was found")

// Discover looks for a target's agents in every protocol at once. The error is [ErrNoAgent], or
// says why the site could not be reached. The site is never nil, so that its problems can
// explain an error.
func (c *Client) Discover(ctx context.Context, target Target) (*Site, error) {
	discovery := c.newDiscovery(target)

	agents := discovery.findAgents(ctx)
	discovery.checkSchemas(agents)

	return discovery.result(ctx, agents)
}

// DiscoverWithoutSchemaCheck is [Client.Discover] for a caller who wants one action. It does not
// run [Action.CheckSchema] on every action, which for a large API takes longer than all the rest.
// A call checks its arguments all the same.
func (c *Client) DiscoverWithoutSchemaCheck(ctx context.Context, target Target) (*Site, error) {
	discovery := c.newDiscovery(target)

	agents := discovery.findAgents(ctx)

	return discovery.result(ctx, agents)
}

// findAgents returns each agent of the target once. A name such as alice.example.com may be a
// host or a handle, so both are tried at once.
func (d *discovery) findAgents(ctx context.Context) []Agent {
	var agentsOfDID []Agent
	var resolving sync.WaitGroup

	if !d.target.did.IsZero() || !d.target.handle.IsZero() {
		resolving.Go(func() { agentsOfDID = d.findByDID(ctx) })
	}

	agents := []Agent{}
	if d.target.url != nil {
		agents = append(agents, d.findByURL(ctx)...)
	}
	resolving.Wait()

	d.foundByDID = len(agentsOfDID) > 0
	for _, agent := range agentsOfDID {
		isSame := func(other Agent) bool { return other.Protocol == agent.Protocol && other.URL == agent.URL }
		if !slices.ContainsFunc(agents, isSame) {
			agents = append(agents, agent)
		}
	}

	return agents
}

// findByURL reads the document that the target names, or else probes the target's site.
func (d *discovery) findByURL(ctx context.Context) []Agent {
	base := d.target.url
	named := d.target.Origin()

	if base.RequestURI() != "/" {
		agents := d.read(ctx, base, named)
		if agents != nil {
			return agents
		}
	}

	return d.probe(ctx, base, named)
}

// findByDID follows a DID or a handle to the descriptions that the DID's document lists.
func (d *discovery) findByDID(ctx context.Context) []Agent {
	doc, err := d.resolveTarget(ctx)
	if err != nil {
		mayBeOnlyHost := d.target.url != nil
		if !mayBeOnlyHost {
			d.noteUnreachable(err)
		}

		return nil
	}
	d.noteResponse()

	named := "https://" + doc.ID().Host()
	home, _ := url.Parse(named + "/") // A DID's host is valid.

	descriptions := listedDescriptions(doc, home)
	if len(descriptions) > 0 {
		var agents []Agent
		for _, address := range descriptions {
			agents = append(agents, d.read(ctx, address, named)...)
		}

		return agents
	}

	ownsWholeHost := doc.ID().Segments() == nil
	if ownsWholeHost {
		return d.probe(ctx, home, named)
	}

	d.report(newProblem("", doc.ID().URL(), "", errors.New("the DID's document lists no AgentDescription service")))

	return nil
}

// resolveTarget returns the document of the target's DID or handle, if that DID is in force.
func (d *discovery) resolveTarget(ctx context.Context) (*did.Document, error) {
	var doc *did.Document
	var err error

	if d.target.handle.IsZero() {
		doc, err = d.client.resolver.Resolve(ctx, d.target.did)
	} else {
		doc, err = resolveHandle(ctx, d.client.resolver, d.target.handle)
	}
	if err != nil {
		return nil, err
	}

	if doc.Deactivated() {
		return nil, errors.New("the DID is deactivated; 'didwba resolve --follow' finds any successor")
	}

	return doc, nil
}

// A handleResolver is a [Resolver] that also knows handles.
type handleResolver interface {
	ResolveHandle(context.Context, did.Handle) (resolver.Binding, error)
}

func resolveHandle(ctx context.Context, dids Resolver, handle did.Handle) (*did.Document, error) {
	handles, ok := dids.(handleResolver)
	if !ok {
		return nil, errors.New("the resolver knows no handles")
	}

	binding, err := handles.ResolveHandle(ctx, handle)

	return binding.Document, err
}

// listedDescriptions returns the addresses of the first agent descriptions that doc lists.
func listedDescriptions(doc *did.Document, home *url.URL) []*url.URL {
	var addresses []*url.URL
	for _, service := range doc.Services() {
		address, err := home.Parse(service.Endpoint)
		if err == nil && slices.Contains(service.Types, "AgentDescription") {
			addresses = append(addresses, address)
		}
	}

	return addresses[:min(len(addresses), MaxDocuments)]
}

// read fetches one document, and offers it to every protocol.
func (d *discovery) read(ctx context.Context, address *url.URL, named string) []Agent {
	visit := d.newVisit("", address, named)

	doc, err := visit.Get(ctx, address.String(), nil)
	if err != nil {
		visit.Report(address.String(), err)
		return nil
	}

	agents := d.inEveryProtocol(address, named, func(protocol Protocol, visit *Visit) []Agent {
		return protocol.Read(ctx, visit, doc)
	})
	if agents != nil || doc.HTML {
		return agents
	}

	fault := doc.Err
	if fault == nil {
		fault = WithCode(ProblemWrongKind, errors.New("it describes no agent in a known protocol"))
	}
	visit.Report(address.String(), fault)

	return nil
}

// probe lets every protocol look at its usual places.
func (d *discovery) probe(ctx context.Context, base *url.URL, named string) []Agent {
	return d.inEveryProtocol(base, named, func(protocol Protocol, visit *Visit) []Agent {
		return protocol.Probe(ctx, visit)
	})
}

// inEveryProtocol runs find for all protocols at once, and returns the agents in the protocols' order.
func (d *discovery) inEveryProtocol(base *url.URL, named string, find func(Protocol, *Visit) []Agent) []Agent {
	found := make([][]Agent, len(d.client.protocols))

	var finding sync.WaitGroup
	for i, protocol := range d.client.protocols {
		finding.Go(func() {
			agents := find(protocol, d.newVisit(protocol.Name(), base, named))
			for j := range agents {
				completeAgent(&agents[j], protocol.Name(), named)
			}
			found[i] = agents
		})
	}
	finding.Wait()

	return slices.Concat(found...)
}

// completeAgent fills in the defaults, and what the rules of consent need to know.
func completeAgent(agent *Agent, protocol, named string) {
	agent.Protocol = protocol
	agent.Actions = append([]Action{}, agent.Actions...) // Its JSON is a list, never null.

	if agent.Provenance == nil {
		agent.Provenance = crossorigin.Union(Provenance{named, originOf(agent.URL)})
	}

	for _, action := range agent.allActions() {
		action.named = named
		action.proofInvalid = agent.Proof == ProofInvalid

		if action.Effect == "" {
			action.Effect = Unknown
		}

		if action.Provenance == nil {
			action.Provenance = agent.Provenance
		}

		if document.Lenient[document.Object](action.InputSchema) == nil {
			action.InputSchema = json.RawMessage(`{"type":"object"}`)
		}

		hasEndpoint := action.Runner != nil && originOf(action.Endpoint) != ""
		if action.Unavailable == "" && !hasEndpoint {
			action.Unavailable = "it has no http or https endpoint"
		}
	}
}
