// Package awas calls sites that follow the AI Web Action Standard 1.x, and describe their HTTP endpoints
// in a manifest or in the attributes of their pages. The manifest is a type of
// [github.com/didwba/didwba/protocol/awas].
//
// It implements conformance level 3: reads, writes with previews and CSRF tokens, and idempotency keys.
// It also keeps to a site's robots.txt and rate limits.
//
// Give the result of [New] to [client.New]. This package sends no credentials of its own: the
// [net/http.Client] must add them.
package awas

import (
	"context"
	"sync"

	"github.com/didwba/didwba/client"
)

// userAgent is our name in requests and in a robots.txt.
const userAgent = "didwba"

// Protocol finds AWAS actions for a [client.Client]. Get one from [New]. The zero Protocol works
// too, but forgets its earlier requests with each discovery, and so may exceed a site's rate limits.
type Protocol struct {
	// AgentName is sent with each call, as name/version. It defaults to "didwba/1".
	AgentName string
	// Purpose tells the site why it is called. It defaults to "user-request".
	Purpose string

	limiter *limiter
}

// New returns a Protocol that keeps to each site's rate limits across discoveries.
func New() Protocol {
	return Protocol{limiter: newLimiter()}
}

// Name implements [client.Protocol].
func (Protocol) Name() string { return "awas" }

// Probe implements [client.Protocol]. It looks for a manifest at the well-known path, then where the
// home page links to one, and then where robots.txt does. The home page may have actions of its own.
func (p Protocol) Probe(ctx context.Context, visit *client.Visit) []client.Agent {
	site := newSite(p, visit)

	var fetches sync.WaitGroup
	fetches.Go(func() { site.robots = fetchRobots(ctx, visit, visit.Base) })
	fetches.Go(func() { site.probeManifest(ctx) })

	// Many APIs have no home page or guard it, so an error here is not a problem.
	home, err := visit.Get(ctx, onOrigin(visit.Base, "/").String(), nil)
	if err == nil && home.HTML {
		site.page = readPage(home)
	}
	fetches.Wait()

	site.followPageLink(ctx)
	site.followRobotsLink(ctx)
	return site.agents()
}

// Read implements [client.Protocol]. It takes a manifest, or a page that has actions or links to a manifest.
func (p Protocol) Read(ctx context.Context, visit *client.Visit, doc *client.Document) []client.Agent {
	site := newSite(p, visit)
	if doc.HTML {
		site.page = readPage(doc)
	}

	switch {
	case len(site.page.actions) > 0 || site.page.hints.Manifest != "":
		var fetches sync.WaitGroup
		fetches.Go(func() { site.robots = fetchRobots(ctx, visit, doc.URL) })

		site.followPageLink(ctx)
		if site.manifest == nil {
			site.probeManifest(ctx)
		}
		fetches.Wait()

		site.followRobotsLink(ctx)

	case isManifest(doc):
		site.useManifest(doc)
		if site.manifest != nil {
			site.robots = fetchRobots(ctx, visit, doc.URL)
		}
	}

	return site.agents()
}
