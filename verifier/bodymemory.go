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

// A bodyMemory is the memory that all large bodies share. A body reserves all that it
// may need in one step, so no body is refused halfway for lack of memory.
//
// The methods that do not lock mu themselves expect their caller to hold it.
type bodyMemory struct {
	size int64

	mu          sync.Mutex
	free        int64
	held        holdings
	waiting     []*lease            // not granted yet, oldest first
	arriving    map[*lease]struct{} // granted, and not read to the end yet
	reclaimedAt time.Time
}

// A lease is one body's reservation in a [bodyMemory], whose lock guards its fields.
type lease struct {
	memory  *bodyMemory
	owner   owner
	granted chan struct{} // closed when the memory is granted

	size       int64
	holding    bool // true from the grant until the memory is taken back
	grantedAt  time.Time
	progressAt time.Time // when the body last met the minimum rate

	// checkpointAt is when the body passed its last checkpoint, and sinceCheckpoint is
	// how many bytes have arrived since. See bodypreempt.go.
	checkpointAt    time.Time
	sinceCheckpoint int64

	// pieces holds the body while it arrives. They are kept here, and not by the reading
	// goroutine, so that they can be freed while that goroutine is blocked.
	pieces net.Buffers
}

// bodyMemorySize returns enough for four bodies of the largest size, and at least minBodyMemory.
func bodyMemorySize(maxBodySize int64) int64 {
	fourBodies := 4 * min(maxBodySize, math.MaxInt64/4)

	return max(minBodyMemory, fourBodies)
}

func newBodyMemory(size int64) *bodyMemory {
	return &bodyMemory{size: size, free: size, arriving: map[*lease]struct{}{}}
}

// reserve returns a lease of size bytes. If the lease would exceed the holder's share,
// reserve waits for up to maxBodyWait.
func (m *bodyMemory) reserve(ctx context.Context, holder owner, size int64) (*lease, error) {
	wanted := &lease{memory: m, owner: holder, size: size, granted: make(chan struct{})}
	if m.grantOrQueue(wanted) {
		return wanted, nil
	}

	ctx, cancel := context.WithTimeoutCause(ctx, maxBodyWait, errBodyMemory)
	defer cancel()

	for {
		m.reclaimSlow()

		select {
		case <-wanted.granted:
			return wanted, nil
		case <-ctx.Done():
			wanted.release()
			return nil, context.Cause(ctx)
		case <-time.After(reclaimInterval):
		}
	}
}

func (m *bodyMemory) grantOrQueue(wanted *lease) (granted bool) {
	m.mu.Lock()
	defer m.mu.Unlock()

	if m.fits(wanted) {
		m.grant(wanted)
		return true
	}

	m.waiting = append(m.waiting, wanted)

	return false
}

// fits reports whether a lease is within the share of its owner.
func (m *bodyMemory) fits(wanted *lease) bool {
	callerHolds := m.held.byCaller[wanted.owner.caller]
	domainHolds := m.held.byDomain[wanted.owner.domain]

	return withinShare(callerHolds, domainHolds, m.free-wanted.size)
}

func (m *bodyMemory) grant(wanted *lease) {
	m.free -= wanted.size
	m.held.add(wanted.owner, wanted.size)
	m.arriving[wanted] = struct{}{}

	now := time.Now()
	wanted.holding = true
	wanted.grantedAt = now
	wanted.progressAt = now
	wanted.checkpointAt = now

	close(wanted.granted)
}

// grantWaiting grants waiting leases for as long as one fits.
func (m *bodyMemory) grantWaiting() {
	for {
		next := m.nextToGrant()
		if next < 0 {
			return
		}

		m.grant(m.waiting[next])
		m.waiting = slices.Delete(m.waiting, next, next+1)
	}
}

// nextToGrant returns the index of the waiting lease to grant next, or -1 if none fits.
func (m *bodyMemory) nextToGrant() int {
	best := -1
	for i, candidate := range m.waiting {
		if !m.fits(candidate) {
			continue
		}
		if best < 0 || m.goesBefore(candidate, m.waiting[best]) {
			best = i
		}
	}

	return best
}

// goesBefore prefers the lease whose domain holds less, then the one whose caller holds
// less, and then the smaller one.
func (m *bodyMemory) goesBefore(a, b *lease) bool {
	byDomain := m.compareDomains(a, b)
	byCaller := cmp.Compare(m.held.byCaller[a.owner.caller], m.held.byCaller[b.owner.caller])
	bySize := cmp.Compare(a.size, b.size)

	return cmp.Or(byDomain, byCaller, bySize) < 0
}

// compareDomains orders leases by how much their domains hold, least first.
func (m *bodyMemory) compareDomains(a, b *lease) int {
	return cmp.Compare(m.held.byDomain[a.owner.domain], m.held.byDomain[b.owner.domain])
}

// reclaimSlow frees memory for waiting bodies. It first ends the bodies that are below
// the minimum rate, and then preempts lagging ones.
func (m *bodyMemory) reclaimSlow() {
	m.mu.Lock()
	defer m.mu.Unlock()

	now := time.Now()
	if now.Sub(m.reclaimedAt) < reclaimInterval {
		return
	}
	m.reclaimedAt = now

	for body := range m.arriving {
		if now.Sub(body.progressAt) >= contendedProgressTimeout {
			m.takeBack(body)
		}
	}
	m.grantWaiting()

	m.preemptLagging(now)
	m.grantWaiting() // A preempted body may have freed more than was needed.
}

// takeBack frees all memory of a granted lease. A body that is still arriving then
// fails with errReclaimed.
func (m *bodyMemory) takeBack(granted *lease) {
	m.shrink(granted, 0)
	delete(m.arriving, granted)

	granted.holding = false
	granted.pieces = nil
}

// shrink reduces a granted lease to size bytes.
func (m *bodyMemory) shrink(granted *lease, size int64) {
	freed := granted.size - size

	m.free += freed
	m.held.add(granted.owner, -freed)
	granted.size = size
}

// recordProgress notes that more of the body has arrived. The argument is a piece that
// has become full, or nil.
func (l *lease) recordProgress(fullPiece []byte) error {
	l.memory.mu.Lock()
	defer l.memory.mu.Unlock()

	if !l.holding {
		return errReclaimed
	}

	l.progressAt = time.Now()
	if fullPiece != nil {
		l.pieces = append(l.pieces, fullPiece)
		l.countTowardCheckpoint(len(fullPiece), l.progressAt)
	}

	return nil
}

// complete returns the pieces of a body that has arrived, and shrinks the lease to at
// most size bytes. The lease can no longer be reclaimed.
func (l *lease) complete(size int64) (net.Buffers, error) {
	memory := l.memory
	memory.mu.Lock()
	defer memory.mu.Unlock()

	if !l.holding {
		return nil, errReclaimed
	}

	delete(memory.arriving, l)
	if size < l.size {
		memory.shrink(l, size)
		memory.grantWaiting()
	}

	pieces := l.pieces
	l.pieces = nil

	return pieces, nil
}

// release gives the memory back, or ends the wait for it. It may be called more than once.
func (l *lease) release() {
	memory := l.memory
	memory.mu.Lock()
	defer memory.mu.Unlock()

	if l.holding {
		memory.takeBack(l)
		memory.grantWaiting()
		return
	}

	if i := slices.Index(memory.waiting, l); i >= 0 {
		memory.waiting = slices.Delete(memory.waiting, i, i+1)
	}
}
