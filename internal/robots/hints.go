package robots

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Hints are what the AWAS lines of a file say, whether they are directives or comments.
// They hold for the whole file, whichever group they stand in.
type Hints struct {
	// Manifest, Capabilities and Sitemap are links as they were written. The first of each kind counts.
	Manifest     string
	Capabilities string
	Sitemap      string

	// Rates has the strictest limit for each window. All of them apply.
	Rates []Rate
	// Concurrent is how many requests may be under way at once, or 0 for no limit.
	Concurrent int

	// Credentials name what the site asks for, such as "Bearer" or "a session".
	Credentials []string

	// Allowed, Restricted and HumanVerified list the ids or kinds of the actions that an agent may take,
	// may not take, and may take only with a person's confirmation.
	Allowed       []string
	Restricted    []string
	HumanVerified []string

	// RespectPrivacy and NoTraining are the site's requests about the use of its data.
	RespectPrivacy bool
	NoTraining     bool
}

// A Rate is a limit of so many requests in any window of time.
type Rate struct {
	Requests int
	Window   time.Duration
}

const (
	// BurstWindow is the window of a burst limit, as AWAS's own middleware has it.
	BurstWindow = 10 * time.Second
	// maxRates is the most windows for which a limit is kept.
	maxRates = 16
)

// Set records one line of a robots.txt, or a page's meta tag of the same name. The key must be in lower case.
// An unknown key changes nothing.
func (h *Hints) Set(key, value string) {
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
		h.Limit(Rate{Requests: numberOrZero(value), Window: BurstWindow})
	case "ai-concurrent-sessions":
		h.LimitConcurrent(numberOrZero(value))

	case "ai-auth-required":
		h.addCredential(value, "authentication")
	case "ai-session-required":
		h.addCredential(value, "a session")
	case "ai-api-key-required":
		h.addCredential(value, "an API key")

	case "ai-allowed-actions":
		h.Allowed = appendList(h.Allowed, value)
	case "ai-restricted-actions":
		h.Restricted = appendList(h.Restricted, value)
	case "ai-human-verification-required":
		h.HumanVerified = appendList(h.HumanVerified, value)

	case "ai-respect-privacy":
		h.RespectPrivacy = meansYes(value)
	case "ai-no-data-training":
		h.NoTraining = meansYes(value)
	}
}

// addCredential records a line whose value is yes, no, or the name of a credential. For yes, it records generalName.
func (h *Hints) addCredential(value, generalName string) {
	if meansYes(value) {
		h.Credentials = append(h.Credentials, generalName)
	} else if !meansNo(value) {
		h.Credentials = append(h.Credentials, value)
	}
}

// Limit adds a rate, or lowers the one with the same window. A rate with no requests or no window sets no limit.
func (h *Hints) Limit(rate Rate) {
	if rate.Requests <= 0 || rate.Window <= 0 {
		return
	}

	for i, known := range h.Rates {
		if known.Window == rate.Window {
			h.Rates[i].Requests = min(known.Requests, rate.Requests)
			return
		}
	}

	if len(h.Rates) < maxRates {
		h.Rates = append(h.Rates, rate)
	}
}

// LimitConcurrent lowers [Hints.Concurrent] to a limit. Zero or less sets no limit.
func (h *Hints) LimitConcurrent(limit int) {
	if limit <= 0 {
		return
	}

	if h.Concurrent == 0 || limit < h.Concurrent {
		h.Concurrent = limit
	}
}

func meansYes(value string) bool {
	switch strings.ToLower(value) {
	case "true", "yes", "1":
		return true
	}

	return false
}

func meansNo(value string) bool {
	switch strings.ToLower(value) {
	case "false", "no", "0", "none", "":
		return true
	}

	return false
}

func numberOrZero(text string) int {
	number, _ := strconv.Atoi(text)

	return number
}

// appendList appends the items of a comma-separated list.
func appendList(list []string, items string) []string {
	for item := range strings.SplitSeq(items, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			list = append(list, item)
		}
	}

	return list
}

// ratePattern has three groups: the requests, how many units the window has, and the unit.
// It is compiled on first use, so that the program's start does not pay for it.
var ratePattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		requests = `(\d{1,9})\s*(?:req[a-z]*|calls)?`
		window   = `(\d{0,5})\s*(s|sec|second|m|min|minute|h|hr|hour|d|day)s?`
	)

	return regexp.MustCompile(`^` + requests + `\s*(?:/|per)\s*` + window + `$`)
})

// ParseRate reads the likes of "60/minute", "100/1h" and "5 requests per second".
// For other text it returns the zero Rate.
func ParseRate(text string) Rate {
	text = strings.ToLower(strings.TrimSpace(text))

	// The pattern would take "ms" for the plural of minutes.
	match := ratePattern().FindStringSubmatch(text)
	if match == nil || strings.HasSuffix(text, "ms") {
		return Rate{}
	}

	requests := numberOrZero(match[1])
	units := numberOrZero(cmp.Or(match[2], "1"))

	return Rate{Requests: requests, Window: time.Duration(units) * unitLength(match[3])}
}

// unitLength returns the duration of a unit that [ratePattern] has matched.
func unitLength(unit string) time.Duration {
	switch unit[0] {
	case 's':
		return time.Second
	case 'm':
		return time.Minute
	case 'h':
		return time.Hour
	default:
		return 24 * time.Hour
	}
}
