package verifier

import (
	"errors"
	"hash/maphash"
	"maps"
	"sync"
	"time"

	"github.com/didwba/didwba/did"
)

// maxWindows takes about 100 MiB when full.
const maxWindows = 1 << 20

var errWindowsFull = errors.New("the quota store is full")

// counters are the open windows of all quotas, for the in-memory store. One lock
// lets a request be counted in several or in none.
type counters struct {
	limit int

	mu      sync.Mutex
	open    map[uint64]window
	sweptAt time.Time
}

type window struct {
	end  time.Time
	used int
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

	var over *QuotaError
	opening := 0
	for i, q := range c.Quotas {
		current, known := w.open[keys[i]]
		if !known {
			opening++
		}
		left := current.end.Sub(c.Now)
		if left <= 0 {
			current.used, left = 0, q.Per
		}
		if current.used >= q.Limit && (over == nil || left > over.RetryAfter) {
			over = &QuotaError{q, left}
		}
	}
	if over != nil {
		return over
	}
	if len(w.open)+opening > w.limit { // dropping an open window would reset its quota
		return errWindowsFull
	}
	for i, q := range c.Quotas {
		current := w.open[keys[i]]
		if !c.Now.Before(current.end) {
			current = window{end: c.Now.Add(q.Per)}
		}
		current.used++
		w.open[keys[i]] = current
	}
	return nil
}

// sweep drops closed windows, once a minute.
func (w *counters) sweep(now time.Time) {
	if w.open == nil {
		w.open = map[uint64]window{}
	}
	if now.Sub(w.sweptAt) >= time.Minute {
		maps.DeleteFunc(w.open, func(_ uint64, old window) bool { return !now.Before(old.end) })
		w.sweptAt = now
	}
}
