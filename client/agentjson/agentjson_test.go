package agentjson_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/agentjson"
	"github.com/didwba/didwba/internal/testenv"
)

// A site serves one description, and notes every other request.
type site struct {
	*client.Site
	server   *httptest.Server
	mu       sync.Mutex
	requests []string
}

func serve(t *testing.T, description string, inbox func(w http.ResponseWriter, n int)) *site {
	s := &site{}
	s.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/.well-known/agent.json" {
			io.WriteString(w, description) //nolint:errcheck // the client would notice
			return
		}
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, strings.TrimSpace(r.Method+" "+r.RequestURI+" "+string(body)))
		n := len(s.requests)
		s.mu.Unlock()
		inbox(w, n)
	}))
	t.Cleanup(s.server.Close)
	c := testenv.Must(client.New(client.Config{HTTP: s.server.Client(), Protocols: []client.Protocol{agentjson.Protocol{}}}))
	s.Site, _ = c.Discover(t.Context(), testenv.Must(client.ParseTarget(s.server.URL)))
	return s
}

func (s *site) sent() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *site) call(t *testing.T, id string, c client.Call, words ...string) (*client.Result, error) {
	_, action, err := s.Find(id)
	testenv.Check(err)
	c.Arguments = testenv.Must(action.ParseArguments(words))
	return action.Call(t.Context(), c)
}

// replies answers in turn, each with a status and a body, and repeats the last.
func replies(list ...string) func(http.ResponseWriter, int) {
	return func(w http.ResponseWriter, n int) {
		reply := list[min(n, len(list))-1]
		if reply == "hang up" {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(int(reply[0]-'0')*100 + int(reply[1]-'0')*10 + int(reply[2]-'0'))
		io.WriteString(w, reply[4:]) //nolint:errcheck // the client would notice
	}
}

func yes(context.Context, client.Consent) error { return nil }

func ids(agent client.Agent) (ids []string) {
	for _, a := range agent.Actions {
		ids = append(ids, a.ID)
	}
	return ids
}

func TestRealFiles(t *testing.T) {
	rows := testenv.ReadJSON[[]struct {
		File, Protocol, Name string
		Actions              []string
	}](testenv.Data(t, "sites/expected.json"))
	ours := 0
	for _, row := range rows {
		if !strings.HasSuffix(row.File, "agent.json") && !strings.HasSuffix(row.File, "card.json") && !strings.HasSuffix(row.File, "manifest.json") {
			continue
		}
		text := string(testenv.Must(os.ReadFile(testenv.Data(t, "sites/"+row.File))))
		for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			s := serve(t, text, replies("404 "))
			if row.Protocol != "agent-json" {
				if len(s.Agents) > 0 || len(s.Problems) > 0 {
					t.Errorf("%s: %+v", row.File, s.Site)
				}
				continue
			}

			ours++
			if len(s.Agents) != 1 || len(s.Problems) > 0 || s.Agents[0].Name != row.Name || !slices.Equal(ids(s.Agents[0]), row.Actions) {
				t.Errorf("%s: %+v", row.File, s.Site)
			}
		}
	}
	if ours == 0 {
		t.Error("no row was tried")
	}
	for _, name := range []string{"handshake", "action-txt"} {
		s := serve(t, string(testenv.Must(os.ReadFile(testenv.Data(t, "sites/foreign/"+name+".agent.json")))), replies("404 "))
		if len(s.Agents) > 0 || len(s.Problems) != 1 || !strings.Contains(s.Problems[0].Message, "foreign") {
			t.Errorf("%s: %+v", name, s.Site)
		}
	}
}

const (
	shop = `{"name":"Shop","message_endpoint":"/in","response_modes":["sync","poll"],"actions":[
		{"name":"refund","parameters":{"type":"object","properties":{"n":{"type":"number"}},"required":["n"]}},
		{"name":"hours","x-effect":"read"}]}`
	routed   = `200 {"id":"a/b","status":"routed","auto_reply":"Thanks","response":null}`
	answered = `200 {"status":"responded","response":{"id":"r","body":"Paid","structured_data":{"amount":5}}}`
)

func TestFaultyEntriesHideNoOthers(t *testing.T) {
	s := serve(t, `{"message_endpoint":"/in","actions":[7,{"name":"message"},{"name":"message"},{"name":"b","parameters":{"$ref":"other.json"}}]}`, replies("404 "))
	agent := s.Agents[0]
	if !slices.Equal(ids(agent), []string{"message", "b"}) || len(s.Problems) != 3 || agent.Actions[1].Unavailable == "" || agent.Unlisted[0].ID != "free-form-message" {
		t.Errorf("%+v", s.Site)
	}
}

func TestMessages(t *testing.T) {
	const from = `POST /in {"from":{"agent":"didwba"},`
	for _, c := range []struct{ description, action, words, want string }{
		{shop, "refund", "n=5", from + `"action":"refund","parameters":{"n":5}}`},
		{shop, "hours", "", from + `"action":"hours","parameters":{}}`},
		{shop, "message", "subject=Hi body=", from + `"subject":"Hi"}`},
		{`{"message_endpoint":"/in","intents":[{"name":"help"}]}`, "help", "subject=a body=b", from + `"subject":"a","body":"b","intent":"help"}`},
	} {
		s := serve(t, c.description, replies(routed))
		_, err := s.call(t, c.action, client.Call{}, strings.Fields(c.words)...)
		if c.action != "hours" {
			if !errors.Is(err, client.ErrNeedsConsent) || s.sent() != nil {
				t.Errorf("%s with no consent: %v, %q", c.action, err, s.sent())
			}
			_, err = s.call(t, c.action, client.Call{Approve: yes}, strings.Fields(c.words)...)
		}
		if err != nil || !slices.Equal(s.sent(), []string{c.want}) {
			t.Errorf("%s: %v, %q", c.action, err, s.sent())
		}
	}
}

func TestWaitOutlastsFaults(t *testing.T) {
	s := serve(t, shop, replies(routed, "503 ", routed, answered))
	result, err := s.call(t, "hours", client.Call{Wait: time.Minute})
	if err != nil || result.State != client.Done || result.Text != "Paid" || string(result.Data) != `{"amount":5}` {
		t.Fatalf("%+v, %v", result, err)
	}
	if sent := s.sent(); !slices.Equal(sent[1:], slices.Repeat([]string{"GET /in/a%2Fb"}, 3)) {
		t.Errorf("sent %q", sent)
	}
}

func TestPendingThenResume(t *testing.T) {
	s := serve(t, shop, replies(routed))
	result, err := s.call(t, "refund", client.Call{Approve: yes, Wait: 100 * time.Millisecond}, "n=1")
	if err != nil || result.State != client.Pending || result.ID != "a/b" || result.Text != "Thanks" {
		t.Fatalf("%+v, %v", result, err)
	}
	s = serve(t, shop, replies(`200 {"status":"responded","response":{"body":"Paid","structured_data":{}}}`))
	result, err = s.call(t, "refund", client.Call{Resume: result.ID})
	if err != nil || result.State != client.Done || result.Data != nil || !slices.Equal(s.sent(), []string{"GET /in/a%2Fb"}) {
		t.Errorf("%+v, %v, %q", result, err, s.sent())
	}
	if _, err = s.call(t, "refund", client.Call{Resume: ".."}); !errors.Is(err, client.ErrArguments) {
		t.Error(err)
	}
}

func TestNoPollingUnlessOffered(t *testing.T) {
	s := serve(t, strings.Replace(shop, `,"poll"`, "", 1), replies(routed))
	if result, err := s.call(t, "hours", client.Call{Wait: time.Minute}); err != nil || result.State != client.Done || len(s.sent()) != 1 {
		t.Errorf("%+v, %v, %q", result, err, s.sent())
	}
}

func TestFailuresAreNeverResent(t *testing.T) {
	for want, list := range map[string][]string{
		"may or may not":       {"hang up"},
		"not a JSON object":    {"200 <html>"},
		`its id is "7"`:        {`502 {"id":7,"status":"failed"}`},
		"there are: a, b":      {`400 {"error":"Unknown action","available_actions":["a","b"]}`},
		`has the id "a/b"`:     {routed, `401 {"error":"no"}`},
		"could not forward it": {routed, `200 {"status":"failed"}`},
	} {
		s := serve(t, shop, replies(list...))
		_, err := s.call(t, "refund", client.Call{Approve: yes, Wait: time.Minute}, "n=1")
		if err == nil || !strings.Contains(err.Error(), want) || len(s.sent()) != len(list) {
			t.Errorf("%s: %v, %q", want, err, s.sent())
		}
	}
}
