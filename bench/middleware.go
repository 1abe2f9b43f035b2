package main

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/policy"
)

// A middleware is a verifier around a handler that does nothing. It is called in this process.
type middleware struct {
	http.Handler
}

// newMiddleware fills in what config leaves out. Refusals are logged to the null device.
func (s *site) newMiddleware(config verifier.Config) middleware {
	null := must(os.OpenFile(os.DevNull, os.O_WRONLY, 0))
	s.cleanup(func() { null.Close() })

	config.Origins = []string{publicOrigin}
	config.Logger = slog.New(slog.NewTextHandler(null, nil))

	if config.Authorize == nil {
		config.Authorize = verifier.AnyCaller
	}

	if config.Resolver == nil {
		config.Resolver = s.newResolver()
	}

	answerOK := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) })

	return middleware{Handler: must(verifier.New(config)).Middleware(answerOK)}
}

// A recorder is an [http.ResponseWriter] that can be used again, and costs next to nothing itself.
type recorder struct {
	header http.Header
	status int
}

func newRecorder() *recorder { return &recorder{header: http.Header{}} }

func (r *recorder) Header() http.Header            { return r.header }
func (r *recorder) WriteHeader(status int)         { r.status = status }
func (r *recorder) Write(body []byte) (int, error) { return len(body), nil }

// expect serves a request, and ends the row unless the answer has status.
func (m middleware) expect(w *recorder, r *http.Request, status int) {
	clear(w.header)
	w.status = 0

	m.ServeHTTP(w, r)

	if w.status != status {
		failf("got status %d, want %d: %v", w.status, status, w.header)
	}
}

// workload returns rounds of count new requests, which must all get status.
func (m middleware) workload(status, count int, newRequest func() *http.Request) workload {
	return func() (int, func()) {
		requests := generate(count, newRequest)
		w := newRecorder()

		return count, func() {
			for _, r := range requests {
				m.expect(w, r, status)
			}
		}
	}
}

// signedPosts is the usual workload: signed POSTs of 1 KiB, each from one of the callers at random.
func (m middleware) signedPosts(callers ...caller) workload {
	body := kibibytes(1)

	return m.workload(http.StatusOK, batchSize, func() *http.Request {
		return pickRandom(callers).signedRequest(body)
	})
}

// tokenPosts is a workload of POSTs with a bearer token, under the [policyFile] of a size.
func (s *site) tokenPosts(policySize int) workload {
	rules := must(policy.New(policy.Config{File: policyFile(policySize)}))
	alice := s.newCaller()
	server := s.newMiddleware(verifier.Config{TokenLifetime: time.Hour, Authorize: rules.Authorize, Open: rules.Open})

	w := newRecorder()
	server.expect(w, alice.signedRequest(nil), http.StatusOK)

	token := bearerHeader(w.header)
	body := kibibytes(1)

	return server.workload(http.StatusOK, 5*batchSize, func() *http.Request { return alice.newRequest(token, body) })
}

// bearerHeader returns the header that presents the token which a response has issued.
func bearerHeader(response http.Header) http.Header {
	info := must(wire.ParseAuth(response.Get(wire.HeaderAuthInfo)))
	if len(info) == 0 {
		failf("no token was issued")
	}

	return http.Header{wire.HeaderAuthorization: {"Bearer " + info[0].Params["access_token"]}}
}

// policyFile admits the callers to /orders, and anyone to /public. Beside those rules it lists
// size DIDs and size routes that no request uses.
func policyFile(size int) []byte {
	text := []byte("levels:\n  - name: partner\n    dids:\n")
	for i := range size {
		text = fmt.Appendf(text, "      - did:wba:partner%d.test:agent\n", i)
	}

	text = append(text, "  - {name: public, domains: [localhost]}\n"...)
	text = append(text, "deny: {domains: [spam.test]}\n"...)

	text = append(text, "routes:\n  - {path: /orders, level: public}\n  - {path: /public, open: true}\n"...)
	for i := range size {
		text = fmt.Appendf(text, "  - {path: /partners/%d, level: partner}\n", i)
	}

	return text
}
