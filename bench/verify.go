package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
)

// signatureBaseSize is about the length of the text that callers sign here.
const signatureBaseSize = 448

// bareVerify is one Ed25519 verification: the floor that the table calls V.
// Its time depends on the signature, so each round has new ones.
func bareVerify() workload {
	key := newKey()
	public := key.Public().(ed25519.PublicKey)

	messages := make([][]byte, batchSize)
	signatures := make([][]byte, batchSize)

	return func() (int, func()) {
		for i := range batchSize {
			random := rand.Text()
			messages[i] = append(make([]byte, signatureBaseSize-len(random)), random...)
			signatures[i] = ed25519.Sign(key, messages[i])
		}

		return batchSize, func() {
			for i := range batchSize {
				if !ed25519.Verify(public, messages[i], signatures[i]) {
					failf("crypto/ed25519 refused its own signature")
				}
			}
		}
	}
}

func newKey() ed25519.PrivateKey {
	_, key, err := ed25519.GenerateKey(nil)
	check(err)

	return key
}

func verifyRow(lab *lab) result {
	site := lab.newSite()
	server := site.newMiddleware(verifier.Config{})

	ours, floor := lab.compare(server.signedPosts(site.newCaller()), bareVerify())
	ratio := ours.ratioTo(floor)
	allocations := ours.allocations.median()

	return result{
		target:   "≤ 1.2 V, ≤ 40 allocations",
		measured: fmt.Sprintf("%.2f V, %.0f allocations", ratio, allocations),
		holds:    ratio <= 1.2 && allocations <= 40,
		detail:   fmt.Sprintf("%s; V is %s", ours, floor),
	}
}

// noncesRow fills the default store as a user would, with requests. That takes about a minute.
func noncesRow(lab *lab) result {
	const liveNonces = 1_000_000

	site := lab.newSite()
	alice := site.newCaller()

	// The first request caches the document, so that only nonces are counted below.
	fullServer := site.newMiddleware(verifier.Config{})
	fullServer.expect(newRecorder(), alice.signedRequest(nil), http.StatusOK)

	start := time.Now()
	storeSize := retainedBytes(func() {
		inParallel(runtime.NumCPU(), liveNonces, func(int, int) {
			check(lab.ctx.Err())
			fullServer.expect(newRecorder(), alice.signedRequest(nil), http.StatusOK)
		})
	})

	emptyServer := site.newMiddleware(verifier.Config{})
	full, empty := lab.compare(fullServer.signedPosts(alice), emptyServer.signedPosts(alice))

	if time.Since(start) > verifier.NonceLifetime {
		skipFor("the first nonces expired before the end: a quieter machine")
	}

	ratio := full.ratioTo(empty)
	bytesPerNonce := storeSize / liveNonces

	return result{
		target:   "≤ 1.1 times, ≤ 64 bytes a nonce",
		measured: fmt.Sprintf("%.2f times, %.0f bytes", ratio, bytesPerNonce),
		holds:    ratio <= 1.1 && bytesPerNonce <= 64,
		detail:   fmt.Sprintf("%s against %s", full, empty),
	}
}

func didsRow(lab *lab) result {
	site := lab.newSite()
	callers := site.newCallers(10_000)

	cache := site.newResolver()
	resolveAll(cache, callers)
	site.documents.Clear() // a miss in the cache is now a wrong answer

	manyCallers := site.newMiddleware(verifier.Config{Resolver: cache}).signedPosts(callers...)
	oneCaller := site.newMiddleware(verifier.Config{}).signedPosts(site.newCaller())

	many, one := lab.compare(manyCallers, oneCaller)
	ratio := many.ratioTo(one)

	return result{
		target:   "≤ 1.1 times",
		measured: fmt.Sprintf("%.2f times", ratio),
		holds:    ratio <= 1.1,
		detail:   fmt.Sprintf("%s against %s", many, one),
	}
}

func coresRow(lab *lab) result {
	if runtime.NumCPU() < 2 {
		skipFor("a second core")
	}

	usualCores := runtime.GOMAXPROCS(0)
	defer runtime.GOMAXPROCS(usualCores)

	site := lab.newSite()
	alice := site.newCaller()
	server := site.newMiddleware(verifier.Config{})
	body := kibibytes(1)

	onCores := func(cores int) workload {
		return func() (int, func()) {
			runtime.GOMAXPROCS(cores)
			requests := generate(4*batchSize, func() *http.Request { return alice.signedRequest(body) })
			recorders := generate(cores, newRecorder)

			return len(requests), func() {
				inParallel(cores, len(requests), func(worker, i int) {
					server.expect(recorders[worker], requests[i], http.StatusOK)
				})
			}
		}
	}

	twoCores, oneCore := lab.compare(onCores(2), onCores(1))
	speedup := oneCore.ratioTo(twoCores)

	return result{
		target:   "≥ 1.8 times the rate",
		measured: fmt.Sprintf("%.2f times", speedup),
		holds:    speedup >= 1.8,
		detail:   twoCores.rate() + " against " + oneCore.rate(),
	}
}

func tokenRow(lab *lab) result {
	ours, floor := lab.compare(lab.newSite().tokenPosts(10), bareVerify())
	ratio := ours.ratioTo(floor)

	return result{
		target:   "≤ 0.05 V",
		measured: fmt.Sprintf("%.3f V", ratio),
		holds:    ratio <= 0.05,
		detail:   fmt.Sprintf("%s, %.0f allocations", ours, ours.allocations.median()),
	}
}

func refuseRow(lab *lab) result {
	site := lab.newSite()
	alice := site.newCaller()
	server := site.newMiddleware(verifier.Config{})
	body := kibibytes(1)

	refusedAfter := func(spoil func(*http.Request)) workload {
		return server.workload(http.StatusUnauthorized, 2*batchSize, func() *http.Request {
			request := alice.signedRequest(body)
			spoil(request)

			return request
		})
	}

	// The fault is at the header's end, where it costs most to find.
	dropLastQuote := func(r *http.Request) {
		input := r.Header[wire.HeaderSignatureInput]
		input[0] = strings.TrimSuffix(input[0], `"`)
	}

	created := regexp.MustCompile(`created=\d+`)
	hourAgo := fmt.Sprint("created=", time.Now().Add(-time.Hour).Unix())
	backdate := func(r *http.Request) {
		input := r.Header[wire.HeaderSignatureInput]
		input[0] = created.ReplaceAllString(input[0], hourAgo)
	}

	changeHost := func(r *http.Request) { r.Host = "other.test" }

	costs := lab.compareAll(bareVerify(), refusedAfter(dropLastQuote), refusedAfter(backdate), refusedAfter(changeHost))

	floor := costs[0]
	malformed := costs[1].ratioTo(floor)
	stale := costs[2].ratioTo(floor)
	wrongOrigin := costs[3].ratioTo(floor)

	return result{
		target:   "≤ 0.15 V",
		measured: fmt.Sprintf("%.2f, %.2f and %.2f V", malformed, stale, wrongOrigin),
		holds:    max(malformed, stale, wrongOrigin) <= 0.15,
		detail:   fmt.Sprintf("%s, %s and %s, with the answer and the log line", costs[1], costs[2], costs[3]),
	}
}

// coldRow compares a request whose document must be fetched with that fetch alone, on a new connection.
func coldRow(lab *lab) result {
	const callersPerRound = 10

	site := lab.newSite()
	server := site.newMiddleware(verifier.Config{})
	body := kibibytes(1)

	firstRequests := server.workload(http.StatusOK, callersPerRound, func() *http.Request {
		return site.newCaller().signedRequest(body)
	})

	client := &http.Client{Transport: &http.Transport{
		TLSClientConfig:   &tls.Config{RootCAs: site.certificate.Pool(), MinVersion: tls.VersionTLS12},
		DisableKeepAlives: true,
	}}
	get := must(http.NewRequestWithContext(lab.ctx, http.MethodGet, site.newCaller().id.URL(), nil))

	plainGets := sequential(callersPerRound, func() {
		response := must(client.Do(get)) //nolint:bodyclose // on the next line
		defer response.Body.Close()

		must(io.Copy(io.Discard, response.Body))
	})

	ours, floor := lab.compare(firstRequests, plainGets)
	ratio := ours.ratioTo(floor)

	return result{
		target:   "≤ 1.3 times a TLS GET",
		measured: fmt.Sprintf("%.2f times", ratio),
		holds:    ratio <= 1.3,
		detail:   fmt.Sprintf("%s against %s, on loopback", ours, floor),
	}
}
