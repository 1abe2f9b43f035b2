package anp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/anp"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

const wellKnown = "/.well-known/agent-descriptions"

// A site serves files by their target, and records every request. It is also the
// resolver of its DID, and its client dials nothing but it.
type site struct {
	*httptest.Server
	files  map[string]string
	answer http.HandlerFunc // for all else
	keys   *did.Document

	mu   sync.Mutex
	seen []string
}

func serve(t *testing.T, files map[string]string) *site {
	s := &site{files: files, answer: http.NotFound}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	s.seen = append(s.seen, strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Method, r.RequestURI, body)))
	s.mu.Unlock()
	if text, ok := s.files[r.RequestURI]; ok {
		fmt.Fprint(w, strings.ReplaceAll(text, "ORIGIN", s.URL))
	} else {
		s.answer(w, r)
	}
}

func (s *site) requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen
}

func (s *site) Resolve(_ context.Context, id did.DID) (*did.Document, error) {
	if s.keys == nil || s.keys.ID() != id {
		return nil, errors.New("no such DID")
	}
	return s.keys, nil
}

func (s *site) discover(t *testing.T, path string) *client.Site {
	transport := &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != s.Listener.Addr().String() {
			return nil, errors.New("not dialled")
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	t.Cleanup(transport.CloseIdleConnections)
	c := testenv.Must(client.New(client.Config{HTTP: &http.Client{Transport: transport}, Protocols: []client.Protocol{anp.Protocol{}}, Resolver: s}))
	found, err := c.Discover(t.Context(), testenv.Must(client.ParseTarget(s.URL+path)))
	if err != nil && !errors.Is(err, client.ErrNoAgent) {
		t.Fatal(err)
	}
	return found
}

// ad returns a description with those interfaces.
func ad(name string, interfaces ...string) string {
	return fmt.Sprintf(`{"type":"AgentDescription","name":%q,"interfaces":[%s]}`, name, strings.Join(interfaces, ","))
}

// summary is the like of "Hotel[search book] Cafe[]".
func summary(found *client.Site) string {
	var agents []string
	for _, agent := range found.Agents {
		var ids []string
		for _, a := range agent.Actions {
			ids = append(ids, a.ID)
		}
		agents = append(agents, fmt.Sprint(agent.Name, ids))
	}
	return strings.Join(agents, " ")
}

// expect wants those agents, and one problem for each text.
func expect(t *testing.T, found *client.Site, agents string, problems ...string) {
	t.Helper()

	var reported strings.Builder
	for _, problem := range found.Problems {
		fmt.Fprintln(&reported, problem.URL, problem.Message)
	}

	ok := summary(found) == agents && len(found.Problems) == len(problems)
	for _, problem := range problems {
		ok = ok && strings.Contains(reported.String(), problem)
	}
	if !ok {
		t.Fatalf("got %s with %v; want %s with %q", summary(found), found.Problems, agents, problems)
	}
}
