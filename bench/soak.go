package main

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"
)

// A visit is this many requests from one caller on one connection: so few that
// newcomers fill the gateway's caches within minutes.
const visitLength = 20

// A tally is what the callers saw in one part of the soak.
type tally struct {
	mu         sync.Mutex
	seconds    []float64 // of each request
	newcomers  int
	wrong      int
	firstWrong error
}

// soak keeps a gateway at full load, and reports on each tenth of the time. It
// samples the gateway between them, when no caller is connected.
func soak(l *lab, out io.Writer) {
	s := l.newSite()
	g, regulars := s.gateway("--tokens", "--quota", "100000000/minute"), s.callers(100)
	fmt.Fprint(out, "| Until | Requests a second | New DIDs | Wrong answers | p50 | p99 | Resident | Heap goal | Goroutines | Descriptors |\n|---|---|---|---|---|---|---|---|---|---|\n")
	var all tally
	for part := range 10 {
		var t tally
		start := time.Now()
		share(connections, connections, func(int, int) {
			for time.Since(start) < l.soak/10 && l.ctx.Err() == nil {
				g.visit(regulars, &t)
			}
		})
		check(l.ctx.Err())
		rate := float64(len(t.seconds)) / time.Since(start).Seconds()
		time.Sleep(100 * time.Millisecond) // for the gateway to see the last callers go
		m := g.gauges("process_resident_memory_bytes", "go_memstats_next_gc_bytes", "go_goroutines", "process_open_fds")
		fmt.Fprintf(out, "| %s | %.0f | %s | %.0f MiB | %.0f MiB | %.0f | %.0f |\n", l.soak/10*time.Duration(part+1), rate, &t, m[0]/(1<<20), m[1]/(1<<20), m[2], m[3])
		all.add(&t)
		check(g.log.Truncate(0)) // it would grow to gigabytes
	}
	fmt.Fprintf(out, "| all | %.0f | %s | | | | |\n", float64(len(all.seconds))/l.soak.Seconds(), &all)
	check(all.firstWrong)
}

// visit is one caller's stay. Half of the visits are by a DID that is never seen
// again. Half of the requests are signed and the rest use a token, but for one
// replay, one altered body and one stranger with no credentials.
func (g *gateway) visit(regulars []caller, into *tally) {
	var t tally
	defer into.add(&t)
	who := pick(regulars)
	if rand.IntN(2) == 0 { //nolint:gosec // it spreads load
		who, t.newcomers = g.caller(), 1
		defer g.documents.Delete(who.id.URL())
	}
	conn := g.dial(g.address)
	defer conn.Close()
	expect := func(c call, status int) answer {
		start := time.Now()
		a, err := conn.send(c.head, c.body)
		t.seconds = append(t.seconds, time.Since(start).Seconds())
		if err != nil || a.status != status || status == http.StatusOK && !c.passed(a) {
			t.wrong++
			t.firstWrong = cmp.Or(t.firstWrong, fmt.Errorf("want %d, got %d %s (%w)", status, a.status, a.body, err))
		}
		return a
	}

	body := kibibytes(1)
	first := who.signedCall(body)
	earned := expect(first, http.StatusOK)
	if t.wrong > 0 {
		return
	}
	withToken := newCall(orders, bearer(earned.header), body, who.id.String())
	for range visitLength/2 - 2 {
		expect(who.signedCall(body), http.StatusOK)
		expect(withToken, http.StatusOK)
	}
	altered := who.signedCall(body)
	altered.body = append([]byte("y"), body[1:]...)
	for _, c := range []call{first, altered, newCall(orders, nil, body, "")} {
		expect(c, http.StatusUnauthorized)
	}
}

func (t *tally) add(other *tally) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seconds = append(t.seconds, other.seconds...)
	t.newcomers += other.newcomers
	t.wrong += other.wrong
	t.firstWrong = cmp.Or(t.firstWrong, other.firstWrong)
}

// String returns the table's cells.
func (t *tally) String() string {
	slices.Sort(t.seconds)
	n := len(t.seconds)
	return fmt.Sprintf("%d | %d | %s | %s", t.newcomers, t.wrong, duration(t.seconds[n/2]), duration(t.seconds[n*99/100]))
}
