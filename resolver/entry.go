package resolver

import (
	"errors"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/httpcache"
)

const (
	minLifetime     = 5 * time.Second
	defaultLifetime = time.Minute
	maxLifetime     = 5 * time.Minute

	// A host that cannot be reached must not lock its users out at once.
	staleFor = 5 * time.Minute
	// A failure is remembered briefly, so that a dead host is not asked per request.
	failureLifetime = time.Second
)

// An entry is the outcome of a DID's last fetch. It is never changed once it is cached.
type entry struct {
	// held is the last good copy, if it may still serve.
	held
	err error

	refetchAt   time.Time
	refreshedAt time.Time // the last forced fetch

	// These outlive the copies that they are from.
	known    bool // the DID has resolved before
	record   record
	recovery *recovery
}

// held is a copy of a document, with the times until which it stands in for a fetch that fails.
type held struct {
	doc  *did.Document
	size int
	// endProved means that the DID's binding key or a known recovery key deactivated doc.
	endProved bool

	// The host can forbid the use of a copy in an outage. It cannot mean that an older one is better.
	untilInOutage, untilInRollback time.Time
}

// usable reports whether the copy may serve if the host does not give a better one.
func (e *entry) usable(now time.Time) bool {
	if e.doc == nil {
		return false
	}
	if e.err != nil && errors.Is(e.err, ErrRollback) {
		return now.Before(e.untilInRollback)
	}

	return now.Before(e.untilInOutage)
}

func (e *entry) result(now time.Time) (*did.Document, error) {
	if e.err == nil || e.usable(now) {
		return e.doc, nil
	}

	return nil, e.err
}

// weight estimates the bytes that e holds.
func (e *entry) weight() uint32 {
	return uint32(1024 + e.size + e.recovery.size()) //nolint:gosec // a few MiB at most
}

// withCopy returns the entry that follows e when a document is accepted.
func (e entry) withCopy(got fetched, endProved bool, now time.Time) *entry {
	freshness := httpcache.Read(got.header, now)

	lifetime := defaultLifetime
	if freshness.Stated {
		lifetime = min(max(freshness.Fresh, minLifetime), maxLifetime)
	} else {
		lifetime = min(max(freshness.OnError, minLifetime), lifetime)
	}

	e.held = held{
		doc:             got.doc,
		size:            got.size,
		endProved:       endProved,
		untilInOutage:   now.Add(min(max(freshness.OnError, lifetime), lifetime+staleFor)),
		untilInRollback: now.Add(lifetime + staleFor),
	}
	e.err = nil
	e.refetchAt = now.Add(lifetime)
	e.known = true

	if keys := recoveryOf(got.doc); keys != nil {
		e.recovery = keys
	}

	return &e
}

// withFailure returns the entry that follows e when a fetch fails.
func (e entry) withFailure(failure *Error, now time.Time) *entry {
	e.err = failure

	// A stale answer, as from a CDN, says as little against a newer copy as silence does.
	copyStands := failure.temporary() || errors.Is(failure, ErrRollback)

	if !copyStands || !e.usable(now) {
		e.held = held{}
		e.refetchAt = now.Add(failureLifetime)

		return &e
	}

	if retry := now.Add(refreshInterval); retry.After(e.refetchAt) {
		e.refetchAt = retry
	}

	return &e
}
