package a2a_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/a2a"
	"github.com/didwba/didwba/internal/testenv"
	a2aprotocol "github.com/didwba/didwba/protocol/a2a"
)

const scriptedCard = `{"name":"n","skills":[{"id":"open"},{"id":"typed"},{"id":"remote"}],
	"supportedInterfaces":[{"url":"/rpc","protocolBinding":"JSONRPC","protocolVersion":"1.0"},{"url":"https://elsewhere.test","protocolVersion":"0.3"}],
	"capabilities":{"streaming":true,"extensions":[{"uri":"https://github.com/didwba/didwba/a2a/skills/v1","required":true,"params":{"skills":{
		"typed":{"effect":"read","inputSchema":{"type":"object","properties":{"days":{"type":"integer"}}}},
		"remote":{"inputSchema":{"$ref":"https://elsewhere.test/schema"}}}}}]}}`

// A script is an agent that gives its replies in turn, and the last one for ever.
type script struct {
	replies []string
	mu      sync.Mutex
	methods []string
	parts   string
}

func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		files{cardPath: scriptedCard}.ServeHTTP(w, r)
		return
	}
	var request struct {
		Method string
		Params struct {
			Message struct{ Parts json.RawMessage }
		}
	}
	testenv.Check(json.NewDecoder(r.Body).Decode(&request))
	s.mu.Lock()
	defer s.mu.Unlock()
	reply := s.replies[min(len(s.methods), len(s.replies)-1)]
	s.methods, s.parts = append(s.methods, request.Method), s.parts+string(request.Params.Message.Parts)
	if strings.HasPrefix(reply, "data:") {
		w.Header().Set("Content-Type", "text/event-stream")
	} else if reply == "hang up" {
		panic(http.ErrAbortHandler)
	}
	fmt.Fprint(w, reply)
}

func (s *script) call(t *testing.T, id string, call client.Call, words ...string) (*client.Result, error) {
	_, action, err := discover(t, s, "").Find(id)
	testenv.Check(err)
	call.Arguments = testenv.Must(action.ParseArguments(words))
	if id == "open" {
		call.Approve = func(context.Context, client.Consent) error { return nil }
	}
	result, err := action.Call(t.Context(), call)
	s.mu.Lock() // orders the handler's writes before the test's reads
	defer s.mu.Unlock()
	return result, err
}

func result(text string) string { return `{"jsonrpc":"2.0","result":` + text + "}" }
func refusal(code int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","error":{"code":%d,"message":"no"}}`, code)
}
func task(state, more string) string {
	return result(`{"id":"t","status":{"state":"` + state + `","timestamp":"1"}` + more + "}")
}
func stream(items ...string) string { return "data: " + strings.Join(items, "\n\ndata: ") + "\n\n" }
func chunk(id, text string, appended bool) string {
	return result(fmt.Sprintf(`{"artifactUpdate":{"taskId":"t","append":%t,"artifact":{"artifactId":%q,"parts":[{"text":%q}]}}}`, appended, id, text))
}

var (
	bareMessage = result(`{"messageId":"m","role":"ROLE_AGENT","parts":[{"text":"hi"}]}`)
	completed   = task("completed", `,"artifacts":[{"artifactId":"a","parts":[{"text":"one two"}]}]`)
)

func TestArgumentsBecomeParts(t *testing.T) {
	for words, want := range map[string]string{
		"open text=hi":          `[{"text":"hi"}]`,
		"open":                  `[{"data":{"skill":"open"}}]`,
		"open text=hi days=2":   `[{"text":"hi"},{"data":{"days":"2","skill":"open"}}]`,
		"open skill=x":          `[{"data":{"arguments":{"skill":"x"},"skill":"open"}}]`,
		"typed text=hi days=2":  `[{"data":{"days":2,"skill":"typed","text":"hi"}}]`,
		"typed skill=x days=2":  `[{"data":{"arguments":{"days":2,"skill":"x"},"skill":"typed"}}]`,
		"typed arguments:=true": `[{"data":{"arguments":{"arguments":true},"skill":"typed"}}]`,
	} {
		s, args := &script{replies: []string{bareMessage}}, strings.Fields(words)
		if got, err := s.call(t, args[0], client.Call{}, args[1:]...); err != nil || got.Text != "hi" || s.parts != want {
			t.Errorf("%s sent %s, and gave %+v, %v", words, s.parts, got, err)
		}
	}
	if _, err := new(script).call(t, "remote", client.Call{}); !errors.Is(err, client.ErrUnavailable) {
		t.Errorf("an external $ref gave %v", err)
	}
}

func TestConversations(t *testing.T) {
	working := task("TASK_STATE_WORKING", "")
	for name, c := range map[string]struct {
		replies       []string
		streamed      bool
		resume        string
		methods, want string
	}{
		"polls":            {replies: []string{working, working, completed}, methods: "SendMessage GetTask GetTask", want: "done one two"},
		"older version":    {replies: []string{refusal(-32009), working, completed}, methods: "SendMessage message/send tasks/get", want: "done one two"},
		"unknown method":   {replies: []string{refusal(-32601), bareMessage}, streamed: true, methods: "SendStreamingMessage message/stream", want: "done hi"},
		"no version":       {replies: []string{refusal(-32009), refusal(-32601)}, methods: "SendMessage message/send", want: "VERSION_NOT_SUPPORTED"},
		"other refusal":    {replies: []string{refusal(-32603)}, methods: "SendMessage", want: "INTERNAL_ERROR: no"},
		"error mid-stream": {replies: []string{stream(working, refusal(-32601)), completed}, streamed: true, methods: "SendStreamingMessage GetTask", want: "done one two"},
		"stream cut short": {replies: []string{stream(working, chunk("a", "one", false)), completed}, streamed: true, methods: "SendStreamingMessage GetTask", want: "done one two"},
		"two artifacts": {replies: []string{stream(chunk("a", "x", false), chunk("a", "y", true), chunk("b", "z", false), result(`{"statusUpdate":{"taskId":"t","status":{"state":"completed"}}}`))},
			streamed: true, methods: "SendStreamingMessage", want: "done xy\nz"},
		"answer in history": {replies: []string{task("completed", `,"history":[{"role":"agent","parts":[{"text":"hi"}]}]`)}, methods: "SendMessage", want: "done hi"},
		"stale question":    {replies: []string{task("input-required", ""), task("input-required", ""), completed}, resume: "t", methods: "GetTask SendMessage GetTask", want: "done one two"},
		"already ended":     {replies: []string{completed}, resume: "t", methods: "GetTask", want: "takes no more"},
		"lost task":         {replies: []string{working, refusal(-32001)}, methods: "SendMessage GetTask", want: `task "t" was started`},
		"rejected":          {replies: []string{task("rejected", "")}, methods: "SendMessage", want: "rejected"},
	} {
		s, call, printed := &script{replies: c.replies}, client.Call{Wait: time.Minute, Resume: c.resume}, ""
		if c.streamed {
			call.OnText = func(text string) { printed += text }
		}
		r, err := s.call(t, "open", call, "text=go")
		got := fmt.Sprint(err)
		if err == nil {
			if got = string(r.State) + " " + r.Text; c.streamed && printed != r.Text || got != c.want {
				t.Errorf("%s: printed %q of %q", name, printed, r.Text)
			}
		}
		if !strings.Contains(got, c.want) || strings.Join(s.methods, " ") != c.methods {
			t.Errorf("%s: sent %s, got %s", name, s.methods, got)
		}
	}
}

func TestUnclearSendIsNotRepeated(t *testing.T) {
	for _, reply := range []string{"hang up", "<html>", `{"hello":1}`, result("{}"), "data:\n\n", result(strings.Repeat("[", 200) + strings.Repeat("]", 200)), strings.Repeat(" ", client.MaxResultSize+1)} {
		s := &script{replies: []string{reply}}
		if _, err := s.call(t, "open", client.Call{}); !errors.Is(err, client.ErrUnclear) || len(s.methods) != 1 {
			t.Errorf("%.20q: sent %s, got %v", reply, s.methods, err)
		}
	}
}

func TestWaitIsBounded(t *testing.T) {
	s := &script{replies: []string{task("working", "")}}
	got, err := s.call(t, "open", client.Call{Wait: 120 * time.Millisecond})
	if err != nil || got.State != client.Pending || got.ID != "t" || slices.Contains(s.methods[1:], "SendMessage") {
		t.Errorf("sent %s, got %+v, %v", s.methods, got, err)
	}
}

func TestIDsStayInTheirPathSegment(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.RequestURI, http.StatusTeapot)
	}))
	defer server.Close()
	c := testenv.Must(a2a.NewClient(server.Client(), &a2aprotocol.Card{Interfaces: []a2aprotocol.Interface{{URL: server.URL + "/a2a/", Binding: "HTTP+JSON", Version: "1.0", Tenant: "a/b"}}}))
	for id, want := range map[string]string{"../x:cancel?y": "/a2a/a%2Fb/tasks/..%2Fx%3Acancel%3Fy", "{push}": "/tasks/%7Bpush%7D", "..": "cannot be an id", "": "cannot be an id"} {
		if _, err := c.Task(t.Context(), id); !strings.HasSuffix(fmt.Sprint(err), want) {
			t.Errorf("%q gave %v", id, err)
		}
	}
}
