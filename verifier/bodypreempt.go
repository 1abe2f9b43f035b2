package verifier

// With enough DIDs that upload just above the minimum rate, someone could hold all the
// memory for bodies for most of an hour. A body that lags therefore loses its memory to
// a waiting caller that holds none.

import (
	"maps"
	"slices"
	"time"
)

// A body has a checkpoint after each third of its size, or after each maxCheckpointGap
// bytes if that is less. It lags if it takes checkpointTimeout to reach the next one.
// A body that never lags is thus done within maxBodyWait, or else is large and fast.
const (
	checkpointTimeout = maxBodyWait / 3
	maxCheckpointGap  = 256 << 10
)

// countTowardCheckpoint notes that size more bytes have arrived.
func (l *lease) countTowardCheckpoint(size int, now time.Time) {
	l.sinceCheckpoint += int64(size)

	if l.sinceCheckpoint >= min(l.size/3, maxCheckpointGap) {
		l.sinceCheckpoint = 0
		l.checkpointAt = now
	}
}

// preemptLagging ends lagging bodies to make room for the waiting callers that hold nothing.
func (m *bodyMemory) preemptLagging(now time.Time) {
	lagging := m.preemptible(now)
	if len(lagging) == 0 {
		return
	}

	waiting := slices.Clone(m.waiting)
	slices.SortStableFunc(waiting, m.compareDomains)

	for _, waiter := range waiting {
		if m.held.byCaller[waiter.owner.caller] > 0 {
			continue
		}

		for !m.fits(waiter) && len(lagging) > 0 {
			// No body gives way to a domain that holds more than its own.
			if m.compareDomains(lagging[0], waiter) < 0 {
				break
			}

			m.takeBack(lagging[0])
			lagging = lagging[1:]
		}

		if m.fits(waiter) {
			m.grant(waiter)
		}
	}

	m.waiting = slices.DeleteFunc(m.waiting, func(waiter *lease) bool { return waiter.holding })
}

// preemptible returns the lagging bodies in the order in which to end them: first those
// of the domain that holds most, and among those the newest.
func (m *bodyMemory) preemptible(now time.Time) []*lease {
	oldestFirst := func(a, b *lease) int { return a.grantedAt.Compare(b.grantedAt) }
	bodies := slices.SortedFunc(maps.Keys(m.arriving), oldestFirst)

	// The oldest bodies are spared, up to a quarter of the memory. Otherwise slow callers
	// that retry would keep each other from ever finishing.
	var spared int64
	for len(bodies) > 0 && spared+bodies[0].size <= m.size/4 {
		spared += bodies[0].size
		bodies = bodies[1:]
	}

	onTime := func(body *lease) bool { return now.Sub(body.checkpointAt) < checkpointTimeout }
	bodies = slices.DeleteFunc(bodies, onTime)

	slices.SortStableFunc(bodies, m.compareDomains)
	slices.Reverse(bodies)

	return bodies
}
