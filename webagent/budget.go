package webagent

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/didwba/didwba/internal/fairstore"
)

// An endpoint holds a message and its answer in memory whole. These limits bound how much of either a sender can
// have the agent hold, by sending many calls at once or by reading their answers slowly.
const (
	// smallSize is the most that is held without a reservation, so that a small call never waits.
	smallSize      = 64 << 10
	senderShare    = 32 << 20
	domainShare    = 128 << 20
	reserveTimeout = 15 * time.Second
)

// A budget counts the bytes that are held for each sender and each domain. The zero value is ready.
type budget struct {
	mu sync.Mutex
	// shares has an entry only while a call holds or awaits a part of it.
	shares map[string]*share
}

// A share is the memory of one sender or one domain.
type share struct {
	bytes *semaphore.Weighted
	calls int
}

// reserve waits until size more bytes may be held for a sender, or until ctx or [reserveTimeout] ends.
func (b *budget) reserve(ctx context.Context, sender string, size int64) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, reserveTimeout)
	defer cancel()

	releaseSender, err := b.reserveIn(ctx, "sender "+sender, senderShare, size)
	if err != nil {
		return nil, err
	}

	_, domain := fairstore.Owner(fairstore.ID("", sender))

	releaseDomain, err := b.reserveIn(ctx, "domain "+domain, domainShare, size)
	if err != nil {
		releaseSender()
		return nil, err
	}

	return func() {
		releaseDomain()
		releaseSender()
	}, nil
}

// reserveIn reserves size bytes in the share of that name, which holds capacity bytes.
func (b *budget) reserveIn(ctx context.Context, name string, capacity, size int64) (release func(), err error) {
	joined := b.join(name, capacity)

	if err := joined.bytes.Acquire(ctx, size); err != nil {
		b.leave(name)
		return nil, err
	}

	return func() {
		joined.bytes.Release(size)
		b.leave(name)
	}, nil
}

func (b *budget) join(name string, capacity int64) *share {
	b.mu.Lock()
	defer b.mu.Unlock()

	if b.shares == nil {
		b.shares = map[string]*share{}
	}
	if b.shares[name] == nil {
		b.shares[name] = &share{bytes: semaphore.NewWeighted(capacity)}
	}

	b.shares[name].calls++

	return b.shares[name]
}

func (b *budget) leave(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()

	b.shares[name].calls--
	if b.shares[name].calls == 0 {
		delete(b.shares, name)
	}
}
