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
	"github.com/didwba/didwba/protocol/awas"
)

// ErrRateLimit means that a request was not sent, since the site's limits would hold it back for longer
// than the call's Wait.
var ErrRateLimit = errors.New("the site's rate limit is reached")

const (
	// maxHistory is the largest number of requests in one window that can be enforced.
	maxHistory = 100_000
	// minHistoryAge is how long a request is remembered even if no limit needs it, since the same site
	// may be found again through a document that has other limits.
	minHistoryAge = time.Minute
	// maxBackoff bounds how long a site's response can hold back later requests.
	maxBackoff = time.Hour
	// concurrencyPollInterval is how often a waiting request checks whether another has ended.
	concurrencyPollInterval = 20 * time.Millisecond
	// sweepInterval is how often the counters that have expired are dropped.
	sweepInterval = time.Minute
	// timestampBits bounds a site's timestamp, so that no calculation with it overflows.
	timestampBits = 40
)

// A limiter holds requests back so that they keep to each site's limits. It is safe for concurrent use.
//
// Its counters are not in a cache, since a request must be checked against several of them in one
// step, and evicting one would break a limit.
type limiter struct {
	mu        sync.Mutex
	counters  map[counterKey]*counter
	lastSweep time.Time
}

// A counterKey names one action of a site, or the whole site if action is empty.
type counterKey struct {
	origin string
	action string
}

// A counter remembers the requests to one site or to one action.
type counter struct {
	// sent holds the times of the recent requests, oldest first.
	sent []time.Time
	// running is the number of requests that have not ended.
	running int
	// blockedUntil is the time before which the site has asked for no more requests.
	blockedUntil time.Time
	// expires is the time after which all the requests in sent are too old to matter.
	expires time.Time
}

// requestLimits holds the limits that one request must keep to, by the counter that they apply to.
type requestLimits map[counterKey]robots.Hints

// A delay is how long a request must wait, and which limit makes it wait. The zero delay lets it go.
type delay struct {
	duration time.Duration
	reason   string
}

// extend replaces the delay with another if that is longer.
func (d *delay) extend(duration time.Duration, reason string) {
	if duration > d.duration {
		d.duration = duration
		d.reason = reason
	}
}

func newLimiter() *limiter {
	return &limiter{counters: map[counterKey]*counter{}}
}

// acquire waits until a request fits its limits, and counts it. It fails at once if the request would
// not fit before the deadline. After a success, call [limiter.release].
func (l *limiter) acquire(ctx context.Context, limits requestLimits, deadline time.Time) error {
	for {
		wait := l.tryAcquire(limits, time.Now())
		if wait.duration == 0 {
			return nil
		}

		if wait.duration > time.Until(deadline) {
			roundedUp := (wait.duration + time.Second - 1).Truncate(time.Second)
			return fmt.Errorf("%w (%s), so the request was not sent; try again in %s, or allow a longer wait",
				ErrRateLimit, wait.reason, roundedUp)
		}

		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(wait.duration):
		}
	}
}

// tryAcquire counts a request if it fits all of its limits now, and otherwise returns the longest delay.
func (l *limiter) tryAcquire(limits requestLimits, now time.Time) delay {
	l.mu.Lock()
	defer l.mu.Unlock()

	l.sweep(now)

	var longest delay
	for key, limit := range limits {
		if l.counters[key] == nil {
			l.counters[key] = &counter{}
		}

		wait := l.counters[key].delay(limit, now)
		longest.extend(wait.duration, wait.reason)
	}
	if longest.duration > 0 {
		return longest
	}

	for key, limit := range limits {
		l.counters[key].count(limit, now)
	}
	return delay{}
}

// sweep drops the counters that are no longer needed. The caller holds the lock.
func (l *limiter) sweep(now time.Time) {
	if now.Sub(l.lastSweep) <= sweepInterval {
		return
	}

	maps.DeleteFunc(l.counters, func(_ counterKey, c *counter) bool {
		return c.running == 0 && now.After(c.expires) && now.After(c.blockedUntil)
	})
	l.lastSweep = now
}

// release ends a request, and holds back the site's next requests for as long as backoff says.
func (l *limiter) release(limits requestLimits, backoff time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()

	until := time.Now().Add(min(backoff, maxBackoff))

	for key := range limits {
		released := l.counters[key]
		released.running--

		isWholeSite := key.action == ""
		if isWholeSite && backoff > 0 && until.After(released.blockedUntil) {
			released.blockedUntil = until
		}
	}
}

// delay returns how long one more request must wait.
func (c *counter) delay(limit robots.Hints, now time.Time) delay {
	var longest delay
	longest.extend(c.blockedUntil.Sub(now), "as it has answered")

	if limit.Concurrent > 0 && c.running >= limit.Concurrent {
		longest.extend(concurrencyPollInterval, describeConcurrency(limit.Concurrent))
	}

	for _, rate := range limit.Rates {
		if len(c.sent) < rate.Requests {
			continue
		}

		// There is room again once this earlier request has left the window.
		earlier := c.sent[len(c.sent)-rate.Requests]
		longest.extend(earlier.Add(rate.Window).Sub(now), describeRate(rate))
	}
	return longest
}

// count records a request, and forgets those that no limit needs any more.
func (c *counter) count(limit robots.Hints, now time.Time) {
	historyAge := max(minHistoryAge, c.expires.Sub(now))
	for _, rate := range limit.Rates {
		historyAge = max(historyAge, rate.Window)
	}
	c.expires = now.Add(historyAge)

	for len(c.sent) > 0 && (len(c.sent) >= maxHistory || now.Sub(c.sent[0]) > historyAge) {
		c.sent = c.sent[1:]
	}

	c.sent = append(c.sent, now)
	c.running++
}

// backoffOf returns how long a response asks us to send nothing more. retryAfter is in seconds.
func backoffOf(header http.Header, retryAfter int) time.Duration {
	seconds := min(retryAfter, int(maxBackoff.Seconds()))
	backoff := time.Duration(seconds) * time.Second

	if header.Get(awas.RateLimitRemainingHeader) != "0" {
		return backoff
	}

	reset, err := strconv.ParseInt(header.Get(awas.RateLimitResetHeader), 10, timestampBits)
	if err != nil {
		return backoff
	}
	return max(backoff, time.Until(time.Unix(reset, 0)))
}
