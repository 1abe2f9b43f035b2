package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync"
	"testing"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/protocols"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier/verifiertest"
)

// An echoSite has the action "echo", which names the credentials of its request.
type echoSite struct {
	*httptest.Server

	mu sync.Mutex
	// descriptionSaw names the credentials of the last request for the description.
	descriptionSaw string
}

func startEchoSite(t *testing.T) *echoSite {
	site := &echoSite{}

	mux := http.NewServeMux()
	mux.HandleFunc("/.well-known/ai-actions.json", func(w http.ResponseWriter, r *http.Request) {
		site.mu.Lock()
		defer site.mu.Unlock()

		site.descriptionSaw = credentialsOf(r)
		fmt.Fprint(w, `{"actions": [{"id": "echo", "method": "GET", "endpoint": "/echo"}]}`)
	})
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "saw", credentialsOf(r))
	})
	mux.HandleFunc("/login", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "session=1; Path=/")
	})

	site.Server = httptest.NewServer(mux)
	t.Cleanup(site.Close)

	return site
}

func credentialsOf(r *http.Request) string {
	var names strings.Builder
	for _, name := range []string{"Signature", "X-Api-Key", "Cookie"} {
		if r.Header.Get(name) != "" {
			names.WriteString(" " + name)
		}
	}

	return names.String()
}

func (s *echoSite) wantEcho(t *testing.T, c *client.Client, want string) {
	t.Helper()

	result, err := c.Call(t.Context(), s.URL, "echo", client.Call{})
	if err != nil || result.Text != want {
		t.Errorf("got %+v, %v; want %q", result, err, want)
	}
}

func loopbackConfig() client.Config {
	return client.Config{Protocols: protocols.All(), AllowPrivate: []string{"127.0.0.1"}}
}

func TestOnlyTheTrustedTargetMayBePrivate(t *testing.T) {
	trusted := startEchoSite(t)
	other := startEchoSite(t)

	strict := testenv.Must(client.New(client.Config{Protocols: protocols.All()}))
	if _, err := strict.Call(t.Context(), trusted.URL, "echo", client.Call{}); !errors.Is(err, client.ErrBlocked) {
		t.Errorf("with the zero config: %v", err)
	}

	config := client.Config{Protocols: protocols.All(), TrustedTarget: testenv.Must(client.ParseTarget(trusted.URL))}
	trusting := testenv.Must(client.New(config))

	trusted.wantEcho(t, trusting, "saw")
	if _, err := trusting.Call(t.Context(), other.URL, "echo", client.Call{}); !errors.Is(err, client.ErrBlocked) {
		t.Errorf("another port of the same host: %v", err)
	}
}

func TestCallsAreSignedAndKeysStayAtTheirOrigin(t *testing.T) {
	own := startEchoSite(t)
	other := startEchoSite(t)

	config := loopbackConfig()
	config.Signer = verifiertest.NewAgent("agents.test/alice")
	config.MaySign = func(_ context.Context, url string) (bool, error) { return strings.HasPrefix(url, own.URL+"/"), nil }
	testenv.Check(config.Credentials.Add(own.URL, "X-Api-Key: k"))
	c := testenv.Must(client.New(config))

	own.wantEcho(t, c, "saw Signature X-Api-Key")
	if own.descriptionSaw != " X-Api-Key" {
		t.Errorf("the description's request had %q", own.descriptionSaw)
	}

	other.wantEcho(t, c, "saw")
	own.wantEcho(t, testenv.Must(client.New(c.Anonymous())), "saw")
}

func TestAnotherSitesLinkPlantsNoCookie(t *testing.T) {
	site := startEchoSite(t)
	c := testenv.Must(client.New(loopbackConfig()))

	testenv.Must(c.Follow(t.Context(), client.Provenance{"https://other.test"}, site.URL+"/login"))
	site.wantEcho(t, c, "saw")

	testenv.Must(c.Fetch(t.Context(), site.URL+"/login"))
	site.wantEcho(t, c, "saw Cookie")
}

// A traceRefuser fails if it is given the trace of the request that it signs.
type traceRefuser struct{ signer.Signer }

func (s traceRefuser) Sign(ctx context.Context, request signer.Request) (signer.Signed, error) {
	if httptrace.ContextClientTrace(ctx) != nil {
		return signer.Signed{}, errors.New("the signer got the call's trace")
	}

	return s.Signer.Sign(ctx, request)
}

func TestSignerDoesNotGetTheCallsTrace(t *testing.T) {
	config := loopbackConfig()
	config.Signer = traceRefuser{Signer: verifiertest.NewAgent("agents.test/alice")}

	startEchoSite(t).wantEcho(t, testenv.Must(client.New(config)), "saw Signature")
}

func TestConfigThatWouldMisleadIsRefused(t *testing.T) {
	for name, config := range map[string]client.Config{
		"no protocol":           {},
		"Calls with no HTTP":    {Protocols: protocols.All(), Calls: &http.Client{}},
		"a guard that HTTP hid": {Protocols: protocols.All(), HTTP: &http.Client{}, AllowPrivate: []string{"a.test"}},
	} {
		if _, err := client.New(config); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestProblemsHaveCodes(t *testing.T) {
	answer := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
	}

	for want, broken := range map[client.ProblemCode]http.HandlerFunc{
		client.ProblemUnreachable: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		client.ProblemAbsent:      http.NotFound,
		client.ProblemRefused:     func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) },
		client.ProblemUnreadable:  answer("{,}"),
		client.ProblemWrongKind:   answer(`{"hats": 3}`),
		client.ProblemLimit:       answer(strings.Repeat(" ", 8<<20+1)),
	} {
		content := allFour()
		c, target := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/ad.json" {
				broken(w, r)
			} else {
				files(content)(w, r)
			}
		})

		site := testenv.Must(c.Discover(t.Context(), target))
		if len(site.Problems) != 1 || site.Problems[0].Code != want {
			t.Errorf("got %v, want one that is %q", site.Problems, want)
		}
	}
}
