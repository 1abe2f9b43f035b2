// Package audit tells a site's owner how well agents can find and call it, and what
// to fix first. Call [Survey], then [Site.Report].
//
// A survey is passive: it sends only GET, with no credential, and never to an
// action's endpoint. The rules are functions of what it saw, so the same site gets
// the same report.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/protocol/a2a"
)

const (
	collectionPath = "/.well-known/agent-descriptions"
	manifestPath   = "/.well-known/ai-actions.json"
	agentJSONPath  = "/.well-known/agent.json"
	nativePath     = "/agent/manifest.json"
	llmsPath       = "/llms.txt"
	robotsPath     = "/robots.txt"

	// otherOrigin stands for any page that would read a description.
	otherOrigin   = "https://audit.invalid"
	maxDIDs       = 5
	surveyTimeout = 3 * time.Minute
)

// Config is what a survey needs. All of it is required.
type Config struct {
	// Transport decides which addresses a site's links may reach.
	Transport http.RoundTripper
	Resolver  Resolver
	Protocols []client.Protocol
}

// A Site is what a survey saw.
type Site struct {
	origin   wire.Origin
	snapshot *snapshot

	agents   []client.Agent
	problems []client.Problem
	// places are the usual paths, and nowhere is a made-up one.
	places  map[string]page
	nowhere page
	// documents are the descriptions with their collections and interfaces.
	documents []served
	// plainCard is the A2A card for a client that names no version.
	plainCard  page
	identities []identity
	trial      *Trial
}

// A served document has the answer that a page of another origin would get.
type served struct {
	page
	crossOrigin page
}

// An identity is a DID that a description names.
type identity struct {
	id  did.DID
	doc *did.Document
	err error
}

// Survey reads what a site publishes. A site that cannot be reached is an error.
func Survey(ctx context.Context, c Config, target client.Target) (*Site, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, surveyTimeout, fmt.Errorf("the site took more than %s to read", surveyTimeout))
	defer cancel()
	s := &Site{snapshot: newSnapshot(c.Transport)}
	resolver := &keys{resolver: c.Resolver, endpoints: s.snapshot.endpoints}
	config := client.Config{HTTP: s.snapshot.client(), Protocols: c.Protocols, Resolver: resolver}
	if err := s.find(ctx, config, target); err != nil {
		return nil, err
	}
	// By now every endpoint is known, and the audit's own requests can avoid them.
	discovered := slices.SortedFunc(maps.Keys(s.snapshot.answers), request.compare)
	if err := s.snapshot.settle(ctx, func() { s.look(ctx, discovered) }); err != nil {
		return nil, err
	}
	if status := s.nowhere.status; s.agents == nil && isDown(status) && isDown(s.places["/"].status) {
		return nil, fmt.Errorf("%s is down or busy: it answers HTTP %d", s.origin, status)
	}
	for _, agent := range s.agents {
		known := slices.ContainsFunc(s.identities, func(i identity) bool { return i.id == agent.DID })
		if !agent.DID.IsZero() && !known && len(s.identities) < maxDIDs {
			doc, err := resolver.Resolve(ctx, agent.DID)
			s.identities = append(s.identities, identity{agent.DID, doc, err})
		}
	}
	return s, context.Cause(ctx)
}

func isDown(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests
}

// find discovers what the target names, and then the rest of its site.
func (s *Site) find(ctx context.Context, config client.Config, target client.Target) error {
	failure := s.discover(ctx, config, target)
	address := target.Origin()
	if s.origin = originOf(address); !s.snapshot.reached[s.origin] && s.agents != nil {
		s.origin = originOf(s.agents[0].URL) // a DID or a handle has its site elsewhere
	} else if !s.snapshot.reached[s.origin] && failure != nil && !errors.Is(failure, client.ErrNoAgent) {
		return fmt.Errorf("%s cannot be reached: %w", address, cmp.Or(context.Cause(ctx), s.snapshot.silent[s.origin], failure))
	}
	home, err := client.ParseTarget(s.origin.String())
	if err != nil {
		return err
	}
	if failure = s.discover(ctx, config, home); !s.snapshot.reached[s.origin] {
		return fmt.Errorf("%s cannot be reached: %w", s.origin, cmp.Or(context.Cause(ctx), s.snapshot.silent[s.origin], failure))
	}
	return context.Cause(ctx)
}

func (s *Site) discover(ctx context.Context, config client.Config, target client.Target) error {
	reader, err := client.New(config)
	if err != nil {
		return err
	}
	var found *client.Site
	if stopped := s.snapshot.settle(ctx, func() {
		found, err = reader.Discover(ctx, target)
		s.snapshot.endpoints.add(found.Agents)
	}); stopped != nil {
		return stopped
	}
	for _, agent := range found.Agents {
		if !slices.ContainsFunc(s.agents, func(a client.Agent) bool { return a.Protocol == agent.Protocol && a.URL == agent.URL }) {
			s.agents = append(s.agents, agent)
		}
	}
	for _, problem := range found.Problems {
		if !slices.Contains(s.problems, problem) {
			s.problems = append(s.problems, problem)
		}
	}
	return err
}

// look reads the usual places, and keeps of the discovery only what is really there.
func (s *Site) look(ctx context.Context, discovered []request) {
	at := func(path string) request { return request{url: s.origin.String() + path} }
	s.nowhere, s.places, s.documents = s.get(ctx, at(s.snapshot.endpoints.madeUp())), map[string]page{}, nil
	for _, path := range []string{"/", collectionPath, manifestPath, agentJSONPath, llmsPath, robotsPath} {
		s.places[path] = s.get(ctx, at(path))
	}
	s.places[a2a.CardPath] = s.get(ctx, request{url: at(a2a.CardPath).url, a2aVersion: a2a.V1.Version()})
	if s.places[a2a.CardPath].fault() == "" {
		s.plainCard = s.get(ctx, at(a2a.CardPath))
	}
	for _, r := range slices.Backward(discovered) { // of two cards, that of 1.0 comes first
		d := served{page: s.get(ctx, r)}
		if d.fault() != "" || d.url.Path == "/" || d.url.Path == robotsPath || s.document(d.url.String()) != nil {
			continue
		}
		if d.crossOrigin = d.page; d.header.Get("Access-Control-Allow-Origin") != "*" && s.agents != nil {
			r.origin = otherOrigin
			d.crossOrigin = s.get(ctx, r)
		}
		s.documents = append(s.documents, d)
	}
	slices.Reverse(s.documents)
	// That drops a page for all paths, and an agent that a collection only lists.
	s.agents = slices.DeleteFunc(s.agents, func(a client.Agent) bool { return s.document(a.URL) == nil })
	if len(s.agents) == 0 {
		s.agents, s.documents = nil, nil
	}
}

func (s *Site) document(address string) *served {
	if i := slices.IndexFunc(s.documents, func(d served) bool { return d.url.String() == address }); i >= 0 {
		return &s.documents[i]
	}
	return nil
}

func (s *Site) agentsOf(protocol string) []client.Agent {
	return slices.DeleteFunc(slices.Clone(s.agents), func(a client.Agent) bool { return a.Protocol != protocol })
}

// originOf returns the zero Origin for what is no URL.
func originOf(address string) wire.Origin {
	target, _ := wire.ParseTarget(address)
	return target.Origin
}
