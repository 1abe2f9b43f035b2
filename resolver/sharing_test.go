package resolver

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
)

// bare returns a plain DID's smallest document, which is quick to make by the hundred.
func bare(location string) *did.Document {
	return must(did.ParseDocument(fmt.Appendf(nil, `{"id": %q}`, must(did.FromURL(location)))))
}

// hang starts fetches that are never answered, spread over hosts whose names come from format.
func (w *web) hang(format string, hosts, fetches int) *sync.WaitGroup {
	var group sync.WaitGroup

	for n := range fetches {
		id := must(did.FromURL(fmt.Sprintf(format, n%hosts+1) + fmt.Sprint("/hung", n)))

		group.Go(func() {
			_, err := w.Resolve(w.Context(), id)
			if !errors.Is(err, ErrBusy) && !errors.Is(err, ErrUnreachable) {
				w.Errorf("a hung fetch ended in %v", err)
			}
		})
	}

	w.openRequests()

	return &group
}

// arrive has new callers come at once, on hosts that answer after delay. All must pass within limit.
func (w *web) arrive(locations []string, delay, limit time.Duration) {
	w.Helper()

	var group sync.WaitGroup
	failures := make(chan error, len(locations))
	start := time.Now()

	for _, location := range locations {
		doc := bare(location)
		w.set(doc.ID(), page{delay: delay, handler: text(doc.JSON())})

		group.Go(func() {
			if _, err := w.Resolve(w.Context(), doc.ID()); err != nil {
				failures <- err
			}
		})
	}
	group.Wait()

	if len(failures) > 0 {
		w.Errorf("%d of %d failed, as with %v", len(failures), len(locations), <-failures)
	}
	if took := time.Since(start); took > limit {
		w.Errorf("they waited %s, want at most %s", took, limit)
	}
}

func numbered(format string, count int) (locations []string) {
	for n := range count {
		locations = append(locations, fmt.Sprintf(format, n+1))
	}

	return locations
}

func TestABurstFromOneHostWaitsItsTurn(t *testing.T) {
	onWeb(t, func(w *web) {
		w.arrive(numbered("agents.test/%d", 1500), 150*time.Millisecond, 3*time.Second)
	})
}

func TestSlowHostsDoNotDisplaceEachOtherWithoutEnd(t *testing.T) {
	onWeb(t, func(w *web) {
		w.arrive(numbered("h%d.agents.test/a", 200), 1500*time.Millisecond, 5*time.Second)
	})
}

func TestHungHostsSlowOnlyThemselves(t *testing.T) {
	const answerTime = 100 * time.Millisecond

	for name, flood := range map[string]struct {
		format         string
		hosts, fetches int
		healthy        string
		maxOpen        int
		limit          time.Duration
	}{
		"four ports":                    {"a.test:%d", 4, 600, "b.test", 128, answerTime},
		"four ports of the same name":   {"localhost:%d", 4, 600, "localhost:443", 128, answerTime},
		"more than can wait":            {"localhost:%d", 4, 3000, "localhost:443", 128, answerTime},
		"subdomains":                    {"h%d.a.co.uk", 600, 600, "b.co.uk", 128, answerTime},
		"subdomains of the same name":   {"h%d.localhost", 200, 600, "localhost", 128, 2 * time.Second},
		"a few domains":                 {"d%d.test", 8, 1500, "b.test", 512, answerTime},
		"more domains than have places": {"d%d.test", 600, 1500, "b.test", 512, 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			onWeb(t, func(w *web) {
				start := time.Now()
				hung := w.hang(flood.format, flood.hosts, flood.fetches)

				if open := w.openRequests(); open > flood.maxOpen {
					w.Errorf("%d requests are open, want at most %d", open, flood.maxOpen)
				}

				w.arrive([]string{flood.healthy + "/first"}, answerTime, flood.limit)
				w.arrive(numbered(flood.healthy+"/%d", 30), answerTime, queueTimeout)

				hung.Wait()
				if took := time.Since(start); took > queueTimeout+fetchTimeout {
					w.Errorf("the last wait ended after %s", took)
				}
			})
		})
	}
}

func TestKnownCallersDoNotCompeteWithStrangers(t *testing.T) {
	// With no-store there is no copy to fall back on, and the caller is known all the same.
	for _, header := range []string{"Cache-Control: max-age=5", "Cache-Control: no-store"} {
		onWeb(t, func(w *web) {
			doc := w.serve(bare("agents.test:1/alice"), header)
			before := must(w.Resolve(w.Context(), doc.ID()))

			time.Sleep(minLifetime)
			w.hang("agents.test:%d", 1, 600)

			start := time.Now()
			after, err := w.Resolve(w.Context(), doc.ID())
			if err != nil || after == before || time.Since(start) > 0 {
				w.Errorf("%s: got %v after %s; the old copy: %t", header, err, time.Since(start), after == before)
			}

			w.cache.Invalidate(doc.ID())
			if _, err := w.Resolve(w.Context(), doc.ID()); err != nil || time.Since(start) > 0 {
				w.Errorf("%s: once evicted, got %v after %s", header, err, time.Since(start))
			}
		})
	}
}

func TestRenewalsAreBoundedToo(t *testing.T) {
	onWeb(t, func(w *web) {
		locations := numbered("agents.test/%d", 300)
		w.arrive(locations, 0, time.Second)

		time.Sleep(defaultLifetime)
		clear(w.pages)

		var group sync.WaitGroup
		for _, location := range locations {
			group.Go(func() { must(w.Resolve(w.Context(), must(did.FromURL(location)))) })
		}
		group.Wait()

		if open := w.openRequests(); open > 128 {
			w.Errorf("%d requests are open", open)
		}
	})
}

func TestEndlessLargeDocumentsSlowOnlyTheirHost(t *testing.T) {
	onWeb(t, func(w *web) {
		for n := range 200 {
			doc := bare(fmt.Sprintf("d%d.test/%d", n%2, n))
			w.set(doc.ID(), page{handler: text(padded(doc, 2*smallDocumentSize)), endless: true})

			go func() { _, _ = w.Resolve(w.Context(), doc.ID()) }()
		}
		w.openRequests()

		large := bare("agents.test/alice")
		w.set(large.ID(), page{handler: text(padded(large, 2*smallDocumentSize))})

		if _, err := w.Resolve(w.Context(), large.ID()); err != nil {
			w.Error(err)
		}
	})
}
