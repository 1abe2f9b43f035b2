package native_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/testvectors/shop"
	"github.com/didwba/didwba/verifier/verifiertest"
)

// See the effect first, then act once.
func Example() {
	alice, server := verifiertest.NewAgent("example.com/alice"), httptest.NewUnstartedServer(nil)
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
	for range 2 { // a preview that is committed again changes nothing more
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
