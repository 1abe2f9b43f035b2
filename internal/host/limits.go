package host

import (
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"
)

// Limits on one upload.
const (
	maxDocumentSize = 64 << 10
	// A JSON string may take six bytes for each of the document's.
	maxUploadSize = 6*maxDocumentSize + 8<<10
)

// Limits on one stable path.
const (
	// maxChainLength bounds the DIDs that follow one another at the path.
	maxChainLength = 64
	// maxAbandoned bounds the remembered successors that never came into force.
	maxAbandoned = 16
	// maxHandles bounds the handles that the path has ever claimed.
	maxHandles = 8
)

// Limits on the rate of uploads.
const (
	// attemptsPerMinute is for one client address.
	attemptsPerMinute = 600
	// changesPerMinute is for one stable path and one kind of key.
	changesPerMinute = 120
	// maxCountedKeys bounds a limiter's memory.
	maxCountedKeys = 1 << 16
)

// A rateLimiter counts events by key, and starts afresh each minute.
type rateLimiter struct {
	perMinute int

	mu        sync.Mutex
	windowEnd time.Time
	counts    map[string]int
}

// count counts an event, or refuses it if its key has reached the limit.
func (l *rateLimiter) count(key string, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()

	if !now.Before(l.windowEnd) {
		l.windowEnd = now.Add(time.Minute)
		l.counts = map[string]int{}
	}

	count, known := l.counts[key]
	if count >= l.perMinute {
		refused := refuse(http.StatusTooManyRequests, codeRate,
			"more than %d uploads in a minute; wait, and try again", l.perMinute)
		refused.retryAfter = l.windowEnd.Sub(now)

		return refused
	}

	// A full table lets new keys pass uncounted, so that a flood cannot lock newcomers out.
	if known || len(l.counts) < maxCountedKeys {
		l.counts[key] = count + 1
	}

	return nil
}

// clientAddress returns the sender's address, or for IPv6 its /64. A proxy on this machine is
// believed. Otherwise one flood through it would stop everybody's uploads.
func clientAddress(r *http.Request) string {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	address := peer.Addr()

	if address.IsLoopback() {
		if forwarded, ok := lastForwardedFor(r.Header); ok {
			address = forwarded
		}
	}

	address = address.Unmap()
	if address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}

	return address.String()
}

// lastForwardedFor returns the address that the nearest proxy has added to X-Forwarded-For.
// The earlier ones are the client's own word.
func lastForwardedFor(header http.Header) (netip.Addr, bool) {
	hops := strings.Join(header.Values("X-Forwarded-For"), ",")
	lastHop := hops[strings.LastIndexByte(hops, ',')+1:]

	address, err := netip.ParseAddr(strings.TrimSpace(lastHop))

	return address, err == nil
}
