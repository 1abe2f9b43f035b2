package policy_test

import (
	"fmt"
	"log"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/policy"
)

func Example() {
	p, err := policy.New(policy.Config{File: []byte(`
levels:
  - {name: staff, domains: example.com}
  - {name: guest, dids: "*", quotas: {did: 10/minute}}
routes:
  - {path: /docs, open: true}
  - {path: /admin, level: staff}
`)})
	if err != nil {
		log.Fatal(err)
	}

	// Wrap a handler in this verifier's Middleware.
	_, err = verifier.New(verifier.Config{
		Origins:   []string{"https://api.example.com"},
		Authorize: p.Authorize,
		Open:      p.Open,
	})
	if err != nil {
		log.Fatal(err)
	}

	bob, err := did.Parse("did:wba:example.org:bob")
	if err != nil {
		log.Fatal(err)
	}
	for _, path := range []string{"/docs/intro", "/weather", "/docs/../admin"} {
		d := p.Explain(bob, "GET", path)
		fmt.Printf("%s: %s\n", d.Outcome, d.Reason)
	}
	// Output:
	// open: the route is open, so the request is not authenticated
	// allow: the DID has the level guest, and the request needs none higher
	// deny: the route /admin (line 7) needs the level staff, and the DID has guest
}
