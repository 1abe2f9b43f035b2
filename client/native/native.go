// Package native speaks the contract of Agent Native Web, in which a write is
// previewed, committed once, and answered with a receipt.
//
// Call [Open], then the methods of [Site]; or give [Protocol] to [client.New]. The
// [http.Client] supplies any signature or bearer token. No request leaves the origin
// of the manifest, and no command or variable that a manifest names is used.
package native

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/crossorigin"
	"github.com/didwba/didwba/internal/document"
	"github.com/didwba/didwba/internal/wire"
)

// ErrNoManifest means that the site does not offer the contract.
var ErrNoManifest = errors.New("no Agent Native Web manifest was found")

// A Site is safe for concurrent use. Its refusals are a [*client.Error]. In what it
// returns, Raw is the site's whole answer, and all text is untrusted.
type Site struct {
	http       *http.Client
	url        *url.URL // of the manifest
	provenance client.Provenance
	raw        json.RawMessage
	manifest   manifest
}

// header is what a manifest and a list of capabilities both start with.
type header struct {
	Protocol string
	Version  string `json:"protocol_version"`
}

const (
	protocolID      = "agent-resource-web"
	protocolVersion = "0.1"
)

type manifest struct {
	header
	Endpoints      *endpoints
	Authentication struct{ Scheme string }
}

type endpoints struct {
	Capabilities, Query, State, Events, Actions, Commits string
	Ask                                                  string `json:"nlweb_ask"`
}

// Open finds the manifest of a target, in any form that [client.ParseTarget] reads.
func Open(ctx context.Context, hc *http.Client, target string) (*Site, error) {
	t, err := client.ParseTarget(target)
	if err != nil {
		return nil, err
	}
	c, err := client.New(client.Config{HTTP: hc, Protocols: []client.Protocol{Protocol{}}})
	if err != nil {
		return nil, err
	}
	return OpenWith(ctx, c, hc, t)
}

// OpenWith is [Open] with a client that has [Protocol], and so with its cache and
// its resolver. All but the discovery goes through calls.
func OpenWith(ctx context.Context, c *client.Client, calls *http.Client, t client.Target) (*Site, error) {
	found, err := c.Discover(ctx, t)
	if err != nil && !errors.Is(err, client.ErrNoAgent) {
		return nil, err
	}

	absent := fmt.Errorf("%w at %s", ErrNoManifest, t.Origin())

	for _, agent := range found.Agents {
		if agent.Protocol != (Protocol{}).Name() {
			continue
		}

		doc, err := c.Follow(ctx, agent.Provenance, agent.URL)
		if err != nil {
			return nil, err
		}

		site := newSite(calls, doc)
		if site == nil {
			continue
		}

		// Nobody has approved another origin, whether it served the manifest or only chose it.
		if crossorigin.Other(site.provenance, t.Origin()) != "" {
			return nil, fmt.Errorf("%w: it points to %s; to trust that, name it as the target", absent, site.url)
		}

		return site, nil
	}

	for _, problem := range found.Problems {
		if problem.Protocol == "" || problem.Protocol == (Protocol{}).Name() {
			return nil, fmt.Errorf("%w: %s: %s", absent, problem.URL, problem.Message)
		}
	}

	return nil, absent
}

// newSite returns nil for anything but a manifest.
func newSite(hc *http.Client, doc *client.Document) *Site {
	if doc == nil {
		return nil
	}
	m := document.Lenient[manifest](doc.JSON)
	if m.Protocol != protocolID || m.Endpoints == nil {
		return nil
	}
	return &Site{http: hc, url: doc.URL, provenance: doc.Provenance, raw: doc.JSON, manifest: m}
}

// Manifest returns the manifest as the site wrote it.
func (s *Site) Manifest() json.RawMessage { return s.raw }

// resolve also reports whether a link stays on the manifest's origin.
func (s *Site) resolve(link string) (u *url.URL, own bool) {
	link = strings.TrimSpace(link)
	u, err := s.url.Parse(link)
	if err != nil || link == "" || u.Opaque != "" {
		return nil, false
	}
	u.User, u.Fragment = nil, ""
	return u, wire.OriginOf(u) == wire.OriginOf(s.url)
}

// endpoint keeps only the path and query of what the manifest says, since a site
// behind a proxy often names an origin that is its own only on the inside.
func (s *Site) endpoint(name, link string, segments ...string) (*url.URL, error) {
	u, _ := s.resolve(link)
	if u == nil {
		return nil, fmt.Errorf("%w: the manifest names no endpoint for %s", client.ErrUnavailable, name)
	}
	u.Scheme, u.Host, u.Path = s.url.Scheme, s.url.Host, cmp.Or(u.Path, "/")
	for _, segment := range segments {
		if segment == "" || segment == "." || segment == ".." {
			return nil, fmt.Errorf("%w: %q is not an id", client.ErrArguments, segment)
		}
		u = u.JoinPath(url.PathEscape(segment))
	}
	return u, nil
}

// sibling is an endpoint that manifests leave out. It lies beside the others.
func (s *Site) sibling(name string, segments ...string) (*url.URL, error) {
	e := s.manifest.Endpoints
	u, err := s.endpoint(name, cmp.Or(e.Commits, e.Capabilities))
	if err != nil {
		return nil, err
	}
	return s.endpoint(name, u.JoinPath("..", name).String(), segments...)
}
