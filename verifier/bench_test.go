package verifier

import (
	"crypto/ed25519"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// BenchmarkMiddleware admits distinct POSTs of 1 KiB from a known caller.
func BenchmarkMiddleware(b *testing.B) {
	g, w, body := newRig(b, nil), httptest.NewRecorder(), strings.Repeat("x", 1<<10)
	handler := g.v.Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	var batch []*http.Request
	b.ReportAllocs()
	for b.Loop() {
		if len(batch) == 0 {
			b.StopTimer()
			for range 256 {
				batch = append(batch, g.request(draft{body: body}))
			}
			b.StartTimer()
		}
		handler.ServeHTTP(w, batch[0])
		batch = batch[1:]
	}
	if w.Code != http.StatusOK {
		b.Fatal(g.log.String())
	}
}

// BenchmarkBareVerify is the floor, on a message as long as a signature base.
func BenchmarkBareVerify(b *testing.B) {
	key, message := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), make([]byte, 400)
	public, signature := key.Public().(ed25519.PublicKey), ed25519.Sign(key, message)
	b.ReportAllocs()
	for b.Loop() {
		if !ed25519.Verify(public, message, signature) {
			b.Fatal("bad signature")
		}
	}
}
