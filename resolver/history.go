package resolver

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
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

	// In a full history, a DID that has not been fetched for this long gives way.
	day               = 24 * time.Hour
	maxIdle           = 30 * day
	maxIdleAfterAnEnd = 365 * day
	sweepInterval     = time.Hour

	storeTimeout = 10 * time.Second
	recordFormat = 1
)

// A HistoryStore keeps what a [Resolver] has seen of each DID, so that a rollback is refused after
// a restart too. The resolver bounds what it stores: 100,000 records of at most 2 KiB, under keys
// of 32 characters. One store serves one resolver, and must be safe for concurrent use.
type HistoryStore interface {
	// Load returns every record by its key. It is called before the first document is
	// accepted. Until it has succeeded, each fetch fails with [ErrBusy].
	Load(ctx context.Context) (map[string][]byte, error)
	// Save replaces a key's record, or deletes it if record is nil. It should return once that
	// is durable, or when ctx ends. After an error the record is kept in memory, and saved
	// again at the DID's next fetch; the store should log the error, as nobody else does.
	Save(ctx context.Context, key string, record []byte) error
}

// A storedRecord is a record in the form that a [HistoryStore] holds, as JSON.
type storedRecord struct {
	Format    int       `json:"version"`
	Domain    string    `json:"domain"`
	FirstSeen time.Time `json:"first_seen"`
	// LastSeen is only a day, so that most fetches change nothing.
	LastSeen time.Time `json:"last_seen"`
	record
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

// A history holds the record of each DID that has resolved. Unlike a cache, it never lets
// newcomers push out what it knows: when it is full, it is the newcomers that go unrecorded.
type history struct {
	store             HistoryStore // may be nil
	capacity, minimum int          // records in all, and those that any domain may keep

	// loading is a lock that can be waited for with a deadline.
	loading *semaphore.Weighted
	loaded  bool

	mu       sync.Mutex
	slots    map[string]*slot
	byDomain map[string][]*slot // oldest first
	crowded  map[string]bool    // the domains with more than the minimum
	sweptAt  time.Time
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

// load reads the store, unless that has been done.
func (h *history) load(ctx context.Context) error {
	if h.store == nil {
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()

	if err := h.loading.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("waiting for the history of documents: %w", err)
	}
	defer h.loading.Release(1)

	if h.loaded {
		return nil
	}

	records, err := h.store.Load(ctx)
	if err != nil {
		return fmt.Errorf("loading the history of documents: %w", err)
	}

	slots, err := decodeSlots(records)
	if err != nil {
		return err
	}

	h.mu.Lock()
	defer h.mu.Unlock()

	for _, loaded := range slots {
		h.add(loaded)
	}
	h.loaded = true

	return nil
}

// decodeSlots returns stored records, oldest first. To skip a bad one would let its DID roll back.
func decodeSlots(records map[string][]byte) ([]*slot, error) {
	var slots []*slot

	for key, text := range records {
		decoded := &slot{key: key}
		if err := json.Unmarshal(text, &decoded.stored); err != nil {
			return nil, fmt.Errorf("the history's record %q is damaged; restore or delete it: %w", key, err)
		}
		if decoded.stored.Format != recordFormat {
			return nil, fmt.Errorf("the history's record %q has format version %d, and this didwba reads %d; "+
				"upgrade didwba", key, decoded.stored.Format, recordFormat)
		}

		slots = append(slots, decoded)
	}

	slices.SortFunc(slots, func(a, b *slot) int { return a.stored.FirstSeen.Compare(b.stored.FirstSeen) })

	return slots, nil
}

// knows reports whether id has a record, and so has resolved before.
func (h *history) knows(id did.DID) bool {
	key := historyKey(id)

	h.mu.Lock()
	defer h.mu.Unlock()

	return h.slots[key] != nil
}

// update applies change to id's record and saves the result. If the history has no record of id,
// change starts from fallback: the copy that the cache keeps for when the history is full.
func (h *history) update(
	ctx context.Context, id did.DID, fallback record, now time.Time, change func(record) (record, error),
) (record, error) {
	key := historyKey(id)
	domain := domainOf(id.Host())

	h.mu.Lock()

	current, known := h.slots[key]
	if !known {
		first := storedRecord{Format: recordFormat, Domain: domain, FirstSeen: now.UTC(), record: fallback}
		current = &slot{key: key, stored: first}
	}

	next := current.stored
	next.LastSeen = now.UTC().Truncate(day)

	changed, refusal := change(next.record)
	if refusal == nil {
		next.record = changed
	}

	current.unsaved = current.unsaved || !reflect.DeepEqual(next, current.stored)
	current.stored = next

	var dropped []*slot
	if !known {
		dropped = h.makeRoom(domain, now)
		known = len(dropped) > 0 || len(h.slots) < h.capacity
		if known {
			h.add(current)
		}
	}

	h.mu.Unlock()

	if known {
		h.save(ctx, append([]*slot{current}, dropped...))
	}

	return next.record, refusal
}

func historyKey(id did.DID) string {
	sum := sha256.Sum256([]byte(id.String()))

	return hex.EncodeToString(sum[:16])
}

// makeRoom drops records from a full history for a newcomer of domain, if any may go.
func (h *history) makeRoom(domain string, now time.Time) (dropped []*slot) {
	if len(h.slots) < h.capacity {
		return nil
	}

	if idle := h.dropIdle(now); len(idle) > 0 {
		return idle
	}

	largest := domain
	for other := range h.crowded {
		if len(h.byDomain[other]) > len(h.byDomain[largest]) {
			largest = other
		}
	}

	slots := h.byDomain[largest]
	if len(slots) <= len(h.byDomain[domain])+1 {
		return nil
	}

	// The newest goes, so that a flood on a shared domain spares those who were there before it.
	newest := slots[len(slots)-1]
	delete(h.slots, newest.key)
	h.setDomain(largest, slices.Delete(slots, len(slots)-1, len(slots)))

	return []*slot{newest}
}

// dropIdle drops some of the records that have long been out of use.
func (h *history) dropIdle(now time.Time) (dropped []*slot) {
	const batch = 100 // each is a write to the store, which one fetch waits for

	if now.Sub(h.sweptAt) < sweepInterval {
		return nil
	}

	for domain, slots := range h.byDomain {
		kept := slices.DeleteFunc(slots, func(candidate *slot) bool {
			if len(dropped) == batch || !candidate.stored.idle(now) {
				return false
			}

			delete(h.slots, candidate.key)
			dropped = append(dropped, candidate)

			return true
		})
		h.setDomain(domain, kept)

		if len(dropped) == batch {
			return dropped
		}
	}

	h.sweptAt = now

	return dropped
}

func (r storedRecord) idle(now time.Time) bool {
	if r.hasEnded() {
		return now.Sub(r.LastSeen) > maxIdleAfterAnEnd
	}

	return now.Sub(r.LastSeen) > maxIdle
}

func (h *history) add(added *slot) {
	domain := added.stored.Domain

	h.slots[added.key] = added
	h.setDomain(domain, append(h.byDomain[domain], added))
}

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

// save brings the store up to date with slots. A failure refuses no document: that would keep
// the keys of the one before it alive.
func (h *history) save(ctx context.Context, slots []*slot) {
	if h.store == nil {
		return
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()

	for _, changed := range slots {
		h.saveOne(ctx, changed)
	}
}

func (h *history) saveOne(ctx context.Context, changed *slot) {
	changed.saving.Lock()
	defer changed.saving.Unlock()

	h.mu.Lock()
	_, present := h.slots[changed.key]
	stored := changed.stored
	unsaved := changed.unsaved
	changed.unsaved = false
	h.mu.Unlock()

	if !present {
		_ = h.store.Save(ctx, changed.key, nil) // if it stays, it is dropped again after a restart
		return
	}
	if !unsaved {
		return
	}

	text, err := json.Marshal(stored)
	if err == nil {
		err = h.store.Save(ctx, changed.key, text)
	}

	if err != nil {
		h.mu.Lock()
		changed.unsaved = true
		h.mu.Unlock()
	}
}
