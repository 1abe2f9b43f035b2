package gateway

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/upstream"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/redisstore"
	"github.com/didwba/didwba/verifier/verifiertest"
	"github.com/didwba/didwba/webagent"
	"github.com/didwba/didwba/webagent/openapi"
)

const (
	a2aPath, inboxPath = "/.well-known/didwba/a2a", "/.agent/inbox"

	testAPI = `openapi: 3.1.0
info: {title: "<script>alert(1)</script>", description: "See UPSTREAM/docs"}
paths:
  /items/{id}:
    post:
      operationId: put
      summary: "</dd><img src=x>"
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - {name: q, in: query, schema: {type: string}}
        - {name: X-Note, in: header, schema: {type: string}}
      requestBody: {content: {application/json: {schema: {properties: {text: {type: string}, n: {type: integer}}}}}}
  /open/news: {get: {operationId: news}}
  /do/{status}: {get: {operationId: fail, parameters: [{name: status, in: path, required: true, schema: {type: integer}}]}}
`
)

// An agentSetup is what a test may change about the rig's WebAgent.
type agentSetup struct {
	openapi.Config
	results webagent.ResultStore
}

func withAgent(edit func(*agentSetup)) func(*rig, *Config) {
	return func(r *rig, c *Config) {
		r.routes.HandleFunc("/do/{status}", func(w http.ResponseWriter, req *http.Request) {
			http.Error(w, `{"why":"asked"}`, testenv.Must(decode[int](req.PathValue("status"))))
		})
		saved := strings.NewReplacer("UPSTREAM", c.Upstream.Origin().String(), "\n", "\r\n")
		setup := agentSetup{Config: openapi.Config{
			File:     []byte("\r\n" + saved.Replace(testAPI)),
			Origin:   r.origin,
			Upstream: c.Upstream.Origin().String(),
		}}
		if edit != nil {
			edit(&setup)
		}
		c.Agent = &AgentConfig{Service: testenv.Must(openapi.Load(setup.Config)), Results: setup.results}
	}
}

func decode[T any](text string) (v T, err error) {
	err = json.Unmarshal([]byte(text), &v)
	return v, err
}

func signedRequest(agent *verifiertest.Agent, method, path, body string) *http.Request {
	request := httptest.NewRequest(method, "https://api.test"+path, strings.NewReader(body))
	if agent != nil {
		signing := signer.Request{Method: method, URL: "https://api.test" + path, BodyDigest: signer.Digest([]byte(body))}
		maps.Copy(request.Header, testenv.Must(agent.Sign(request.Context(), signing)).Header)
	}
	return request
}

// call sends a request, with any headers as name and value.
func (r *rig) call(agent *verifiertest.Agent, method, path, body string, status int, want string, headers ...string) string {
	r.Helper()
	request, answer := signedRequest(agent, method, path, body), httptest.NewRecorder()
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	r.gateway.ServeHTTP(answer, request)
	if answer.Code != status || !strings.Contains(answer.Body.String(), want) {
		r.Errorf("%s %s: got %d %s, want %d with %s", path, body, answer.Code, answer.Body, status, want)
	}
	return answer.Body.String()
}

// callsTo returns the path and body of one call in each protocol that has an endpoint.
func callsTo(id, arguments string) map[string]string {
	data := strings.TrimSuffix(`{"skill":"`+id+`",`+arguments, ",") + "}"
	return map[string]string{
		a2aPath:                             `{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"message":{"messageId":"m","role":"user","parts":[{"kind":"data","data":` + data + `}]}}}`,
		a2aPath + "?A2A-Version=1.0":        `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"data":` + data + `}]}}}`,
		inboxPath:                           `{"from":{"agent":"x"},"action":"` + id + `","parameters":{` + arguments + `}}`,
		"/.well-known/didwba/actions/" + id: "{" + arguments + "}",
	}
}

func TestArgumentsStayData(t *testing.T) {
	r := newRig(t, withAgent(nil))
	for path, body := range callsTo("put", `"id":"a/b?c#d\n","q":"&x=<1>\r\n","text":"</b>\n"`) {
		r.call(r.staff, "POST", path, body, 200, "", "X-Didwba-Did", "did:wba:bank.test", "X-Http-Method-Override", "DELETE")
		got := <-r.arrivals
		if got.RequestURI != "/items/a%2Fb%3Fc%23d%0A?q=%26x%3D%3C1%3E%0D%0A" || got.body != `{"text":"</b>\n"}` || got.Host != "api.test" ||
			!slices.Equal(got.Header[headerDID], []string{r.staff.DID.String()}) || got.Header["X-Http-Method-Override"] != nil {
			t.Errorf("%s: got %s %q with %v", path, got.RequestURI, got.body, got.Header)
		}
	}
	for _, arguments := range []string{`"id":""`, `"id":".."`, `"id":"a/../../open"`, `"id":"1","X-Note":"a\r\nX-Didwba-Did: b"`, `"id":"1","n":"x"`, `"id":"1","other":1`, ``} {
		for path, body := range callsTo("put", arguments) {
			if strings.HasPrefix(path, a2aPath) {
				r.call(r.staff, "POST", path, body, 200, `"code":-32602`)
			} else {
				r.call(r.staff, "POST", path, body, 400, `"error"`)
			}
		}
	}
	if len(r.arrivals) > 0 {
		t.Errorf("the service got %s", (<-r.arrivals).RequestURI)
	}
}

func TestEndpointsMeetThePolicyOfTheirRoute(t *testing.T) {
	r := newRig(t, withAgent(nil))
	for path, body := range callsTo("put", `"id":"1"`) {
		r.call(nil, "POST", path, body, 401, "not signed")
		r.call(nil, "POST", path, "{", 401, "not signed")
		r.call(r.denied, "POST", path, body, 403, "forbidden_did")
	}
	if len(r.arrivals) > 0 {
		t.Fatalf("the service got %s", (<-r.arrivals).RequestURI)
	}
	for path, body := range callsTo("news", "") {
		r.call(nil, "POST", path, body, 200, "")
		if (<-r.arrivals).Header[headerDID] != nil {
			t.Errorf("%s: an open route got a caller", path)
		}
	}
	// The guest's quota is one request, which a poll does not spend.
	message := callsTo("put", `"id":"1"`)[inboxPath]
	id := testenv.Must(decode[struct{ ID string }](r.call(r.guest, "POST", inboxPath, message, 200, `"status":"routed"`))).ID
	r.call(r.guest, "GET", inboxPath+"/"+id, "", 200, `"status":"responded"`)
	r.call(r.staff, "GET", inboxPath+"/"+id, "", 404, "no such message")
	r.call(nil, "GET", inboxPath+"/"+id, "", 401, "not signed")
	r.call(r.guest, "POST", inboxPath, message, 429, "quota_exceeded")
}

func TestFaultsComeInEachProtocolsForm(t *testing.T) {
	r := newRig(t, withAgent(func(c *agentSetup) { c.FreeForm = "put" }))
	r.call(r.staff, "POST", a2aPath, callsTo("fail", `"status":500`)[a2aPath], 200, `"code":-32603,"message":"the service answered HTTP 500: {\"why\":\"asked\"}","data":{"status":500,`)
	r.call(r.staff, "POST", inboxPath, callsTo("fail", `"status":500`)[inboxPath], 502, `"status":"failed"`)
	r.call(r.staff, "POST", inboxPath, callsTo("fail", `"status":404`)[inboxPath], 400, `{"error":"the service answered HTTP 404`)
	r.call(r.staff, "POST", "/.well-known/didwba/actions/fail", `{"status":404}`, 404, `{"why":"asked"}`)
	r.call(r.staff, "POST", inboxPath, `{"action":"nope"}`, 400, `"available_actions":["put","news","fail"]`)
	r.call(r.staff, "POST", a2aPath, `{"jsonrpc":"2.0","id":"x","method":"SendMessage"}`, 200, `"id":"x","error":{"code":-32601`)
	r.call(r.staff, "POST", a2aPath, `{"jsonrpc":"2.0","id":1,"method":"GetTask"}`, 200, `-32001`, "A2A-Version", "1.0")
	r.call(r.staff, "POST", a2aPath, `{"jsonrpc":"2.0","id":1,"method":"GetTask"}`, 200, `-32009`, "A2A-Version", "2.0")
	r.call(r.staff, "POST", a2aPath, strings.Repeat("[", 500), 200, `-32700`)
	r.call(r.staff, "POST", inboxPath, `{"subject":"hi"}`, 200, `"action":"put"`)
	if (<-r.arrivals).RequestURI != "/items/hi" {
		t.Error("the words did not reach their operation")
	}
}

func TestPagesArePublicAndPlain(t *testing.T) {
	r := newRig(t, withService(http.NotFoundHandler()), withAgent(nil))
	for _, path := range []string{"/", "/llms.txt", "/.well-known/didwba/ad.json", "/.well-known/didwba/openapi.json", "/.well-known/agent-card.json", "/.well-known/agent.json", "/.well-known/ai-actions.json"} {
		if text := r.call(nil, "GET", path, "", 200, "See https://api.test/docs"); strings.Contains(text, "127.0.0.1") || strings.Contains(text, "conformanceLevel") {
			t.Errorf("%s: %s", path, text)
		}
	}
	if home := r.call(nil, "GET", "/", "", 200, "&lt;img src=x&gt;"); regexp.MustCompile(`<script|<img`).MatchString(home) {
		t.Error(home)
	}
	r.call(nil, "GET", "/.well-known/other", "", 404, "")
}

func TestSignedCallersReachTheServicesHomePage(t *testing.T) {
	r := newRig(t, withAgent(nil))
	r.call(r.staff, "GET", "/", "", 200, "")

	var callers []string
	for len(r.arrivals) > 0 {
		callers = append(callers, (<-r.arrivals).Header[headerDID]...)
	}
	r.equal("the callers", strings.Join(callers, " "), r.staff.DID.String())
}

func TestMessagesAndAnswersAreBounded(t *testing.T) {
	r := newRig(t, withAgent(nil))
	r.routes.HandleFunc("/do/200", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 8<<20+1)) })
	r.call(nil, "POST", inboxPath, strings.Repeat(" ", 64<<10+1), 401, "")
	r.call(r.staff, "POST", inboxPath, strings.Repeat(" ", 10<<20+1), 413, "")
	r.call(r.staff, "POST", a2aPath, callsTo("fail", `"status":200`)[a2aPath], 200, "larger than 8 MiB")
}

func TestResultsOutlastAReload(t *testing.T) {
	r := newRig(t, withAgent(nil))
	answer := r.call(r.staff, "POST", inboxPath, callsTo("news", "")[inboxPath], 200, "")
	id := testenv.Must(decode[struct{ ID string }](answer)).ID

	testenv.Check(r.gateway.Reload())
	r.call(r.staff, "GET", inboxPath+"/"+id, "", 200, `"responded"`)
}

func TestAPolicyTakesEffectWithItsDescriptions(t *testing.T) {
	r := newRig(t, withAgent(nil))
	before := r.gateway.policy.Load()

	// The signed copies are read while the new descriptions are prepared.
	r.gateway.config.Agent.ReadSigned = func(string) ([]byte, error) {
		if r.gateway.policy.Load() != before {
			t.Error("the new policy is in force with the old descriptions")
		}
		return nil, nil
	}

	testenv.Check(r.gateway.Reload())
	if r.gateway.policy.Load() == before {
		t.Error("the policy was not replaced")
	}
}

func TestAnOperationIDOfDotsIsServed(t *testing.T) {
	r := newRig(t, withAgent(func(c *agentSetup) {
		c.File = []byte("openapi: 3.1.0\npaths: {/items/1: {get: {operationId: '..'}}}")
	}))

	r.call(r.staff, "POST", inboxPath, `{"action":".."}`, 200, `"routed"`)
}

func TestTheLogNamesTheRouteThatACallReached(t *testing.T) {
	r := newRig(t, withAgent(nil), withRules(testPolicy+"  - {path: /items, level: staff}\n"))
	message := callsTo("put", `"id":"1"`)[inboxPath]

	r.call(r.staff, "POST", inboxPath, message, 200, "")
	r.contains(r.logLine(), "decision=allowed status=200 method=POST path=/items/1")

	r.call(r.guest, "POST", inboxPath, message, 403, "does not allow")
	r.contains(r.logLine(), "decision=refused status=403 method=POST path=/items/1", "needs the level staff")

	r.call(nil, "POST", inboxPath, message, 401, "not signed")
	r.contains(r.logLine(), "decision=refused status=401 method=POST path=/items/1")

	// A stranger learns nothing from wrong arguments, even on an open route.
	r.call(nil, "POST", inboxPath, callsTo("news", `"other":1`)[inboxPath], 401, "not signed")
}

func TestFleetSharesResults(t *testing.T) {
	store := testenv.Must(redisstore.New(t.Context(), redisstore.Config{URL: testenv.Redis(t).URL}))
	defer store.Close()
	agent := withAgent(func(c *agentSetup) { c.results = store })
	r := newRig(t, agent)
	id := testenv.Must(decode[struct{ ID string }](r.call(r.staff, "POST", inboxPath, callsTo("news", "")[inboxPath], 200, ""))).ID
	r.gateway = testenv.Must(New(t.Context(), r.gateway.config)) // another replica, with none of the first's memory
	r.call(r.staff, "GET", inboxPath+"/"+id, "", 200, `"responded"`)
	r.call(r.guest, "GET", inboxPath+"/"+id, "", 404, "")
}

// Each round sends one signed call by each way over loopback, in turn.
func BenchmarkEndpointsAgainstDirect(b *testing.B) {
	agent := verifiertest.NewAgent("staff.test/a")
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"id":"1","text":"hello","n":1}`) }))
	defer service.Close()
	gateway := httptest.NewServer(testenv.Must(New(b.Context(), Config{
		Verifier: verifier.Config{Origins: []string{"https://api.test"}, Resolver: agent, Logger: slog.New(slog.NewTextHandler(io.Discard, nil))},
		Policy:   PolicySource{Allow: []string{"*"}}, Upstream: testenv.Must(upstream.Parse(service.URL)),
		Agent: &AgentConfig{Service: testenv.Must(openapi.Load(openapi.Config{
			File: []byte(testAPI), Origin: "https://api.test", Upstream: service.URL,
		}))},
	})))
	defer gateway.Close()
	calls, spent := callsTo("put", `"id":"1","text":"hello","n":1`), map[string]time.Duration{}
	calls["/items/1"] = `{"n":1,"text":"hello"}`
	for b.Loop() {
		for _, path := range []string{"/items/1", a2aPath, inboxPath} {
			request := testenv.Must(http.NewRequest(http.MethodPost, gateway.URL+path, strings.NewReader(calls[path])))
			request.Host, request.Header = "api.test", signedRequest(agent, "POST", path, calls[path]).Header
			start := time.Now()
			resp := testenv.Must(gateway.Client().Do(request))
			if body := testenv.Must(io.ReadAll(resp.Body)); !strings.Contains(string(body), "hello") {
				b.Fatalf("%s: %s", path, body)
			}
			resp.Body.Close()
			spent[path] += time.Since(start)
		}
	}
	b.ReportMetric(float64(spent["/items/1"])/float64(spent[a2aPath]), "a2a/direct")
	b.ReportMetric(float64(spent["/items/1"])/float64(spent[inboxPath]), "inbox/direct")
}
