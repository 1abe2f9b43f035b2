package webagent_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/verifiertest"
	"github.com/didwba/didwba/webagent"
)

type order struct {
	Item  string `json:"item" jsonschema:"the name of the tea"`
	Count uint8  `json:"count,omitempty"`
}

type receipt struct {
	Item     string `json:"item"`
	Customer string `json:"customer"`
}

func placeOrder(ctx context.Context, in order) (receipt, error) {
	if in.Item != "sencha" {
		return receipt{}, webagent.Refuse(http.StatusNotFound, "we sell only sencha")
	}

	caller, _ := verifier.CallerFrom(ctx)

	return receipt{Item: in.Item, Customer: caller.DID.Hostname()}, nil
}

func Example() {
	alice := verifiertest.NewAgent("alice.example")

	config := webagent.Config{Origin: "https://shop.example", Name: "Tea Shop", Authorize: verifier.AnyCaller}
	config.Resolver = alice // Only a test needs this.

	agent, err := webagent.New(config, webagent.Write("order", "Order some tea", placeOrder))
	if err != nil {
		log.Fatal(err)
	}

	// A server would now call http.ListenAndServe with the agent.
	for _, arguments := range []string{`{"item":"sencha"}`, `{"item":"coffee"}`} {
		request := alice.NewRequest("POST", "https://shop.example/.well-known/didwba/actions/order", arguments)
		answer := httptest.NewRecorder()
		agent.ServeHTTP(answer, request)

		fmt.Println(answer.Code, answer.Body)
	}

	// Output:
	// 200 {"item":"sencha","customer":"alice.example"}
	// 404 {"error":"we sell only sencha"}
}
