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

type object = map[string]any

// A Shop serves one request at a time, but for its streams.
type Shop struct {
	URL string

	mu       sync.Mutex
	faults   map[Fault]int
	cart     int
	orders   int
	events   []object
	changed  chan struct{}
	previews map[string]*preview
	receipts map[string]object
	keys     map[string]commit
	sent     map[commit]int
}

// Start serves a shop over TLS until the test ends. It also takes orders from a script:
// /test/fail/FAULT/TIMES is [Shop.Fail], and /test/orders is [Shop.Orders].
func Start(t testing.TB, cert *loopback.Certificate, callers verifier.Resolver) *Shop {
	var s *Shop
	server := testenv.Must(cert.Serve(func(origin string) (http.Handler, error) {
		s = new(Shop)
		return s.Handler(origin, callers), nil
	}))
	t.Cleanup(server.Close)
	return s
}

// Handler opens a zero Shop at an origin.
func (s *Shop) Handler(origin string, callers verifier.Resolver) http.Handler {
	s.URL, s.faults, s.changed, s.sent = origin, map[Fault]int{}, make(chan struct{}), map[commit]int{}
	s.previews, s.receipts, s.keys = map[string]*preview{}, map[string]object{}, map[string]commit{}
	v := testenv.Must(verifier.New(verifier.Config{Origins: []string{origin}, Authorize: verifier.AnyCaller, Resolver: callers, Logger: slog.New(slog.DiscardHandler)}))

	private := http.NewServeMux()
	private.Handle("POST /api/query", s.answer(query))
	private.Handle("GET /api/state", s.answer(s.state))
	private.HandleFunc("GET /api/events", s.stream)
	private.Handle("POST /api/actions/{name}/preview", s.answer(s.preview))
	private.Handle("POST /api/commits", s.answer(s.commit))
	private.Handle("GET /api/receipts/{id}", s.answer(s.receipt))
	signed := v.Middleware(private)

	mux := http.NewServeMux()
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+Token {
			private.ServeHTTP(w, r)
		} else {
			signed.ServeHTTP(w, r)
		}
	})
	mux.Handle("GET /agent/manifest.json", s.answer(s.manifest))
	mux.Handle("GET /api/capabilities", s.answer(s.capabilities))
	mux.Handle("GET /api/media/{id}", s.answer(s.media))
	mux.Handle("GET /api/media/{id}/data", s.answer(chart))
	mux.HandleFunc("GET /api/media/{id}/content", s.content)
	mux.HandleFunc("GET /products/kettle", page)
	mux.Handle("POST /ask", s.answer(ask))
	mux.HandleFunc("/test/fail/{fault}/{times}", func(_ http.ResponseWriter, r *http.Request) {
		s.Fail(Fault(r.PathValue("fault")), testenv.Must(strconv.Atoi(r.PathValue("times"))))
	})
	mux.HandleFunc("/test/orders", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, s.Orders()) })
	return mux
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
	for c, n := range s.sent {
		if c.PreviewID == previewID {
			requests, different = requests+n, different+1
		}
	}
	return requests, different
}

func (s *Shop) fails(fault Fault) bool {
	s.faults[fault]--
	return s.faults[fault] >= 0
}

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

// read refuses unknown keys, as the contract does.
func read(r *http.Request, v any) bool {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	return decoder.Decode(v) == nil
}

func (s *Shop) manifest(*http.Request) (int, object) {
	endpoints := object{"nlweb_ask": s.URL + "/ask", "mcp": object{"transport": "stdio", "command": "false"}}
	for _, name := range []string{"capabilities", "query", "state", "events", "actions", "commits"} {
		endpoints[name] = s.URL + "/api/" + name
	}
	return http.StatusOK, object{
		"protocol": "agent-resource-web", "protocol_version": "0.1", "endpoints": endpoints,
		"authentication": object{"type": "http", "scheme": "bearer", "token_environment_variable": "SHOP_TOKEN"},
	}
}
