// Package resolver turns a DID into its checked document, over HTTPS.
//
// Call [New] once and share the result, then call [Resolver.Resolve]. A resolver caches documents, merges
// concurrent fetches, and refuses a document that is older than one it has seen. A DID usually comes from
// a stranger, so a fetch reaches public addresses only, follows no redirect, and is bounded in size and
// time.
//
// [Resolver.Follow] finds the successor of a DID whose binding key was replaced. [Resolver.ResolveHandle]
// finds the DID behind a name such as alice.example.com.
package resolver

import (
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

// The bounds on what a resolver keeps in memory, apart from its history.
const (
	documentCacheBytes = 64 << 20
	handleRecordBytes  = 4 << 20
	maxRememberedHops  = 10_000
	maxAnsweringHosts  = 10_000
)

// Config adjusts a [Resolver]. Its zero value is right for production.
type Config struct {
	// RootCAs replaces the system's roots.
	RootCAs *x509.CertPool
	// AllowPrivate lists host names that may, on any port, resolve to loopback, private or other
	// non-public addresses.
	AllowPrivate []string
	// LookupIP replaces the system's DNS resolver, except for localhost names. Its answers must be public
	// too. Package doh has one for DNS over HTTPS.
	LookupIP func(ctx context.Context, host string) ([]netip.Addr, error)
	// Now replaces the cache's clock.
	Now func() time.Time
	// History keeps what has been seen of each DID across a restart. Without it, the history is kept in
	// memory only.
	History HistoryStore
}

// A Resolver fetches and caches documents. It is safe for concurrent use.
type Resolver struct {
	transport http.RoundTripper
	timeout   time.Duration
	now       func() time.Time

	// The cache admits by frequency of use, so a flood of new DIDs cannot evict those of regular callers.
	cache         *otter.Cache[did.DID, *entry]
	history       *history
	provedHops    *otter.Cache[did.DID, checkedHop]          // by the DID that each hop leaves
	handleRecords *otter.Cache[did.Handle, did.HandleRecord] // the latest that was seen of each handle

	// New DIDs have their own pool, so that a flood of them cannot keep a known DID from being renewed.
	newDIDs        pool
	knownDIDs      pool
	answeringHosts *otter.Cache[string, struct{}] // the hosts whose last fetch got an answer

	// mu guards flights. It also makes one step of reading and then writing cache or handleRecords.
	mu      sync.Mutex
	flights map[did.DID]*flight
}

// New returns a resolver with an empty cache.
func New(config Config) *Resolver {
	network := guard.Config{
		RootCAs:      config.RootCAs,
		AllowPrivate: slices.Clone(config.AllowPrivate),
		LookupIP:     config.LookupIP,
	}

	now := config.Now
	if now == nil {
		now = time.Now
	}

	return &Resolver{
		transport: newUnpooled(network.Transport()),
		timeout:   fetchTimeout,
		now:       now,

		cache: otter.Must(&otter.Options[did.DID, *entry]{
			MaximumWeight: documentCacheBytes,
			Weigher:       weighEntry,
		}),
		history:    newHistory(config.History),
		provedHops: otter.Must(&otter.Options[did.DID, checkedHop]{MaximumSize: maxRememberedHops}),
		handleRecords: otter.Must(&otter.Options[did.Handle, did.HandleRecord]{
			MaximumWeight: handleRecordBytes,
			Weigher:       weighHandleRecord,
		}),

		newDIDs:        newPool(),
		knownDIDs:      newPool(),
		answeringHosts: otter.Must(&otter.Options[string, struct{}]{MaximumSize: maxAnsweringHosts}),

		flights: map[did.DID]*flight{},
	}
}

// Resolve returns id's document, from the cache while the copy there is fresh. The host's caching
// headers say how long that is, held between 5 seconds and 5 minutes. Without them it is a minute.
//
// The last good copy serves for 5 minutes more if the host then serves an older document. It does the
// same if the host is slow or unreachable, unless the host's headers forbade that.
//
// Every error is an [*Error], or the context's.
func (r *Resolver) Resolve(ctx context.Context, id did.DID) (*did.Document, error) {
	now := r.now()

	cached, ok := r.cache.GetIfPresent(id)
	if ok && now.Before(cached.refetchAt) {
		return cached.result(now)
	}

	return r.load(ctx, id, false)
}

// Refresh fetches id's document even though the cached copy is fresh. Use it when a caller names a key
// that the copy lacks. It forces at most one fetch per DID in 5 seconds, and in between does what
// [Resolver.Resolve] does.
func (r *Resolver) Refresh(ctx context.Context, id did.DID) (*did.Document, error) {
	return r.load(ctx, id, true)
}
