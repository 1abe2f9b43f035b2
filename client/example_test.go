package client_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/anp"
	"github.com/didwba/didwba/client/awas"
)

// Name a site, see what it can do, and call it.
func Example() {
	mux := http.NewServeMux()
	mux.HandleFunc("/.well-known/ai-actions.json", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"name": "Weather", "actions": [{"id": "forecast", "method": "GET", "endpoint": "/forecast",
			"parameters": [{"name": "city", "type": "string", "required": true}]}]}`)
	})
	mux.HandleFunc("/forecast", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "rain in ", r.FormValue("city")) })
	server := httptest.NewServer(mux)
	defer server.Close()
	ctx := context.Background()

	// To sign the calls, set Calls to the result of signer.NewClient.
	c, err := client.New(client.Config{HTTP: server.Client(), Protocols: []client.Protocol{anp.Protocol{}, awas.New()}})
	if err != nil {
		log.Panic(err)
	}
	target, err := client.ParseTarget(server.URL)
	if err != nil {
		log.Panic(err)
	}
	site, err := c.Discover(ctx, target)
	if err != nil {
		log.Panic(err)
	}
	agent, action, err := site.Find("forecast")
	if err != nil {
		log.Panic(err)
	}
	result, err := action.Call(ctx, client.Call{Arguments: client.Arguments{"city": []byte(`"Oslo"`)}})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(agent.Protocol, action.Effect, result.Text)
	// Output: awas read rain in Oslo
}
