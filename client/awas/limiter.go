package awas

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/didwba/didwba/internal/robots"
)

// ErrRateLimit means that a request was not sent, since the site's limits would hold
// it back for longer than the call's Wait.
var ErrRateLimit = errors.New("the site's rate limit is reached")

const (
	// maxHistory is the largest number of requests in a window that is enforced.
	maxHistory = 100_000
	// maxPause bounds how long a site's answer holds later requests back.
	maxPause = time.Hour
	// busyPause is how often a request looks whether another has ended.
	busyPause = 20 * time.Millisecond
)

// A limiter remembers when requests were sent, to sites and to single actions.
type limiter struct {
	mu     sync.Mutex
	meters map[meterKey]*meter
	swept  time.Time
}

// A meterKey with no action stands for the whole site.
type meterKey struct{ origin, action string }

type meter struct {
	sent     []time.Time
	running  int
	closedTo time.Time // as the site has answered
	expires  time.Time
}

// A budget is the limits that apply to each meter.
type budget map[meterKey]robots.Hints

// acquire waits until a request fits the budget, and counts it. Call release after it.
func (l *limiter) acquire(ctx context.Context, b budget, deadline time.Time) error {
	for {
		delay, why := l.try(b, time.Now())
		if delay <= 0 {
			return nil
		}
		if delay > time.Until(deadline) {
			return fmt.Errorf("%w (%s), so the request was not sent; try again in %s, or allow a longer wait",
				ErrRateLimit, why, (delay + time.Second - 1).Truncate(time.Second))
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(delay):
		}
	}
}

func (l *limiter) try(b budget, now time.Time) (delay time.Duration, why string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.meters == nil {
		l.meters = map[meterKey]*meter{}
	}
	if now.Sub(l.swept) > time.Minute {
		maps.DeleteFunc(l.meters, func(_ meterKey, m *meter) bool {
			return m.running == 0 && now.After(m.expires) && now.After(m.closedTo)
		})
		l.swept = now
	}
	hold := func(d time.Duration, reason string) {
		if d > delay {
			delay, why = d, reason
		}
	}
	for key, limits := range b {
		if l.meters[key] == nil {
			l.meters[key] = &meter{}
		}
		m := l.meters[key]
		hold(m.closedTo.Sub(now), "as it has answered")
		if limits.Concurrent > 0 && m.running >= limits.Concurrent {
			hold(busyPause, fmt.Sprintf("%d at once", limits.Concurrent))
		}
		for _, rate := range limits.Rates {
			if len(m.sent) >= rate.Requests {
				hold(m.sent[len(m.sent)-rate.Requests].Add(rate.Window).Sub(now), describeRate(rate))
			}
		}
	}
	if delay <= 0 {
		for key, limits := range b {
			l.meters[key].count(limits, now)
		}
	}
	return delay, why
}

func (m *meter) count(limits robots.Hints, now time.Time) {
	// The same site may be found again by a document with other limits.
	kept := time.Minute
	for _, rate := range limits.Rates {
		kept = max(kept, rate.Window)
	}
	if until := now.Add(kept); until.After(m.expires) {
		m.expires = until
	}
	for len(m.sent) > 0 && (len(m.sent) >= maxHistory || now.Sub(m.sent[0]) > m.expires.Sub(now)) {
		m.sent = m.sent[1:]
	}
	m.sent = append(m.sent, now)
	m.running++
}

// release ends a request, and holds the site's next ones back for a pause.
func (l *limiter) release(b budget, pause time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	until := time.Now().Add(min(pause, maxPause))
	for key := range b {
		m := l.meters[key]
		if m.running--; key.action == "" && pause > 0 && until.After(m.closedTo) {
			m.closedTo = until
		}
	}
}

// pauseOf returns how long an answer asks us to stay away. retryAfter is in seconds.
func pauseOf(header http.Header, retryAfter int) time.Duration {
	pause := time.Duration(min(retryAfter, int(maxPause.Seconds()))) * time.Second
	if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 40); err == nil && header.Get("X-RateLimit-Remaining") == "0" {
		pause = max(pause, time.Until(time.Unix(reset, 0)))
	}
	return pause
}
