package verifier

import (
	"errors"
	"hash/maphash"
	"sync"
	"time"

	"github.com/didwba/didwba/did"
)

// maxWindows takes about 100 MiB when full.
const maxWindows = 1 << 20

var errWindowsFull = errors.New("the quota store, or the share of the caller's domain in it, is full")

// counters are the open windows of all quotas, for the in-memory store. One lock
// lets a request be counted in several or in none.
type counters struct {
	limit int

	mu      sync.Mutex
	open    map[uint64]window
	held    map[uint64]int64 // how many windows a domain has, by the hash of its name
	sweptAt time.Time
}

type window struct {
	end    time.Time
	used   int
	domain uint64 // of the caller that opened it
}

type windowName struct {
	caller did.DID // zero in a pool
	pool   string
	per    time.Duration
}

func (w *counters) count(seed maphash.Seed, c Charge) error {
	keys := make([]uint64, 0, 4)
	for _, q := range c.Quotas {
		name := windowName{pool: q.Pool, per: q.Per}
		if q.Pool == "" {
			name.caller = c.Caller
		}
		keys = append(keys, maphash.Comparable(seed, name))
	}

	w.mu.Lock()
	defer w.mu.Unlock()

	w.sweep(c.Now)

	if over := w.longestFull(keys, c); over != nil {
		return over
	}
	if err := w.addMissing(seed, keys, c.Caller); err != nil {
		return err
	}

	for i, q := range c.Quotas {
		current := w.open[keys[i]]
		if !c.Now.Before(current.end) {
			current.end = c.Now.Add(q.Per)
			current.used = 0
		}

		current.used++
		w.open[keys[i]] = current
	}

	return nil
}

// longestFull returns the used-up quota that has the longest wait, or nil.
func (w *counters) longestFull(keys []uint64, c Charge) (over *QuotaError) {
	for i, q := range c.Quotas {
		current := w.open[keys[i]]

		left := current.end.Sub(c.Now)
		if left <= 0 {
			current.used = 0
			left = q.Per
		}

		if current.used >= q.Limit && (over == nil || left > over.RetryAfter) {
			over = &QuotaError{q, left}
		}
	}

	return over
}

// addMissing makes room for the windows that do not exist yet, within the share of the
// caller's domain. It never drops an open window, since that would reset its quota.
func (w *counters) addMissing(seed maphash.Seed, keys []uint64, caller did.DID) error {
	missing := 0
	for _, key := range keys {
		if _, known := w.open[key]; !known {
			missing++
		}
	}
	if missing == 0 {
		return nil
	}

	// One DID has only a few windows, so only its domain's count.
	domain := maphash.String(seed, ownerOf(caller).domain)
	if !withinShare(0, w.held[domain], int64(w.limit-len(w.open)-missing)) {
		return errWindowsFull
	}

	for _, key := range keys {
		if _, known := w.open[key]; !known {
			w.open[key] = window{domain: domain}
			addTo(w.held, domain, 1)
		}
	}

	return nil
}

// sweep drops closed windows, once a minute.
func (w *counters) sweep(now time.Time) {
	if w.open == nil {
		w.open = map[uint64]window{}
		w.held = map[uint64]int64{}
	}

	if now.Sub(w.sweptAt) < time.Minute {
		return
	}
	w.sweptAt = now

	for key, old := range w.open {
		if !now.Before(old.end) {
			delete(w.open, key)
			addTo(w.held, old.domain, -1)
		}
	}
}

func (w *counters) ready(now time.Time) error {
	w.mu.Lock()
	defer w.mu.Unlock()

	w.sweep(now)
	if len(w.open) >= w.limit {
		return errWindowsFull
	}

	return nil
}
