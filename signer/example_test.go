package signer_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/signer"
)

// A client that signs with a key in hand. To keep the key out of the process,
// get the signer from agentd.Dial instead.
func ExampleNewClient() {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		covered, _, _ := strings.Cut(r.Header.Get("Signature-Input"), ";")
		fmt.Println(covered)
	}))
	defer server.Close()

	alice, err := did.Create(did.Template{Location: "example.com/alice"})
	if err != nil {
		panic(err)
	}

	aliceSigner, err := signer.New(alice.Request)
	if err != nil {
		panic(err)
	}

	client := signer.NewClient(aliceSigner)

	resp, err := client.Post(server.URL+"/orders", "application/json", strings.NewReader(`{"item": "tea"}`))
	if err != nil {
		panic(err)
	}
	defer resp.Body.Close()
	// Output: sig1=("@method" "@target-uri" "@authority" "content-digest")
}
