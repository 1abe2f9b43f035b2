package awas_test

import (
	"fmt"
	"log"

	"github.com/didwba/didwba/protocol/awas"
)

func ExampleReadManifest() {
	// This manifest has the spellings of another implementation.
	manifest, err := awas.ReadManifest([]byte(`{
		"appName": "Shop",
		"actions": [{"action_id": "search", "http_method": "GET", "url": "/search", "params": ["q"]}]
	}`))
	if err != nil {
		log.Fatal(err)
	}

	action := manifest.Actions[0]
	fmt.Println(manifest.Name, action.ID, action.Method, action.Endpoint, action.Parameters[0].Name)
	// Output: Shop search GET /search q
}
