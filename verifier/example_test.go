package verifier_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/verifiertest"
)

// A server that greets its callers by their DIDs.
func Example() {
	alice := verifiertest.NewAgent("example.com/alice")
	server := httptest.NewUnstartedServer(nil)
	defer server.Close()

	v, err := verifier.New(verifier.Config{
		Origins:   []string{"http://" + server.Listener.Addr().String()},
		Authorize: verifier.AnyCaller,
		Resolver:  alice, // leave out to fetch callers' documents from the web
	})
	if err != nil {
		log.Print(err)
		return
	}
	server.Config.Handler = v.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, _ := verifier.CallerFrom(r.Context())
		fmt.Fprint(w, "hello, ", caller.DID.Stable())
	}))
	server.Start()

	resp, err := alice.Client().Get(server.URL)
	if err != nil {
		log.Print(err)
		return
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	fmt.Println(string(body))
	// Output: hello, did:wba:example.com:alice
}
