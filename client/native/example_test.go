package native_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/native"
	nativeprotocol "github.com/didwba/didwba/protocol/native"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/testvectors/shop"
	"github.com/didwba/didwba/verifier/verifiertest"
)

// See the effect first, then act once.
func Example() {
	alice := verifiertest.NewAgent("example.com/alice")
	server := httptest.NewUnstartedServer(nil)
	server.Config.Handler = new(shop.Shop).Handler("http://"+server.Listener.Addr().String(), alice)
	server.Start()
	defer server.Close()
	ctx := context.Background()

	site, err := native.Open(ctx, alice.Client(), server.URL)
	if err != nil {
		log.Panic(err)
	}

	preview, err := site.Preview(ctx, "cart.add", client.Arguments{"quantity": []byte("2")})
	if err != nil {
		log.Panic(err)
	}

	// Committing a preview again changes nothing more.
	for range 2 {
		receipt, err := site.Commit(ctx, preview)
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(receipt.Action, receipt.Status, "replayed:", receipt.Replayed)
	}

	// Output:
	// cart.add committed replayed: false
	// cart.add committed replayed: true
}

// Show the effect of a preview, and commit it once it is approved.
func ExampleSite_Commit() {
	server := httptest.NewServer(checkoutSite())
	defer server.Close()
	ctx := context.Background()
	s := verifiertest.NewAgent("example.com/alice")

	site, err := native.Open(ctx, signer.NewClient(s), server.URL)
	if err != nil {
		log.Panic(err)
	}

	preview, err := site.Preview(ctx, "checkout.place", client.Arguments{"shipping_address": json.RawMessage(`"1 Quay Street"`)})
	if err != nil {
		log.Panic(err)
	}

	// Show preview.Effect and get approval: Commit confirms.
	fmt.Println(preview.Effect.Summary)

	receipt, err := site.Commit(ctx, preview)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(receipt.ID, receipt.Status)

	// Output:
	// charges 50.00
	// receipt:1 committed
}

// checkoutSite is a site with one action, whose answers are always the same.
func checkoutSite() http.Handler {
	mux := http.NewServeMux()
	answer := func(pattern string, message any) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			if err := json.NewEncoder(w).Encode(message); err != nil {
				log.Print(err)
			}
		})
	}

	answer("GET "+nativeprotocol.ManifestPath, nativeprotocol.Manifest{
		Header:    nativeprotocol.Header{Protocol: nativeprotocol.ProtocolID, Version: nativeprotocol.Version},
		Endpoints: &nativeprotocol.Endpoints{Actions: "/actions", Commits: "/commits"},
	})
	answer("POST /actions/checkout.place/preview", nativeprotocol.Preview{
		ID:                   "preview:1",
		Action:               "checkout.place",
		RequiresConfirmation: true,
		Effect:               nativeprotocol.Effect{Summary: "charges 50.00"},
	})
	answer("POST /commits", nativeprotocol.Receipt{
		ID:        "receipt:1",
		Status:    nativeprotocol.StatusCommitted,
		PreviewID: "preview:1",
	})

	return mux
}
