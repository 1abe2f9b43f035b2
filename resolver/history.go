package resolver

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/didwba/didwba/did"
)

const (
	maxRecords = 100_000
	// A domain with no more records than this never loses one to another domain.
	recordsPerDomain = 1000

	day = 24 * time.Hour
	// A full history drops the record of a DID that has not been fetched for maxIdle. A DID that has
	// ever changed has an older document to be rolled back to, so its record is kept for longer.
	maxIdle            = 30 * day
	maxIdleAfterChange = 365 * day

	// sweepInterval is how often a full history is searched for idle records.
	sweepInterval = time.Hour
	// sweepBatch bounds one search, because a fetch waits while each dropped record is deleted from the store.
	sweepBatch = 100
)

// A history holds the record of each DID that has resolved.
//
// It is not a cache, and so is not built on one: an attacker who could evict a DID's record with a flood
// of new DIDs could then roll that DID back. When the history is full, the new DIDs go unrecorded.
type history struct {
	store    HistoryStore // may be nil
	capacity int          // how many records there can be in all
	minimum  int          // how many records any domain may keep

	// loading guards loaded. It is a semaphore so that the wait for it can time out.
	loading *semaphore.Weighted
	loaded  bool

	mu       sync.Mutex
	slots    map[string]*slot   // by historyKey
	byDomain map[string][]*slot // oldest first
	crowded  map[string]bool    // the domains that have more than the minimum
	sweptAt  time.Time
}

// A slot holds one DID's record in the history.
type slot struct {
	key string
	// saving keeps an older state from overtaking a newer one on its way to the store.
	saving sync.Mutex

	// The history's lock guards these.
	stored  storedRecord
	unsaved bool
}

func newHistory(store HistoryStore) *history {
	return &history{
		store:    store,
		capacity: maxRecords,
		minimum:  recordsPerDomain,
		loading:  semaphore.NewWeighted(1),
		slots:    map[string]*slot{},
		byDomain: map[string][]*slot{},
		crowded:  map[string]bool{},
	}
}

// historyKey returns a key of fixed length for a DID.
func historyKey(id did.DID) string {
	sum := sha256.Sum256([]byte(id.String()))

	return hex.EncodeToString(sum[:16])
}

// knows reports whether id has a record, and so has resolved before.
func (h *history) knows(id did.DID) bool {
	key := historyKey(id)

	h.mu.Lock()
	defer h.mu.Unlock()

	return h.slots[key] != nil
}

// A changeFunc returns the record that replaces known, or the reason why known must stay as it is.
type changeFunc func(known record) (record, error)

// update applies change to id's record, saves the result and returns it. If the history has no record of
// id, change starts from fallback, which is the copy that the cache keeps for when the history is full.
// The only error is that of change.
func (h *history) update(
	ctx context.Context, id did.DID, fallback record, now time.Time, change changeFunc,
) (record, error) {
	key := historyKey(id)
	domain := domainOf(id.Host())

	h.mu.Lock()

	current, known := h.slots[key]
	if !known {
		first := storedRecord{Format: recordFormat, Domain: domain, FirstSeen: now.UTC(), record: fallback}
		current = &slot{key: key, stored: first}
	}

	updated, refusal := current.apply(change, now)

	touched := []*slot{current}
	if !known {
		touched = h.admit(current, now)
	}

	h.mu.Unlock()

	h.save(ctx, touched)

	return updated, refusal
}

// apply changes the slot's record, and notes that its DID was seen. The caller holds the history's lock.
func (s *slot) apply(change changeFunc, now time.Time) (record, error) {
	next := s.stored
	next.LastSeen = now.UTC().Truncate(day)

	changed, refusal := change(next.record)
	if refusal == nil {
		next.record = changed
	}

	if !reflect.DeepEqual(next, s.stored) {
		s.unsaved = true
	}
	s.stored = next

	return next.record, refusal
}

// admit adds a new slot, if there is room or room can be made. It returns the slots that were added or
// dropped. The caller holds h.mu, as for all the methods below.
func (h *history) admit(added *slot, now time.Time) (touched []*slot) {
	var dropped []*slot

	if len(h.slots) >= h.capacity {
		dropped = h.dropIdle(now)
		if len(dropped) == 0 {
			dropped = h.dropFromLargestDomain(added.stored.Domain)
		}
		if len(dropped) == 0 {
			return nil
		}
	}

	h.add(added)

	return append([]*slot{added}, dropped...)
}

// dropIdle drops a batch of the records that have long been out of use.
func (h *history) dropIdle(now time.Time) (dropped []*slot) {
	if now.Sub(h.sweptAt) < sweepInterval {
		return nil
	}

	for domain, slots := range h.byDomain {
		var kept []*slot
		for _, candidate := range slots {
			if len(dropped) < sweepBatch && candidate.stored.idle(now) {
				delete(h.slots, candidate.key)
				dropped = append(dropped, candidate)
			} else {
				kept = append(kept, candidate)
			}
		}
		h.setDomain(domain, kept)

		// The sweep is not finished, so the next call goes on with it.
		if len(dropped) == sweepBatch {
			return dropped
		}
	}

	h.sweptAt = now

	return dropped
}

// dropFromLargestDomain drops one record of the largest crowded domain, if that domain has at least two
// more records than the one that needs the room.
func (h *history) dropFromLargestDomain(needsRoom string) (dropped []*slot) {
	largest := needsRoom
	for domain := range h.crowded {
		if len(h.byDomain[domain]) > len(h.byDomain[largest]) {
			largest = domain
		}
	}

	slots := h.byDomain[largest]
	if len(slots) <= len(h.byDomain[needsRoom])+1 {
		return nil
	}

	// The newest record goes, so that a flood on a shared domain spares the DIDs that were there before it.
	last := len(slots) - 1
	newest := slots[last]

	delete(h.slots, newest.key)
	h.setDomain(largest, slices.Delete(slots, last, last+1))

	return []*slot{newest}
}

func (h *history) add(added *slot) {
	domain := added.stored.Domain

	h.slots[added.key] = added
	h.setDomain(domain, append(h.byDomain[domain], added))
}

// setDomain replaces a domain's list of slots, and keeps crowded up to date.
func (h *history) setDomain(domain string, slots []*slot) {
	h.byDomain[domain] = slots
	if len(slots) == 0 {
		delete(h.byDomain, domain)
	}

	if len(slots) > h.minimum {
		h.crowded[domain] = true
	} else {
		delete(h.crowded, domain)
	}
}
