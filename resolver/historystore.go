package resolver

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

const (
	storeTimeout = 10 * time.Second
	recordFormat = 1
)

// A HistoryStore keeps what a [Resolver] has seen of each DID, so that a rollback is refused after a
// restart too. The resolver bounds what it stores: 100,000 records of at most 2 KiB, under keys of 32
// characters. One store serves one resolver, and must be safe for concurrent use.
type HistoryStore interface {
	// Load returns every record by its key. It is called before the first document is accepted. Until it
	// has succeeded, each fetch fails with [ErrBusy].
	Load(ctx context.Context) (map[string][]byte, error)
	// Save replaces a key's record, or deletes it if record is nil. It should return once the change is
	// durable, or when ctx ends. After an error the record is kept in memory, and is saved again at the
	// DID's next fetch. The resolver does not log the error, so the store should.
	Save(ctx context.Context, key string, record []byte) error
}

// A storedRecord is a record in the form that a [HistoryStore] holds, as JSON.
type storedRecord struct {
	Format    int       `json:"version"`
	Domain    string    `json:"domain"`
	FirstSeen time.Time `json:"first_seen"`
	// LastSeen is cut to a whole day, so that most fetches leave nothing to save.
	LastSeen time.Time `json:"last_seen"`
	record
}

// idle reports whether the DID has been out of use for so long that a full history may drop it.
func (r storedRecord) idle(now time.Time) bool {
	if r.hasChanged() {
		return now.Sub(r.LastSeen) > maxIdleAfterChange
	}

	return now.Sub(r.LastSeen) > maxIdle
}

// load reads the store into memory, unless that has been done.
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

	for _, decoded := range slots {
		h.add(decoded)
	}
	h.loaded = true

	return nil
}

// decodeSlots returns the stored records, oldest first. A bad record is an error, because skipping it
// would let its DID be rolled back.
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

// save brings the store up to date with slots. It returns no error: to refuse a new document because the
// store failed would keep the keys of the previous document in force.
func (h *history) save(ctx context.Context, slots []*slot) {
	if h.store == nil {
		return
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()

	for _, touched := range slots {
		h.saveSlot(ctx, touched)
	}
}

// saveSlot writes a slot that has changed, or deletes one that has been dropped.
func (h *history) saveSlot(ctx context.Context, touched *slot) {
	touched.saving.Lock()
	defer touched.saving.Unlock()

	h.mu.Lock()
	_, present := h.slots[touched.key]
	stored := touched.stored
	unsaved := touched.unsaved
	touched.unsaved = false
	h.mu.Unlock()

	if !present {
		_ = h.store.Save(ctx, touched.key, nil) // a record that stays behind is dropped again after a restart
		return
	}
	if !unsaved {
		return
	}

	if err := h.write(ctx, touched.key, stored); err != nil {
		h.mu.Lock()
		touched.unsaved = true
		h.mu.Unlock()
	}
}

func (h *history) write(ctx context.Context, key string, stored storedRecord) error {
	text, err := json.Marshal(stored)
	if err != nil {
		return err
	}

	return h.store.Save(ctx, key, text)
}
