package client_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/a2a"
	"github.com/didwba/didwba/client/agentjson"
	"github.com/didwba/didwba/client/anp"
	"github.com/didwba/didwba/client/awas"
	"github.com/didwba/didwba/internal/testenv"
)

func allFour() map[string]string {
	return map[string]string{
		"/.well-known/agent-descriptions": `{"@type": "CollectionPage", "items": [{"@id": "/ad.json"}]}`,
		"/ad.json": `{"protocolType": "ANP", "type": "AgentDescription", "name": "one", "interfaces": [{"protocol": "YAML", "url": "/api.yaml"}],
			"Infomations": [{"url": "/n/0"}, {"url": "/logo.png"}, {"url": "/weather"}]}`,
		"/api.yaml":                    "openapi: 3.0.0\npaths:\n  /weather:\n    get: {operationId: weather}",
		"/.well-known/agent-card.json": `{"name": "two", "url": "ORIGIN/a2a", "protocolVersion": "0.3.0", "capabilities": {}, "skills": [{"id": "weather"}]}`,
		"/.well-known/agent.json":      `{"name": "three", "message_endpoint": "ORIGIN/inbox", "actions": [{"name": "weather"}]}`,
		"/.well-known/ai-actions.json": `{"name": "four", "actions": [{"id": "weather", "method": "GET", "endpoint": "/weather"}]}`,
	}
}

func files(content map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if text, ok := content[r.URL.Path]; ok {
			fmt.Fprint(w, strings.ReplaceAll(text, "ORIGIN", "http://"+r.Host))
		} else {
			http.NotFound(w, r)
		}
	}
}

func serve(t testing.TB, handler http.HandlerFunc) (*client.Client, client.Target) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return testenv.Must(client.New(client.Config{
		HTTP: server.Client(), Protocols: []client.Protocol{anp.Protocol{}, a2a.Protocol{}, agentjson.Protocol{}, awas.New()},
	})), testenv.Must(client.ParseTarget(server.URL))
}

func names(site *client.Site) (text string) {
	for _, agent := range site.Agents {
		text += agent.Name + " " //nolint:modernize // four at most
	}
	return text
}

func TestBrokenDocumentHidesNothingElse(t *testing.T) {
	for want, broken := range map[string]http.HandlerFunc{
		"bad JSON on line 2": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{\n,}") },
		"nested deeper":      func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat(`{"a":`, 5000)) },
		"HTTP 500":           func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"larger than the limit": func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write([]byte(strings.Repeat(" ", 1<<20)))
			}
		},
	} {
		c, target := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/.well-known/agent-card.json" {
				broken(w, r)
			} else {
				files(allFour())(w, r)
			}
		})
		site := testenv.Must(c.Discover(t.Context(), target))
		if names(site) != "one three four " || !strings.Contains(fmt.Sprint(site.Problems), want) {
			t.Errorf("%s: found %s with %v", want, names(site), site.Problems)
		}
	}
}

func TestHomePageForAllPathsIsNoAgent(t *testing.T) {
	for _, page := range []string{"\ufeff\n<!doctype html><title>Shop</title><form action=/x></form>", "Welcome!", ""} {
		c, target := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) })
		if site, err := c.Discover(t.Context(), target); !errors.Is(err, client.ErrNoAgent) || len(site.Problems) != 0 {
			t.Errorf("%q: got %+v, %v", page, site, err)
		}
	}
}

func TestUnchangedDescriptionIsNotSentAgain(t *testing.T) {
	var sent atomic.Int64
	c, target := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		if r.Header.Get("If-None-Match") == `"1"` {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		if r.URL.Path == "/ad.json" {
			sent.Add(1)
		}
		files(allFour())(w, r)
	})
	for range 2 {
		if site := testenv.Must(c.Discover(t.Context(), target)); names(site) != "one two three four " || sent.Load() != 1 {
			t.Errorf("found %s; sent %d times", names(site), sent.Load())
		}
	}
}

func TestCrawlEndsAtItsLimit(t *testing.T) {
	content := allFour()
	for i := range 20 {
		content[fmt.Sprint("/n/", i)] = fmt.Sprintf(`{"name": "n%d", "related": [{"@id": "/n/%d"}, {"url": "/n/0"}]}`, i, i+1)
	}
	c, target := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/weather" || r.URL.Path == "/logo.png" {
			t.Errorf("%s was fetched", r.URL.Path)
		}
		files(content)(w, r)
	})
	read, limited := 0, 0
	var count func([]*client.Node)
	count = func(nodes []*client.Node) {
		for _, n := range nodes {
			if n.Problem == "" {
				read++
			} else if n.Problem == client.ErrTooManyDocuments.Error() {
				limited++
			}
			count(n.Links)
		}
	}
	count(c.Crawl(t.Context(), testenv.Must(c.Discover(t.Context(), target))))
	if read != client.MaxDocuments || limited != 1 {
		t.Errorf("read %d, and stopped at %d", read, limited)
	}
}

// The slowest chain is ANP's three fetches: collection, description, interface.
func BenchmarkDiscoverWithDelays(b *testing.B) {
	const delay = 50 * time.Millisecond
	var fetches atomic.Int64
	c, target := serve(b, func(w http.ResponseWriter, r *http.Request) {
		fetches.Add(1)
		time.Sleep(delay)
		files(allFour())(w, r)
	})
	for b.Loop() {
		testenv.Must(c.Discover(b.Context(), target))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(3*delay), "x-slowest-chain")
	b.ReportMetric(float64(b.Elapsed())/float64(fetches.Load())/float64(delay), "x-sum")
}
