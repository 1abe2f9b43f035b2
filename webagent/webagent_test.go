package webagent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/verifier/verifiertest"
	"github.com/didwba/didwba/webagent"
)

func listingPaths() []string {
	return []string{
		"/", "/llms.txt", cardPath, "/.well-known/agent.json", "/.well-known/ai-actions.json",
		"/.well-known/didwba/openapi.json",
	}
}

func TestCallsNeedAnAdmittedCaller(t *testing.T) {
	r := newRig(t, returning("act", ran))

	for path, body := range callsTo("act", "{}") {
		r.send(r.member, "POST", path, body, 200, "it ran")
		r.send(r.denied, "POST", path, body, 403, "forbidden_did")

		answer := r.send(nil, "POST", path, body, 401, "not signed")
		if !strings.HasPrefix(answer.Header().Get("WWW-Authenticate"), "DIDWba") {
			t.Errorf("%s: no challenge in %v", path, answer.Header())
		}
	}

	for _, path := range listingPaths() {
		r.send(nil, "GET", path, "", 200, "act")
	}

	r.send(nil, "GET", "/.well-known/other", "", 404, "")
	r.send(nil, "GET", "/other", "", 401, "")
	r.send(r.member, "GET", "/other", "", 404, "")
}

func TestAVerifiersOpenRouteOpensNoAction(t *testing.T) {
	open := testenv.Must(verifier.New(verifier.Config{
		Origins:   []string{origin},
		Authorize: verifier.AnyCaller,
		Open:      func(*http.Request) bool { return true },
	}))

	r := &rig{T: t}
	r.agent = testenv.Must(webagent.New(webagent.Config{Origin: origin, Verifier: open}, returning("act", ran)))
	r.send(nil, "POST", actionsPath+"act", "{}", 403, "needs an authenticated caller")
}

func TestAnActionIsAWriteUnlessDeclaredReadOnly(t *testing.T) {
	r := newRig(t, webagent.Write("order", "", placeOrder), webagent.Read("quote", "", placeOrder))

	r.send(nil, "GET", "/llms.txt", "", 200, `"order" (write)`)
	r.send(nil, "GET", "/llms.txt", "", 200, `"quote" (read)`)

	r.send(r.member, "GET", actionsPath+"order?item=sencha", "", 405, "takes POST")
	r.send(r.member, "GET", actionsPath+"quote?item=sencha&count=2", "", 200, "member.test")
	r.send(nil, "GET", actionsPath+"quote?item=sencha", "", 401, "")

	for _, query := range []string{"", "item=sencha&count=x", "item=a&item=sencha", "item=sencha&other=1", "item=%zz"} {
		r.send(r.member, "GET", actionsPath+"quote?"+query, "", 400, `"error"`)
	}
}

func TestArgumentsAreChecked(t *testing.T) {
	type input struct {
		Count int
		Owner *did.DID               `json:",omitempty"`
		Note  struct{ Short string } `json:",omitzero"`
	}

	var got []input
	action := webagent.Write("act", "", func(_ context.Context, in input) (int, error) {
		got = append(got, in)
		return in.Count, nil
	})
	r := newRig(t, action)

	for _, arguments := range []string{
		`{}`, `{"Count":"1"}`, `{"Count":1,"count":2}`, `{"Count":1e30}`, `{"Count":1,"Owner":"nobody"}`,
	} {
		for path, body := range callsTo("act", arguments) {
			if strings.HasPrefix(path, a2aPath) {
				r.send(r.member, "POST", path, body, 200, `"code":-32602`)
			} else {
				r.send(r.member, "POST", path, body, 400, `"error"`)
			}
		}
	}

	r.send(r.member, "POST", actionsPath+"act", strings.Repeat(" ", 10<<20+1), 413, "")
	r.send(r.member, "POST", actionsPath+"act", strings.Repeat("[", 500), 400, "nested deeper")

	if len(got) > 0 {
		t.Errorf("the action got %+v", got)
	}

	r.send(r.member, "POST", actionsPath+"act", `{"Count":9007199254740993,"Owner":"did:wba:a.test"}`, 200, "9007199254740993")
}

func TestARepeatedMemberCannotDodgeTheSchema(t *testing.T) {
	type input struct {
		Outer struct{ Inner struct{ Size int } }
	}

	action := webagent.Write("act", "", func(_ context.Context, in input) (int, error) { return in.Outer.Inner.Size, nil })
	action.InputSchema = json.RawMessage(`{"type": "object", "properties": {"Outer": {"properties": {"Inner":
		{"properties": {"Size": {"maximum": 5}}}}}}}`)

	r := newRig(t, action)
	r.send(r.member, "POST", actionsPath+"act", `{"Outer":{"Inner":{"Size":9}}}`, 400, "maximum")
	r.send(r.member, "POST", actionsPath+"act", `{"Outer":{"Inner":{"Size":9},"Inner":{}}}`, 200, "0")
}

func TestAnotherCaseCannotDodgeTheSchema(t *testing.T) {
	type line struct {
		Size int `json:"size"`
	}
	type input struct {
		Size  int             `json:"size"`
		Lines []*line         `json:"lines"`
		Named map[string]line `json:"named"`
	}

	action := webagent.Write("act", "", func(_ context.Context, in input) (input, error) { return in, nil })
	action.InputSchema = json.RawMessage(`{"type": "object", "properties": {"size": {"maximum": 5}}}`)
	r := newRig(t, action)

	for _, arguments := range []string{
		`{"SIZE":9}`, `{"size":1,"ſize":9}`, `{"lines":[{"Size":9}]}`, `{"named":{"a":{"Size":9}}}`,
	} {
		r.send(r.member, "POST", actionsPath+"act", arguments, 400, `must be written \"size\"`)
	}

	r.send(r.member, "POST", actionsPath+"act", `{"other":1,"named":{"SIZE":{"size":2}}}`, 200, `"SIZE":{"size":2}`)
}

func TestCommonTypesTakeWhatTheirSchemaSays(t *testing.T) {
	type input struct {
		Hosts  []netip.Addr `json:",omitempty"`
		When   time.Time    `json:",omitzero"`
		Count  *int         `json:",omitempty"`
		Amount json.Number  `json:",omitempty"`
		Text   string       `json:",omitempty"`
	}

	r := newRig(t, webagent.Write("act", "", func(_ context.Context, in input) (input, error) { return in, nil }))
	const path = actionsPath + "act"

	const all = `{"Hosts":["192.0.2.1"],"When":"2026-01-02T03:04:05Z","Count":2,"Amount":1.0,"Text":"<&>"}`
	r.send(r.member, "POST", path, all, 200, all)
	r.send(r.member, "POST", path, `{"Count":20.00}`, 200, `{"Count":20}`)
	r.send(r.member, "POST", path, `{"Count":2.5}`, 400, "Count")
	r.send(r.member, "POST", path, `{"When":"tomorrow"}`, 400, "is not a time such as")
	r.send(nil, "GET", cardPath, "", 200, `"format":"date-time"`)
}

func TestAnUnexpectedErrorRevealsNothing(t *testing.T) {
	type secret chan int

	fixed := func(result any, err error) func() (any, error) {
		return func() (any, error) { return result, err }
	}

	for name, function := range map[string]func() (any, error){
		"an error":                 fixed(nil, errors.New("secret")),
		"a refusal of no status":   fixed(nil, &webagent.Refusal{Message: "secret"}),
		"a refusal that succeeds":  fixed(nil, webagent.Refuse(200, "secret")),
		"a result that is no JSON": fixed(make(secret), nil),
		"a panic":                  func() (any, error) { panic("secret") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, returning("act", function))
			statuses := map[string]int{inboxPath: 502, actionsPath + "act": 500}

			for path, body := range callsTo("act", "{}") {
				answer := r.send(r.member, "POST", path, body, max(statuses[path], 200), "the action failed")
				if strings.Contains(answer.Body.String(), "secret") {
					t.Errorf("%s: got %s", path, answer.Body)
				}
			}

			if !strings.Contains(r.log.String(), "secret") {
				t.Errorf("the log has only %s", r.log.String())
			}
		})
	}
}

func TestARefusalReachesTheCaller(t *testing.T) {
	r := newRig(t, returning("act", func() (any, error) {
		refusal := &webagent.Refusal{
			Status:     http.StatusTooManyRequests,
			Message:    "the kettle is busy",
			RetryAfter: 1500 * time.Millisecond,
			Cause:      errors.New("secret cause"),
		}
		return nil, fmt.Errorf("secret step: %w", refusal)
	}))

	for path, body := range callsTo("act", "{}") {
		answer := r.send(r.member, "POST", path, body, 429, "the kettle is busy")
		if strings.Contains(answer.Body.String(), "secret") || answer.Header().Get("Retry-After") != "2" {
			t.Errorf("%s: got %s with %v", path, answer.Body, answer.Header())
		}
	}

	if !strings.Contains(r.log.String(), "secret cause") {
		t.Errorf("the log has only %s", r.log.String())
	}
}

func TestALevelIsEnforcedAndHidesItsActions(t *testing.T) {
	reserved := webagent.Write("reserved", "", placeOrder)
	reserved.Level = "staff"
	unlisted := returning("unlisted", ran)
	unlisted.Hidden = true

	r := newRig(t, returning("act", ran), reserved, unlisted)

	for path, body := range callsTo("reserved", `{"item":"sencha"}`) {
		r.send(r.staff, "POST", path, body, 200, "staff.test")
		r.send(r.member, "POST", path, body, 403, "does not allow")
	}
	r.send(r.member, "POST", actionsPath+"reserved", "{}", 403, "does not allow")
	r.send(r.member, "POST", actionsPath+"unlisted", "{}", 200, "it ran")
	r.send(r.member, "POST", inboxPath, `{"action":"none"}`, 400, `"available_actions":["act"]`)

	for _, path := range listingPaths() {
		text := r.send(r.staff, "GET", path, "", 200, "reserved").Body.String()
		if strings.Contains(text, "unlisted") {
			t.Errorf("%s: got %s", path, text)
		}

		for _, reader := range []*verifiertest.Agent{nil, r.member, r.denied} {
			text := r.send(reader, "GET", path, "", 200, "act").Body.String()
			if strings.Contains(text, "reserved") {
				t.Errorf("%s: got %s", path, text)
			}
		}
	}
}

func TestAnyoneMayCallOnlyTheActionsThatSaySo(t *testing.T) {
	open := webagent.Write("open", "", func(ctx context.Context, in struct{ Private bool }) (bool, error) {
		_, hasCaller := verifier.CallerFrom(ctx)
		if in.Private && !hasCaller {
			return false, webagent.ErrNoCaller
		}
		return hasCaller, nil
	})
	open.Access = webagent.Anyone

	r := newRig(t, open, returning("closed", ran))
	const path = actionsPath + "open"

	r.send(nil, "POST", path, `{"Private":false}`, 200, "false")
	r.send(r.denied, "POST", path, `{"Private":false}`, 200, "false")
	r.send(r.member, "POST", path, `{"Private":true}`, 200, "true")
	r.send(nil, "POST", path, `{"Private":true}`, 401, "not signed")
	r.send(nil, "POST", path, `{}`, 400, "Private")
	r.send(nil, "POST", path, strings.Repeat(" ", 64<<10)+`{"Private":false}`, 401, "")

	for path, body := range callsTo("closed", "{}") {
		r.send(nil, "POST", path, body, 401, "not signed")
	}

	// A signature that fails is not taken for none.
	replayed := r.member.NewRequest("POST", origin+path, `{"Private":false}`)
	r.agent.ServeHTTP(httptest.NewRecorder(), replayed)

	answer := httptest.NewRecorder()
	r.agent.ServeHTTP(answer, replayed)
	if answer.Code != http.StatusUnauthorized {
		t.Errorf("a replay got %d %s", answer.Code, answer.Body)
	}
}

func TestAnAgentWithNoVerifierAsksForNoSignature(t *testing.T) {
	action := returning("act", ran)
	action.Access = webagent.Anyone

	r := &rig{T: t, agent: testenv.Must(webagent.New(webagent.Config{Origin: origin}, action))}

	for path, body := range callsTo("act", "{}") {
		r.send(nil, "POST", path, body, 200, "it ran")
	}
	r.send(nil, "POST", inboxPath, `{"action":"none"}`, 400, "available_actions")

	for _, path := range append(listingPaths(), "/.well-known/didwba/ad.json") {
		text := r.send(nil, "GET", path, "", 200, "").Body.String()
		if strings.Contains(text, "did:wba") || strings.Contains(text, `"didwba"`) {
			t.Errorf("%s: got %s", path, text)
		}
	}
}

func TestWordsGoToTheFreeFormAction(t *testing.T) {
	r := newRig(t, returning("act", ran))

	config := r.config()
	config.FreeForm = "order"
	r.agent = testenv.Must(r.agent.Reconfigured(config, webagent.Write("order", "", placeOrder)))

	r.send(r.member, "POST", inboxPath, `{"subject":"sencha"}`, 200, `"item":"sencha"`)
}

func TestOnlyASignedCopyOfTheSameContentIsServed(t *testing.T) {
	r := newRig(t, returning("act", ran))

	err := r.agent.SignDescriptions(func(path string, unsigned []byte) ([]byte, error) {
		if path == cardPath {
			return []byte(`{"signatures":[],` + string(unsigned[1:])), nil
		}
		return []byte(`{"proof":{},"other":1,` + string(unsigned[1:])), nil
	})
	if err == nil || !strings.Contains(err.Error(), "ad.json") {
		t.Errorf("got %v", err)
	}

	r.send(nil, "GET", cardPath, "", 200, `{"signatures":[],`)
	r.send(nil, "GET", "/.well-known/didwba/ad.json", "", 200, `{"protocolType"`)
}

func TestNewRefusesMistakes(t *testing.T) {
	type (
		config = webagent.Config
		action = webagent.Action
	)

	withSchema := func(schema string) func(*config, *action) {
		return func(_ *config, a *action) { a.InputSchema = json.RawMessage(schema) }
	}

	for i, test := range []struct {
		want string
		edit func(*config, *action)
	}{
		{"bad origin", func(c *config, _ *action) { c.Origin = "" }},
		{"Authorize or Verifier is required", func(c *config, _ *action) { c.Authorize = nil }},
		{"its own config", func(c *config, _ *action) { c.Verifier = &verifier.Verifier{} }},
		{"listed twice", func(c *config, _ *action) { c.Levels = []string{"a", "b", "a"} }},
		{"no text argument", func(c *config, _ *action) { c.FreeForm = "first" }},
		{"no action", func(c *config, _ *action) { c.FreeForm = "none" }},
		{"needs an id", func(_ *config, a *action) { a.ID = "" }},
		{"id is taken", func(_ *config, a *action) { a.ID = "first" }},
		{"no function", func(_ *config, a *action) { a.Run = nil }},
		{"not among", func(_ *config, a *action) { a.Level = "staf" }},
		{"anyone may call", func(_ *config, a *action) { a.Level, a.Access = "staff", webagent.Anyone }},
		{"output schema", func(_ *config, a *action) { a.OutputSchema = json.RawMessage("{") }},
		{"does not compile", withSchema(`{"type":"object","properties":{"a":{"pattern":"(?=a)"}}}`)},
		{"does not compile", withSchema(`{"type":"object","properties":{"a":{"$ref":"#/$defs/a"}}}`)},
		{"struct or a map", withSchema(`{`)},
		{"struct or a map", func(_ *config, a *action) {
			*a = webagent.Read("a", "", func(context.Context, string) (int, error) { return 0, nil })
		}},
		{"no schema can be derived", func(_ *config, a *action) {
			*a = webagent.Read("a", "", func(context.Context, struct{ C chan int }) (int, error) { return 0, nil })
		}},
	} {
		edited := config{Origin: origin, Authorize: verifier.AnyCaller, Levels: []string{"staff"}}
		second := returning("second", ran)
		test.edit(&edited, &second)

		_, err := webagent.New(edited, returning("first", ran), second)
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%d: got %v, want %s", i, err, test.want)
		}
	}
}
