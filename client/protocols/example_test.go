package protocols_test

import (
	"fmt"

	"github.com/didwba/didwba/client/protocols"
)

func ExampleAll() {
	for _, protocol := range protocols.All() {
		fmt.Println(protocol.Name())
	}
	// Output:
	// agent-native
	// anp
	// awas
	// a2a
	// agent-json
}
