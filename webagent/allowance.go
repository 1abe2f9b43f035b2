package webagent

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/didwba/didwba/internal/fairstore"
)

// An endpoint holds a message and its answer whole. These bound how much of either one sender
// can have it hold, by sending many at once or by reading slowly.
const (
	// smallSize needs no allowance, so a small call never waits.
	smallSize       = 64 << 10
	senderAllowance = 32 << 20
	domainAllowance = 128 << 20
	allowanceWait   = 15 * time.Second
)

// Allowances count the bytes that are held for each sender and domain. The zero value is ready.
type allowances struct {
	mu    sync.Mutex
	inUse map[string]*allowance
}

type allowance struct {
	bytes *semaphore.Weighted
	users int
}

// take waits until a sender may have size more bytes held, or until ctx or [allowanceWait] ends.
func (a *allowances) take(ctx context.Context, sender string, size int64) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, allowanceWait)
	defer cancel()

	releaseSender, err := a.takeFrom(ctx, "sender "+sender, senderAllowance, size)
	if err != nil {
		return nil, err
	}

	_, domain := fairstore.Owner(fairstore.ID("", sender))
	releaseDomain, err := a.takeFrom(ctx, "domain "+domain, domainAllowance, size)
	if err != nil {
		releaseSender()
		return nil, err
	}

	return func() {
		releaseDomain()
		releaseSender()
	}, nil
}

func (a *allowances) takeFrom(ctx context.Context, name string, limit, size int64) (release func(), err error) {
	one := a.join(name, limit)

	if err := one.bytes.Acquire(ctx, size); err != nil {
		a.leave(name)
		return nil, err
	}

	return func() {
		one.bytes.Release(size)
		a.leave(name)
	}, nil
}

func (a *allowances) join(name string, limit int64) *allowance {
	a.mu.Lock()
	defer a.mu.Unlock()

	if a.inUse == nil {
		a.inUse = map[string]*allowance{}
	}
	if a.inUse[name] == nil {
		a.inUse[name] = &allowance{bytes: semaphore.NewWeighted(limit)}
	}

	a.inUse[name].users++
	return a.inUse[name]
}

func (a *allowances) leave(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()

	a.inUse[name].users--
	if a.inUse[name].users == 0 {
		delete(a.inUse, name)
	}
}
