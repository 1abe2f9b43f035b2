package resolver

import (
	"testing"
)

func BenchmarkCachedResolve(b *testing.B) {
	doc := document("agents.test/alice")

	network := &gate{bodies: make(chan []byte, 1)}
	network.bodies <- doc.JSON()

	r := New(Config{})
	r.transport = network
	must(r.Resolve(b.Context(), doc.ID()))

	b.ReportAllocs()
	for b.Loop() {
		must(r.Resolve(b.Context(), doc.ID()))
	}
}
