package verifier

import (
	"encoding/json"
	"testing"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv/didsite"
	"github.com/didwba/didwba/resolver"
)

func TestCurrentDIDCostsNoWalk(t *testing.T) {
	site := didsite.New(t)
	r := resolver.New(resolver.Config{RootCAs: site.Cert.Pool(), AllowPrivate: []string{"localhost"}})
	g := newRig(t, func(_ *rig, c *Config) { c.Resolver = r })
	expect := func(caller *did.Identity, current did.DID, fetches int32) {
		t.Helper()
		site.Fetches.Store(0)
		g.alice = caller
		var body supersededBody
		if err := json.Unmarshal(g.expect(draft{}, 409, DIDSuperseded).Body.Bytes(), &body); err != nil || body.Current != current || site.Fetches.Load() != fetches {
			t.Errorf("got %+v (%v) after %d fetches, want %s after %d", body, err, site.Fetches.Load(), current, fetches)
		}
	}
	first := site.Create("alice")
	second := site.Rotate(first, first.Binding)
	third := site.Rotate(second, second.Binding)
	expect(first, second.Document.ID(), 1)
	expect(second, third.Document.ID(), 1)
	expect(first, third.Document.ID(), 0)

	bob := site.Create("bob")
	site.Supersede(bob, third.Document.ID(), bob.Binding)
	expect(bob, did.DID{}, 1) // this server does not repeat a claim to another path
}
