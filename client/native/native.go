// Package native calls sites that offer Agent Native Web, in which a write is previewed, committed once, and
// answered with a receipt. The documents and messages are those of [github.com/didwba/didwba/protocol/native].
//
// Call [Open], then the methods of [Site]; or give [Protocol] to [client.New]. The [http.Client] supplies any
// signature or bearer token. No request leaves the origin of the manifest, and no command or environment
// variable that a manifest names is used.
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
	nativeprotocol "github.com/didwba/didwba/protocol/native"
)

// ErrNoManifest means that the site does not offer Agent Native Web.
var ErrNoManifest = errors.New("no Agent Native Web manifest was found")

// A Site is a site whose manifest has been read. It is safe for concurrent use.
//
// When the site refuses a request, the error wraps a [*client.Error]. In what the methods return, Raw is the
// site's whole answer, and all text is untrusted.
type Site struct {
	http        *http.Client
	manifestURL *url.URL
	manifest    nativeprotocol.Manifest
	rawManifest json.RawMessage
	// provenance lists the origins that served the manifest or led to it.
	provenance client.Provenance
}

// Open finds the manifest of a target, in any form that [client.ParseTarget] reads.
func Open(ctx context.Context, httpClient *http.Client, target string) (*Site, error) {
	parsed, err := client.ParseTarget(target)
	if err != nil {
		return nil, err
	}

	discovery, err := client.New(client.Config{HTTP: httpClient, Protocols: []client.Protocol{Protocol{}}})
	if err != nil {
		return nil, err
	}

	return OpenWith(ctx, discovery, httpClient, parsed)
}

// OpenWith is like [Open], but finds the manifest with an existing client, and so with its cache and its
// resolver. That client must have [Protocol]. All later requests go through calls.
func OpenWith(ctx context.Context, discovery *client.Client, calls *http.Client, target client.Target) (*Site, error) {
	found, err := discovery.Discover(ctx, target)
	if err != nil && !errors.Is(err, client.ErrNoAgent) {
		return nil, err
	}

	noManifest := fmt.Errorf("%w at %s", ErrNoManifest, target.Origin())

	for _, agent := range found.Agents {
		if agent.Protocol != protocolName {
			continue
		}

		doc, err := discovery.Follow(ctx, agent.Provenance, agent.URL)
		if err != nil {
			return nil, err
		}

		site := newSite(calls, doc)
		if site == nil {
			continue
		}

		// The user has not approved another origin, whether it served the manifest or only linked to it.
		if crossorigin.FirstUntrusted(site.provenance, target.Origin()) != "" {
			return nil, fmt.Errorf("%w: it points to %s; to trust that, name it as the target",
				noManifest, site.manifestURL)
		}

		return site, nil
	}

	for _, problem := range found.Problems {
		if problem.Protocol == "" || problem.Protocol == protocolName {
			return nil, fmt.Errorf("%w: %s: %s", noManifest, problem.URL, problem.Message)
		}
	}

	return nil, noManifest
}

// newSite returns the site of a manifest, or nil if doc is nil or is no manifest.
func newSite(calls *http.Client, doc *client.Document) *Site {
	if doc == nil {
		return nil
	}

	manifest := document.Lenient[nativeprotocol.Manifest](doc.JSON)
	if manifest.Protocol != nativeprotocol.ProtocolID || manifest.Endpoints == nil {
		return nil
	}

	return &Site{
		http:        calls,
		manifestURL: doc.URL,
		manifest:    manifest,
		rawManifest: doc.JSON,
		provenance:  doc.Provenance,
	}
}

// Manifest returns the manifest as the site wrote it.
func (s *Site) Manifest() json.RawMessage {
	return s.rawManifest
}

// resolve makes a link absolute, and reports whether it stays on the manifest's origin.
// The URL is nil for a link that is empty or malformed.
func (s *Site) resolve(link string) (resolved *url.URL, sameOrigin bool) {
	link = strings.TrimSpace(link)

	resolved, err := s.manifestURL.Parse(link)
	if err != nil || link == "" || resolved.Opaque != "" {
		return nil, false
	}
	resolved.User = nil
	resolved.Fragment = ""

	return resolved, wire.OriginOf(resolved) == wire.OriginOf(s.manifestURL)
}

// endpoint returns the URL of an endpoint that the manifest links to, with segments added to its path.
// The name is for the error message.
//
// Only the path and query of the link are used, so that no request leaves the manifest's origin. Another origin
// is no error, because a site behind a proxy often names its internal address.
func (s *Site) endpoint(name, link string, segments ...string) (*url.URL, error) {
	endpoint, _ := s.resolve(link)
	if endpoint == nil {
		return nil, fmt.Errorf("%w: the manifest names no endpoint for %s", client.ErrUnavailable, name)
	}

	endpoint.Scheme = s.manifestURL.Scheme
	endpoint.Host = s.manifestURL.Host
	endpoint.Path = cmp.Or(endpoint.Path, "/")

	for _, segment := range segments {
		if segment == "" || segment == "." || segment == ".." {
			return nil, fmt.Errorf("%w: %q is not an id", client.ErrArguments, segment)
		}
		endpoint = endpoint.JoinPath(url.PathEscape(segment))
	}

	return endpoint, nil
}

// siblingEndpoint returns the URL of an endpoint that manifests do not list, such as "receipts".
// It is taken to lie beside the listed ones.
func (s *Site) siblingEndpoint(name string, segments ...string) (*url.URL, error) {
	listed, err := s.endpoint(name, s.typicalEndpoint())
	if err != nil {
		return nil, err
	}

	sibling := listed.JoinPath("..", name)

	return s.endpoint(name, sibling.String(), segments...)
}

// typicalEndpoint returns the link from which the place of the site's API is inferred.
func (s *Site) typicalEndpoint() string {
	return cmp.Or(s.manifest.Endpoints.Commits, s.manifest.Endpoints.Capabilities)
}
