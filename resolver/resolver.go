// Package resolver turns a DID into its checked document, over HTTPS.
//
// Call [New] once and share the result: it caches documents, merges concurrent
// fetches, and refuses a document that is older than one it has seen. A DID usually
// comes from a stranger, so a fetch reaches public addresses only, follows no
// redirect, and is bounded in size and time.
//
// [Resolver.Follow] finds the successor of a DID whose binding key was replaced,
// and [Resolver.ResolveHandle] the DID behind a name such as alice.example.com.
package resolver

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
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
	// Anyone can force a refetch with a bad signature, so those are spaced out.
	refreshInterval = 5 * time.Second
	// Callers who have a usable copy wait for a fetch only until it is this old.
	renewalWait = time.Second

	cacheBytes = 64 << 20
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
	// History keeps what has been seen of each DID across a restart. Without it, that is in memory.
	History HistoryStore
}

// A Resolver fetches and caches documents. It is safe for concurrent use.
type Resolver struct {
	transport http.RoundTripper
	timeout   time.Duration
	now       func() time.Time

	cache   *otter.Cache[did.DID, *entry]
	history *history
	links   *otter.Cache[did.DID, link]                // by the DID that they leave
	records *otter.Cache[did.Handle, did.HandleRecord] // the latest seen

	// Strangers have a lane of their own, so that they cannot keep a known DID from being renewed.
	strangers, known lane
	answering        *otter.Cache[string, struct{}] // hosts whose last fetch got an answer

	mu      sync.Mutex
	flights map[did.DID]*flight
}

// A flight is a fetch under way, shared by all who want that DID.
type flight struct {
	previous *entry
	started  time.Time
	done     chan struct{}
	entry    *entry // set before done is closed
}

// New returns a resolver with an empty cache.
func New(c Config) *Resolver {
	network := guard.Config{RootCAs: c.RootCAs, AllowPrivate: slices.Clone(c.AllowPrivate), LookupIP: c.LookupIP}
	transport := network.Transport()
	// A connection carries one request, so HTTP/2 would only cost: net/http keeps
	// each closed one for five seconds, outside the bounds on fetches.
	transport.ForceAttemptHTTP2 = false

	if c.Now == nil {
		c.Now = time.Now
	}

	return &Resolver{
		transport: unpooled{transport},
		timeout:   fetchTimeout,
		now:       c.Now,

		// Admission by frequency keeps a flood of new DIDs from evicting regulars.
		cache: otter.Must(&otter.Options[did.DID, *entry]{
			MaximumWeight: cacheBytes,
			Weigher:       func(_ did.DID, e *entry) uint32 { return e.weight() },
		}),
		history: newHistory(c.History),
		links:   otter.Must(&otter.Options[did.DID, link]{MaximumSize: maxRememberedHops}),
		records: otter.Must(&otter.Options[did.Handle, did.HandleRecord]{
			MaximumWeight: recordMemoryBytes,
			Weigher: func(_ did.Handle, r did.HandleRecord) uint32 {
				return uint32(512 + len(r.DID.String()) + len(r.Generation)) //nolint:gosec // at most 32 KiB
			},
		}),

		strangers: newLane(),
		known:     newLane(),
		answering: otter.Must(&otter.Options[string, struct{}]{MaximumSize: maxAnsweringHosts}),
		flights:   map[did.DID]*flight{},
	}
}

// Resolve returns id's document, from the cache while that is fresh: as long as the host's
// caching headers say, held between 5 seconds and 5 minutes, or else a minute.
//
// The last good copy serves 5 minutes more while the host serves an older document, or while
// it is slow or unreachable and has not forbidden that. Errors other than the context's are an [*Error].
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

	flight := r.join(ctx, id, force)
	previous := flight.previous

	// Whoever forces a fetch has no use for the copy, and so waits unless the host is known to fail.
	var waitedEnough <-chan time.Time
	if previous.doc != nil && (!force || previous.err != nil) {
		waitedEnough = time.After(renewalWait - time.Since(flight.started))
	}

	for {
		select {
		case <-flight.done:
			return flight.entry.result(r.now())

		case <-waitedEnough:
			if !flight.isDone() && previous.usable(r.now()) {
				return previous.doc, nil
			}

		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (f *flight) isDone() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// join returns the flight that answers for id, starting one if it is due.
func (r *Resolver) join(ctx context.Context, id did.DID, force bool) *flight {
	r.mu.Lock()
	defer r.mu.Unlock()

	if underWay := r.flights[id]; underWay != nil {
		return underWay
	}

	var previous entry
	if cached, ok := r.cache.GetIfPresent(id); ok {
		previous = *cached
	}

	joined := &flight{previous: &previous, started: time.Now(), done: make(chan struct{})}

	if now := r.now(); now.Before(previous.refetchAt) {
		if !force || now.Sub(previous.refreshedAt) < refreshInterval {
			joined.entry = joined.previous
			close(joined.done)

			return joined
		}

		previous.refreshedAt = now
	}

	r.flights[id] = joined

	// The fetch belongs to every waiter, so it outlives the first one's context.
	go r.fly(context.WithoutCancel(ctx), id, joined)

	return joined
}

// fly makes a flight's fetch, and caches the outcome.
func (r *Resolver) fly(ctx context.Context, id did.DID, flight *flight) {
	flight.entry = r.update(ctx, id, *flight.previous)

	r.mu.Lock()
	defer r.mu.Unlock()

	r.cache.Set(id, flight.entry)
	delete(r.flights, id)
	close(flight.done)
}

// update fetches id and returns the entry that follows previous.
func (r *Resolver) update(ctx context.Context, id did.DID, previous entry) *entry {
	if err := r.history.load(ctx); err != nil {
		return previous.withFailure(&Error{id.URL(), ErrBusy, err}, r.now())
	}

	lane := r.strangers
	if previous.known || r.history.knows(id) {
		lane = r.known
	}

	var got fetched
	failure := r.inLane(ctx, lane, id.Host(), id.URL(), func(ctx context.Context, try attempt) (failure *Error) {
		got, failure = r.fetch(ctx, id, try)
		return failure
	})
	if failure != nil {
		return previous.withFailure(failure, r.now())
	}

	return r.accept(ctx, got, previous)
}

// accept holds a fetched document against its DID's history, and returns the entry that follows previous.
func (r *Resolver) accept(ctx context.Context, got fetched, previous entry) *entry {
	id := got.doc.ID()
	now := r.now()

	endProved := false
	if got.doc.Deactivated() {
		assurance, err := judge(got.doc, previous.recovery)
		endProved = err == nil && assurance.proved()
	}

	seen := sight(got.doc, endProved, now)

	var refusal error
	previous.record, refusal = r.history.update(ctx, id, previous.record, now, func(known record) (record, error) {
		return known.after(seen)
	})

	switch {
	case errors.Is(refusal, errOtherEnding):
		return previous.withFailure(&Error{id.URL(), ErrConflict, refusal}, now)
	case refusal != nil && previous.record.superseded():
		// To whoever follows the chain, this is also a conflict with its hop.
		return previous.withFailure(&Error{id.URL(), ErrConflict, fmt.Errorf("%w: %w", ErrRollback, refusal)}, now)
	case refusal != nil:
		return previous.withFailure(&Error{id.URL(), ErrRollback, refusal}, now)
	}

	return previous.withCopy(got, endProved, now)
}
