package webagent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/didwba/didwba/internal/openapi"
	"github.com/didwba/didwba/internal/wire"
)

const (
	pathHome     = "/"
	pathSecurity = "/.well-known/security.txt"
	// pathNative is where clients look for a protocol that the agent does not speak.
	pathNative = "/agent/manifest.json"
	// pathNowhere shows how the service answers for a page that it does not have.
	pathNowhere = "/.well-known/didwba/no-such-page"
)

// Strangers cause these requests to the service, so there are few, and they are short.
const (
	probeTimeout   = 10 * time.Second
	probeLifetime  = 5 * time.Second
	probeCacheSize = 32 << 20
	// maxOtherProbes bounds the requests under way for paths that strangers choose.
	maxOtherProbes = 8
)

// wellKnownPath matches only paths that every server reads as they are written.
var wellKnownPath = regexp.MustCompile(`^/\.well-known(/[\w-]([\w.-]{0,98}[\w-])?){1,8}/?$`)

var errBusy = errors.New("too many well-known paths are being looked up at the service")

// A Finding is what the service has at a path where strangers look.
type Finding int

const (
	// Has means that the service has a page there, or may have. The policy decides who gets it.
	Has Finding = iota
	// Lacks means that the service says that there is no such page, or answers as it does for any path.
	Lacks
	// Publishes means that it has a file there which is public by its standard.
	Publishes
)

// A Lookup is the outcome of [Catalog.Look].
type Lookup struct {
	Finding Finding
	probe   *probe
}

// A Service is how the pages of one public origin are looked up.
type Service struct {
	Origin wire.Origin
	// Caller is the DID in whose name Get asks. It is empty for a stranger.
	Caller string
	// Get asks the service for a path, with none of the headers that the reader sent.
	Get func(ctx context.Context, path string) (*http.Response, error)
}

// A site remembers what the service has at the paths where strangers look.
type site struct {
	// operations holds those of the file that a GET runs, offered or not.
	operations []siteOperation
	probes     *otter.Cache[probeKey, *probe]
	others     chan struct{}
	// forCallers holds the paths where the service has a page for callers, though none for strangers.
	forCallers sync.Map
}

type siteOperation struct {
	*openapi.Operation
	base string
}

type probeKey struct {
	origin wire.Origin
	caller string
	path   string
}

func (a *Agent) newSite(operations []*openapi.Operation) *site {
	s := &site{
		others: make(chan struct{}, maxOtherProbes),
		probes: otter.Must(&otter.Options[probeKey, *probe]{
			MaximumWeight:    probeCacheSize,
			Weigher:          func(_ probeKey, p *probe) uint32 { return p.weight() },
			ExpiryCalculator: otter.ExpiryWriting[probeKey, *probe](probeLifetime),
		}),
	}

	for _, o := range operations {
		server, err := a.serverOf(o)
		if err != nil || o.Method != http.MethodGet {
			continue
		}

		// A read such as /{id} does not claim the paths that standards have reserved.
		one := siteOperation{o, server.Path}
		if o.Writes || !strings.Contains(o.Path, "{") && isSitePath(one.base+o.Path) {
			s.operations = append(s.operations, one)
		}
	}

	return s
}

// IsGuide reports whether a path is one where the agent lists its actions in words, if the
// service has no page there.
func IsGuide(path string) bool { return path == pathHome || path == pathLLMs }

// IsPublicFile reports whether a path is that of a file which its standard makes public.
func IsPublicFile(path string) bool { return path == pathRobots || path == pathSecurity }

func isUsualPath(path string) bool { return IsGuide(path) || IsPublicFile(path) || path == pathNative }

func isSitePath(path string) bool { return isUsualPath(path) || wellKnownPath.MatchString(path) }

// IsSiteRequest reports whether a request reads a path where strangers look, and where the
// service may have a page of its own.
func IsSiteRequest(r *http.Request) bool {
	path := r.URL.Path
	if !isSitePath(path) || r.URL.RawPath != "" || r.Header.Get("Upgrade") != "" {
		return false
	}

	// With a query, the service could have a page where it has none without.
	plain := r.URL.RawQuery == "" || IsPublicFile(path)
	return plain && (isRead(r) || r.Method == http.MethodOptions)
}

// Look finds what the service has at the path of a site request. An error means that the
// service did not say. Look in a caller's name only for a guide that the service lacks for strangers.
func (c *Catalog) Look(ctx context.Context, service Service, path string) (Lookup, error) {
	lookup, err := c.look(ctx, service, path)

	if err == nil && lookup.Finding == Has && service.Caller != "" {
		c.agent.site.forCallers.Store(path, true)
	}
	return lookup, err
}

func (c *Catalog) look(ctx context.Context, service Service, path string) (Lookup, error) {
	site := c.agent.site
	if c.reserves(path) || site.claims(path) {
		return Lookup{Finding: Has}, nil
	}

	found, err := site.ask(ctx, service, path)
	if err != nil {
		return Lookup{}, err
	}

	switch {
	case found.isAbsent():
		return Lookup{Finding: Lacks}, nil
	case IsPublicFile(path) && found.isFileFor(path):
		return Lookup{Finding: Publishes, probe: found}, nil
	case path == pathHome:
		return Lookup{Finding: Has}, nil // a page for all paths is at home there
	}

	nowhere, err := site.ask(ctx, service, pathNowhere)
	if err != nil || !found.resembles(nowhere) {
		return Lookup{Finding: Has}, nil //nolint:nilerr // the service has answered for the path itself
	}

	// A service that refuses strangers everywhere may have any page, so none of the agent's
	// can stand in. Clients that only probe are still told that there is nothing for them.
	if found.isRefusal() && (path == pathLLMs || IsPublicFile(path)) {
		return Lookup{Finding: Has}, nil
	}
	return Lookup{Finding: Lacks}, nil
}

// reserves reports whether a route other than the root gives a path a level.
func (c *Catalog) reserves(path string) bool {
	if c.rules == nil {
		return false
	}

	need, err := c.rules.Need(http.MethodGet, path)
	return err != nil || need.Path != ""
}

// claims reports whether the service is known to have a page at a path, without being asked.
// Asking would run an operation for a stranger.
func (s *site) claims(path string) bool {
	if _, found := s.forCallers.Load(path); found {
		return true
	}

	return slices.ContainsFunc(s.operations, func(o siteOperation) bool {
		rest, below := strings.CutPrefix(path, o.base)
		return below && o.Matches(rest) && (o.Writes || !IsPublicFile(path))
	})
}

// ask shares the answer for a usual path among all who look within [probeLifetime]. Other
// paths take turns, so that a flood of them cannot hold up the usual ones.
func (s *site) ask(ctx context.Context, service Service, path string) (*probe, error) {
	if isUsualPath(path) || path == pathNowhere {
		load := func(ctx context.Context, _ probeKey) (*probe, error) {
			// Others wait for this answer, so it outlasts the first of them.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
			defer cancel()

			return fetchProbe(ctx, service, path)
		}
		key := probeKey{service.Origin, service.Caller, path}
		return s.probes.Get(ctx, key, otter.LoaderFunc[probeKey, *probe](load))
	}

	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()

	select {
	case s.others <- struct{}{}:
		defer func() { <-s.others }()
		return fetchProbe(ctx, service, path)
	case <-ctx.Done():
		return nil, fmt.Errorf("%w: %w", errBusy, ctx.Err())
	}
}

// ServeFile answers with the file that the service [Publishes], and returns the status.
func (l Lookup) ServeFile(w http.ResponseWriter, r *http.Request, reader Reader) int {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", "*")

	for _, name := range []string{"Cache-Control", "Expires", "Location"} {
		if values := l.probe.header.Values(name); values != nil {
			header[name] = slices.Clone(values)
		}
	}

	if reader.Signed {
		header.Set("Cache-Control", cachePrivately)
	}

	if l.probe.status != http.StatusOK {
		w.WriteHeader(l.probe.status)
		return l.probe.status
	}

	mediaType := typeText // also where a framework has called it HTML
	if l.probe.mediaType() == "text/plain" {
		mediaType = l.probe.header.Get("Content-Type")
	}
	return newPage(mediaType, l.probe.body).serve(w, r)
}
