package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/anp"
	"github.com/didwba/didwba/client/awas"
	"github.com/didwba/didwba/client/protocols"
	"github.com/didwba/didwba/verifier/verifiertest"
)

// startWeatherSite serves the action "forecast", which reads, and "subscribe", which writes.
func startWeatherSite() *httptest.Server {
	mux := http.NewServeMux()

	mux.HandleFunc("/.well-known/ai-actions.json", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"name": "Weather", "actions": [
			{"id": "forecast", "method": "GET", "endpoint": "/forecast",
				"parameters": [{"name": "city", "type": "string", "required": true}]},
			{"id": "subscribe", "method": "POST", "endpoint": "/subscribe"}]}`)
	})
	mux.HandleFunc("/forecast", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "rain in ", r.FormValue("city"))
	})
	mux.HandleFunc("/subscribe", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "subscribed")
	})

	return httptest.NewServer(mux)
}

// Call an action, signed, in whichever protocol the site speaks.
func Example() {
	server := startWeatherSite()
	defer server.Close()

	ctx := context.Background()
	target := server.URL
	identity := verifiertest.NewAgent("agents.test/alice")

	sites, err := client.New(client.Config{
		Protocols:    protocols.All(),
		Signer:       identity,              // such as the result of agentd.Dial
		AllowPrivate: []string{"127.0.0.1"}, // not needed for a public site
	})
	if err != nil {
		log.Panic(err)
	}

	arguments := client.Arguments{"city": []byte(`"Oslo"`)}
	result, err := sites.Call(ctx, target, "forecast", client.Call{Arguments: arguments})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Text)
	// Output: rain in Oslo
}

// An action that writes runs only with consent.
func ExampleCall_consent() {
	server := startWeatherSite()
	defer server.Close()

	ctx := context.Background()

	sites, err := client.New(client.Config{Protocols: protocols.All(), AllowPrivate: []string{"127.0.0.1"}})
	if err != nil {
		log.Panic(err)
	}

	_, err = sites.Call(ctx, server.URL, "subscribe", client.Call{})
	fmt.Println("needs consent:", errors.Is(err, client.ErrNeedsConsent))

	approve := func(_ context.Context, consent client.Consent) error {
		fmt.Println("approved, though", consent.Reasons[0])
		return nil
	}

	result, err := sites.Call(ctx, server.URL, "subscribe", client.Call{Approve: approve})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Text)
	// Output:
	// needs consent: true
	// approved, though it writes
	// subscribed
}

// Look at a site before calling it, with an HTTP client of your own and only some protocols.
func ExampleClient_Discover() {
	server := startWeatherSite()
	defer server.Close()

	ctx := context.Background()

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
