package awas_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/awas"
	"github.com/didwba/didwba/internal/testenv"
)

const wellKnown = "/.well-known/ai-actions.json"

type files map[string]string

// A site serves files, and notes each call, which api answers.
type site struct {
	*client.Site
	client *client.Client
	url    string

	mu      sync.Mutex
	calls   []string
	headers []http.Header
}

func serve(t testing.TB, content files, api http.HandlerFunc) *site {
	s := &site{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-AI-Agent") == "true" {
			body, _ := io.ReadAll(r.Body)
			s.mu.Lock()
			s.calls = append(s.calls, strings.TrimSpace(r.Method+" "+r.RequestURI+" "+string(body)))
			s.headers = append(s.headers, r.Header)
			s.mu.Unlock()
			if api != nil {
				api(w, r)
			}
		} else if text, ok := content[r.URL.Path]; !ok {
			http.NotFound(w, r)
		} else if text == "down" {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			if cookie := content["cookie"]; cookie != "" {
				w.Header().Set("Set-Cookie", cookie)
			}
			write(w, text)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	s.client = testenv.Must(client.New(client.Config{HTTP: server.Client(), Protocols: []client.Protocol{awas.New()}}))
	return s.discover(t, "/")
}

func write(w io.Writer, text string) { _, _ = io.WriteString(w, text) }

func (s *site) discover(t testing.TB, path string) *site {
	s.Site, _ = s.client.Discover(t.Context(), testenv.Must(client.ParseTarget(s.url+path)))
	return s
}

func (s *site) ids() (ids []string) {
	for _, agent := range s.Agents {
		for _, a := range agent.Actions {
			ids = append(ids, a.ID)
		}
	}
	return ids
}

func (s *site) action(id string) *client.Action {
	_, action, err := s.Find(id)
	testenv.Check(err)
	return action
}

func (s *site) call(t *testing.T, id string, c client.Call, words ...string) (*client.Result, error) {
	c.Arguments = testenv.Must(s.action(id).ParseArguments(words))
	return s.action(id).Call(t.Context(), c)
}

func (s *site) sent() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func (s *site) header(name string) (values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.headers {
		values = append(values, h.Get(name))
	}
	return values
}

var approved = client.Call{Approve: func(context.Context, client.Consent) error { return nil }}

// one is a manifest with the action "a".
func one(members string) files { return files{wellKnown: `{"actions":[{"id":"a",` + members + `}]}`} }
