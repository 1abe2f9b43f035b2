package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// soakParts is the number of lines in the soak's table, beside the total.
	soakParts = 10

	// requestsPerVisit is how many requests one caller sends on one connection. It is so few that
	// new callers fill the gateway's caches within minutes.
	requestsPerVisit = 20
)

// soak keeps a gateway at full load, and reports on each part of the time. It reads the gateway's
// metrics between the parts, when no caller is connected.
func soak(lab *lab, out io.Writer) {
	site := lab.newSite()
	gateway := site.startGateway("--tokens", "--quota", "100000000/minute")
	regulars := site.newCallers(100)
	partLength := lab.soak / soakParts

	fmt.Fprintln(out, "| Until | Requests a second | New DIDs | Wrong answers | p50 | p99 "+
		"| Resident | Heap goal | Goroutines | Descriptors |")
	fmt.Fprintln(out, "|---|---|---|---|---|---|---|---|---|---|")

	var total tally

	for part := range soakParts {
		start := time.Now()
		seen := gateway.visitFor(partLength, regulars)
		rate := seen.rate(time.Since(start))

		time.Sleep(100 * time.Millisecond) // for the gateway to see the last callers go

		until := partLength * time.Duration(part+1)
		fmt.Fprintf(out, "| %s | %.0f | %s | %s |\n", until, rate, seen.cells(), resourceCells(gateway.readMetrics()))

		total.add(seen)
		check(gateway.log.Truncate(0)) // it would grow to gigabytes
	}

	fmt.Fprintf(out, "| all | %.0f | %s | | | | |\n", total.rate(lab.soak), total.cells())
	check(total.firstWrong)
}

// resourceCells returns the table's last four cells.
func resourceCells(page metrics) string {
	heapGoalMiB := page.value("go_memstats_next_gc_bytes") / mebibyte

	return fmt.Sprintf("%.0f MiB | %.0f MiB | %.0f | %.0f",
		page.residentMiB(), heapGoalMiB, page.value("go_goroutines"), page.value("process_open_fds"))
}

// visitFor makes one visit after another on each of many connections.
func (g *gateway) visitFor(length time.Duration, regulars []caller) *tally {
	seen := new(tally)
	start := time.Now()

	inParallel(busyConnections, busyConnections, func(int, int) {
		for time.Since(start) < length && g.ctx.Err() == nil {
			seen.add(g.visit(regulars))
		}
	})
	check(g.ctx.Err())

	return seen
}

// visit sends one caller's requests. Half of the visits are by a DID that is never seen again.
//
// Three requests must be refused: a replay, an altered body, and one with no credentials.
// Of the others about half are signed, and the rest use a token.
func (g *gateway) visit(regulars []caller) *tally {
	seen := new(tally)

	visitor := pickRandom(regulars)
	if rand.IntN(2) == 0 { //nolint:gosec // it only spreads load
		visitor = g.newCaller()
		defer g.documents.Delete(visitor.id.URL())
		seen.newCallers = 1
	}

	conn := g.dial(g.address)
	defer conn.Close()

	body := kibibytes(1)
	first := visitor.signedPost(body)

	firstAnswer := seen.send(conn, first, http.StatusOK)
	if seen.wrong > 0 {
		return seen
	}

	// The first request and the three refused ones are not in this loop.
	withToken := newPost(ordersTarget, bearerHeader(firstAnswer.header), body, visitor.id.String())
	for range (requestsPerVisit - 4) / 2 {
		seen.send(conn, visitor.signedPost(body), http.StatusOK)
		seen.send(conn, withToken, http.StatusOK)
	}

	altered := visitor.signedPost(body)
	altered.body = append([]byte("y"), body[1:]...)
	unsigned := newPost(ordersTarget, nil, body, "")

	seen.send(conn, first, http.StatusUnauthorized)
	seen.send(conn, altered, http.StatusUnauthorized)
	seen.send(conn, unsigned, http.StatusUnauthorized)

	return seen
}

// A tally is what callers saw in one visit, in one part of the soak, or in all of it.
type tally struct {
	// mu guards calls to add, which come from many connections.
	mu sync.Mutex

	// latencies has the seconds of each request.
	latencies  []float64
	newCallers int
	wrong      int
	firstWrong error
}

// send sends a post, and counts its latency and whether its answer is the right one.
func (t *tally) send(conn connection, request post, wantStatus int) answer {
	start := time.Now()
	got, err := conn.exchange(request.head, request.body)
	t.latencies = append(t.latencies, time.Since(start).Seconds())

	right := err == nil && got.status == wantStatus
	if right && wantStatus == http.StatusOK {
		right = request.reachedService(got)
	}

	if !right {
		t.wrong++

		if t.firstWrong == nil {
			t.firstWrong = fmt.Errorf("want %d, got %d %s (%w)", wantStatus, got.status, got.body, err)
		}
	}

	return got
}

func (t *tally) add(other *tally) {
	t.mu.Lock()
	defer t.mu.Unlock()

	t.latencies = append(t.latencies, other.latencies...)
	t.newCallers += other.newCallers
	t.wrong += other.wrong

	if t.firstWrong == nil {
		t.firstWrong = other.firstWrong
	}
}

// rate returns the requests a second.
func (t *tally) rate(elapsed time.Duration) float64 {
	return float64(len(t.latencies)) / elapsed.Seconds()
}

// cells returns the table's cells from "New DIDs" to "p99".
func (t *tally) cells() string {
	slices.Sort(t.latencies)

	count := len(t.latencies)
	median := formatSeconds(t.latencies[count/2])
	p99 := formatSeconds(t.latencies[count*99/100])

	return fmt.Sprintf("%d | %d | %s | %s", t.newCallers, t.wrong, median, p99)
}
