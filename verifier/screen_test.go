package verifier

import (
	"errors"
	"testing"

	"github.com/didwba/didwba/did"
)

func TestDIDThatNoRuleAdmitsIsNotFetched(t *testing.T) {
	other := must(did.Parse("did:wba:agents.test:bob"))

	for name, adjust := range map[string]func(*Config){
		"list":   func(c *Config) { c.Authorize = AllowDIDs(other) },
		"prefix": func(c *Config) { c.Authorize = AllowPrefix(other) },
		"own":    func(c *Config) { c.MayAdmit = func(did.DID) error { return errors.New("no") } },
	} {
		t.Run(name, func(t *testing.T) {
			issuing := newRig(t, withTokens)
			token := issuing.earnToken()

			g := newRig(t, func(g *rig, c *Config) {
				withTokens(g, c)
				g.alice = issuing.alice
				c.Resolver = resolveFunc(func(did.DID) (*did.Document, error) {
					t.Error("the document was fetched")
					return g.alice.Document, nil
				})
				adjust(c)
			})

			g.expect(draft{}, 403, ForbiddenDID)
			g.expect(draft{legacy: true}, 403, ForbiddenDID)
			g.expect(draft{tamper: bearer(token)}, 403, ForbiddenDID)
		})
	}
}

func TestOwnAuthorizerSeesOnlyAuthenticatedCallers(t *testing.T) {
	g := newRig(t, func(_ *rig, c *Config) {
		c.Authorize = authorizer(func(Caller) error {
			t.Error("the authorizer saw a forged caller")
			return nil
		})
	})

	g.expect(draft{key: must(did.GenerateKey(did.Ed25519))}, 401, InvalidSignature)
}
