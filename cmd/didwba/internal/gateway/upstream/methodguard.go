package upstream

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

// readAhead is how much of an unsigned body is checked before the service hears of the request.
const readAhead = 64 << 10

var errForbiddenMethod = errors.New("the body asks for a method that the policy forbids")

// A MethodGuard wraps the body of a POST. Some frameworks let a _method field in the body replace the request's
// method, which could reach a route that the caller may not use.
//
// The guard scans what is read through it, and holds none of it. The verifier reads a signed body whole, so that body
// is checked before it is passed on. Any other body streams: a read fails in place of delivering the end of a
// forbidden method's name, and the service sees the request break off.
//
// A nil guard stands for a request that needs none, and refuses nothing.
type MethodGuard struct {
	io.ReadCloser
	rules *policy.Policy

	// mu guards the fields below, since the transport reads in a goroutine of its own.
	mu      sync.Mutex
	scanner *override.Scanner
	// unread is how much of the body is still to come. It is negative if the length is unknown.
	unread int64
	// admitted and caller are set by Enforce.
	admitted *http.Request
	caller   verifier.Caller
	// checked holds the methods that the policy has already allowed.
	checked override.Set
	refusal *verifier.Refusal
	ended   bool
}

// NeedsMethodGuard reports whether a _method field in a request's body could reach another route.
func NeedsMethodGuard(r *http.Request, rules *policy.Policy) bool {
	scanner := newScanner(r, rules)
	if scanner == nil {
		return false
	}
	scanner.End()

	return true
}

// newScanner returns a scanner for a request's body, or nil if nothing in the body could reach another route.
func newScanner(r *http.Request, rules *policy.Policy) *override.Scanner {
	if !strings.EqualFold(r.Method, http.MethodPost) || !rules.MethodMatters(r) {
		return nil
	}

	return override.NewScanner(r.Header)
}

// GuardMethod returns the request with a guard as its body, if it needs one. Call [MethodGuard.Enforce] once the
// request is admitted, and [MethodGuard.End] when it is over.
func GuardMethod(r *http.Request, rules *policy.Policy) (*http.Request, *MethodGuard) {
	if r.Body == nil || r.Body == http.NoBody {
		return r, nil
	}

	scanner := newScanner(r, rules)
	if scanner == nil {
		return r, nil
	}

	guard := &MethodGuard{ReadCloser: r.Body, rules: rules, scanner: scanner, unread: r.ContentLength}

	guarded := r.WithContext(r.Context())
	guarded.Body = guard
	guarded.GetBody = nil // A copy of the body would bypass the guard.

	return guarded, guard
}

// Enforce checks the part of an admitted request's body that has been read, and from then on each read.
func (g *MethodGuard) Enforce(admitted *http.Request, caller verifier.Caller) *verifier.Refusal {
	if g == nil {
		return nil
	}

	g.mu.Lock()
	g.admitted = admitted
	g.caller = caller
	g.checkNewMethods()
	wholeBodySeen := g.ended
	g.mu.Unlock()

	if wholeBodySeen {
		return g.Refusal()
	}

	start, err := io.ReadAll(io.LimitReader(g, readAhead))
	if err != nil && !errors.Is(err, errForbiddenMethod) {
		refusal := BadRequest("the body could not be read")
		refusal.Cause = err

		return refusal
	}

	admitted.Body = readCloser{Reader: io.MultiReader(bytes.NewReader(start), g), Closer: g}

	return g.Refusal()
}

type readCloser struct {
	io.Reader
	io.Closer
}

// Read scans what it reads, and fails once the body has asked for a forbidden method.
func (g *MethodGuard) Read(buffer []byte) (int, error) {
	count, err := g.ReadCloser.Read(buffer)

	g.mu.Lock()
	defer g.mu.Unlock()

	// Once the handler has returned nothing is scanned, so nothing may pass.
	if g.ended && count > 0 {
		return 0, http.ErrBodyReadAfterClose
	}

	g.scanner.Scan(buffer[:count])
	g.unread -= int64(count)

	// The last byte completes the request for the service, so the decision cannot wait for io.EOF.
	readLastByte := count > 0 && g.unread == 0
	if err == io.EOF || readLastByte {
		g.scanner.End()
		g.ended = true
	}

	g.checkNewMethods()
	if g.refusal != nil {
		return 0, errForbiddenMethod
	}

	return count, err
}

// checkNewMethods asks the policy about each method that the scanner has newly found. The caller holds the lock.
func (g *MethodGuard) checkNewMethods() {
	if g.admitted == nil || g.refusal != nil {
		return
	}

	found := g.scanner.Found()
	unchecked := found &^ g.checked

	for method := range unchecked.Methods() {
		overridden := g.admitted.WithContext(g.admitted.Context())
		overridden.Method = method

		if _, err := Permitted(g.rules, g.caller, overridden); err != nil {
			g.refusal = refuseMethod(found, method, err)
			return
		}
	}

	g.checked = found
}

func refuseMethod(found override.Set, method string, cause error) *verifier.Refusal {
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

// Refusal returns why the body was refused, or nil if it has not been so far.
func (g *MethodGuard) Refusal() *verifier.Refusal {
	if g == nil {
		return nil
	}

	g.mu.Lock()
	defer g.mu.Unlock()

	return g.refusal
}

// End stops the scanner. No more of the body can be read afterwards.
func (g *MethodGuard) End() {
	if g == nil {
		return
	}

	g.mu.Lock()
	defer g.mu.Unlock()

	g.scanner.End()
	g.ended = true
}

// Permitted returns the level under which the rules pass a request, which is "" on an open route. The caller may be
// zero. It spends no quota.
func Permitted(rules *policy.Policy, caller verifier.Caller, r *http.Request) (level string, err error) {
	if rules.Open(r) {
		return "", nil
	}

	permit, err := rules.Authorize(caller, r)

	return permit.Level, err
}
