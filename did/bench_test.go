package did_test

import (
	"testing"

	"github.com/didwba/didwba/did"
)

// BenchmarkParseDocument is what a verifier adds to the fetch of an e1 document.
func BenchmarkParseDocument(b *testing.B) {
	identity, err := did.Create(did.Template{Location: "example.com/agents/alice"})
	if err != nil {
		b.Fatal(err)
	}
	text := identity.Document.JSON()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := did.ParseDocument(text); err != nil {
			b.Fatal(err)
		}
	}
}
