package agentjson_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/didwba/didwba/client/agentjson"
	agentjsonprotocol "github.com/didwba/didwba/protocol/agentjson"
)

// A site takes a message now, and answers it later.
func ExampleInbox() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			fmt.Fprint(w, `{"id": "m1", "status": "received"}`)
		} else {
			fmt.Fprint(w, `{"id": "m1", "status": "responded", "response": {"body": "From nine to five"}}`)
		}
	}))
	defer server.Close()
	ctx := context.Background()

	inbox := agentjson.Inbox{HTTP: server.Client(), URL: server.URL + "/.agent/inbox"}
	status, err := inbox.Send(ctx, agentjsonprotocol.Message{
		From:    agentjsonprotocol.Sender{Agent: "alice"},
		Subject: "When are you open?",
	})
	if err != nil {
		log.Panic(err)
	}

	status, err = inbox.Wait(ctx, status.ID)
	if err != nil {
		log.Panic(err)
	}

	fmt.Println(status.State+":", status.Response.Body)
	// Output: responded: From nine to five
}
