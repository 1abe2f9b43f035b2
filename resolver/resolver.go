// Package resolver turns a DID into its checked document, over HTTPS.
//
// Call [New] once and share the result: it caches documents and merges
// concurrent fetches. A DID usually comes from a stranger, so a fetch reaches
// public addresses only, follows no redirect, and is bounded in size and time.
//
// [Resolver.Follow] finds the successor of a DID whose binding key was replaced,
// and [Resolver.ResolveHandle] the DID behind a name such as alice.example.com.
package resolver

import (
	"cmp"
	"context"
	"crypto/x509"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/guard"
)

const (
	// A host that cannot be reached must not lock its users out at once.
	staleFor = 5 * time.Minute
	// Anyone can force a refetch with a bad signature, so those are spaced out.
	refreshInterval = 5 * time.Second
	// While a host is known to be down, this is how long callers wait on a new try.
	patience = time.Second
	// A failure is remembered briefly, so that a dead host is not asked per request.
	failureLifetime = time.Second

	cacheBytes = 64 << 20
	// Cold fetches are those of DIDs with no usable copy: what strangers can cause.
	maxColdFetches        = 512
	maxColdFetchesPerHost = 128
)

// Config adjusts a [Resolver]. Its zero value is right for production.
type Config struct {
	// RootCAs replaces the system's roots.
	RootCAs *x509.CertPool
	// AllowPrivate lists host names that may, on any port, resolve to loopback,
	// private or other non-public addresses.
	AllowPrivate []string
	// LookupIP replaces the system's resolver, but for localhost names. Its
	// answers must be public too. Package doh has one for DNS over HTTPS.
	LookupIP func(ctx context.Context, host string) ([]netip.Addr, error)
	// Now replaces the cache's clock.
	Now func() time.Time
}

// A Resolver fetches and caches documents. It is safe for concurrent use.
type Resolver struct {
	transport http.RoundTripper
	timeout   time.Duration
	now       func() time.Time
	cache     *otter.Cache[did.DID, *entry]
	links     *otter.Cache[did.DID, link]                // by the DID that they leave
	records   *otter.Cache[did.Handle, did.HandleRecord] // the latest seen
	// Cold fetches take their own turns at large documents, so that slow
	// strangers cannot keep a cached document from being renewed.
	largeCold, largeKnown turns

	mu      sync.Mutex
	flights map[did.DID]*flight
	cold    int
	coldAt  map[string]int // by host and port
}

// An entry is the outcome of a DID's last fetch. It is never changed.
type entry struct {
	doc         *did.Document // the last good copy, if it may still serve
	size        int
	err         error
	refetchAt   time.Time
	usableUntil time.Time // the end of doc's grace
	refreshedAt time.Time // the last forced fetch
	recovery    *recovery // outlives the active copy that it is from
}

func (e *entry) usable(now time.Time) bool {
	return e != nil && e.doc != nil && now.Before(e.usableUntil)
}

func (e *entry) result(now time.Time) (*did.Document, error) {
	if e.err == nil || e.usable(now) {
		return e.doc, nil
	}
	return nil, e.err
}

// A flight is a fetch under way, shared by all who want that DID.
type flight struct {
	previous *entry
	done     chan struct{}
	entry    *entry // set before done is closed
}

// New returns a resolver with an empty cache.
func New(c Config) *Resolver {
	transport := guard.Config{RootCAs: c.RootCAs, AllowPrivate: slices.Clone(c.AllowPrivate), LookupIP: c.LookupIP}.Transport()
	// A connection carries one request, so HTTP/2 would only cost: net/http keeps
	// each closed one for five seconds, outside the bounds on fetches.
	transport.ForceAttemptHTTP2 = false
	r := &Resolver{
		transport:  unpooled{transport},
		timeout:    fetchTimeout,
		now:        c.Now,
		largeCold:  newTurns(),
		largeKnown: newTurns(),
		flights:    map[did.DID]*flight{},
		coldAt:     map[string]int{},
		// Admission by frequency keeps a flood of new DIDs from evicting regulars.
		cache: otter.Must(&otter.Options[did.DID, *entry]{
			MaximumWeight: cacheBytes,
			Weigher:       func(_ did.DID, e *entry) uint32 { return uint32(1024 + e.size + e.recovery.size()) }, //nolint:gosec // a few MiB at most
		}),
		links: otter.Must(&otter.Options[did.DID, link]{MaximumSize: maxRememberedHops}),
		records: otter.Must(&otter.Options[did.Handle, did.HandleRecord]{
			MaximumWeight: recordMemoryBytes,
			Weigher: func(_ did.Handle, r did.HandleRecord) uint32 {
				return uint32(512 + len(r.DID.String()) + len(r.Generation)) //nolint:gosec // at most 32 KiB
			},
		}),
	}
	if r.now == nil {
		r.now = time.Now
	}
	return r
}

// Resolve returns id's document, from the cache while that is fresh: as long as
// the host's Cache-Control says, held between 5 seconds and 5 minutes, or else
// a minute. While the host is unreachable the last good copy serves 5 minutes
// more. Errors other than the context's are an [*Error].
func (r *Resolver) Resolve(ctx context.Context, id did.DID) (*did.Document, error) {
	now := r.now()
	if e, ok := r.cache.GetIfPresent(id); ok && now.Before(e.refetchAt) {
		return e.result(now)
	}
	return r.load(ctx, id, false)
}

// Refresh fetches id's document although the cached one is fresh, for when a
// caller names a key that it lacks. It does so once per DID in 5 seconds, and
// in between is [Resolver.Resolve].
func (r *Resolver) Refresh(ctx context.Context, id did.DID) (*did.Document, error) {
	return r.load(ctx, id, true)
}

func (r *Resolver) load(ctx context.Context, id did.DID, force bool) (*did.Document, error) {
	if id.IsZero() {
		return nil, &Error{Kind: ErrNotFound, Cause: did.ErrSyntax}
	}
	f, err := r.join(ctx, id, force)
	if err != nil {
		return nil, err
	}
	var impatient <-chan time.Time
	if f.previous.err != nil && f.previous.usable(r.now()) {
		impatient = time.After(patience)
	}
	select {
	case <-f.done:
		return f.entry.result(r.now())
	case <-impatient:
		return f.previous.result(r.now())
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// join returns the flight that answers for id, starting one if it is due.
func (r *Resolver) join(ctx context.Context, id did.DID, force bool) (*flight, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if f := r.flights[id]; f != nil {
		return f, nil
	}
	now := r.now()
	var previous entry
	if e, ok := r.cache.GetIfPresent(id); ok {
		previous = *e
	}
	f := &flight{previous: &previous, done: make(chan struct{})}
	if now.Before(previous.refetchAt) {
		if !force || now.Sub(previous.refreshedAt) < refreshInterval {
			f.entry = f.previous
			close(f.done)
			return f, nil
		}
		previous.refreshedAt = now
	}

	host, cold := id.Host(), !previous.usable(now)
	large := r.largeKnown
	if cold {
		if r.coldFull(host) {
			return nil, &Error{URL: id.URL(), Kind: ErrBusy}
		}
		r.countCold(host, +1)
		large = r.largeCold
	}
	r.flights[id] = f
	go func() {
		// The fetch belongs to every waiter, so it outlives the first one's context.
		f.entry = r.update(context.WithoutCancel(ctx), id, previous, large)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.cache.Set(id, f.entry)
		delete(r.flights, id)
		if cold {
			r.countCold(host, -1)
		}
		close(f.done)
	}()
	return f, nil
}

func (r *Resolver) coldFull(host string) bool {
	return r.cold >= maxColdFetches || r.coldAt[host] >= maxColdFetchesPerHost
}

func (r *Resolver) countCold(host string, delta int) {
	r.cold += delta
	if r.coldAt[host] += delta; r.coldAt[host] == 0 {
		delete(r.coldAt, host)
	}
}

// update fetches id and returns the entry that follows previous.
func (r *Resolver) update(ctx context.Context, id did.DID, previous entry, large turns) *entry {
	got, err := r.fetch(ctx, id, large)
	now := r.now()
	next := &entry{refreshedAt: previous.refreshedAt, recovery: previous.recovery}
	switch {
	case err == nil:
		next.doc, next.size = got.doc, got.size
		next.recovery = cmp.Or(recoveryOf(got.doc), previous.recovery)
		next.refetchAt = now.Add(got.lifetime)
		next.usableUntil = next.refetchAt.Add(staleFor)
	case err.temporary() && previous.usable(now):
		*next = previous
		next.err = err
		if retry := now.Add(refreshInterval); retry.After(next.refetchAt) {
			next.refetchAt = retry
		}
	default:
		next.err, next.refetchAt = err, now.Add(failureLifetime)
	}
	return next
}
