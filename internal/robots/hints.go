package robots

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Hints are the AWAS lines, whether directives or comments. They hold for the whole
// file, whatever group they stand in.
type Hints struct {
	// Manifest, Capabilities and Sitemap are links as they were written.
	Manifest, Capabilities, Sitemap string
	// Rates all apply, and are the strictest for each window.
	Rates []Rate
	// Concurrent is how many requests may be under way, or 0.
	Concurrent int
	// Credentials are what the site asks for, such as "Bearer" or "a session".
	Credentials []string
	// Allowed, Restricted and HumanVerified hold ids or kinds of actions.
	Allowed, Restricted, HumanVerified []string
	RespectPrivacy, NoTraining         bool
}

// A Rate is so many requests in any window of time.
type Rate struct {
	Requests int
	Window   time.Duration
}

const (
	// BurstWindow is that of a burst limit in AWAS's own middleware.
	BurstWindow = 10 * time.Second
	maxRates    = 16
)

// Set takes one line, or a page's meta tag of the same name. The key is in lower case.
func (h *Hints) Set(key, value string) {
	number, _ := strconv.Atoi(value)
	on := slices.Contains([]string{"true", "yes", "1"}, strings.ToLower(value))
	off := slices.Contains([]string{"false", "no", "0", "none", ""}, strings.ToLower(value))
	switch key {
	case "ai-action-manifest", "agentic-manifest":
		h.Manifest = cmp.Or(h.Manifest, value)
	case "ai-capabilities":
		h.Capabilities = cmp.Or(h.Capabilities, value)
	case "ai-sitemap":
		h.Sitemap = cmp.Or(h.Sitemap, value)
	case "ai-rate-limit":
		h.Limit(ParseRate(value))
	case "ai-burst-limit":
		h.Limit(Rate{number, BurstWindow})
	case "ai-concurrent-sessions":
		h.LimitConcurrent(number)
	case "ai-auth-required", "ai-session-required", "ai-api-key-required":
		if on {
			value = map[string]string{"ai-auth-required": "authentication", "ai-session-required": "a session", "ai-api-key-required": "an API key"}[key]
		}
		if !off {
			h.Credentials = append(h.Credentials, value)
		}
	case "ai-allowed-actions":
		h.Allowed = appendList(h.Allowed, value)
	case "ai-restricted-actions":
		h.Restricted = appendList(h.Restricted, value)
	case "ai-human-verification-required":
		h.HumanVerified = appendList(h.HumanVerified, value)
	case "ai-respect-privacy":
		h.RespectPrivacy = on
	case "ai-no-data-training":
		h.NoTraining = on
	}
}

// Limit adds a rate. One with no requests or no window sets no limit.
func (h *Hints) Limit(r Rate) {
	if r.Requests <= 0 || r.Window <= 0 {
		return
	}
	if i := slices.IndexFunc(h.Rates, func(known Rate) bool { return known.Window == r.Window }); i >= 0 {
		h.Rates[i].Requests = min(h.Rates[i].Requests, r.Requests)
	} else if len(h.Rates) < maxRates {
		h.Rates = append(h.Rates, r)
	}
}

// LimitConcurrent lowers [Hints.Concurrent] to n, if n is a limit.
func (h *Hints) LimitConcurrent(n int) {
	if n > 0 {
		h.Concurrent = min(cmp.Or(h.Concurrent, n), n)
	}
}

func appendList(list []string, value string) []string {
	for item := range strings.SplitSeq(value, ",") {
		if item = strings.TrimSpace(item); item != "" {
			list = append(list, item)
		}
	}
	return list
}

var ratePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d{1,9})\s*(?:req[a-z]*|calls)?\s*(?:/|per)\s*(\d{0,5})\s*(s|sec|second|m|min|minute|h|hr|hour|d|day)s?$`)
})

// ParseRate reads "60/minute", "100/1h" or "5 requests per second". For other text
// it returns the zero Rate.
func ParseRate(text string) Rate {
	m := ratePattern().FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if m == nil || m[3] == "m" && strings.HasSuffix(m[0], "ms") {
		return Rate{}
	}
	requests, _ := strconv.Atoi(m[1]) // the pattern has checked both
	count, _ := strconv.Atoi(cmp.Or(m[2], "1"))
	unit := map[byte]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Hour, 'd': 24 * time.Hour}[m[3][0]]
	return Rate{requests, time.Duration(count) * unit}
}
