package resolver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

// A gate stands in for the network, whose sockets synctest cannot wait on. It
// holds each request until it is given a body.
type gate struct {
	bodies   chan []byte
	requests atomic.Int32
}

func (g *gate) RoundTrip(r *http.Request) (*http.Response, error) {
	g.requests.Add(1)
	select {
	case body := <-g.bodies:
		w := httptest.NewRecorder()
		text(body)(w, r)
		return w.Result(), nil
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

func gated(t *testing.T, test func(*testing.T, *Resolver, *gate, *did.Document)) {
	synctest.Test(t, func(t *testing.T) {
		r, g := New(Config{}), &gate{bodies: make(chan []byte, 1)}
		r.transport = g
		test(t, r, g, document("agents.test/alice"))
		time.Sleep(fetchTimeout) // ends what is still under way
	})
}

func TestWaitersShareAFetchAndKeepTheirContexts(t *testing.T) {
	gated(t, func(t *testing.T, r *Resolver, g *gate, doc *did.Document) {
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := r.Resolve(impatient, doc.ID()); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the first caller got %v", err)
		}
		var wg sync.WaitGroup
		for range 50 {
			wg.Go(func() {
				if got, err := r.Resolve(t.Context(), doc.ID()); err != nil || !got.Equal(doc) {
					t.Errorf("a waiter got %v", err)
				}
			})
		}
		synctest.Wait()
		g.bodies <- doc.JSON()
		wg.Wait()
		if n := g.requests.Load(); n != 1 {
			t.Errorf("%d fetches", n)
		}
	})
}

func TestWaitsOnASilentHost(t *testing.T) {
	gated(t, func(t *testing.T, r *Resolver, g *gate, doc *did.Document) {
		waits := func(want time.Duration, kind error) {
			t.Helper()
			start := time.Now()
			if _, err := r.Resolve(t.Context(), doc.ID()); !errors.Is(err, kind) || time.Since(start) != want {
				t.Errorf("%v after %s, want %v after %s", err, time.Since(start), kind, want)
			}
		}
		waits(10*time.Second, ErrUnreachable)
		time.Sleep(failureLifetime)
		g.bodies <- doc.JSON()
		waits(0, nil)
		time.Sleep(defaultLifetime)
		waits(10*time.Second, nil)
		time.Sleep(refreshInterval)
		waits(patience, nil) // the host is now known to be down
	})
}

func TestColdFetchBounds(t *testing.T) {
	gated(t, func(t *testing.T, r *Resolver, g *gate, regular *did.Document) {
		g.bodies <- regular.JSON()
		must(r.Resolve(t.Context(), regular.ID()))
		time.Sleep(defaultLifetime)

		gone, cancel := context.WithCancel(t.Context())
		cancel()
		start := func(host, n int, want error) {
			t.Helper()
			if _, err := r.Resolve(gone, must(did.FromURL(fmt.Sprintf("h%d.test/%d", host, n)))); !errors.Is(err, want) {
				t.Fatalf("fetch %d at host %d: %v, want %v", n, host, err, want)
			}
		}
		const hosts = maxColdFetches / maxColdFetchesPerHost
		for host := range hosts {
			for n := range maxColdFetchesPerHost {
				start(host, n, context.Canceled)
			}
			start(host, maxColdFetchesPerHost, ErrBusy)
		}
		start(hosts, 0, ErrBusy)
		start(0, 0, context.Canceled) // joining a fetch takes no place
		if _, err := r.Resolve(gone, regular.ID()); !errors.Is(err, context.Canceled) {
			t.Errorf("strangers locked a known DID out: %v", err)
		}

		time.Sleep(fetchTimeout)
		synctest.Wait()
		if n := g.requests.Load(); n != maxColdFetches+2 || r.cold != 0 || len(r.coldAt)+len(r.flights) != 0 {
			t.Errorf("%d requests; left over: %d, %v, %v", n, r.cold, r.coldAt, r.flights)
		}
		start(hosts, 0, context.Canceled)
	})
}

func TestLargeDocumentsTakeTurns(t *testing.T) {
	gated(t, func(t *testing.T, r *Resolver, g *gate, large *did.Document) {
		for range maxLargeReads {
			testenv.Check(r.largeCold.take(t.Context()))
		}
		small := document("agents.test/bob")
		g.bodies <- small.JSON()
		must(r.Resolve(t.Context(), small.ID()))
		g.bodies <- padded(large, 2*smallDocument)
		_ = wantError(t, r, large.ID(), ErrBusy, "deadline")

		for range maxLargeWaits {
			r.largeCold.admitted <- struct{}{}
		}
		time.Sleep(failureLifetime)
		g.bodies <- padded(large, 2*smallDocument)
		_ = wantError(t, r, large.ID(), ErrBusy, "queue")

		r.largeCold.release()
		time.Sleep(failureLifetime)
		g.bodies <- padded(large, 2*smallDocument)
		if _, err := r.Resolve(t.Context(), large.ID()); err != nil || len(r.largeCold.reading) != maxLargeReads-1 {
			t.Errorf("%v, with %d places taken", err, len(r.largeCold.reading))
		}
	})
}
