package publish

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

// withHeader adds a header to each answer, as a CDN in front of the site would.
type withHeader struct {
	http.RoundTripper
	name, value string
}

func (h withHeader) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := h.RoundTripper.RoundTrip(r)
	if err == nil {
		response.Header.Del("Cache-Control")
		response.Header.Set(h.name, h.value)
	}

	return response, err
}

// publisher returns one that sees the header on the site's answers.
func (h withHeader) publisher(r *rig) *Publisher {
	publisher := r.publisher()
	publisher.connect = func(id did.DID, target agentd.Publication) network {
		direct := publisher.newNetwork(id, target)
		h.RoundTripper = direct.transport

		return network{resolve: direct.resolve, transport: h}
	}

	return publisher
}

func TestOldKeySignsUntilCachedCopiesExpire(t *testing.T) {
	forEachTarget(t, func(r *rig) {
		for _, header := range []withHeader{
			{name: "Cache-Control", value: "max-age=600"},
			{name: "Cache-Control", value: "max-age=0, s-maxage=600"},
			{name: "CDN-Cache-Control", value: "max-age=600"},
			{name: "Expires", value: time.Now().Add(10 * time.Minute).UTC().Format(http.TimeFormat)},
		} {
			before := r.create(did.E1)
			publisher := header.publisher(r)

			// The owner interrupts the wait as soon as it is announced.
			ctx, interrupt := context.WithCancel(r.t.Context())
			var wait time.Duration
			publisher.config.Notify = func(notice Notice) {
				if notice.Kind == NoticeWaiting {
					wait = notice.Wait
					interrupt()
				}
			}

			result, _ := publisher.Rotate(ctx, before.Name, RotateOptions{Grace: NoGrace})
			after := result.After
			interrupt()

			if wait < 8*time.Minute || wait > 10*time.Minute || after.KeyID != before.KeyID {
				r.t.Errorf("%s: %s: it waits %s, and signs with %s", header.name, header.value, wait, after.KeyID)
			}
		}
	})
}

func TestLongCacheLifeIsCountedAcrossRuns(t *testing.T) {
	r := newRig(t, false)
	before := r.create(did.E1)
	publisher := withHeader{name: "Cache-Control", value: "max-age=86400"}.publisher(r)

	var until [2]time.Time
	for run := range until {
		_, err := r.rotate(publisher, before.Name, agentd.RotateRequest{})

		cached, ok := errors.AsType[*CachedError](err)
		if !ok {
			t.Fatal(err)
		}

		until[run] = cached.Until
	}

	if until[1].After(until[0]) || time.Until(until[1]) < 23*time.Hour {
		t.Errorf("got %v", until)
	}

	r.wantSigns(before.Name, "while caches have the old document")

	// A leak waits for no cache.
	testenv.Must(r.rotate(publisher, before.Name, agentd.RotateRequest{Now: true}))
}
