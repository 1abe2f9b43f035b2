package a2a_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/didwba/didwba/client/a2a"
	a2aprotocol "github.com/didwba/didwba/protocol/a2a"
)

func Example() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprintf(w, `{"name": "Greeter", "capabilities": {}, "skills": [],
				"supportedInterfaces": [{"url": "http://%s", "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0"}]}`, r.Host)
		} else {
			fmt.Fprint(w, `{"message": {"messageId": "1", "role": "ROLE_AGENT", "parts": [{"text": "Hello to you too"}]}}`)
		}
	}))
	defer server.Close()
	ctx := context.Background()

	card, err := a2a.FetchCard(ctx, server.Client(), server.URL+"/.well-known/agent-card.json")
	if err != nil {
		log.Panic(err)
	}

	agent, err := a2a.NewClient(server.Client(), card)
	if err != nil {
		log.Panic(err)
	}

	answer, err := agent.Send(ctx, a2aprotocol.Message{Parts: []a2aprotocol.Part{{Text: "Hello"}}})
	if err != nil {
		log.Panic(err)
	}

	// An agent that needs more time answers with answer.Task instead: see Client.Wait.
	fmt.Println(card.Name+":", answer.Message.Parts[0].Text)
	// Output: Greeter: Hello to you too
}
