package native_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/didwba/didwba/protocol/native"
)

// Read a preview, and write the request that commits it.
func Example() {
	answer := `{"preview_id": "p1", "requires_confirmation": true, "effect": {"summary": "charges 50.00"}}`

	var preview native.Preview
	if err := json.Unmarshal([]byte(answer), &preview); err != nil {
		log.Panic(err)
	}
	fmt.Println(preview.Effect.Summary)

	body, err := json.Marshal(native.CommitRequest{PreviewID: preview.ID, Confirmation: true})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(string(body))

	// Output:
	// charges 50.00
	// {"preview_id":"p1","confirmation":true}
}
