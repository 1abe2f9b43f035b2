package verifier

import (
	"errors"
	"hash/maphash"
	"sync"
	"time"

	"github.com/didwba/didwba/did"
)

// maxWindows is the most quota windows that can be open. They take about 100 MiB.
const maxWindows = 1 << 20

var errWindowsFull = errors.New("the quota store, or the share of the caller's domain in it, is full")

// counters holds the windows of all quotas for the in-memory store. It has a single
// lock, so that a request is counted in all of its quotas or in none. Like a nonce, an
// open window is never evicted, since that would reset its quota.
type counters struct {
	limit int // the most windows

	mu      sync.Mutex
	windows map[uint64]window // by the hash of a windowName
	held    map[uint64]int64  // the number of windows of each domain, by the hash of its name
	sweptAt time.Time
}

// A window counts the requests of one quota until its end.
type window struct {
	end    time.Time
	used   int
	domain uint64 // the hash of the domain whose caller opened the window
}

// A windowName identifies the counter of a quota.
type windowName struct {
	caller did.DID // zero for a pool
	pool   string
	per    time.Duration
}

// count counts a request in all quotas of its charge, or returns an error and counts it in none.
func (c *counters) count(seed maphash.Seed, charge Charge) error {
	keys := make([]uint64, 0, 4) // keys[i] is the key of charge.Quotas[i].
	for _, quota := range charge.Quotas {
		name := windowName{pool: quota.Pool, per: quota.Per}
		if quota.Pool == "" {
			name.caller = charge.Caller
		}

		keys = append(keys, maphash.Comparable(seed, name))
	}

	c.mu.Lock()
	defer c.mu.Unlock()

	c.sweep(charge.Now)

	if exceeded := c.longestExceeded(keys, charge); exceeded != nil {
		return exceeded
	}
	if err := c.addMissingWindows(seed, keys, charge.Caller); err != nil {
		return err
	}

	for i, quota := range charge.Quotas {
		current := c.windows[keys[i]]
		if !charge.Now.Before(current.end) {
			current.end = charge.Now.Add(quota.Per)
			current.used = 0
		}

		current.used++
		c.windows[keys[i]] = current
	}

	return nil
}

// longestExceeded returns the used-up quota with the longest wait, or nil if none is used up.
func (c *counters) longestExceeded(keys []uint64, charge Charge) *QuotaError {
	var longest *QuotaError

	for i, quota := range charge.Quotas {
		current := c.windows[keys[i]]

		wait := current.end.Sub(charge.Now)
		if wait <= 0 { // The window has closed, so this request would open a new one.
			current.used = 0
			wait = quota.Per
		}

		if current.used < quota.Limit {
			continue
		}
		if longest == nil || wait > longest.RetryAfter {
			longest = &QuotaError{Quota: quota, RetryAfter: wait}
		}
	}

	return longest
}

// addMissingWindows adds the windows that do not exist yet, if all of them fit in the
// share of the caller's domain.
func (c *counters) addMissingWindows(seed maphash.Seed, keys []uint64, caller did.DID) error {
	missing := 0
	for _, key := range keys {
		if _, ok := c.windows[key]; !ok {
			missing++
		}
	}
	if missing == 0 {
		return nil
	}

	// One DID has only a few windows, so they are counted by domain and not by caller.
	domain := maphash.String(seed, ownerOf(caller).domain)
	leftFree := c.limit - len(c.windows) - missing
	if !withinShare(0, c.held[domain], int64(leftFree)) {
		return errWindowsFull
	}

	for _, key := range keys {
		if _, ok := c.windows[key]; !ok {
			c.windows[key] = window{domain: domain}
			addTo(c.held, domain, 1)
		}
	}

	return nil
}

// sweep drops the windows that have closed, at most once a minute. Its first call makes the maps.
func (c *counters) sweep(now time.Time) {
	if c.windows == nil {
		c.windows = map[uint64]window{}
		c.held = map[uint64]int64{}
	}

	if now.Sub(c.sweptAt) < time.Minute {
		return
	}
	c.sweptAt = now

	for key, old := range c.windows {
		if !now.Before(old.end) {
			delete(c.windows, key)
			addTo(c.held, old.domain, -1)
		}
	}
}

// ready returns an error if there is no room for another window.
func (c *counters) ready(now time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()

	c.sweep(now)
	if len(c.windows) >= c.limit {
		return errWindowsFull
	}

	return nil
}
