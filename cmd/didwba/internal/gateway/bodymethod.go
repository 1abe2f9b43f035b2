package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/didwba/didwba/internal/override"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/policy"
)

// readAhead is how much of an unsigned body is judged before the service hears of the request.
const readAhead = 64 << 10

var errBodyMethod = errors.New("the body asks for a method that the policy forbids")

// A methodGuard is the body of a POST whose _method field could reach a route that needs more.
//
// It scans what is read from it, and holds none of it. The verifier reads a signed body whole, so
// that is judged before it is passed on. Any other body streams: a read fails in place of
// delivering the end of a forbidden method's name, and the service sees the request break off.
//
// A nil guard stands for a request that needs none.
type methodGuard struct {
	io.ReadCloser
	rules *policy.Policy

	mu       sync.Mutex // the transport reads in a goroutine of its own
	scanner  *override.Scanner
	unread   int64         // negative if the length is unknown
	admitted *http.Request // nil until enforce
	caller   verifier.Caller
	judged   override.Set
	refusal  *verifier.Refusal
	ended    bool
}

// scannerFor returns a scanner for r's body, or nil if nothing in the body could dodge a route.
func scannerFor(r *http.Request, rules *policy.Policy) *override.Scanner {
	if !strings.EqualFold(r.Method, http.MethodPost) || !rules.MethodMatters(r) {
		return nil
	}

	return override.NewScanner(r.Header)
}

// guardBodyMethod returns r with a guard as its body, if it needs one. The caller must end the guard.
func (g *Gateway) guardBodyMethod(r *http.Request) (*http.Request, *methodGuard) {
	if r.Body == nil || r.Body == http.NoBody {
		return r, nil
	}

	rules := g.policy.Load()

	scanner := scannerFor(r, rules)
	if scanner == nil {
		return r, nil
	}

	guard := &methodGuard{ReadCloser: r.Body, rules: rules, scanner: scanner, unread: r.ContentLength}
	guarded := r.WithContext(r.Context())
	guarded.Body = guard
	guarded.GetBody = nil // a copy would pass the guard by

	return guarded, guard
}

// enforce judges what the body of an admitted request has shown so far, and from then on each read.
func (m *methodGuard) enforce(admitted *http.Request, caller verifier.Caller) *verifier.Refusal {
	if m == nil {
		return nil
	}

	m.mu.Lock()
	m.admitted = admitted
	m.caller = caller
	m.judge()
	wholeBodySeen := m.ended
	m.mu.Unlock()

	if wholeBodySeen {
		return m.verdict()
	}

	start, err := io.ReadAll(io.LimitReader(m, readAhead))
	if err != nil && !errors.Is(err, errBodyMethod) {
		refusal := badRequest("the body could not be read")
		refusal.Cause = err

		return refusal
	}

	admitted.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), m), m}

	return m.verdict()
}

func (m *methodGuard) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)

	m.mu.Lock()
	defer m.mu.Unlock()

	if m.ended && n > 0 {
		return 0, http.ErrBodyReadAfterClose // the handler has returned, and nothing scans any more
	}

	m.scanner.Scan(p[:n])
	m.unread -= int64(n)

	// The last byte completes the request for the service, so the verdict cannot wait for io.EOF.
	if err == io.EOF || n > 0 && m.unread == 0 {
		m.scanner.End()
		m.ended = true
	}

	m.judge()

	if m.refusal != nil {
		return 0, errBodyMethod
	}

	return n, err
}

// judge asks the policy about each method that is new. The caller holds the lock.
func (m *methodGuard) judge() {
	if m.admitted == nil || m.refusal != nil {
		return
	}

	found := m.scanner.Found()

	for method := range (found &^ m.judged).Methods() {
		asked := m.admitted.WithContext(m.admitted.Context())
		asked.Method = method

		if _, err := permitted(m.rules, m.caller, asked); err != nil {
			m.refusal = refuseBodyMethod(found, method, err)

			return
		}
	}

	m.judged = found
}

func refuseBodyMethod(found override.Set, method string, cause error) *verifier.Refusal {
	detail := "the body's _method field asks for a method that this server's policy does not allow here"
	if found == override.All {
		detail = "the body could hide a _method field; send a well-formed body in UTF-8, plain or with gzip"
	}

	return &verifier.Refusal{
		Status: http.StatusForbidden,
		Code:   verifier.ForbiddenDID,
		Detail: detail,
		Cause:  fmt.Errorf("a _method field in the body could mean %s: %w", method, cause),
	}
}

// verdict returns the refusal that the body has earned, if any.
func (m *methodGuard) verdict() *verifier.Refusal {
	if m == nil {
		return nil
	}

	m.mu.Lock()
	defer m.mu.Unlock()

	return m.refusal
}

func (m *methodGuard) end() {
	if m == nil {
		return
	}

	m.mu.Lock()
	defer m.mu.Unlock()

	m.scanner.End()
	m.ended = true
}

// permitted returns the level under which the rules pass a request, which is "" on an open route.
// The caller may be zero. It spends no quota.
func permitted(rules *policy.Policy, caller verifier.Caller, r *http.Request) (level string, err error) {
	if rules.Open(r) {
		return "", nil
	}

	permit, err := rules.Authorize(caller, r)

	return permit.Level, err
}
