package verifier

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
)

const smallBudget = 4 * pieceSize

func newBudgetRig(t *testing.T) *rig {
	g := newRig(t, nil)
	g.v.bodyMemory = newBodyMemory(smallBudget)
	g.v.config.MaxBodySize = smallBudget + pieceSize
	return g
}

func (g *rig) freeMemory() int64 {
	g.v.bodyMemory.mu.Lock()
	defer g.v.bodyMemory.mu.Unlock()

	return g.v.bodyMemory.free
}

func (g *rig) wantBudget(left int64) {
	g.Helper()
	if got := g.freeMemory(); got != left {
		g.Fatalf("%d bytes of the budget are left, want %d", got, left)
	}
}

func text(size int) string { return strings.Repeat("0123456", size/7+1)[:size] }

func TestBodiesArriveWhole(t *testing.T) {
	g := newBudgetRig(t)
	for _, size := range []int{1, pieceSize - 1, pieceSize, pieceSize + 1, 2*pieceSize + 1, smallBudget} {
		for _, declared := range []int64{int64(size), -1, 0} {
			for _, wrap := range []func(io.Reader) io.Reader{iotest.HalfReader, iotest.DataErrReader} {
				g.expect(draft{body: text(size), tamper: func(r *http.Request) {
					r.ContentLength, r.Body = declared, io.NopCloser(wrap(r.Body))
				}}, 200, "")
				g.wantBudget(smallBudget)
			}
		}
	}
}

func TestEveryEndReleasesABody(t *testing.T) {
	g, large := newBudgetRig(t), draft{body: text(2 * pieceSize)}
	undeclared := func(r *http.Request) { r.ContentLength = -1 }
	g.expect(draft{body: text(2 * smallBudget), tamper: undeclared}, 413, InvalidRequest)
	g.expect(draft{body: large.body, tamper: func(r *http.Request) { r.Body = io.NopCloser(strings.NewReader("x" + large.body[1:])) }}, 401, InvalidContentDigest)
	g.wantBudget(smallBudget)

	for _, handle := range []http.HandlerFunc{
		func(http.ResponseWriter, *http.Request) { g.wantBudget(smallBudget - pieceSize) },
		func(_ http.ResponseWriter, r *http.Request) { must(io.ReadAll(r.Body)); g.wantBudget(smallBudget) },
		func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		func() {
			defer func() { _ = recover() }()
			g.v.Middleware(handle).ServeHTTP(httptest.NewRecorder(), g.request(large))
		}()
		g.wantBudget(smallBudget)
	}

	synctest.Test(t, func(t *testing.T) {
		ctx, end := context.WithCancel(t.Context())
		_, refusal := g.v.Verify(g.request(large).WithContext(ctx))
		held := smallBudget - g.freeMemory()
		end()
		synctest.Wait()
		if left := g.freeMemory(); refusal != nil || held != pieceSize || left != smallBudget {
			t.Errorf("Verify gave %v, held %d bytes, and left %d", refusal, held, left)
		}
	})
}
