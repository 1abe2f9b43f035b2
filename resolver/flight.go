package resolver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/didwba/didwba/did"
)

const (
	// refreshInterval spaces out forced fetches, because anyone can force one with a bad signature.
	refreshInterval = 5 * time.Second
	// renewalWait is how long a fetch may run before its callers are given the last good copy instead.
	renewalWait = time.Second
)

// A flight is a fetch under way, which all callers who want that DID share.
//
// The cache's own loader would not do: each caller stops waiting at its own time, and a caller who joins
// late must know how long the fetch has already run.
type flight struct {
	previous *entry // what the cache held before the fetch; never nil
	started  time.Time
	done     chan struct{}
	outcome  *entry // set before done is closed
}

// finishedFlight returns a flight that fetches nothing, and whose outcome is a cached entry.
func finishedFlight(cached *entry) *flight {
	done := make(chan struct{})
	close(done)

	return &flight{previous: cached, started: time.Now(), done: done, outcome: cached}
}

func (f *flight) isDone() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// load waits for a fetch of id. If the host is slow, it returns the last good copy instead. With force,
// it fetches even though the cached copy is fresh.
func (r *Resolver) load(ctx context.Context, id did.DID, force bool) (*did.Document, error) {
	if id.IsZero() {
		return nil, &Error{Kind: ErrNotFound, Cause: did.ErrSyntax}
	}

	flight := r.joinFlight(ctx, id, force)
	previous := flight.previous

	// A caller who forces a fetch has no use for the copy, and so waits unless the host is known to fail.
	copyWillDo := previous.doc != nil && (!force || previous.err != nil)

	var waitedEnough <-chan time.Time
	if copyWillDo {
		waitedEnough = time.After(renewalWait - time.Since(flight.started))
	}

	for {
		select {
		case <-flight.done:
			return flight.outcome.result(r.now())

		case <-waitedEnough:
			if !flight.isDone() && previous.usable(r.now()) {
				return previous.doc, nil
			}
			// The fetch has just ended or the copy is too old, so the outcome of the fetch decides.

		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// joinFlight returns the flight under way for id, or starts one if a fetch is due.
func (r *Resolver) joinFlight(ctx context.Context, id did.DID, force bool) *flight {
	r.mu.Lock()
	defer r.mu.Unlock()

	if underWay, ok := r.flights[id]; ok {
		return underWay
	}

	var previous entry
	if cached, ok := r.cache.GetIfPresent(id); ok {
		previous = *cached
	}

	now := r.now()

	if now.Before(previous.refetchAt) {
		mayRefresh := force && now.Sub(previous.refreshedAt) >= refreshInterval
		if !mayRefresh {
			return finishedFlight(&previous)
		}

		previous.refreshedAt = now
	}

	started := &flight{previous: &previous, started: time.Now(), done: make(chan struct{})}
	r.flights[id] = started

	// The fetch belongs to every waiter, so it outlives the context of the first.
	go r.runFlight(context.WithoutCancel(ctx), id, started)

	return started
}

// runFlight makes a flight's fetch, caches the outcome, and wakes the waiters.
func (r *Resolver) runFlight(ctx context.Context, id did.DID, flight *flight) {
	flight.outcome = r.fetchEntry(ctx, id, *flight.previous)

	r.mu.Lock()
	defer r.mu.Unlock()

	r.cache.Set(id, flight.outcome)
	delete(r.flights, id)
	close(flight.done)
}

// fetchEntry fetches id, and returns the cache entry that replaces previous.
func (r *Resolver) fetchEntry(ctx context.Context, id did.DID, previous entry) *entry {
	if err := r.history.load(ctx); err != nil {
		return previous.withFailure(newError(id.URL(), ErrBusy, err), r.now())
	}

	pool := r.newDIDs
	if previous.resolvedBefore || r.history.knows(id) {
		pool = r.knownDIDs
	}

	var fetched fetchedDocument
	fetch := func(ctx context.Context, attempt attempt) (failure *Error) {
		fetched, failure = r.fetchDocument(ctx, id, attempt)
		return failure
	}

	failure := r.runInPool(ctx, pool, id.Host(), id.URL(), fetch)
	if failure != nil {
		return previous.withFailure(failure, r.now())
	}

	return r.checkHistory(ctx, fetched, previous)
}

// checkHistory compares a fetched document with what has been seen of its DID before, and returns the
// cache entry that replaces previous.
func (r *Resolver) checkHistory(ctx context.Context, fetched fetchedDocument, previous entry) *entry {
	id := fetched.doc.ID()
	now := r.now()

	deactivationProved := false
	if fetched.doc.Deactivated() {
		assurance, err := assuranceOf(fetched.doc, previous.recovery)
		deactivationProved = err == nil && assurance.proved()
	}

	seen := observe(fetched.doc, deactivationProved, now)
	addObservation := func(known record) (record, error) { return known.withObservation(seen) }

	var refusal error
	previous.record, refusal = r.history.update(ctx, id, previous.record, now, addObservation)

	switch {
	case refusal == nil:
		return previous.withDocument(fetched, deactivationProved, now)

	case errors.Is(refusal, errOtherSuccessor):
		return previous.withFailure(newError(id.URL(), ErrConflict, refusal), now)

	case previous.record.superseded():
		// For a caller who follows the chain, this rollback also conflicts with a proved hop.
		rollback := fmt.Errorf("%w: %w", ErrRollback, refusal)
		return previous.withFailure(newError(id.URL(), ErrConflict, rollback), now)

	default:
		return previous.withFailure(newError(id.URL(), ErrRollback, refusal), now)
	}
}
