package awas_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/awas"
)

// A form with attributes for agents is an action. A write is not sent without consent.
func Example() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, `<!doctype html>
			<form data-ai-action="subscribe" method="post" action="/list"><input name="email"></form>`)
	}))
	defer server.Close()

	c, err := client.New(client.Config{HTTP: server.Client(), Protocols: []client.Protocol{awas.New()}})
	if err != nil {
		log.Panic(err)
	}

	target, err := client.ParseTarget(server.URL)
	if err != nil {
		log.Panic(err)
	}

	site, err := c.Discover(context.Background(), target)
	if err != nil {
		log.Panic(err)
	}

	action := site.Agents[0].Actions[0]
	_, err = action.Call(context.Background(), client.Call{})
	fmt.Println(action.ID, action.Parameters()[0].Name, errors.Is(err, client.ErrNeedsConsent))
	// Output: subscribe email true
}
