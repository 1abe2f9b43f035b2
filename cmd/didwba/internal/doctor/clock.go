package doctor

import (
	"net/http"
	"time"

	"github.com/didwba/didwba/internal/httpcache"
)

const (
	// maxClockLag and maxClockLead are how far verifiers let a signer's clock be behind and ahead.
	maxClockLag  = 5 * time.Minute
	maxClockLead = time.Minute

	// noticeableDrift is the most that passes without a warning.
	noticeableDrift = 30 * time.Second
)

// A clockReading compares this machine's clock with a host's. The zero value is no reading.
type clockReading struct {
	host string
	// lead is how far this machine is ahead. It is negative if this machine is behind.
	lead time.Duration
}

// readClock is for a response that has just arrived, to a request that left at sent. It returns the
// least drift that explains the Date header: some caches renew that header, and others add to Age.
func readClock(host string, header http.Header, sent time.Time) clockReading {
	earliest, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		return clockReading{}
	}

	// Date is rounded down to the second.
	latest := earliest.Add(httpcache.Age(header) + time.Second)

	ahead := max(sent.Sub(latest), 0)
	behind := max(time.Until(earliest), 0)

	return clockReading{host: host, lead: (ahead - behind).Round(time.Second)}
}

func (r clockReading) verdict() verdict {
	if r.host == "" {
		return skipped("no answer had a Date header")
	}

	drift := r.lead.Abs()
	if drift <= noticeableDrift {
		return passed("this machine agrees with %s, to within %s", r.host, drift+time.Second)
	}

	direction := "ahead of"
	if r.lead < 0 {
		direction = "behind"
	}

	fault := failed("this machine's clock is %s %s that of %s", drift, direction, r.host).
		withFix("set whichever is wrong by NTP; verifiers allow a signer %s ahead and %s behind",
			maxClockLead, maxClockLag)

	stillAccepted := r.lead <= maxClockLead && r.lead >= -maxClockLag
	if stillAccepted {
		return fault.atMostWarning()
	}

	return fault
}
