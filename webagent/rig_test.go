package webagent_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/verifiertest"
	"github.com/didwba/didwba/webagent"
)

const (
	origin      = "https://api.test"
	a2aPath     = "/.well-known/didwba/a2a"
	inboxPath   = "/.agent/inbox"
	actionsPath = "/.well-known/didwba/actions/"
	cardPath    = "/.well-known/agent-card.json"
)

// A rig is an agent with three callers. Staff has the level "staff", member has "member", and denied is not admitted.
type rig struct {
	*testing.T
	agent                 *webagent.Agent
	staff, member, denied *verifiertest.Agent
	log                   strings.Builder
}

func newRig(t *testing.T, actions ...webagent.Action) *rig {
	r := &rig{
		T:      t,
		staff:  verifiertest.NewAgent("staff.test"),
		member: verifiertest.NewAgent("member.test"),
		denied: verifiertest.NewAgent("denied.test"),
	}
	r.agent = testenv.Must(webagent.New(r.config(), actions...))

	return r
}

func (r *rig) config() webagent.Config {
	authorize := func(caller verifier.Caller, _ *http.Request) (verifier.Permit, error) {
		if caller.DID == r.denied.DID {
			return verifier.Permit{}, context.Canceled
		}

		return verifier.Permit{Level: strings.TrimSuffix(caller.DID.Hostname(), ".test")}, nil
	}

	return webagent.Config{
		Origin:    origin,
		Authorize: authorize,
		Resolver:  verifiertest.Agents{r.staff, r.member, r.denied},
		Levels:    []string{"staff", "member"},
		Logger:    slog.New(slog.NewTextHandler(&r.log, nil)),
	}
}

// send sends a request, signed unless caller is nil, and checks that the answer has a status and some text.
func (r *rig) send(caller *verifiertest.Agent, method, path, body string, status int, want string) *httptest.ResponseRecorder {
	r.Helper()

	request := httptest.NewRequest(method, origin+path, strings.NewReader(body))
	if caller != nil {
		request = caller.NewRequest(method, origin+path, body)
	}

	answer := httptest.NewRecorder()
	r.agent.ServeHTTP(answer, request)

	if answer.Code != status || !strings.Contains(answer.Body.String(), want) {
		r.Errorf("%s %.100s: got %d %.300s, want %d with %s", path, body, answer.Code, answer.Body, status, want)
	}

	return answer
}

// callsTo returns the body of one call for each endpoint, by path. The arguments are a JSON object.
func callsTo(id, arguments string) map[string]string {
	data := `{"skill":"` + id + `","arguments":` + arguments + `}`

	return map[string]string{
		a2aPath: `{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"message":` +
			`{"messageId":"m","role":"user","parts":[{"kind":"data","data":` + data + `}]}}}`,
		a2aPath + "?A2A-Version=1.0": `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":` +
			`{"messageId":"m","role":"ROLE_USER","parts":[{"data":` + data + `}]}}}`,
		inboxPath:        `{"action":"` + id + `","parameters":` + arguments + `}`,
		actionsPath + id: arguments,
	}
}

// returning makes an action with no arguments that returns what a function does.
func returning(id string, function func() (any, error)) webagent.Action {
	return webagent.Write(id, "", func(context.Context, struct{}) (any, error) { return function() })
}

func ran() (any, error) { return "it ran", nil }
