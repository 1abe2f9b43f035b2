package resolver

import (
	"errors"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/httpcache"
)

const (
	// These say how long a document is fresh.
	minLifetime     = 5 * time.Second
	defaultLifetime = time.Minute
	maxLifetime     = 5 * time.Minute

	// staleFor is how long a copy can serve past its lifetime, so that an outage of a host does not lock
	// its users out at once.
	staleFor = 5 * time.Minute
	// failureLifetime is how long a failure is cached, so that a dead host is not asked for each request.
	failureLifetime = time.Second
)

// An entry is the outcome of a DID's last fetch. It is never changed once it is in the cache.
type entry struct {
	goodCopy       // zero if there is no copy that may still serve
	err      error // why the last fetch failed, or nil

	refetchAt   time.Time
	refreshedAt time.Time // when the last fetch was forced

	// These are kept even after the copy has been dropped.
	resolvedBefore bool
	record         record // stands in for the history's record while the history is full
	recovery       *recoveryKeys
}

// A goodCopy is the last document that was accepted for a DID.
type goodCopy struct {
	doc  *did.Document
	size int
	// deactivationProved means that the DID's binding key or a known recovery key deactivated doc.
	deactivationProved bool

	// untilInOutage is how long the copy serves while its host is unreachable. The host's headers can
	// bring this time forward.
	untilInOutage time.Time
	// untilInRollback is how long the copy serves while its host answers with an older document. Headers
	// that forbid stale copies do not apply, because the host's answer is staler than the copy.
	untilInRollback time.Time
}

// weighEntry estimates the bytes that an entry holds.
func weighEntry(_ did.DID, cached *entry) uint32 {
	return uint32(1024 + cached.size + cached.recovery.size()) //nolint:gosec // a few MiB at most
}

// result returns what a caller gets from the entry.
func (e *entry) result(now time.Time) (*did.Document, error) {
	if e.err == nil || e.usable(now) {
		return e.doc, nil
	}

	return nil, e.err
}

// usable reports whether the copy may serve when the host does not give a better one.
func (e *entry) usable(now time.Time) bool {
	if e.doc == nil {
		return false
	}
	if errors.Is(e.err, ErrRollback) {
		return now.Before(e.untilInRollback)
	}

	return now.Before(e.untilInOutage)
}

// withDocument returns the entry that replaces e when a document is accepted.
func (e entry) withDocument(fetched fetchedDocument, deactivationProved bool, now time.Time) *entry {
	freshness := httpcache.Read(fetched.header, now)

	lifetime := clamp(freshness.Fresh, minLifetime, maxLifetime)
	if !freshness.Stated {
		// A stale-if-error on its own can still shorten the default.
		lifetime = clamp(freshness.OnError, minLifetime, defaultLifetime)
	}

	e.goodCopy = goodCopy{
		doc:                fetched.doc,
		size:               fetched.size,
		deactivationProved: deactivationProved,
		untilInOutage:      now.Add(clamp(freshness.OnError, lifetime, lifetime+staleFor)),
		untilInRollback:    now.Add(lifetime + staleFor),
	}
	e.err = nil
	e.refetchAt = now.Add(lifetime)
	e.resolvedBefore = true

	recovery := trustedRecoveryKeys(fetched.doc)
	if recovery != nil {
		e.recovery = recovery
	}

	return &e
}

// withFailure returns the entry that replaces e when a fetch fails.
func (e entry) withFailure(failure *Error, now time.Time) *entry {
	e.err = failure

	// The copy is still good after an outage, and after an older document, which a CDN may still have.
	copyStands := failure.temporary() || errors.Is(failure, ErrRollback)

	if !copyStands || !e.usable(now) {
		e.goodCopy = goodCopy{}
		e.refetchAt = now.Add(failureLifetime)

		return &e
	}

	retryAt := now.Add(refreshInterval)
	if retryAt.After(e.refetchAt) {
		e.refetchAt = retryAt
	}

	return &e
}

func clamp(value, lowest, highest time.Duration) time.Duration {
	return min(max(value, lowest), highest)
}
