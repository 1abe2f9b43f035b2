// Package httpcache reads what a response's headers allow caches to do, by RFC 9111 and RFC 5861.
//
// [Read] is for a cache of our own, and takes the strictest reading. [Longest] is for a publisher
// who must wait for other people's caches to expire, and takes the most generous one.
// [KeepPrivate] is for a server, and keeps an authenticated caller's response out of shared caches.
package httpcache

import (
	"net/http"
	"slices"
	"time"
)

const headerCacheControl = "Cache-Control"

// Unlimited is longer than any time that a header can state.
const Unlimited = 100 * 365 * 24 * time.Hour

// Freshness says how long a response may be used, counted from its arrival.
type Freshness struct {
	// Stated is false if the host left the lifetime to the cache. Fresh is then zero.
	Stated bool
	// Fresh is how long the response serves without asking the host again.
	Fresh time.Duration
	// OnError is how long it serves while the host cannot be reached. It is at least Fresh, and
	// [Unlimited] if the host set no end.
	OnError time.Duration
}

// Read returns the freshness of a response that arrived at now. Where headers disagree, or differ
// for private and shared caches, the shortest time wins.
func Read(header http.Header, now time.Time) Freshness {
	control := parseDirectives(header.Values(headerCacheControl))
	if control.forbidsReuse() {
		return Freshness{Stated: true}
	}

	// Pragma counts only where there is no Cache-Control.
	if len(control) == 0 && parseDirectives(header.Values("Pragma")).forbidsReuse() {
		return Freshness{Stated: true}
	}

	// s-maxage implies proxy-revalidate (RFC 9111, section 5.2.2.10).
	mustRevalidate := control.has("must-revalidate") || control.has("proxy-revalidate") || control.has("s-maxage")
	staleIfError := control.seconds("stale-if-error")

	lifetime, left, stated := shortestLifetime(header, control, now)
	freshness := Freshness{Stated: stated || mustRevalidate, Fresh: max(left, 0)}

	switch {
	case mustRevalidate:
		freshness.OnError = freshness.Fresh
	case len(staleIfError) > 0:
		freshness.OnError = max(left+slices.Min(staleIfError), 0)
	case stated && lifetime <= 0:
		// Hosts write max-age=0 or a past Expires to say that no copy should be used.
		freshness.OnError = 0
	default:
		freshness.OnError = Unlimited
	}

	return freshness
}

// shortestLifetime returns the lifetime that the host gave a response, and what is left of it now.
// Either may be negative.
func shortestLifetime(header http.Header, control directives, now time.Time) (
	lifetime, left time.Duration, stated bool,
) {
	lifetimes := slices.Concat(control.seconds("max-age"), control.seconds("s-maxage"))
	if len(lifetimes) > 0 {
		lifetime = slices.Min(lifetimes)
		return lifetime, lifetime - Age(header), true
	}

	lifetime, stated = untilExpires(header, now)
	if !stated {
		return 0, 0, false
	}

	// A cache on the way may have kept the first Date without adding an Age.
	sinceDate := now.Sub(responseDate(header, now))
	age := min(max(Age(header), sinceDate), Unlimited)

	return lifetime, lifetime - age, true
}

// Longest returns the longest time for which any cache, a CDN's too, may keep serving a response
// after it left a host that is still reachable. stated is false if the host left that to the cache.
func Longest(header http.Header, now time.Time) (longest time.Duration, stated bool) {
	control := parseDirectives(header.Values(headerCacheControl))

	longest, stated = control.longest()
	if !control.forbidsReuse() && !control.has("max-age") {
		untilExpiry, expires := untilExpires(header, now)
		longest = max(longest, untilExpiry)
		stated = stated || expires
	}

	// A CDN obeys these in place of Cache-Control (RFC 9213).
	for _, name := range []string{"CDN-Cache-Control", "Surrogate-Control"} {
		atCDN, _ := parseDirectives(header.Values(name)).longest()
		longest = max(longest, atCDN)
	}

	return longest, stated
}

// ForbidsStoring reports whether a response says no-store. A cache may then not even keep the
// response to revalidate it.
func ForbidsStoring(header http.Header) bool {
	return parseDirectives(header.Values(headerCacheControl)).has("no-store")
}

// StatesLifetime reports whether Cache-Control tells a client when to ask again, by no-cache or by a
// numeric max-age.
func StatesLifetime(header http.Header) bool {
	control := parseDirectives(header.Values(headerCacheControl))

	return control.has("no-cache") || slices.ContainsFunc(control["max-age"], startsWithDigit)
}

// Age returns the time that a response has already spent in caches.
func Age(header http.Header) time.Duration {
	var age time.Duration

	// Age may be repeated or be a list. The parser returns each of its numbers as a name.
	for value := range parseDirectives(header.Values("Age")) {
		age = max(age, parseSeconds(value))
	}

	return age
}

// untilExpires returns the time from a response's Date to its Expires. Both are by the host's clock.
func untilExpires(header http.Header, now time.Time) (lifetime time.Duration, stated bool) {
	values := header.Values("Expires")
	if len(values) == 0 {
		return 0, false
	}

	expires, err := http.ParseTime(values[0])
	if err != nil {
		return 0, true // an invalid date, such as "0", has already passed
	}

	lifetime = expires.Sub(responseDate(header, now))

	return min(max(lifetime, -Unlimited), Unlimited), true
}

// responseDate returns when the host made a response, or now if it does not say.
func responseDate(header http.Header, now time.Time) time.Time {
	made, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		return now
	}

	return made
}
