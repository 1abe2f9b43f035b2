package resolver

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestTheHostSaysHowLongACopyOutlastsAnOutage(t *testing.T) {
	for header, seconds := range map[string]time.Duration{
		"Cache-Control: max-age=20":                      320,
		"Cache-Control: no-store":                        5,
		"Cache-Control: no-cache":                        5,
		"Cache-Control: must-revalidate":                 5,
		"Cache-Control: max-age=0":                       5,
		"Cache-Control: max-age=20, must-revalidate":     20,
		"Cache-Control: max-age=20, proxy-revalidate":    20,
		"Cache-Control: max-age=400, must-revalidate":    400,
		"Cache-Control: s-maxage=20\nAge: 8":             12,
		"Cache-Control: max-age=20, stale-if-error=30":   50,
		"Cache-Control: max-age=20, stale-if-error=9999": 320,
		"Cache-Control: stale-if-error=0":                5,
		"Expires: Thu, 01 Jan 1970 00:00:00 GMT":         5,
	} {
		t.Run(header, func(t *testing.T) {
			onWeb(t, func(w *web) {
				id := w.serve(bare("agents.test/alice"), strings.Split(header, "\n")...).ID()
				must(w.Resolve(w.Context(), id))

				w.set(id, page{handler: status(http.StatusServiceUnavailable)})

				time.Sleep(seconds*time.Second - 1)
				if _, err := w.Resolve(w.Context(), id); err != nil {
					w.Errorf("just before the end: %v", err)
				}

				time.Sleep(time.Nanosecond)
				if _, err := w.Resolve(w.Context(), id); !errors.Is(err, ErrUnreachable) {
					w.Errorf("at the end: %v", err)
				}
			})
		})
	}
}

func TestAForbiddenCopyDoesNotServeWhileTheHostHangs(t *testing.T) {
	onWeb(t, func(w *web) {
		id := w.serve(bare("agents.test/alice"), "Cache-Control: no-cache").ID()
		must(w.Resolve(w.Context(), id))

		time.Sleep(minLifetime)
		clear(w.pages)

		if _, err := w.Resolve(w.Context(), id); !errors.Is(err, ErrUnreachable) {
			w.Errorf("got %v", err)
		}
	})
}

func TestExpiresSetsTheLifetime(t *testing.T) {
	for expiresIn, lifetime := range map[time.Duration]time.Duration{
		-time.Hour:       minLifetime,
		20 * time.Second: 20 * time.Second,
		time.Hour:        maxLifetime,
	} {
		onWeb(t, func(w *web) {
			hostClock := time.Now().UTC().Add(3 * time.Hour)
			date := "Date: " + hostClock.Format(http.TimeFormat)
			expires := "Expires: " + hostClock.Add(expiresIn).Format(http.TimeFormat)

			id := w.serve(bare("agents.test/alice"), date, expires).ID()
			first := must(w.Resolve(w.Context(), id))

			time.Sleep(lifetime - 1)
			kept := must(w.Resolve(w.Context(), id)) == first

			time.Sleep(time.Nanosecond)
			renewed := must(w.Resolve(w.Context(), id)) != first

			if !kept || !renewed {
				w.Errorf("expiring in %s: kept %t, renewed %t", expiresIn, kept, renewed)
			}
		})
	}
}
