package awas_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/internal/testenv"
)

func realFile(t *testing.T, name string) string {
	return string(testenv.Must(os.ReadFile(testenv.Data(t, "sites/"+name))))
}

func TestRealFiles(t *testing.T) {
	type row struct {
		File, Protocol, Name, Kind string
		ServeAt                    string `json:"serve_at"`
		Actions                    []string
	}
	rows := append(testenv.ReadJSON[[]row](testenv.Data(t, "sites/expected.json")),
		row{File: "foreign/handshake.agent.json"}, row{File: "foreign/action-txt.agent.json"})
	for _, row := range rows {
		text := realFile(t, row.File)
		if row.Protocol != "awas" {
			if s := serve(t, files{"/other.json": text}, nil).discover(t, "/other.json"); len(s.Agents) > 0 {
				t.Errorf("%s was taken for AWAS", row.File)
			}
			continue
		}
		for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			s := serve(t, files{row.ServeAt: text}, nil)
			for _, path := range []string{"/", row.ServeAt} {
				s.discover(t, path)
				if !slices.Equal(s.ids(), row.Actions) || (len(s.Agents) == 0) != (row.Kind == "robots") || len(s.Agents) > 0 && s.Agents[0].Name != row.Name {
					t.Errorf("%s from %s: %+v", row.File, path, s.Site)
				}
			}
		}
	}
}

func TestDiscovery(t *testing.T) {
	const (
		manifest = `{"actions":[{"id":"m","method":"GET","endpoint":"/m"}]}`
		link     = `<link REL="x AI-Actions" href="/m.json">`
		marked   = `<a data-ai-action="m" href="/page">.</a><a data-ai-action="p" href="/p">.</a>`
	)
	for _, c := range []struct {
		name               string
		files              files
		path, ids, problem string
	}{
		{"link", files{"/": link, "/m.json": manifest}, "/", "m", ""},
		{"directive", files{"/robots.txt": "AI-Action-Manifest: /m.json", "/m.json": manifest}, "/", "m", ""},
		{"comment", files{"/robots.txt": "# agentic-manifest: m.json", "/m.json": manifest}, "/", "m", ""},
		{"all three", files{"/": link, "/robots.txt": "AI-Action-Manifest: /m.json", wellKnown: manifest}, "/", "m", ""},
		{"named manifest", files{"/m.json": manifest}, "/m.json", "m", ""},
		{"named page", files{"/shop": marked, wellKnown: manifest}, "/shop", "m p", ""},
		{"home page", files{"/": marked, wellKnown: manifest}, "/", "m p", ""},
		{"ordinary page", files{"/": `<form action="/s"><input name="q"></form><!-- <a data-ai-action="x"> -->`}, "/", "", ""},
		{"one page for all", files{"/": "<p>", "/robots.txt": "<p>", wellKnown: "<p>"}, "/", "", ""},
		{"dead link", files{"/": link}, "/", "", "no such document"},
		{"broken manifest", files{"/": marked, wellKnown: "{,"}, "/", "m p", "bad JSON"},
		{"version 2", files{wellKnown: `{"specVersion":2.0,"actions":[]}`}, "/", "", "only 1.x"},
		{"no ids", files{wellKnown: `{"actions":[{"type":"link"}]}`}, "/", "", "none of its actions"},
		{"some ids", files{wellKnown: `{"actions":[1,{"action_id":"a"},{"id":"a"}]}`}, "/", "a", "skipped 2"},
		{"external ref", one(`"inputSchema":{"$ref":"other.json"}`), "/", "a", "never fetched"},
	} {
		s := serve(t, c.files, nil).discover(t, c.path)
		if problems := fmt.Sprint(s.Problems); strings.Join(s.ids(), " ") != c.ids || !strings.Contains(problems, c.problem) || c.problem == "" && problems != "[]" {
			t.Errorf("%s: %+v", c.name, s.Site)
		} else if c.files[wellKnown] == manifest && s.action("m").Endpoint != s.url+"/m" {
			t.Errorf("%s: the manifest did not win", c.name)
		}
	}
}

func TestEffects(t *testing.T) {
	for members, want := range map[string]client.Effect{
		`"method":"get"`: client.Read,
		`"method":"GET","side_effect":false,"intent":"Find things"`: client.Read,
		`"method":"GET","side_effects":[]`:                          client.Read,
		`"method":"GET","type":"navigation"`:                        client.Unknown,
		`"method":"GET","sideEffect":true`:                          client.Write,
		`"method":"GET","side_effects":["Counts"]`:                  client.Write,
		`"method":"GET","intent":"delete","sideEffect":"safe"`:      client.Write,
		`"method":"POST","intent":"read","sideEffect":"safe"`:       client.Write,
	} {
		if got := serve(t, one(members), nil).action("a").Effect; got != want {
			t.Errorf("%s: %s", members, got)
		}
	}
}

func TestWhatIsOnlyListed(t *testing.T) {
	const get = `"method":"GET","endpoint":"/api/a"`
	for _, c := range []struct{ members, robots, why string }{
		{`"method":"navigate","url":"tel:1"`, "", "browser"},
		{`"method":"GET","url":"file:///a"`, "", "no http"},
		{`"method":"GET","url":"https://{host}/a"`, "", "no http"},
		{`"method":"TRACE","url":"/a"`, "", "not supported"},
		{get + `,"conformanceLevel":"L4"`, "", "implements L3"},
		{get, "User-agent: *\nDisallow: /api", "disallows"},
		{get, "down", "could not be read"},
		{get + `,"type":"search"`, "# ai-restricted-actions: x, Search", "restricted"},
	} {
		content := one(c.members)
		content["/robots.txt"] = c.robots
		if got := serve(t, content, nil).action("a").Unavailable; !strings.Contains(got, c.why) {
			t.Errorf("%s: %q", c.members, got)
		}
	}
}

func TestActionLists(t *testing.T) {
	var actions []string
	want := map[string]string{"searchItems": "free", "research": "human", "purchase_item": "no", "view_payment": "free", "view-account-deletion": "human"}
	for id := range maps.Keys(want) {
		actions = append(actions, fmt.Sprintf(`{"id":%q,"method":"GET","endpoint":"/a"}`, id))
	}
	s := serve(t, files{
		wellKnown:     `{"actions":[` + strings.Join(actions, ",") + `]}`,
		"/robots.txt": "# ai-allowed-actions: search, view, view_payment\n# ai-restricted-actions: purchase, payment\n# ai-human-verification-required: account-deletion",
	}, nil)
	for id, want := range want {
		if a := s.action(id); (a.Unavailable != "") != (want == "no") || a.NeedsHuman != (want == "human") {
			t.Errorf("%s: %+v", id, a)
		}
	}
}

func TestSchemaOfParameters(t *testing.T) {
	for members, want := range map[string]string{
		`"inputs":[{"name":"n","type":"int","required":true,"validation":{"min":1}},"x"]`: `{"type":"object","properties":{"n":{"type":"integer","minimum":1},"x":{}},"required":["n"]}`,
		`"params":{"q":"string"}`: `{"type":"object","properties":{"q":{"type":"string"}}}`,
		`"parameters":[{"name":"x"}],"request_schema":{"type":"object"},"endpoint":"/a/{id}"`: `{"type":"object","properties":{"id":{"type":"string"}},"required":["id"]}`,
	} {
		if got := string(serve(t, one(members), nil).action("a").InputSchema); got != want {
			t.Errorf("%s: %s", members, got)
		}
	}
}

func TestNotes(t *testing.T) {
	s := serve(t, files{"/robots.txt": "AI-Rate-Limit: 60/minute", wellKnown: `{"actions":[{"id":"a"}],"rate_limits":{"requests_per_minute":100,"requests_per_hour":900},
		"workflows":[{"id":"buy","steps":["a","b"],"conditionals":[{}]}]}`}, nil)
	want := []string{"Limits on requests: 60 in 1m; 900 in 1h.", "Workflow buy: a, then b (no such action). It has conditions, which are not evaluated."}
	if got := s.Agents[0].Notes; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

func TestHugeDocumentsAreCut(t *testing.T) {
	var page, manifest strings.Builder
	for i := range 20000 {
		fmt.Fprintf(&page, `<div data-ai-action="a%d"><input name="n">`, i)
		fmt.Fprintf(&manifest, `{"id":"a%d"},`, i)
	}
	for _, content := range []files{{"/": page.String()}, {wellKnown: `{"actions":[` + manifest.String() + `0]}`}} {
		if s := serve(t, content, nil); len(s.ids()) != 500 || !strings.Contains(fmt.Sprint(s.Problems), "first 500") {
			t.Errorf("%d actions, %v", len(s.ids()), s.Problems)
		}
	}
}
