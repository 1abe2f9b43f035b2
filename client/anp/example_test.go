package anp_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/anp"
)

// A description leads to its interfaces, and each of their operations is an action.
func Example() {
	files := map[string]string{
		"/ad.json": `{"protocolType": "ANP", "type": "AgentDescription", "name": "Hotel",
			"interfaces": [{"protocol": "YAML", "url": "/api.yaml"}]}`,
		"/api.yaml": "openapi: 3.0.0\npaths: {/rooms: {get: {operationId: search}, post: {operationId: book}}}",
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, files[r.URL.Path])
	}))
	defer server.Close()

	c, err := client.New(client.Config{HTTP: server.Client(), Protocols: []client.Protocol{anp.Protocol{}}})
	if err != nil {
		log.Panic(err)
	}

	target, err := client.ParseTarget(server.URL + "/ad.json")
	if err != nil {
		log.Panic(err)
	}

	site, err := c.Discover(context.Background(), target)
	if err != nil {
		log.Panic(err)
	}

	for _, action := range site.Agents[0].Actions {
		fmt.Println(action.ID, action.Effect)
	}
	// Output:
	// search read
	// book write
}
