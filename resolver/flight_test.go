package resolver

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/didwba/didwba/did"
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
		waits(time.Second, nil)
		waits(0, nil) // the same fetch is still under way
		time.Sleep(fetchTimeout + refreshInterval)
		waits(time.Second, nil)
	})
}

func TestARefreshWaitsForASlowHost(t *testing.T) {
	gated(t, func(t *testing.T, r *Resolver, g *gate, doc *did.Document) {
		g.bodies <- doc.JSON()
		before := must(r.Resolve(t.Context(), doc.ID()))

		time.AfterFunc(3*time.Second, func() { g.bodies <- doc.JSON() })
		if after, err := r.Refresh(t.Context(), doc.ID()); err != nil || after == before {
			t.Errorf("got %v; the old copy: %t", err, after == before)
		}
	})
}
