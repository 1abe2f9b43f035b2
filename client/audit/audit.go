// Package audit tells a site's owner how well agents can find and call the site, and what to
// fix first. Call [Run]. To add the outcome of a real call to the report, use [Survey] and then
// [Site.Report].
//
// An audit is passive: it sends only GET, with no credential, and never to an action's endpoint.
// Each [Rule] is a function of what the survey saw, so the same site gets the same report.
package audit

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/protocols"
	"github.com/didwba/didwba/protocol/a2a"
	"github.com/didwba/didwba/protocol/agentjson"
	"github.com/didwba/didwba/protocol/anp"
	"github.com/didwba/didwba/protocol/awas"
)

// The usual paths, which an audit always reads.
const (
	homePath       = "/"
	collectionPath = anp.CollectionPath
	cardPath       = a2a.CardPath
	manifestPath   = awas.ManifestPath
	agentJSONPath  = agentjson.DescriptionPath
	llmsPath       = "/llms.txt"
	robotsPath     = "/robots.txt"
)

const (
	// nativePath is the usual path of an Agent Native manifest.
	nativePath = "/agent/manifest.json"
	// otherOrigin stands for any web page that would read a description.
	otherOrigin = "https://audit.invalid"

	maxDIDs       = 5
	surveyTimeout = 3 * time.Minute
)

// Run audits a target, in any form that [client.ParseTarget] reads. See [Survey] for the config.
func Run(ctx context.Context, config client.Config, target string) (*Report, error) {
	parsed, err := client.ParseTarget(target)
	if err != nil {
		return nil, err
	}

	site, err := Survey(ctx, config, parsed)
	if err != nil {
		return nil, err
	}

	return site.Report(nil), nil
}

// Survey reads what a site publishes. A site that cannot be reached is an error.
//
// The config says which addresses and certificates to trust, and its zero value is right for a
// public site. A survey looks for every protocol, and ignores the config's Signer and Credentials.
// If the config has HTTP, that client's transport must not sign or add credentials itself.
func Survey(ctx context.Context, config client.Config, target client.Target) (*Site, error) {
	survey, err := newSurvey(config)
	if err != nil {
		return nil, err
	}

	timeout := fmt.Errorf("the site took more than %s to read", surveyTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, surveyTimeout, timeout)
	defer cancel()

	if err := survey.findAgents(ctx, target); err != nil {
		return nil, err
	}

	// By now every endpoint is known, so the audit's own requests can avoid them.
	discovered := survey.snapshot.requests()
	if err := survey.snapshot.settle(ctx, func() { survey.readPages(ctx, discovered) }); err != nil {
		return nil, err
	}

	site := survey.site
	if site.agents == nil && site.madeUpPage.isDown() && site.pages[homePath].isDown() {
		return nil, fmt.Errorf("%s is down or busy: it answers HTTP %d", site.origin, site.madeUpPage.status)
	}

	survey.resolveDIDs(ctx)

	return site, context.Cause(ctx)
}

// A survey is the state of one [Survey].
type survey struct {
	site     *Site
	snapshot *snapshot
	resolver *memoResolver
	// config is that of a client which reads from the snapshot.
	config client.Config
}

// newSurvey puts a snapshot between the survey and the network. The snapshot connects as a client
// with the given config would, but anonymously, and the survey reads only from the snapshot.
func newSurvey(config client.Config) (*survey, error) {
	config.Protocols = protocols.All()

	configured, err := client.New(config)
	if err != nil {
		return nil, err
	}

	anonymous := configured.Anonymous()
	snapshot := newSnapshot(anonymous.HTTP.Transport)
	resolver := &memoResolver{next: anonymous.Resolver, endpoints: snapshot.endpoints}

	return &survey{
		site:     &Site{},
		snapshot: snapshot,
		resolver: resolver,
		config:   client.Config{HTTP: snapshot.client(), Protocols: anonymous.Protocols, Resolver: resolver},
	}, nil
}

// findAgents discovers what the target names, and then the rest of the target's site.
func (s *survey) findAgents(ctx context.Context, target client.Target) error {
	site := s.site
	site.origin = originOf(target.Origin())

	failure := s.discover(ctx, target)

	if !s.snapshot.reached[site.origin] {
		switch {
		case site.agents != nil:
			// A DID or a handle may have its site at another origin.
			site.origin = originOf(site.agents[0].URL)
		case failure != nil && !errors.Is(failure, client.ErrNoAgent):
			return s.unreachable(ctx, failure)
		}
	}

	home, err := client.ParseTarget(site.origin.String())
	if err != nil {
		return err
	}

	failure = s.discover(ctx, home)
	if !s.snapshot.reached[site.origin] {
		return s.unreachable(ctx, failure)
	}

	return context.Cause(ctx)
}

// unreachable returns the error for a site that never responded, with the most exact cause known.
func (s *survey) unreachable(ctx context.Context, failure error) error {
	origin := s.site.origin

	switch {
	case ctx.Err() != nil:
		failure = context.Cause(ctx)
	case s.snapshot.failures[origin] != nil:
		failure = s.snapshot.failures[origin]
	}

	return fmt.Errorf("%s cannot be reached: %w", origin, failure)
}

// discover adds a target's agents and problems to the site, and returns the discovery's error.
func (s *survey) discover(ctx context.Context, target client.Target) error {
	reader, err := client.New(s.config)
	if err != nil {
		return err
	}

	var found *client.Site
	var failure error

	// A schema that does not compile here may be sound elsewhere, so it must cost the site nothing.
	err = s.snapshot.settle(ctx, func() {
		found, failure = reader.DiscoverWithoutSchemaCheck(ctx, target)
		s.snapshot.endpoints.add(found.Agents)
	})
	if err != nil {
		return err
	}

	s.site.add(found)

	return failure
}

// readPages reads the usual paths and the discovered documents, and keeps only the agents whose
// description is really served. It runs several times, so it starts afresh each time.
func (s *survey) readPages(ctx context.Context, discovered []request) {
	site := s.site
	origin := site.origin.String()

	site.madeUpPage = s.get(ctx, request{url: origin + s.snapshot.endpoints.madeUpPath()})

	site.pages = map[string]page{}
	for _, path := range []string{homePath, collectionPath, manifestPath, agentJSONPath, llmsPath, robotsPath} {
		site.pages[path] = s.get(ctx, request{url: origin + path})
	}

	site.pages[cardPath] = s.get(ctx, request{url: origin + cardPath, a2aVersion: a2a.V1.Version()})
	if site.pages[cardPath].isFile() {
		site.unversionedCard = s.get(ctx, request{url: origin + cardPath})
	}

	s.readDocuments(ctx, discovered)

	// This drops a page that is served for every path, and an agent that a collection only lists.
	site.agents = slices.DeleteFunc(site.agents, func(agent client.Agent) bool {
		return site.document(agent.URL) == nil
	})
	if len(site.agents) == 0 {
		site.agents = nil
		site.documents = nil
	}
}

// readDocuments keeps each document of the discovery once, with its answer to another origin.
func (s *survey) readDocuments(ctx context.Context, discovered []request) {
	site := s.site
	site.documents = nil

	// The list is read backward, so that of two cards at one URL the one of A2A 1.0 is kept.
	for _, asked := range slices.Backward(discovered) {
		found := s.get(ctx, asked)

		isDocument := found.isFile() && found.url.Path != homePath && found.url.Path != robotsPath
		if !isDocument || site.document(found.url.String()) != nil {
			continue
		}

		crossOrigin := found
		if found.header.Get("Access-Control-Allow-Origin") != "*" && site.agents != nil {
			asked.origin = otherOrigin
			crossOrigin = s.get(ctx, asked)
		}

		site.documents = append(site.documents, servedDocument{page: found, crossOrigin: crossOrigin})
	}

	slices.Reverse(site.documents)
}

// get returns the page that the snapshot has for a request, after any redirects.
func (s *survey) get(ctx context.Context, asked request) page {
	name := s.site.shortName(asked.url)

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, asked.url, nil)
	if err != nil {
		return failedPage(name, err)
	}
	req.Header = asked.header()

	resp, err := s.snapshot.client().Do(req)
	if err != nil {
		// Unwrapping leaves out the URL that net/http adds.
		return failedPage(name, errors.Unwrap(err))
	}
	defer resp.Body.Close()

	found := readPage(name, resp)
	found.isCatchAll = found.looksLike(s.site.madeUpPage)

	return found
}

// resolveDIDs resolves the first few DIDs that the descriptions name.
func (s *survey) resolveDIDs(ctx context.Context) {
	site := s.site

	for _, agent := range site.agents {
		if agent.DID.IsZero() || site.identity(agent.DID) != nil || len(site.identities) >= maxDIDs {
			continue
		}

		doc, err := s.resolver.Resolve(ctx, agent.DID)
		site.identities = append(site.identities, identity{id: agent.DID, doc: doc, err: err})
	}
}
