package awas

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/protocol/awas"
)

// A site is all that one discovery has found: a manifest, a page and a robots.txt.
type site struct {
	protocol Protocol
	visit    *client.Visit

	// manifest is nil until one is found. For a site that has only a page, [site.agents] sets an empty one.
	manifest *manifest
	// page is empty, with no URL, if no page was read.
	page   *page
	robots robotsRules
}

func newSite(protocol Protocol, visit *client.Visit) *site {
	if protocol.limiter == nil {
		protocol.limiter = newLimiter()
	}
	return &site{protocol: protocol, visit: visit, page: &page{}}
}

func manifestHeader() http.Header {
	header := http.Header{}
	header.Set("Accept", "application/json")
	header.Set(awas.VersionHeader, awas.Version)
	return header
}

// probeManifest looks for the manifest at its well-known path.
func (s *site) probeManifest(ctx context.Context) {
	doc := s.visit.Probe(ctx, awas.ManifestPath, manifestHeader())
	if doc != nil {
		s.useManifest(doc)
	}
}

func (s *site) followPageLink(ctx context.Context) {
	s.followManifestLink(ctx, s.page.provenance, s.page.url, s.page.hints.Manifest)
}

func (s *site) followRobotsLink(ctx context.Context) {
	s.followManifestLink(ctx, s.robots.provenance, s.robots.url, s.robots.file.Hints.Manifest)
}

// followManifestLink fetches the manifest that the document at base links to, unless a manifest is
// known already. from is the provenance of that document.
func (s *site) followManifestLink(ctx context.Context, from client.Provenance, base *url.URL, link string) {
	if s.manifest != nil || link == "" {
		return
	}

	address := resolve(base, link)
	if address == "" {
		s.visit.Report(base.String(), fmt.Errorf("its link to a manifest, %.100q, is no http or https URL", link))
		return
	}

	doc, err := s.visit.Follow(ctx, from, address, manifestHeader())
	switch {
	case err != nil:
		s.visit.Report(address, err)
	case doc.HTML:
		err := errors.New("it is a page, not the AWAS manifest that the site links to")
		s.visit.Report(address, client.WithCode(client.ProblemWrongKind, err))
	case doc.Err != nil:
		s.visit.Report(doc.URL.String(), doc.Err)
	default:
		s.useManifest(doc)
	}
}

// useManifest makes a document the site's manifest, or reports why it cannot be.
func (s *site) useManifest(doc *client.Document) {
	parsed, err := readManifest(s.visit, doc)
	if errors.Is(err, awas.ErrNoManifest) {
		err = client.WithCode(client.ProblemWrongKind, err)
	}
	if err != nil {
		s.visit.Report(doc.URL.String(), err)
		return
	}

	s.manifest = parsed
}

// agents returns the site as one agent, or nil if it has neither a manifest nor actions on its page.
func (s *site) agents() []client.Agent {
	if s.manifest == nil && len(s.page.actions) == 0 {
		return nil
	}
	if s.manifest == nil {
		s.manifest = &manifest{
			Manifest:   &awas.Manifest{Name: s.page.title},
			url:        s.page.url,
			provenance: s.page.provenance,
		}
	}

	if s.robots.err != nil {
		s.visit.Report(s.robots.url.String(), s.robots.err)
	}
	if s.page.truncated {
		s.visit.Report(s.page.url.String(), tooManyActionsError())
	}

	actions := s.actions()
	return []client.Agent{{
		Name:        s.manifest.Name,
		Description: s.manifest.Description,
		URL:         s.manifest.url.String(),
		// The links come from all three documents.
		Provenance: crossorigin.Union(s.manifest.provenance, s.page.provenance, s.robots.provenance),
		Links:      s.links(),
		Actions:    actions,
		Notes:      s.notes(actions),
	}}
}

// actions returns the actions of the manifest and of the page. Where both have an id, the manifest wins.
func (s *site) actions() []client.Action {
	limits := s.rateLimits()
	lists := s.actionLists()

	var actions []client.Action
	seen := map[string]bool{}

	for _, entry := range slices.Concat(s.manifest.entries, s.page.actions) {
		if seen[entry.ID] {
			continue
		}
		seen[entry.ID] = true

		entry.normalizeMethod()
		action := newRunner(s, entry, limits).action()
		lists.restrict(&action, entry.Type)
		actions = append(actions, action)
	}
	return actions
}

// links returns the further documents that the page, robots.txt and the manifest name, each once.
func (s *site) links() []client.Link {
	var links []client.Link
	seen := map[string]bool{}

	add := func(base *url.URL, link, title string) {
		if link == "" {
			return
		}

		address := resolve(base, link)
		if address != "" && !seen[address] {
			seen[address] = true
			links = append(links, client.Link{URL: address, Title: title})
		}
	}

	add(s.page.url, s.page.hints.Capabilities, "AI capabilities")
	add(s.page.url, s.page.hints.Sitemap, "AI sitemap")
	add(s.robots.url, s.robots.file.Hints.Capabilities, "AI capabilities")
	add(s.robots.url, s.robots.file.Hints.Sitemap, "AI sitemap")
	for _, entry := range s.manifest.entries {
		add(s.manifest.url, entry.OpenAPI.DocumentURL, "OpenAPI")
	}

	return links
}
