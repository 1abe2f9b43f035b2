package verifier

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Rate is a number of requests in a window of time. The window opens with
// the first request, and a new one with the first request after its end.
type Rate struct {
	Limit int
	Per   time.Duration
}

type unit struct {
	name string
	span time.Duration
}

func units() [3]unit {
	return [...]unit{{"second", time.Second}, {"minute", time.Minute}, {"hour", time.Hour}}
}

// ParseRate reads N/second, N/minute or N/hour.
func ParseRate(s string) (Rate, error) {
	count, name, _ := strings.Cut(s, "/")
	limit, err := strconv.ParseInt(strings.TrimSpace(count), 10, 32)
	for _, u := range units() {
		if err == nil && limit > 0 && strings.EqualFold(strings.TrimSpace(name), u.name) {
			return Rate{int(limit), u.span}, nil
		}
	}
	return Rate{}, fmt.Errorf("%.40q is not a rate: want a positive number per second, minute or hour, such as 60/minute", s)
}

func (r Rate) String() string {
	for _, u := range units() {
		if r.Per == u.span {
			return fmt.Sprintf("%d/%s", r.Limit, u.name)
		}
	}
	return fmt.Sprintf("%d/%s", r.Limit, r.Per)
}

// A Quota is a rate with those who are held to it. There is one count for each
// Pool and Per, so a changed Limit applies to the window that is open.
type Quota struct {
	// Pool names the callers who share the quota, such as "domain example.com". The
	// caller is told it. If empty, each DID has the quota to itself.
	Pool string
	Rate
}

func (q Quota) String() string { return q.Rate.String() + " for " + cmp.Or(q.Pool, "this DID") }

// A QuotaError says which quota is used up, and for how long.
type QuotaError struct {
	Quota      Quota
	RetryAfter time.Duration
}

func (e *QuotaError) Error() string { return "the quota of " + e.Quota.String() + " is used up" }
