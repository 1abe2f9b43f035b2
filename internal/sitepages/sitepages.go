// Package sitepages finds out whether the service behind a gateway has pages of its own at the paths that strangers
// read: the home page, llms.txt, robots.txt and those below /.well-known. The gateway must neither hide such a page
// behind one of its own, nor show a protected one to a stranger.
//
// Call [NewFinder], and then [Finder.Look] for each request that passes [IsSiteRequest].
package sitepages

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/didwba/didwba/internal/staticpage"
	"github.com/didwba/didwba/internal/wire"
)

// Strangers cause the probes, so there are few of them, and they are short.
const (
	probeTimeout   = 10 * time.Second
	probeLifetime  = 5 * time.Second
	probeCacheSize = 32 << 20
	// maxUncachedProbes bounds the requests under way for paths that strangers choose.
	maxUncachedProbes = 8
)

var errBusy = errors.New("too many well-known paths are being looked up at the service")

// A Finding is what the service has at a path.
type Finding int

const (
	// Protected means that the service has a page there, or may have. The policy decides who gets it.
	Protected Finding = iota
	// Absent means that the service says that there is no such page, or answers as it does for any path.
	Absent
	// Public means that the service has a file there which its standard makes public.
	Public
)

// A Lookup is the result of [Finder.Look].
type Lookup struct {
	Finding Finding
	// file is the service's answer, if the finding is Public.
	file *probe
}

// A Service is how the pages of one public origin are fetched.
type Service struct {
	Origin wire.Origin
	// Caller is the DID in whose name Get asks. It is empty for a stranger.
	Caller string
	// Get asks the service for a path, with none of the headers that the reader sent.
	Get func(ctx context.Context, path string) (*http.Response, error)
}

// An Operation is something that a GET runs at the service. A probe must not run one for a stranger.
type Operation struct {
	// Path may have placeholders.
	Path   string
	Writes bool
	// Matches reports whether Path can stand for a request's path.
	Matches func(path string) bool
}

// A Finder probes the service, and caches its answers. It is safe for concurrent use.
type Finder struct {
	operations []Operation
	probes     *otter.Cache[probeKey, *probe]
	// uncachedSlots is a semaphore of maxUncachedProbes.
	uncachedSlots chan struct{}
	// callersOnly is the set of paths where the service has a page for callers, though none for strangers. It has
	// at most two entries, which must never be evicted.
	callersOnly sync.Map
}

type probeKey struct {
	origin wire.Origin
	caller string
	path   string
}

// NewFinder returns a finder for a service with these operations.
func NewFinder(operations []Operation) *Finder {
	finder := &Finder{
		uncachedSlots: make(chan struct{}, maxUncachedProbes),
		probes: otter.Must(&otter.Options[probeKey, *probe]{
			MaximumWeight:    probeCacheSize,
			Weigher:          func(_ probeKey, answer *probe) uint32 { return answer.weight() },
			ExpiryCalculator: otter.ExpiryWriting[probeKey, *probe](probeLifetime),
		}),
	}

	for _, operation := range operations {
		// A read such as /{id} does not claim the paths that standards have reserved.
		namesSitePath := !strings.Contains(operation.Path, "{") && IsSitePath(operation.Path)
		if operation.Writes || namesSitePath {
			finder.operations = append(finder.operations, operation)
		}
	}

	return finder
}

// Look finds what the service has at a path. An error means that the service did not say.
//
// Look in a caller's name only at a path for which [IsActionList] holds, and which is [Absent] for strangers.
func (f *Finder) Look(ctx context.Context, service Service, path string) (Lookup, error) {
	lookup, err := f.look(ctx, service, path)
	if err != nil {
		return Lookup{}, err
	}

	if lookup.Finding == Protected && service.Caller != "" {
		f.callersOnly.Store(path, true)
	}

	return lookup, nil
}

func (f *Finder) look(ctx context.Context, service Service, path string) (Lookup, error) {
	if f.isKnownPage(path) {
		return Lookup{Finding: Protected}, nil
	}

	answer, err := f.probe(ctx, service, path)
	if err != nil {
		return Lookup{}, err
	}

	switch {
	case answer.isAbsent():
		return Lookup{Finding: Absent}, nil
	case IsPublicFile(path) && answer.isFileFor(path):
		return Lookup{Finding: Public, file: answer}, nil
	case path == homePath:
		// Even a page that the service gives for every path is its home page.
		return Lookup{Finding: Protected}, nil
	}

	catchAll, err := f.probe(ctx, service, madeUpPath)
	if err != nil || !answer.resembles(catchAll) {
		return Lookup{Finding: Protected}, nil //nolint:nilerr // the service has answered for the path itself
	}

	// A service that refuses strangers everywhere may have any page, so no page of the agent's can stand in.
	// At the other paths, clients only probe for protocols, and are told that there is nothing.
	if answer.isRefusal() && (path == llmsPath || IsPublicFile(path)) {
		return Lookup{Finding: Protected}, nil
	}

	return Lookup{Finding: Absent}, nil
}

// isKnownPage reports whether the service is known to have a page at a path, without a probe.
func (f *Finder) isKnownPage(path string) bool {
	if _, ok := f.callersOnly.Load(path); ok {
		return true
	}

	return slices.ContainsFunc(f.operations, func(operation Operation) bool {
		return operation.Matches(path) && (operation.Writes || !IsPublicFile(path))
	})
}

// probe asks the service for a path. The common paths are cached. The others take turns, so that a flood of them
// cannot hold up the common ones.
func (f *Finder) probe(ctx context.Context, service Service, path string) (*probe, error) {
	if isCommonPath(path) || path == madeUpPath {
		return f.probeCached(ctx, service, path)
	}

	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()

	select {
	case f.uncachedSlots <- struct{}{}:
		defer func() { <-f.uncachedSlots }()
		return fetchProbe(ctx, service, path)
	case <-ctx.Done():
		return nil, fmt.Errorf("%w: %w", errBusy, ctx.Err())
	}
}

func (f *Finder) probeCached(ctx context.Context, service Service, path string) (*probe, error) {
	load := func(ctx context.Context, _ probeKey) (*probe, error) {
		// Other readers wait for this answer, so the fetch goes on if the first reader leaves.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
		defer cancel()

		return fetchProbe(ctx, service, path)
	}
	key := probeKey{origin: service.Origin, caller: service.Caller, path: path}

	return f.probes.Get(ctx, key, otter.LoaderFunc[probeKey, *probe](load))
}

// ServeFile answers with the file of a [Public] finding. If private is set, no shared cache may keep the answer.
func (l Lookup) ServeFile(w http.ResponseWriter, r *http.Request, private bool) {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", "*")

	for _, name := range []string{"Cache-Control", "Expires", "Location"} {
		if values := l.file.header.Values(name); values != nil {
			header[name] = slices.Clone(values)
		}
	}

	if private {
		header.Set("Cache-Control", staticpage.CachePrivately)
	}

	if l.file.status != http.StatusOK {
		w.WriteHeader(l.file.status)
		return
	}

	// The file is served as text even if a framework has called it HTML.
	mediaType := staticpage.Text
	if l.file.mediaType() == "text/plain" {
		mediaType = l.file.header.Get("Content-Type")
	}

	staticpage.New(mediaType, l.file.body).ServeHTTP(w, r)
}
