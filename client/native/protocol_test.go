package native_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/client/native"
	"github.com/didwba/didwba/internal/testenv"
)

const (
	manifest     = `{"protocol": "agent-resource-web", "protocol_version": "0.1", "endpoints": {"capabilities": "/v1/capabilities", "state": "/v1/state", "events": "/v1/events", "actions": "/v1/actions", "commits": "/v1/commits"}}`
	capabilities = `{"protocol": "agent-resource-web", "actions": [{"name": "book"}]}`
)

// serve answers with files by path, and with the file "Link" as that header.
func serve(t *testing.T, files map[string]string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text := files[r.URL.Path]
		w.Header().Set("Link", files["Link"])
		if strings.HasPrefix(text, "event:") {
			w.Header().Set("Content-Type", "text/event-stream")
		} else if text == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, strings.ReplaceAll(text, "https://shop.example", "http://"+r.Host)) //nolint:gosec // a test's own files
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func discover(t *testing.T, target string) *client.Site {
	c := testenv.Must(client.New(client.Config{HTTP: http.DefaultClient, Protocols: []client.Protocol{native.Protocol{}}}))
	site, err := c.Discover(t.Context(), testenv.Must(client.ParseTarget(target)))
	if err != nil && !errors.Is(err, client.ErrNoAgent) {
		t.Fatal(err)
	}
	return site
}

func ids(site *client.Site) (ids []string) {
	for _, agent := range site.Agents {
		for _, action := range agent.Actions {
			ids = append(ids, action.ID)
		}
	}
	return ids
}

func TestPublishedFiles(t *testing.T) {
	t.Parallel()
	type row struct {
		File, Protocol, Name string
		ServeAt              string `json:"serve_at"`
		Actions              []string
	}
	dir := testenv.Data(t, "sites")
	rows := testenv.ReadJSON[[]row](filepath.Join(dir, "expected.json"))
	read := func(r row) string { return string(testenv.Must(os.ReadFile(filepath.Join(dir, r.File)))) }
	for _, r := range rows {
		if r.Protocol != "agent-native" && strings.HasSuffix(r.File, ".json") {
			if site := discover(t, serve(t, map[string]string{"/.well-known/agent.json": read(r)})); len(site.Agents)+len(site.Problems) > 0 {
				t.Errorf("%s at the alias: %+v", r.File, site)
			}
		}
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return r.Protocol != "agent-native" })
	for name, save := range map[string]func(string) string{
		"clean":        func(text string) string { return text },
		"BOM and CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		for _, manifestAt := range []string{rows[0].ServeAt, "/.well-known/agent.json"} {
			origin := serve(t, map[string]string{manifestAt: save(read(rows[0])), rows[1].ServeAt: save(read(rows[1]))})
			for _, path := range []string{"", manifestAt, rows[1].ServeAt} {
				site := discover(t, origin+path)
				if !slices.Equal(ids(site), rows[1].Actions) || len(site.Problems) > 0 || site.Agents[0].Name != rows[0].Name {
					t.Fatalf("%s, from %q: %+v", name, path, site)
				}
				if checkout := site.Agents[0].Actions[2]; !checkout.NeedsHuman || checkout.Effect != client.Write || checkout.Unavailable != "" || !checkout.Parameters()[0].Required {
					t.Errorf("%s: %+v", name, checkout)
				}
			}
			if offer := testenv.Must(testenv.Must(native.Open(t.Context(), http.DefaultClient, origin)).Capabilities(t.Context())); len(offer.Actions) != 3 {
				t.Errorf("%s: %s", name, offer.Raw)
			}
		}
		for _, r := range rows {
			if site := discover(t, serve(t, map[string]string{r.ServeAt: save(read(r))})+r.ServeAt); len(site.Agents) != 1 || !slices.Equal(ids(site), r.Actions) {
				t.Errorf("%s alone, %s: %+v", r.File, name, site)
			}
		}
	}
}

func TestLinkHeader(t *testing.T) {
	t.Parallel()
	origin := serve(t, map[string]string{
		"/": "<html>", "/m.json": manifest, "/v1/capabilities": capabilities,
		"Link": `</openapi.json>; rel="service-desc", </m.json>; type="application/json"; REL="next https://agent-web.dev/rels/agent-manifest"`,
	})
	if site := discover(t, origin); !slices.Equal(ids(site), []string{"book"}) || len(site.Problems) > 0 {
		t.Errorf("%+v", site)
	}
}

func TestNoManifest(t *testing.T) {
	t.Parallel()
	elsewhere := serve(t, map[string]string{"/m.json": manifest})
	for want, files := range map[string]map[string]string{
		"was found":             {"/": "<html>", "/.well-known/agent.json": `{"name": "another protocol's"}`},
		"bad JSON on line 1":    {"/agent/manifest.json": manifest[:40]},
		"has no endpoints":      {"/agent/manifest.json": capabilities},
		"name it as the target": {"/": "<html>", "Link": "<" + elsewhere + `/m.json>; rel="https://agent-web.dev/rels/agent-manifest"`},
	} {
		if _, err := native.Open(t.Context(), http.DefaultClient, serve(t, files)); !errors.Is(err, native.ErrNoManifest) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestProblemsHaveCodes(t *testing.T) {
	t.Parallel()
	withCapabilities := func(text string) map[string]string {
		return map[string]string{"/agent/manifest.json": manifest, "/v1/capabilities": text}
	}
	link := `</m.json>; rel="https://agent-web.dev/rels/agent-manifest"`
	many := `{"actions": [` + strings.Repeat(`{"name": "a"},`, 200) + `{"name": "b"}]}`

	for _, tc := range []struct {
		want  client.ProblemCode
		files map[string]string
	}{
		{client.ProblemInvalid, map[string]string{"/agent/manifest.json": capabilities}},
		{client.ProblemWrongKind, map[string]string{"/": "<html>", "Link": link, "/m.json": "{}"}},
		{client.ProblemAbsent, withCapabilities("")},
		{client.ProblemUnreadable, withCapabilities("{")},
		{client.ProblemInvalid, withCapabilities("{}")},
		{client.ProblemInvalid, withCapabilities(`{"actions": [{}]}`)},
		{client.ProblemLimit, withCapabilities(many)},
	} {
		problems := discover(t, serve(t, tc.files)).Problems
		if len(problems) == 0 || problems[0].Code != tc.want {
			t.Errorf("got %+v, want %s", problems, tc.want)
		}
	}
}

func TestNothingLeavesTheOrigin(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the other origin got %s", r.URL) }))
	defer other.Close()
	origin := serve(t, map[string]string{
		"/agent/manifest.json": strings.ReplaceAll(manifest, "/v1", other.URL+"/v1"), "/v1/capabilities": capabilities,
		"/v1/media/m": `{"data_url": "` + other.URL + `/x"}`, "/v1/media/m/data": `{"nodes": []}`,
	})
	agent := discover(t, origin).Agents[0]
	if agent.Actions[0].Endpoint != origin+"/v1/actions/book/preview" || !strings.Contains(agent.Notes[0], other.URL) {
		t.Errorf("%+v", agent)
	}
	site := testenv.Must(native.Open(t.Context(), http.DefaultClient, origin))
	if data := testenv.Must(site.Data(t.Context(), testenv.Must(site.Media(t.Context(), "m")))); string(data) != `{"nodes": []}` {
		t.Errorf("got %s", data)
	}
}
