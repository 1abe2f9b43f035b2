package verifier

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	minBodyMemory = 256 << 20
	// maxBodyWait is how long a body waits for memory.
	maxBodyWait = 15 * time.Second
	// reclaimInterval is how often waiting bodies look for slow ones.
	reclaimInterval = time.Second
)

var (
	errBodyMemory = errors.New("the caller's share of the memory for large signed bodies is used up")
	errReclaimed  = errors.New("the body arrived too slowly while others waited for its memory")
)

// A bodyMemory is the memory that all large bodies share. A body gets all that it
// needs before it is read, so none is refused halfway for want of more.
type bodyMemory struct {
	size int64

	mu          sync.Mutex
	free        int64
	held        holdings
	waiting     []*lease            // oldest first
	arriving    map[*lease]struct{} // granted, and not read to the end yet
	reclaimedAt time.Time
}

// A lease is one body's part of a [bodyMemory], whose lock guards it.
type lease struct {
	memory  *bodyMemory
	owner   owner
	granted chan struct{}

	size       int64
	holding    bool
	grantedAt  time.Time
	progressAt time.Time
	// When its current stride began, and how much of that has arrived.
	strideAt   time.Time
	strideSize int64
	// pieces are kept here while they arrive, so that they can be dropped while their
	// reader is blocked.
	pieces net.Buffers
}

func bodyMemorySize(maxBodySize int64) int64 {
	return max(minBodyMemory, 4*min(maxBodySize, math.MaxInt64/4))
}

func newBodyMemory(size int64) *bodyMemory {
	return &bodyMemory{size: size, free: size, arriving: map[*lease]struct{}{}}
}

// reserve waits briefly until size bytes are within the owner's share.
func (m *bodyMemory) reserve(ctx context.Context, o owner, size int64) (*lease, error) {
	l := &lease{memory: m, owner: o, size: size, granted: make(chan struct{})}
	if m.grantOrQueue(l) {
		return l, nil
	}

	ctx, cancel := context.WithTimeoutCause(ctx, maxBodyWait, errBodyMemory)
	defer cancel()

	for {
		m.reclaimSlow()

		select {
		case <-l.granted:
			return l, nil
		case <-ctx.Done():
			l.release()
			return nil, context.Cause(ctx)
		case <-time.After(reclaimInterval):
		}
	}
}

func (m *bodyMemory) grantOrQueue(l *lease) (granted bool) {
	m.mu.Lock()
	defer m.mu.Unlock()

	if m.fits(l) {
		m.grant(l)
		return true
	}

	m.waiting = append(m.waiting, l)

	return false
}

func (m *bodyMemory) fits(l *lease) bool {
	return withinShare(m.held.byCaller[l.owner.caller], m.held.byDomain[l.owner.domain], m.free-l.size)
}

func (m *bodyMemory) grant(l *lease) {
	m.free -= l.size
	m.held.add(l.owner, l.size)
	m.arriving[l] = struct{}{}

	l.holding = true
	l.grantedAt = time.Now()
	l.progressAt = l.grantedAt
	l.strideAt = l.grantedAt
	close(l.granted)
}

// grantWaiting serves first the domains and then the callers that hold least, and of
// those the smallest body.
func (m *bodyMemory) grantWaiting() {
	for {
		next := -1
		for i, l := range m.waiting {
			if m.fits(l) && (next < 0 || m.goesBefore(l, m.waiting[next])) {
				next = i
			}
		}
		if next < 0 {
			return
		}

		m.grant(m.waiting[next])
		m.waiting = slices.Delete(m.waiting, next, next+1)
	}
}

func (m *bodyMemory) goesBefore(a, b *lease) bool {
	byDomain := m.compareDomains(a, b)
	byCaller := cmp.Compare(m.held.byCaller[a.owner.caller], m.held.byCaller[b.owner.caller])

	return cmp.Or(byDomain, byCaller, cmp.Compare(a.size, b.size)) < 0
}

// reclaimSlow ends the bodies that are below the least rate for a time of shortage, and
// then those that must yield.
func (m *bodyMemory) reclaimSlow() {
	m.mu.Lock()
	defer m.mu.Unlock()

	now := time.Now()
	if now.Sub(m.reclaimedAt) < reclaimInterval {
		return
	}
	m.reclaimedAt = now

	for l := range m.arriving {
		if now.Sub(l.progressAt) >= progressTimeoutInShortage {
			m.takeBack(l)
		}
	}

	m.grantWaiting()
	m.displaceLagging(now)
	m.grantWaiting() // a displaced body may have freed more than was needed
}

func (m *bodyMemory) takeBack(l *lease) {
	m.resize(l, 0)
	delete(m.arriving, l)

	l.holding = false
	l.pieces = nil
}

// resize makes a granted lease smaller.
func (m *bodyMemory) resize(l *lease, size int64) {
	m.free += l.size - size
	m.held.add(l.owner, size-l.size)
	l.size = size
}

// progress notes that more has arrived, with a piece if one is complete.
func (l *lease) progress(piece []byte) error {
	l.memory.mu.Lock()
	defer l.memory.mu.Unlock()

	if !l.holding {
		return errReclaimed
	}

	l.progressAt = time.Now()
	if piece != nil {
		l.pieces = append(l.pieces, piece)
		l.countStride(len(piece), l.progressAt)
	}

	return nil
}

// complete returns the pieces of a body that has arrived, and keeps at most size bytes.
func (l *lease) complete(size int64) (net.Buffers, error) {
	m := l.memory
	m.mu.Lock()
	defer m.mu.Unlock()

	if !l.holding {
		return nil, errReclaimed
	}

	delete(m.arriving, l)
	if size < l.size {
		m.resize(l, size)
		m.grantWaiting()
	}

	pieces := l.pieces
	l.pieces = nil

	return pieces, nil
}

// release gives the memory back, or ends the wait for it. It may be called again.
func (l *lease) release() {
	m := l.memory
	m.mu.Lock()
	defer m.mu.Unlock()

	if l.holding {
		m.takeBack(l)
		m.grantWaiting()
		return
	}

	if i := slices.Index(m.waiting, l); i >= 0 {
		m.waiting = slices.Delete(m.waiting, i, i+1)
	}
}
