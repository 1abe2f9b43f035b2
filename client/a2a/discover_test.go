package a2a_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/a2a"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

const cardPath, oldPath = "/.well-known/agent-card.json", "/.well-known/agent.json"

type files map[string]string

func (f files) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if text, ok := f[r.URL.Path]; ok {
		fmt.Fprint(w, text)
	} else {
		http.NotFound(w, r)
	}
}

// documents resolves these DIDs and no other, so no test reaches a host that its data names.
type documents []*did.Document

func (d documents) Resolve(_ context.Context, id did.DID) (*did.Document, error) {
	for _, doc := range d {
		if doc.ID() == id {
			return doc, nil
		}
	}
	return nil, fmt.Errorf("%s is unknown", id)
}

func discover(t *testing.T, site http.Handler, path string, known ...*did.Document) *client.Site {
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	c := testenv.Must(client.New(client.Config{HTTP: server.Client(), Protocols: []client.Protocol{a2a.Protocol{}}, Resolver: documents(known)}))
	found, _ := c.Discover(t.Context(), testenv.Must(client.ParseTarget(server.URL+path)))
	return found
}

func only(t *testing.T, site *client.Site) *client.Agent {
	t.Helper()
	if len(site.Agents) != 1 {
		t.Fatalf("want one agent, got %+v", site)
	}
	return &site.Agents[0]
}

func TestRealSites(t *testing.T) {
	type row struct {
		File, Protocol, Name string
		ServeAt              string `json:"serve_at"`
		Actions              []string
	}
	root := testenv.Data(t, "sites")
	rows, cards := testenv.ReadJSON[[]row](filepath.Join(root, "expected.json")), 0
	for _, entry := range testenv.Must(os.ReadDir(filepath.Join(root, "foreign"))) {
		rows = append(rows, row{File: "foreign/" + entry.Name()})
	}
	for _, r := range rows {
		text := string(testenv.Must(os.ReadFile(filepath.Join(root, r.File))))
		if r.Protocol != "a2a" {
			site := discover(t, files{oldPath: text}, "")
			if len(site.Agents) > 0 || strings.HasSuffix(r.File, ".json") && len(site.Problems) > 0 || len(discover(t, files{cardPath: text}, "").Agents) > 0 {
				t.Errorf("%s is not A2A, but gave %+v", r.File, site)
			}
			continue
		}
		cards++
		for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			for _, site := range []*client.Site{
				discover(t, files{r.ServeAt: text}, ""),
				discover(t, files{cardPath: text, oldPath: text}, ""),
				discover(t, files{"/card": text}, "/card"),
				discover(t, files{"/a/b" + r.ServeAt: text, cardPath: `{"name":"other","skills":[]}`}, "/a/b/"),
			} {
				agent := only(t, site)
				var ids []string
				for _, a := range agent.Actions {
					ids = append(ids, a.ID)
					if a.Effect != client.Unknown || a.Unavailable != "" {
						t.Errorf("%s: %+v", r.File, a)
					}
				}
				if agent.Name != r.Name || !slices.Equal(ids, r.Actions) {
					t.Errorf("%s: got %q, %q", r.File, agent.Name, ids)
				}
			}
		}
	}
	if cards == 0 {
		t.Error("there are no A2A rows")
	}
}

func TestLayouts(t *testing.T) {
	const url = `"url":"https://a.test/x"`
	for _, c := range []struct{ members, want, fault string }{
		{url + `,"protocolVersion":"0.3.0"`, "JSONRPC 0.3", ""},
		{url, "JSONRPC 0.3", "no protocolVersion"},
		{url + `,"protocolVersion":"1.0"`, "JSONRPC 0.3", "layout of 0.3"},
		{url + `,"protocolVersion":"0.2.5","preferredTransport":"REST"`, "HTTP+JSON 0.3", "read as HTTP+JSON"},
		{url + `,"protocolVersion":"0.3","preferredTransport":"GRPC","additionalInterfaces":[{` + url + `,"transport":"HTTP+JSON"}]`, "HTTP+JSON 0.3", ""},
		{`"protocolVersion":"0.3.0","supportedInterfaces":[{` + url + `,"transport":"JSONRPC"}]`, "JSONRPC 0.3", "no protocolBinding"},
		{`"supportedInterfaces":[{` + url + `,"protocolBinding":"JSONRPC","protocolVersion":"2.0"},{` + url + `,"protocolBinding":"HTTP+JSON","protocolVersion":"1.0.1"}]`, "HTTP+JSON 1.0", ""},
		{`"supportedInterfaces":[{"url":"/rpc","protocolBinding":"JSONRPC","protocolVersion":"1.0"}]`, "JSONRPC 1.0", "not an absolute URL"},
		{`"supportedInterfaces":[{"url":"a.test:443","protocolBinding":"GRPC","protocolVersion":"1.0"}]`, "no JSON-RPC or HTTP+JSON endpoint", ""},
		{`"url":"file:///etc/passwd"`, "no JSON-RPC or HTTP+JSON endpoint", "not a plain http"},
		{url + `,"protocolVersion":"0.3","capabilities":{"extensions":[{"uri":"urn:pay","required":true}]}`, `requires the extension "urn:pay"`, ""},
		{url + `,"protocolVersion":"0.3","pricing":1`, "JSONRPC 0.3", "ignored: pricing"},
	} {
		site := discover(t, files{cardPath: `{"name":"n","capabilities":{},"skills":[{"id":"s"}],` + c.members + "}"}, "")
		agent, err := a2a.ClientOf(only(t, site))
		got := fmt.Sprint(err)
		if err == nil {
			got = agent.Interface().Binding + " " + agent.Interface().Version
		}
		if !strings.Contains(got, c.want) || !strings.Contains(fmt.Sprint(site.Problems), c.fault) || c.fault == "" && len(site.Problems) > 0 {
			t.Errorf("%s\ngave %s, %v", c.members, got, site.Problems)
		}
	}
}

func TestSecurityIsNoted(t *testing.T) {
	for members, want := range map[string]string{
		`"securitySchemes":{"k":{"apiKeySecurityScheme":{"location":"query","name":"key"}}},"securityRequirements":[{"schemes":{"k":{}}}]`: "[it asks for an API key in the query key]",
		`"securitySchemes":{"b":{"type":"http","scheme":"bearer"}},"security":[{"b":[]}]`:                                                  "[it asks for HTTP bearer]",
		`"security":[{"b":[]},{}]`: "[]",
	} {
		if got := only(t, discover(t, files{cardPath: `{"url":"https://a.test","skills":[],` + members + "}"}, "")).Notes; fmt.Sprint(got) != want {
			t.Errorf("%s gave %q", members, got)
		}
	}
}

func TestTwoAgentsAndNone(t *testing.T) {
	two := files{cardPath: `{"name":"a","url":"https://a.test","skills":[]}`, oldPath: `{"name":"b","url":"https://b.test","skills":[]}`}
	if site := discover(t, two, ""); len(site.Agents) != 2 {
		t.Errorf("two cards gave %+v", site)
	}
	home := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>hello") })
	if site := discover(t, home, ""); len(site.Agents)+len(site.Problems) > 0 {
		t.Errorf("a home page gave %+v", site)
	}
	if site := discover(t, files{cardPath: `{"name":"a",`}, ""); len(site.Agents) > 0 || len(site.Problems) != 1 {
		t.Errorf("a broken card gave %+v", site)
	}
}

func TestNamedCardIsAskedForInTheCurrentVersion(t *testing.T) {
	site := discover(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Vary", "A2A-Version")
		fmt.Fprintf(w, `{"name":"v%s","url":"https://a.test","skills":[]}`, r.Header.Get("A2A-Version"))
	}), cardPath)
	if got := only(t, site).Name; got != "v1.0" {
		t.Errorf("read the card %q", got)
	}
}
