// Package watchdog times out a site's answer that stops arriving, or that goes on arriving for too long.
//
// A plain deadline would also count the time that a person takes to approve a
// request, and would cut off a stream that is still delivering. A watchdog runs
// only while a request is on the network, and starts again at each sign of progress.
//
// Call [With] for a context, and [From] wherever a request is sent under it.
package watchdog

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// DefaultTimeout is how long to wait for an answer, or for its next part.
	DefaultTimeout = 30 * time.Second
	// maxTotal is how long one answer can go on extending its timeout by making progress.
	maxTotal = 10 * time.Minute
)

// ErrTimeout is wrapped by the cause of a context that a watchdog has ended.
var ErrTimeout = errors.New("the site gave no whole answer in time")

// A Watchdog times one answer after another. A nil Watchdog does nothing.
type Watchdog struct {
	timeout time.Duration
	cancel  context.CancelCauseFunc

	mu      sync.Mutex
	timer   *time.Timer // nil between answers
	started time.Time
}

type contextKey struct{}

// With returns a context that ends if an answer makes no progress for timeout. A
// context that already has a deadline or a watchdog is returned as it is.
func With(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	_, hasDeadline := ctx.Deadline()
	if hasDeadline || From(ctx) != nil {
		return ctx, func() {}
	}

	ctx, cancel := context.WithCancelCause(ctx)
	watchdog := &Watchdog{timeout: timeout, cancel: cancel}

	release := func() {
		watchdog.Stop()
		cancel(nil)
	}

	return context.WithValue(ctx, contextKey{}, watchdog), release
}

// From returns the watchdog of a context, or nil.
func From(ctx context.Context) *Watchdog {
	watchdog, _ := ctx.Value(contextKey{}).(*Watchdog)

	return watchdog
}

// Start begins the wait for an answer, unless one is already awaited.
func (w *Watchdog) Start() {
	if w == nil {
		return
	}

	w.mu.Lock()
	defer w.mu.Unlock()

	if w.timer != nil {
		return
	}

	started := time.Now()
	w.started = started
	w.timer = time.AfterFunc(w.timeout, func() {
		waited := time.Since(started).Round(time.Second)
		w.cancel(fmt.Errorf("%w: gave up after %s", ErrTimeout, waited))
	})
}

// Progress restarts the timeout, because a part of the answer has arrived.
func (w *Watchdog) Progress() {
	if w == nil {
		return
	}

	w.mu.Lock()
	defer w.mu.Unlock()

	if w.timer != nil && time.Since(w.started) < maxTotal {
		w.timer.Reset(w.timeout)
	}
}

// Stop ends the wait for an answer.
func (w *Watchdog) Stop() {
	if w == nil {
		return
	}

	w.mu.Lock()
	defer w.mu.Unlock()

	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
}
