package host

import (
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"
)

const (
	maxDocument = 64 << 10
	maxUpload   = 6*maxDocument + 8<<10 // JSON may spell a byte in six

	// For each stable path:
	maxChain     = 64
	maxAbandoned = 16
	maxHandles   = 8

	attemptsPerMinute = 600 // from one address
	changesPerMinute  = 120 // to one stable path, by one kind of key
	maxCounted        = 1 << 16
)

// A limiter counts events by key, and starts afresh each minute.
type limiter struct {
	perMinute int

	mu     sync.Mutex
	until  time.Time
	counts map[string]int
}

// spend counts an event, or refuses it.
func (l *limiter) spend(key string, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !now.Before(l.until) {
		l.until, l.counts = now.Add(time.Minute), map[string]int{}
	}
	n, known := l.counts[key]
	if n >= l.perMinute {
		r := refuse(http.StatusTooManyRequests, codeRate, "more than %d uploads in a minute; wait, and try again", l.perMinute)
		r.retryAfter = l.until.Sub(now)
		return r
	}
	if known || len(l.counts) < maxCounted { // a full table must not lock newcomers out
		l.counts[key] = n + 1
	}
	return nil
}

// client returns the sender's address, or for IPv6 its /64. A proxy on this
// machine is believed, or one flood through it would stop everybody's uploads.
func client(r *http.Request) string {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	addr := peer.Addr()
	hops := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	if last, err := netip.ParseAddr(strings.TrimSpace(hops[strings.LastIndexByte(hops, ',')+1:])); err == nil && addr.IsLoopback() {
		addr = last
	}
	if addr = addr.Unmap(); addr.Is6() {
		return netip.PrefixFrom(addr, 64).Masked().String()
	}
	return addr.String()
}
