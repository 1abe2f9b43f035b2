package verifier

// Enough DIDs that keep just above the least rate could hold all the memory for bodies
// for most of an hour. So a lagging body yields its memory to a caller that has none.

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	// A body lags if one stride of it takes longer than strideTimeout. A stride is a third
	// of the body, so one that does not lag is done within maxBodyWait, or else is large and fast.
	strideTimeout = maxBodyWait / 3
	maxStride     = 256 << 10
)

// countStride notes that size more bytes have arrived.
func (l *lease) countStride(size int, now time.Time) {
	l.strideSize += int64(size)

	if l.strideSize >= min(l.size/3, maxStride) {
		l.strideSize = 0
		l.strideAt = now
	}
}

// displaceLagging ends as many lagging bodies as the waiting callers that hold nothing need.
// No body yields to a domain that holds more than its own.
func (m *bodyMemory) displaceLagging(now time.Time) {
	lagging := m.lagging(now)
	if len(lagging) == 0 {
		return
	}

	waiting := slices.Clone(m.waiting)
	slices.SortStableFunc(waiting, m.compareDomains)

	for _, waiter := range waiting {
		if m.held.byCaller[waiter.owner.caller] > 0 {
			continue
		}

		for !m.fits(waiter) && len(lagging) > 0 && m.compareDomains(lagging[0], waiter) >= 0 {
			m.takeBack(lagging[0])
			lagging = lagging[1:]
		}

		if m.fits(waiter) {
			m.grant(waiter)
		}
	}

	m.waiting = slices.DeleteFunc(m.waiting, func(l *lease) bool { return l.holding })
}

// lagging returns the bodies that may be displaced: first those of the domain that holds
// most, and of those the newest. The oldest bodies, up to a quarter of the memory, are spared.
// Otherwise slow callers that retry would keep each other from ever finishing.
func (m *bodyMemory) lagging(now time.Time) []*lease {
	oldestFirst := func(a, b *lease) int { return a.grantedAt.Compare(b.grantedAt) }
	bodies := slices.SortedFunc(maps.Keys(m.arriving), oldestFirst)

	spared := int64(0)
	for len(bodies) > 0 && spared+bodies[0].size <= m.size/4 {
		spared += bodies[0].size
		bodies = bodies[1:]
	}

	bodies = slices.DeleteFunc(bodies, func(l *lease) bool { return now.Sub(l.strideAt) < strideTimeout })
	slices.SortStableFunc(bodies, m.compareDomains)
	slices.Reverse(bodies)

	return bodies
}

// compareDomains puts first the lease whose domain holds less.
func (m *bodyMemory) compareDomains(a, b *lease) int {
	return cmp.Compare(m.held.byDomain[a.owner.domain], m.held.byDomain[b.owner.domain])
}
