package resolver_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/resolver"
)

func Example() {
	alice, local, stop := publishOnLoopback()
	defer stop()
	ctx := context.Background()

	// By default only public addresses are reached.
	_, err := resolver.New(resolver.Config{}).Resolve(ctx, alice)
	fmt.Println("blocked:", errors.Is(err, resolver.ErrBlocked))

	doc, err := resolver.New(local).Resolve(ctx, alice)
	check(err)
	fmt.Println("keys:", len(doc.Authentication()))
	// Output:
	// blocked: true
	// keys: 2
}

// publishOnLoopback serves a new DID, and returns a config that can reach it.
func publishOnLoopback() (id did.DID, config resolver.Config, stop func()) {
	cert, err := loopback.NewCertificate()
	check(err)

	server, err := cert.Serve(func(url string) (http.Handler, error) {
		identity, err := did.Create(did.Template{Location: url + "/alice"})
		check(err)
		id = identity.Document.ID()

		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(identity.Document.JSON())
		}), nil
	})
	check(err)

	return id, resolver.Config{RootCAs: cert.Pool(), AllowPrivate: []string{"localhost"}}, server.Close
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
