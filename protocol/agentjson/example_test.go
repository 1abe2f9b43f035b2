package agentjson_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/didwba/didwba/protocol/agentjson"
)

func ExampleReadDescription() {
	description := agentjson.ReadDescription([]byte(`{
		"version": 1,
		"name": "Bakery",
		"message_endpoint": "https://bakery.example/.agent/inbox",
		"actions": [{"name": "order"}],
		"response_modes": "poll"
	}`))

	fmt.Println(description.Name, description.Actions[0].Name, description.OffersPolling())
	// Output: Bakery order true
}

func ExampleStatus() {
	acknowledgement, err := json.Marshal(agentjson.Status{
		ID:         "msg_1",
		State:      agentjson.Routed,
		Action:     "order",
		ReceivedAt: "2026-01-02T09:00:00Z",
	})
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println(string(acknowledgement))
	fmt.Println(agentjson.ReadStatus(acknowledgement).Answered())
	// Output:
	// {"id":"msg_1","status":"routed","action":"order","auto_reply":null,"routed_to":null,"received_at":"2026-01-02T09:00:00Z","response":null}
	// false
}
