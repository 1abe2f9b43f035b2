// Package shop is an Agent Native Web site for tests: it sells kettles, behind a
// verifier, and has faults that can be switched on. Call [Start].
package shop

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"testing"

	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
)

// Token is accepted in place of a signature.
const Token = "the-shops-token"

// A Fault is something that goes wrong a given number of times.
type Fault string

// The faults.
const (
	DropCommit  Fault = "drop-commit"  // it acts, and the connection breaks
	BadGateway  Fault = "bad-gateway"  // it acts, and a proxy answers 502
	Busy        Fault = "busy"         // it answers a commit with 429
	Expire      Fault = "expire"       // a preview has run out
	WrongDigest Fault = "wrong-digest" // a receipt is for some other preview
	Escalate    Fault = "escalate"     // a preview wants confirming, though its action does not
	WrongImage  Fault = "wrong-image"  // an image is not the one that was described
	WrongRegion Fault = "wrong-region" // a region does not match its Content-Digest
	SkipEvent   Fault = "skip-event"
	CutStream   Fault = "cut-stream" // a stream breaks after an event
	Forget      Fault = "forget"     // the events that were asked for are gone
)

// An object is JSON that is written out by hand. The shop shares no types with our client,
// so that a mistake in those types cannot hide in both.
type object = map[string]any

// A Shop serves one request at a time, except for its event streams.
type Shop struct {
	URL string

	mu sync.Mutex
	// faults counts how often each fault is still to happen.
	faults map[Fault]int

	cart   int // kettles
	orders int

	events []object
	// changed is closed and replaced at each new event.
	changed chan struct{}

	previews map[string]*preview
	receipts map[string]object
	// committed holds the successful commits by their idempotency keys.
	committed map[string]commit
	// attempts counts the requests for each commit, successful or not.
	attempts map[commit]int
}

// Start serves a shop over TLS until the test ends. A script can control it over HTTP:
// /test/fail/FAULT/TIMES is [Shop.Fail], and /test/orders is [Shop.Orders].
func Start(t testing.TB, cert *loopback.Certificate, callers verifier.Resolver) *Shop {
	var shop *Shop

	server := testenv.Must(cert.Serve(func(origin string) (http.Handler, error) {
		shop = new(Shop)

		return shop.Handler(origin, callers), nil
	}))
	t.Cleanup(server.Close)

	return shop
}

// Handler opens a zero Shop at an origin.
func (s *Shop) Handler(origin string, callers verifier.Resolver) http.Handler {
	*s = Shop{
		URL:       origin,
		faults:    map[Fault]int{},
		changed:   make(chan struct{}),
		previews:  map[string]*preview{},
		receipts:  map[string]object{},
		committed: map[string]commit{},
		attempts:  map[commit]int{},
	}

	mux := http.NewServeMux()
	mux.Handle("/api/", authenticated(origin, callers, s.privateRoutes()))

	mux.Handle("GET /agent/manifest.json", s.answer(s.manifest))
	mux.Handle("GET /api/capabilities", s.answer(s.capabilities))
	mux.Handle("GET /api/media/{id}", s.answer(s.media))
	mux.Handle("GET /api/media/{id}/data", s.answer(chart))
	mux.HandleFunc("GET /api/media/{id}/content", s.content)
	mux.HandleFunc("GET /products/kettle", page)
	mux.Handle("POST /ask", s.answer(ask))

	mux.HandleFunc("/test/fail/{fault}/{times}", func(_ http.ResponseWriter, r *http.Request) {
		times := testenv.Must(strconv.Atoi(r.PathValue("times")))
		s.Fail(Fault(r.PathValue("fault")), times)
	})
	mux.HandleFunc("/test/orders", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, s.Orders())
	})

	return mux
}

func (s *Shop) privateRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /api/query", s.answer(query))
	mux.Handle("GET /api/state", s.answer(s.state))
	mux.HandleFunc("GET /api/events", s.stream)
	mux.Handle("POST /api/actions/{name}/preview", s.answer(s.preview))
	mux.Handle("POST /api/commits", s.answer(s.commit))
	mux.Handle("GET /api/receipts/{id}", s.answer(s.receipt))

	return mux
}

// authenticated admits a request that is signed by any DID, or that has [Token].
func authenticated(origin string, callers verifier.Resolver, next http.Handler) http.Handler {
	signatures := testenv.Must(verifier.New(verifier.Config{
		Origins:   []string{origin},
		Authorize: verifier.AnyCaller,
		Resolver:  callers,
		Logger:    slog.New(slog.DiscardHandler),
	}))
	ifSigned := signatures.Middleware(next)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+Token {
			next.ServeHTTP(w, r)
		} else {
			ifSigned.ServeHTTP(w, r)
		}
	})
}

// Fail makes a fault happen at its next few chances.
func (s *Shop) Fail(fault Fault, times int) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.faults[fault] = times
}

// Orders counts the purchases.
func (s *Shop) Orders() int {
	s.mu.Lock()
	defer s.mu.Unlock()

	return s.orders
}

// Commits counts the requests to commit a preview, and their different keys and bodies.
func (s *Shop) Commits(previewID string) (requests, different int) {
	s.mu.Lock()
	defer s.mu.Unlock()

	for attempt, count := range s.attempts {
		if attempt.PreviewID == previewID {
			requests += count
			different++
		}
	}

	return requests, different
}

// fails reports whether a fault is to happen now, and counts this chance. The caller holds mu.
func (s *Shop) fails(fault Fault) bool {
	s.faults[fault]--

	return s.faults[fault] >= 0
}

// answer turns a function that returns a status and a body into a handler that holds mu.
func (s *Shop) answer(handle func(*http.Request) (int, object)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()

		status, body := handle(r)

		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // the caller may have left
	})
}

func refuse(status int, code string) (int, object) {
	return status, object{"error": object{"code": code, "message": "the shop says no"}}
}

// readBody decodes a request's JSON. It refuses unknown members, as the contract demands.
func readBody(r *http.Request, value any) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()

	return decoder.Decode(value)
}

func (s *Shop) manifest(*http.Request) (int, object) {
	endpoints := object{
		"nlweb_ask": s.URL + "/ask",
		"mcp":       object{"transport": "stdio", "command": "false"},
	}

	for _, name := range []string{"capabilities", "query", "state", "events", "actions", "commits"} {
		endpoints[name] = s.URL + "/api/" + name
	}

	return http.StatusOK, object{
		"protocol":         "agent-resource-web",
		"protocol_version": "0.1",
		"endpoints":        endpoints,
		"authentication":   object{"type": "http", "scheme": "bearer", "token_environment_variable": "SHOP_TOKEN"},
	}
}
