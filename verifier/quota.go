package verifier

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Rate allows Limit requests in each window of the length Per. A window opens with
// the first request, and the next one opens with the first request after its end.
type Rate struct {
	Limit int
	Per   time.Duration
}

// A rateUnit is a length of window that has a name.
type rateUnit struct {
	name   string
	length time.Duration
}

func rateUnits() []rateUnit {
	return []rateUnit{
		{name: "second", length: time.Second},
		{name: "minute", length: time.Minute},
		{name: "hour", length: time.Hour},
	}
}

// ParseRate reads N/second, N/minute or N/hour.
func ParseRate(text string) (Rate, error) {
	count, unitName, _ := strings.Cut(text, "/")

	limit, err := strconv.ParseInt(strings.TrimSpace(count), 10, 32)
	if err != nil || limit <= 0 {
		return Rate{}, notARate(text)
	}

	for _, unit := range rateUnits() {
		if strings.EqualFold(strings.TrimSpace(unitName), unit.name) {
			return Rate{Limit: int(limit), Per: unit.length}, nil
		}
	}

	return Rate{}, notARate(text)
}

func notARate(text string) error {
	const want = "a positive number per second, minute or hour, such as 60/minute"

	return fmt.Errorf("%.40q is not a rate: want %s", text, want)
}

// String returns the rate in a form such as "60/minute".
func (r Rate) String() string {
	for _, unit := range rateUnits() {
		if r.Per == unit.length {
			return fmt.Sprintf("%d/%s", r.Limit, unit.name)
		}
	}

	return fmt.Sprintf("%d/%s", r.Limit, r.Per)
}

// A Quota applies a rate to one caller or to a pool of callers. There is one counter
// for each Pool and Per, so a changed Limit applies to the window that is already open.
type Quota struct {
	// Pool names the callers who share the quota, such as "domain example.com". A
	// refused caller is told this name. If Pool is empty, each DID has its own counter.
	Pool string
	Rate
}

// String returns the quota in a form such as "60/minute for domain example.com".
func (q Quota) String() string {
	if q.Pool == "" {
		return q.Rate.String() + " for this DID"
	}

	return q.Rate.String() + " for " + q.Pool
}

// A QuotaError says which quota is used up, and for how long.
type QuotaError struct {
	Quota      Quota
	RetryAfter time.Duration
}

// Error returns the text that the refused caller is told.
func (e *QuotaError) Error() string {
	return "the quota of " + e.Quota.String() + " is used up"
}
