package webagent_test

import (
	"context"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/a2a"
	"github.com/didwba/didwba/client/agentjson"
	"github.com/didwba/didwba/client/anp"
	"github.com/didwba/didwba/client/awas"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/verifiertest"
	"github.com/didwba/didwba/webagent"
)

func greet(ctx context.Context, in struct{ Name string }) (string, error) {
	caller, _ := verifier.CallerFrom(ctx)
	return "Hello, " + in.Name + ". You signed as " + caller.DID.String(), nil
}

func TestAClientReachesAFunctionInEveryProtocol(t *testing.T) {
	alice := verifiertest.NewAgent("example.com/alice")

	server := httptest.NewUnstartedServer(nil)
	defer server.Close()

	config := webagent.Config{Origin: "http://" + server.Listener.Addr().String(), Authorize: verifier.AnyCaller}
	config.Resolver = alice
	server.Config.Handler = testenv.Must(webagent.New(config, webagent.Read("greet", "Say hello", greet)))
	server.Start()

	caller := testenv.Must(client.New(client.Config{
		HTTP:      server.Client(),
		Calls:     alice.Client(),
		Protocols: []client.Protocol{anp.Protocol{}, a2a.Protocol{}, agentjson.Protocol{}, awas.New()},
	}))

	site := testenv.Must(caller.Discover(t.Context(), testenv.Must(client.ParseTarget(server.URL))))
	if len(site.Agents) != 4 || len(site.Problems) > 0 {
		t.Fatalf("got %d agents, and the problems %v", len(site.Agents), site.Problems)
	}

	for _, agent := range site.Agents {
		action := agent.Actions[slices.IndexFunc(agent.Actions, func(a client.Action) bool { return a.ID == "greet" })]

		// A read needs no consent.
		result, err := action.Call(t.Context(), client.Call{Arguments: client.Arguments{"Name": []byte(`"Ada 7"`)}})
		if err != nil {
			t.Errorf("%s: %v", agent.Protocol, err)
			continue
		}

		got := result.Text + string(result.Data)
		if action.Effect != client.Read || !strings.Contains(got, "Hello, Ada 7. You signed as "+alice.DID.String()) {
			t.Errorf("%s: got %s from a %s", agent.Protocol, got, action.Effect)
		}
	}
}
