package doctor

import (
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/didwba/didwba/internal/httpcache"
)

const (
	// What verifiers allow a signature.
	maxAge, maxLead = 5 * time.Minute, time.Minute
	// A drift past this is on its way to maxLead.
	noticeableDrift = 30 * time.Second
	// No resolver of ours caches for longer.
	longestCache = 5 * time.Minute
)

func mediaType(h http.Header) string {
	name, _, _ := mime.ParseMediaType(h.Get("Content-Type"))
	return name
}

// headers only warns: a verifier reads the document whatever they say.
func headers(v *visit) verdict {
	if v.answer == nil || v.answer.StatusCode != http.StatusOK {
		return skipped("the host did not serve the document a second time")
	}
	h := v.answer.Header
	var faults, wanted []string
	note := func(fault, header string) { faults, wanted = append(faults, fault), append(wanted, header) }
	if name := mediaType(h); !slices.Contains([]string{"application/json", "application/did", "application/did+json", "application/did+ld+json"}, name) {
		note("the content type is "+strconv.Quote(name), "Content-Type: application/json")
	}
	if origin := h.Get("Access-Control-Allow-Origin"); origin != "*" && origin != v.answer.Request.Header.Get("Origin") {
		note("CORS keeps browsers from reading it", "Access-Control-Allow-Origin: *")
	}
	if life, stated := httpcache.Longest(h, time.Now()); !stated {
		note("no Cache-Control limits how long a cache keeps a replaced key", "Cache-Control: max-age=60")
	} else if life > longestCache {
		note("a cache may keep a replaced key for "+life.String(), "Cache-Control: max-age=60")
	}
	if faults != nil {
		return warned("%.400s", strings.Join(faults, "; ")).fixf("serve it with '%s'", strings.Join(wanted, "', '"))
	}
	return passed("content type, CORS and caching are right")
}

// A reading compares this machine's clock with a host's. The zero value is none.
type reading struct {
	host  string
	ahead time.Duration // this machine's lead
}

// readClock is for a response that has just arrived. It returns the least drift
// that explains its Date: some caches renew that header, and others add to Age.
func readClock(host string, h http.Header, sent time.Time) reading {
	earliest, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		return reading{}
	}
	latest := earliest.Add(httpcache.Age(h) + time.Second)
	return reading{host, (max(sent.Sub(latest), 0) + min(time.Since(earliest), 0)).Round(time.Second)}
}

func (r reading) verdict() verdict {
	switch {
	case r.host == "":
		return skipped("no answer had a Date header")
	case r.ahead.Abs() <= noticeableDrift:
		return passed("this machine agrees with %s, to within %s", r.host, r.ahead.Abs()+time.Second)
	}
	direction := "ahead of"
	if r.ahead < 0 {
		direction = "behind"
	}
	v := failed("this machine's clock is %s %s that of %s", r.ahead.Abs(), direction, r.host).
		fixf("set whichever is wrong by NTP; verifiers allow a signer %s ahead and %s behind", maxLead, maxAge)
	if r.ahead <= maxLead && r.ahead >= -maxAge {
		return v.lenient()
	}
	return v
}
