package a2a_test

import (
	"fmt"
	"log"

	"github.com/didwba/didwba/protocol/a2a"
)

func ExampleReadCard() {
	card := a2a.ReadCard([]byte(`{
		"name": "Greeter",
		"url": "https://greeter.example/a2a",
		"capabilities": {},
		"skills": [{"id": "greet"}]
	}`), nil)

	fmt.Println(card.Name, card.Skills[0].ID)
	fmt.Println(card.Interfaces[0].Binding, card.Interfaces[0].Version)
	fmt.Println(card.Problems[0].Message)
	// Output:
	// Greeter greet
	// JSONRPC 0.3
	// it has no protocolVersion, and is read as 0.3
}

func ExampleDialect_WriteReply() {
	message := a2a.Message{ID: "1", FromAgent: true, Parts: []a2a.Part{{Text: "Hello"}}}

	for _, dialect := range []a2a.Dialect{a2a.V1, a2a.V03} {
		written, err := dialect.WriteReply(message)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(string(written))
	}
	// Output:
	// {"message":{"messageId":"1","role":"ROLE_AGENT","parts":[{"text":"Hello"}]}}
	// {"kind":"message","messageId":"1","role":"agent","parts":[{"kind":"text","text":"Hello"}]}
}
