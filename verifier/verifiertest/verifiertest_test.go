package verifiertest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/verifiertest"
)

func Example() {
	alice, bob := verifiertest.NewAgent("example.com/alice"), verifiertest.NewAgent("example.com/bob")
	v, err := verifier.New(verifier.Config{
		Origins:   []string{"https://api.example.com"},
		Authorize: verifier.AllowDIDs(alice.DID),
		Resolver:  verifiertest.Agents{alice, bob},
	})
	if err != nil {
		panic(err)
	}
	handler := v.Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusCreated)
	}))

	for _, agent := range []*verifiertest.Agent{alice, bob} {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, agent.NewRequest("POST", "https://api.example.com/orders", `{"item": "tea"}`))
		fmt.Println(agent.DID.Stable(), w.Code)
	}
	// Output:
	// did:wba:example.com:alice 201
	// did:wba:example.com:bob 403
}

func TestNewRequestTakesURLsAsTyped(t *testing.T) {
	alice := verifiertest.NewAgent("agents.test/alice")
	v, err := verifier.New(verifier.Config{Origins: []string{"https://api.test"}, Authorize: verifier.AnyCaller, Resolver: alice})
	if err != nil {
		t.Fatal(err)
	}
	for _, url := range []string{
		"https://api.test", "https://api.test?q", "https://api.test/a%2fb?q=1#top", "HTTPS://API.test/", "https://api.test:443/",
	} {
		for _, method := range []string{"", http.MethodPut} {
			if _, refusal := v.Verify(alice.NewRequest(method, url, "")); refusal != nil {
				t.Errorf("%q %s: %s", method, url, refusal.Detail)
			}
		}
	}
	stranger := verifiertest.NewAgent("agents.test/alice")
	if _, refusal := v.Verify(stranger.NewRequest("GET", "https://api.test/", "")); refusal == nil || refusal.Code != verifier.InvalidDID {
		t.Errorf("an unknown agent got %+v", refusal)
	}
}

func TestRelativeURLPanics(t *testing.T) {
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "must start with https://") {
			t.Errorf("panic: %s", got)
		}
	}()
	verifiertest.NewAgent("agents.test/alice").NewRequest("GET", "/orders", "")
}
