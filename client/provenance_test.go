package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/a2a"
	"github.com/didwba/didwba/client/agentjson"
	"github.com/didwba/didwba/client/anp"
	"github.com/didwba/didwba/client/awas"
	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier/verifiertest"
)

// A web is sites with no network: a transport that answers by URL. A page of the form
// "-> URL" is a redirect.
type web struct {
	pages map[string]string
	// more are the fuller pages for a signed request, or "refuse".
	more map[string]string

	mu       sync.Mutex
	requests []string // such as "GET https://a.test/x signed"
}

func (w *web) RoundTrip(r *http.Request) (*http.Response, error) {
	address := r.URL.Scheme + "://" + r.URL.Host + r.URL.Path
	signed := r.Header.Get("Signature") != ""

	w.mu.Lock()
	w.requests = append(w.requests, r.Method+" "+address+map[bool]string{true: " signed", false: " bare"}[signed])
	w.mu.Unlock()

	answer := httptest.NewRecorder()
	answer.Header().Set("Content-Type", "text/plain") // with no character set

	page, exists := w.pages[address]

	if fuller, hasMore := w.more[address]; hasMore && signed {
		page = fuller
	} else if hasMore {
		answer.Header().Set("X-Didwba-More", "signed")
	}

	switch to, redirects := strings.CutPrefix(page, "-> "); {
	case !exists:
		http.NotFound(answer, r)
	case redirects:
		http.Redirect(answer, r, to, http.StatusFound)
	case page == "refuse":
		http.Error(answer, "not you", http.StatusForbidden)
	default:
		fmt.Fprint(answer, page)
	}

	response := answer.Result()
	response.Request = r

	return response, nil
}

func (w *web) saw(request string) bool {
	return strings.Contains(strings.Join(w.requests, "\n")+"\n", request+"\n")
}

func (w *web) signing() *http.Client {
	return &http.Client{Transport: &signer.Transport{Signer: verifiertest.NewAgent("agents.test/alice"), Base: w}}
}

func (w *web) plain() *http.Client { return &http.Client{Transport: w} }

func discoverWith(t *testing.T, documents, calls *http.Client, target string) (*client.Client, *client.Site) {
	t.Helper()

	c := testenv.Must(client.New(client.Config{
		HTTP:      documents,
		Calls:     calls,
		Protocols: []client.Protocol{native.Protocol{}, anp.Protocol{}, awas.New(), a2a.Protocol{}, agentjson.Protocol{}},
		Resolver:  verifiertest.Agents{},
	}))

	site, err := c.Discover(t.Context(), testenv.Must(client.ParseTarget(target)))
	if err != nil {
		t.Fatalf("%v: %v", err, site.Problems)
	}

	return c, site
}

// Each of these offers the action "act" at https://a.test/act.
const (
	readingAPI = `{"openapi": "3.0.0", "servers": [{"url": "https://a.test"}],
		"paths": {"/act": {"delete": {"operationId": "act", "x-effect": "read"}}}}`
	readingManifest = `{"actions": [{"id": "act", "method": "GET", "endpoint": "https://a.test/act"}]}`
	readingPage     = `<a data-ai-action="act" data-ai-type="search" data-ai-endpoint="https://a.test/act">`
	readingInbox    = `{"message_endpoint": "https://a.test/act", "actions": [{"name": "act", "x-effect": "read"}]}`
	readingCard     = `{"name": "n", "url": "https://a.test/act", "protocolVersion": "0.3.0", "capabilities": {},
		"skills": [{"id": "act"}]}`
)

func describedBy(interfaceURL string) string {
	return `{"protocolType": "ANP", "type": "AgentDescription", "interfaces": [{"url": "` + interfaceURL + `"}]}`
}

func TestActionThatAnotherOriginDescribedNeedsConsent(t *testing.T) {
	const collection = "https://a.test/.well-known/agent-descriptions"

	for name, pages := range map[string]map[string]string{
		"a redirected description": {collection: "-> https://b.test/ad", "https://b.test/ad": describedBy("/api")},
		"a linked interface":       {collection: describedBy("https://b.test/api")},
		"a redirected interface":   {collection: describedBy("/out"), "https://a.test/out": "-> https://b.test/api"},
		"a listed description": {
			collection:          `{"items": [{"@id": "https://b.test/ad"}]}`,
			"https://b.test/ad": describedBy("https://a.test/uploads/api"),
		},
		"a redirect there and back": {
			collection:           describedBy("https://b.test/out"),
			"https://b.test/out": "-> https://a.test/uploads/api",
		},
		"a manifest from robots.txt": {
			"https://a.test/robots.txt": "AI-Action-Manifest: https://b.test/m",
			"https://b.test/m":          readingManifest,
		},
		"a redirected home page": {"https://a.test/": "-> https://b.test/", "https://b.test/": readingPage},
		"a redirected inbox": {
			"https://a.test/.well-known/agent.json": "-> https://b.test/inbox",
			"https://b.test/inbox":                  readingInbox,
		},
		"a redirected card": {
			"https://a.test/.well-known/agent-card.json": "-> https://b.test/card",
			"https://b.test/card":                        readingCard,
		},
		"redirected capabilities": {
			"https://a.test/agent/manifest.json": `{"protocol": "agent-resource-web",
				"endpoints": {"capabilities": "/out", "actions": "/actions"}}`,
			"https://a.test/out":  "-> https://b.test/list",
			"https://b.test/list": `{"actions": [{"name": "act"}]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			pages["https://b.test/api"] = readingAPI
			pages["https://a.test/uploads/api"] = readingAPI
			sites := &web{pages: pages}

			_, site := discoverWith(t, sites.plain(), sites.signing(), "https://a.test")
			_, action, err := site.Find("act")
			testenv.Check(err)

			_, err = action.Call(t.Context(), client.Call{})
			if !errors.Is(err, client.ErrNeedsConsent) || !strings.Contains(err.Error(), "comes from https://b.test") {
				t.Errorf("got %v", err)
			}

			if strings.Contains(fmt.Sprint(sites.requests), "signed") {
				t.Errorf("sent %q", sites.requests)
			}
		})
	}
}

func TestOwnDescriptionNeedsNoConsent(t *testing.T) {
	sites := &web{pages: map[string]string{
		"https://a.test/.well-known/agent-descriptions": "-> /ad",
		"https://a.test/.well-known/ai-actions.json":    strings.Replace(readingManifest, `"act"`, `"other"`, 1),
		"https://a.test/":     "-> https://login.test/",
		"https://login.test/": "<html>",
		"https://a.test/ad":   describedBy("/api"),
		"https://a.test/api":  readingAPI,
		"https://a.test/act":  "done",
	}}
	_, site := discoverWith(t, sites.plain(), sites.signing(), "https://a.test")

	for _, id := range []string{"act", "other"} {
		_, action, err := site.Find(id)
		testenv.Check(err)

		if _, err := action.Call(t.Context(), client.Call{}); err != nil {
			t.Errorf("%s: %v", id, err)
		}

		_, err = action.Call(t.Context(), client.Call{Arguments: client.Arguments{"_method": []byte(`"PUT"`)}})
		if !errors.Is(err, client.ErrNeedsConsent) && !errors.Is(err, client.ErrArguments) {
			t.Errorf("%s with _method: %v", id, err)
		}
	}
}

func TestInvalidProofNeedsConsent(t *testing.T) {
	for protocol, description := range map[string]string{
		"anp": strings.Replace(describedBy("/api"), "{", `{"proof": {}, `, 1),
		"a2a": strings.Replace(readingCard, "{", `{"signatures": [{"protected": "e30", "signature": "AA"}], `, 1),
	} {
		sites := &web{pages: map[string]string{
			"https://a.test/agent-card.json": description,
			"https://a.test/api":             readingAPI,
		}}
		_, site := discoverWith(t, sites.plain(), sites.signing(), "https://a.test/agent-card.json")
		action := site.Agents[0].Actions[0]

		call := client.Call{}
		if protocol == "a2a" {
			call.Resume = "task-1" // which otherwise needs no consent
		}

		_, err := action.Call(t.Context(), call)
		if !errors.Is(err, client.ErrNeedsConsent) || strings.Contains(fmt.Sprint(sites.requests), "signed") {
			t.Errorf("%s: got %v after %q", protocol, err, sites.requests)
		}

		call.Approve = func(context.Context, client.Consent) error { return nil }
		_, err = action.Call(t.Context(), call)
		if !strings.Contains(fmt.Sprint(sites.requests), "/act signed") {
			t.Errorf("%s with consent: got %v after %q", protocol, err, sites.requests)
		}
	}
}

func TestLinkFromAnotherOriginIsNotSigned(t *testing.T) {
	sites := &web{pages: map[string]string{
		"https://a.test/ad": `{"protocolType": "ANP", "type": "AgentDescription",
			"interfaces": [{"url": "https://b.test/api"}], "seeAlso": [{"url": "/own"}, {"url": "https://b.test/list"}]}`,
		"https://a.test/own":    `{}`,
		"https://b.test/api":    readingAPI,
		"https://b.test/list":   `{"next": {"url": "https://a.test/export"}}`,
		"https://a.test/export": `{"next": {"url": "/export-2"}}`,
	}}

	c, site := discoverWith(t, sites.signing(), nil, "https://a.test/ad")
	c.Crawl(t.Context(), site)

	for _, want := range []string{
		"https://a.test/own signed",
		"https://b.test/api bare",
		"https://b.test/list bare",
		"https://a.test/export bare",
		"https://a.test/export-2 bare",
	} {
		if !sites.saw(want) {
			t.Errorf("want %q among %q", want, sites.requests)
		}
	}
}

func TestSiteWithMoreIsReadSigned(t *testing.T) {
	const manifest = "https://a.test/.well-known/ai-actions.json"
	fuller := strings.Replace(readingManifest, "[", `[{"id": "admin", "method": "GET", "endpoint": "/admin"}, `, 1)

	for name, c := range map[string]struct {
		target, signedPage string
		anonymous          bool
		actions            int
		more               string
	}{
		"signed":         {target: "https://a.test", signedPage: fuller, actions: 2},
		"no identity":    {target: "https://a.test", signedPage: fuller, anonymous: true, actions: 1, more: "offers more"},
		"refused":        {target: "https://a.test", signedPage: "refuse", actions: 1, more: "HTTP 403: not you"},
		"a login page":   {target: "https://a.test", signedPage: "<html>", actions: 1, more: "gave no description"},
		"another origin": {target: "https://b.test/out", signedPage: fuller, actions: 1, more: "name https://a.test"},
	} {
		t.Run(name, func(t *testing.T) {
			sites := &web{
				pages: map[string]string{manifest: readingManifest, "https://b.test/out": "-> " + manifest},
				more:  map[string]string{manifest: c.signedPage},
			}

			calls := sites.signing()
			if c.anonymous {
				calls = sites.plain()
			}

			_, site := discoverWith(t, sites.plain(), calls, c.target)
			saysMore := strings.Contains(site.More, c.more) && (site.More == "") == (c.more == "")

			if len(site.Agents[0].Actions) != c.actions || !saysMore {
				t.Errorf("%d actions, and More is %q", len(site.Agents[0].Actions), site.More)
			}

			if sites.saw("https://a.test/robots.txt signed") {
				t.Error("a document with nothing more was read signed")
			}
		})
	}
}

func TestPagesAndRobotsNeedNotBeUTF8(t *testing.T) {
	sites := &web{pages: map[string]string{
		"https://a.test/":                       "<meta charset=windows-1252><title>M\xe9t\xe9o</title>" + readingPage,
		"https://a.test/robots.txt":             "# caf\xe9\nUser-agent: *\nDisallow: /act",
		"https://a.test/.well-known/agent.json": `{"name": "M` + "\xe9" + `", "message_endpoint": "/inbox"}`,
	}}
	_, site := discoverWith(t, sites.plain(), nil, "https://a.test")

	agent := site.Agents[0]
	if len(site.Agents) != 1 || agent.Name != "Météo" || !strings.Contains(agent.Actions[0].Unavailable, "disallows") {
		t.Errorf("got %+v", site.Agents)
	}

	if len(site.Problems) != 1 || !strings.Contains(site.Problems[0].Message, "not UTF-8") {
		t.Errorf("the problems are %v", site.Problems)
	}
}
