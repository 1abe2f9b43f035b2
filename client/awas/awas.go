// Package awas speaks the AI Web Action Standard 1.x, at [ConformanceLevel], where
// a site describes its HTTP endpoints in a manifest or in its pages.
//
// Give the result of [New] to [client.New]. The [net/http.Client] adds any credentials.
package awas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/robots"
	"github.com/didwba/didwba/internal/wire"
)

// ConformanceLevel is the highest that is run: reads, writes with previews and
// CSRF tokens, and idempotency keys.
const ConformanceLevel = "L3"

const (
	wellKnown = "/.well-known/ai-actions.json"
	// product is our name in a robots.txt.
	product = "didwba"
)

// Protocol is AWAS. The zero Protocol counts requests anew for each discovery.
type Protocol struct {
	// AgentName, as name/version, and Purpose are told to the site with each call.
	// They default to "didwba/1" and "user-request".
	AgentName, Purpose string

	limiter *limiter
}

// New returns a Protocol whose rate limits hold across discoveries.
func New() Protocol { return Protocol{limiter: &limiter{}} }

// Name implements [client.Protocol].
func (Protocol) Name() string { return "awas" }

func manifestHeader() http.Header {
	header := http.Header{"Accept": {"application/json"}}
	header.Set("AWAS-Version", "1.1")
	return header
}

// A site is all that was found about one agent. It may lack a manifest or a page.
type site struct {
	Protocol
	visit    *client.Visit
	manifest *manifest
	page     *page
	rules    rules
}

// rules are a site's robots.txt, or why they are not known.
type rules struct {
	*robots.File
	asked      wire.Origin
	url        *url.URL
	provenance client.Provenance
	err        error
}

// Probe implements [client.Protocol].
func (p Protocol) Probe(ctx context.Context, v *client.Visit) []client.Agent {
	s := &site{Protocol: p, visit: v}
	var all sync.WaitGroup
	all.Go(func() { s.rules = readRules(ctx, v, v.Base) })
	all.Go(func() { s.manifest = s.probeManifest(ctx) })
	// Many an API has no home page, or guards it, and that is no fault.
	if home, err := v.Get(ctx, at(v.Base, "/").String(), nil); err == nil {
		s.page = readPage(home)
	}
	all.Wait()
	s.followPage(ctx)
	s.followRules(ctx)
	return s.agents()
}

// Read implements [client.Protocol].
func (p Protocol) Read(ctx context.Context, v *client.Visit, doc *client.Document) []client.Agent {
	s := &site{Protocol: p, visit: v, page: readPage(doc)}
	switch {
	case s.page != nil && (len(s.page.actions) > 0 || s.page.hints.Manifest != ""):
		var all sync.WaitGroup
		all.Go(func() { s.rules = readRules(ctx, v, doc.URL) })
		if s.followPage(ctx); s.manifest == nil {
			s.manifest = s.probeManifest(ctx)
		}
		all.Wait()
		s.followRules(ctx)
	case isManifest(doc):
		if s.manifest = s.accept(doc, nil); s.manifest != nil {
			s.rules = readRules(ctx, v, doc.URL)
		}
	}
	return s.agents()
}

func at(site *url.URL, path string) *url.URL {
	return &url.URL{Scheme: site.Scheme, Host: site.Host, Path: path}
}

func (s *site) probeManifest(ctx context.Context) *manifest {
	if doc := s.visit.Probe(ctx, wellKnown, manifestHeader()); doc != nil {
		return s.accept(doc, nil)
	}
	return nil
}

func (s *site) followPage(ctx context.Context) {
	if s.page != nil {
		s.follow(ctx, s.page.provenance, s.page.url, s.page.hints.Manifest)
	}
}

func (s *site) followRules(ctx context.Context) {
	s.follow(ctx, s.rules.provenance, s.rules.url, s.rules.Hints.Manifest)
}

// follow reads the manifest that a link names, unless one is known.
func (s *site) follow(ctx context.Context, from client.Provenance, base *url.URL, link string) {
	if s.manifest != nil || link == "" {
		return
	}

	address := resolve(base, link)
	if address == "" {
		s.visit.Report(base.String(), fmt.Errorf("its link to a manifest, %.100q, is no http or https URL", link))
		return
	}

	switch doc, err := s.visit.Follow(ctx, from, address, manifestHeader()); {
	case err != nil:
		s.visit.Report(address, err)
	case doc.HTML:
		s.visit.Report(address, client.WithCode(client.ProblemWrongKind, errors.New("it is a page, not the AWAS manifest that the site links to")))
	default:
		s.manifest = s.accept(doc, doc.Err)
	}
}

func resolve(base *url.URL, link string) string { return (&client.Document{URL: base}).Resolve(link) }

func (s *site) accept(doc *client.Document, err error) (m *manifest) {
	report := func(err error) { s.visit.Report(doc.URL.String(), err) }
	if err == nil {
		m, err = readManifest(doc, report)
	}
	if err != nil {
		report(err)
	}
	return m
}

// readRules follows RFC 9309: a file that is refused or absent forbids nothing.
func readRules(ctx context.Context, v *client.Visit, site *url.URL) rules {
	r := rules{File: &robots.File{}, asked: wire.OriginOf(site), url: at(site, "/robots.txt")}
	doc, err := v.Get(ctx, r.url.String(), nil)
	refusal, _ := errors.AsType[*client.Error](err)
	switch {
	case err == nil && !doc.HTML:
		r.File = robots.Parse(doc.Text)
		r.provenance = doc.Provenance

		if doc.URL.Path == r.url.Path { // the whole site has moved, as to www
			r.url = doc.URL
		}
	case err != nil && !errors.Is(err, client.ErrAbsent) && (refusal == nil || refusal.Status >= 500):
		r.err = err
	}
	return r
}

func (s *site) agents() []client.Agent {
	s.page = cmp.Or(s.page, &page{})
	if s.manifest == nil && len(s.page.actions) == 0 {
		return nil
	}

	s.manifest = cmp.Or(s.manifest, &manifest{Name: s.page.title, url: s.page.url, provenance: s.page.provenance})
	s.limiter = cmp.Or(s.limiter, &limiter{})

	if s.rules.err != nil {
		s.visit.Report(s.rules.url.String(), s.rules.err)
	}
	if s.page.truncated {
		s.visit.Report(s.page.url.String(), errTooMany)
	}

	agent := client.Agent{
		Name:        s.manifest.Name,
		Description: s.manifest.Description,
		URL:         s.manifest.url.String(),
		// The links come from all three.
		Provenance: crossorigin.Union(s.manifest.provenance, s.page.provenance, s.rules.provenance),
		Links:      s.links(),
	}

	limits := s.limits()
	lists := s.lists()
	seen := map[string]bool{}

	for _, e := range slices.Concat(s.manifest.entries, s.page.actions) {
		if seen[e.ID] { // the manifest wins
			continue
		}
		seen[e.ID] = true

		action := s.action(e, limits, lists)
		action.Provenance = s.manifest.provenance
		if e.onPage {
			action.Provenance = s.page.provenance
		}

		agent.Actions = append(agent.Actions, action)
	}

	agent.Notes = s.notes(limits, seen)

	return []client.Agent{agent}
}

func (s *site) links() (links []client.Link) {
	seen := map[string]bool{"": true}
	add := func(base *url.URL, link, title string) {
		if link == "" {
			return
		}
		if address := resolve(base, link); !seen[address] {
			seen[address], links = true, append(links, client.Link{URL: address, Title: title})
		}
	}
	add(s.page.url, s.page.hints.Capabilities, "AI capabilities")
	add(s.page.url, s.page.hints.Sitemap, "AI sitemap")
	add(s.rules.url, s.rules.Hints.Capabilities, "AI capabilities")
	add(s.rules.url, s.rules.Hints.Sitemap, "AI sitemap")
	for _, e := range s.manifest.entries {
		add(s.manifest.url, e.OpenAPI.DocumentURL, "OpenAPI")
	}
	return links
}
