package openapi_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/verifiertest"
	"github.com/didwba/didwba/webagent"
	"github.com/didwba/didwba/webagent/openapi"
)

func Example() {
	file := []byte(`
openapi: 3.1.0
info: {title: Notes}
paths:
  /notes/{id}: {get: {operationId: note}}
`)

	// The service knows nothing of agents.
	notes := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, _, _ := strings.Cut(r.Header.Get("X-Didwba-Did"), ":e1_")
		fmt.Fprint(w, r.Method, " ", r.URL.Path, " for ", caller)
	}))
	defer notes.Close()

	alice := verifiertest.NewAgent("example.com/alice")

	service, err := openapi.Load(openapi.Config{File: file, Origin: "https://api.example.com", Upstream: notes.URL})
	if err != nil {
		log.Panic(err)
	}

	config := service.AgentConfig()
	config.Authorize = verifier.AnyCaller
	config.Resolver = alice // Only a test needs this.

	agent, err := webagent.New(config, service.Actions(nil)...)
	if err != nil {
		log.Panic(err)
	}

	request := alice.NewRequest("POST", "https://api.example.com/.well-known/didwba/actions/note", `{"id":"7"}`)
	answer := httptest.NewRecorder()
	agent.ServeHTTP(answer, request)
	fmt.Println(answer.Body)

	// Output: GET /notes/7 for did:wba:example.com:alice
}
