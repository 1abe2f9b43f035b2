package anp_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

func TestRealFiles(t *testing.T) {
	root, tried := testenv.Data(t, "sites"), 0
	for _, row := range testenv.ReadJSON[[]struct {
		File, Protocol, Name, Kind string
		Path                       string `json:"serve_at"`
		Actions                    []string
	}](filepath.Join(root, "expected.json")) {
		text := string(testenv.Must(os.ReadFile(filepath.Join(root, row.File))))
		for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			found, want := serve(t, map[string]string{row.Path: text}).discover(t, strings.TrimPrefix(row.Path, wellKnown)), ""
			if row.Protocol == "anp" && row.Kind != "invalid" {
				want, tried = fmt.Sprint(row.Name, row.Actions), tried+1
			}
			if summary(found) != want || row.Kind == "invalid" && !strings.Contains(fmt.Sprint(found.Problems), "YAML") {
				t.Errorf("%s: got %s with %v, want %s", row.File, summary(found), found.Problems, want)
			}
		}
	}
	foreign := testenv.Must(filepath.Glob(filepath.Join(root, "foreign", "*.json")))
	for _, file := range foreign {
		text := string(testenv.Must(os.ReadFile(file)))
		expect(t, serve(t, map[string]string{wellKnown: text, "/a.json": text}).discover(t, "/a.json"), "", "no agent", "not a collection")
	}
	if tried == 0 || foreign == nil {
		t.Error("the files are missing")
	}
}

func TestRealDescriptionWithItsInterfaces(t *testing.T) {
	read := func(name string) string {
		return strings.ReplaceAll(string(testenv.Must(os.ReadFile(testenv.Data(t, "sites/anp/"+name)))), "https://grand-hotel.com", "ORIGIN")
	}
	s := serve(t, map[string]string{
		"/ad": read("grand-hotel.ad.json"), "/api/services-interface.json": read("grand-hotel.openrpc.json"),
		"/api/booking-interface.yaml": read("coffee.purchase.yaml"), "/api/nl-interface.yaml": read("hotel.booking-broken.yaml"),
	})
	found := s.discover(t, "/ad")
	expect(t, found, "Grand Hotel Assistant[purchase searchRooms makeReservation]", "valid YAML", "proof")
	agent := found.Agents[0]
	if !agent.Actions[0].NeedsHuman || agent.Actions[1].NeedsHuman || agent.Proof != client.ProofInvalid || agent.DID.Host() != "grand-hotel.com" {
		t.Errorf("got %+v", agent)
	}
	if notes := fmt.Sprint(agent.Notes); !strings.Contains(notes, "MCP") || !strings.Contains(notes, "WebRTC") || !strings.Contains(notes, "did:wba") || len(s.requests()) != 4 {
		t.Errorf("notes %s after %q", notes, s.requests())
	}
	if !strings.Contains(fmt.Sprint(agent.Links), s.URL+"/products/luxury-rooms.json") {
		t.Errorf("links: %v", agent.Links)
	}
}

func TestSpellings(t *testing.T) {
	for text, want := range map[string]string{
		`{"@type":["Thing","ad:AgentDescription"],"ad:name":{"@value":"A","@language":"en"},"ad:interfaces":"/rpc.json"}`: "A[ping]",
		`{"@type":"https://agent-network-protocol.com/ad#AgentDescription","name":" A ","interfaces":null}`:               "A[]",
		`{"protocol_type":"anp","name":"A","interfaces":{"type":"openrpc","url":"rpc.json"}}`:                             "A[ping]",
		`{"@context":["https://agent-network-protocol.com/v1"],"@type":"Agent","name":"A"}`:                               "A[]",
		"type: AgentDescription\nname: A\ninterfaces: [{protocol: HTTP, url: /rpc.json}]":                                 "A[ping]",
		`{"protocolType":"ANP","type":"JSON-RPC 2.0","info":{"title":"A"},"methods":["ping"]}`:                            "A[ping]",
		`{"protocolType":"ANP","type":"Product","name":"Latte","identifier":"latte"}`:                                     "",
		`{"name":"A","methods":["ping"],"interfaces":[],"openapi":"/api.json"}`:                                           "",
	} {
		s := serve(t, map[string]string{"/ad": text, "/rpc.json": `{"servers":["/rpc"],"methods":[{"name":"ping"}]}`})
		if got := summary(s.discover(t, "/ad")); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func page(next string, items ...string) string {
	return fmt.Sprintf(`{"@type":"CollectionPage","next":%q,"items":[%s]}`, next, strings.Join(items, ","))
}

func TestPages(t *testing.T) {
	s := serve(t, map[string]string{
		wellKnown:             page("?page=2", `{"@id":"/a%253A"}`, `{"@id":"did:wba:b.test","url":"ORIGIN/b"}`, `{"name":"No link"}`),
		wellKnown + "?page=2": page(wellKnown, `"/b"`, `{"name":"Gone","@id":"/gone"}`, `"/foreign"`),
		"/a%253A":             ad("A"), "/b": ad("B"), "/foreign": `{"name":"F"}`,
	})
	expect(t, s.discover(t, ""), "A[] B[] Gone[]", "cycle", "item 3", "404", "not an ANP agent")
	expect(t, serve(t, map[string]string{wellKnown: page("https://other.test/2")}).discover(t, ""), "", "another origin")
	expect(t, serve(t, map[string]string{wellKnown: ad("A")}).discover(t, ""), "A[]")
}

func TestEndlessPagesEnd(t *testing.T) {
	s := serve(t, nil)
	s.answer = func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, page("?"+r.URL.RawQuery+"x")) }
	expect(t, s.discover(t, ""), "", "limit is 10")
	if len(s.requests()) != client.MaxDocuments {
		t.Errorf("%d requests", len(s.requests()))
	}
}

func TestLongCollectionReadsWholeAgentsAndListsTheRest(t *testing.T) {
	files, items := map[string]string{}, []string{}
	for i := range 8 {
		items = append(items, fmt.Sprintf(`{"name":"L%d","@id":"/%[1]d"}`, i))
		files[fmt.Sprint("/", i)] = ad(fmt.Sprint("A", i), fmt.Sprintf(`"/%d.json"`, i))
		files[fmt.Sprint("/", i, ".json")] = `{"servers":["/rpc"],"methods":["m"]}`
	}
	files[wellKnown] = page("", items...)
	expect(t, serve(t, files).discover(t, ""), "A0[m] A1[m] A2[m] A3[m] A4[] L5[] L6[] L7[]", "3 of its agents", "4.json not fetched")
}

func TestInterfacesAreFetchedAtOnce(t *testing.T) {
	s := serve(t, map[string]string{"/ad": ad("A", `"/x"`, `"/y"`, `"/z"`, `"/x"`)})
	var all sync.WaitGroup
	all.Add(3)
	s.answer = func(w http.ResponseWriter, r *http.Request) {
		all.Done()
		all.Wait()
		fmt.Fprintf(w, `{"openapi":"3.0.0","paths":{%q:{"get":{}}}}`, r.URL.Path)
	}
	expect(t, s.discover(t, "/ad"), "A[GET /x GET /y GET /z]")
}

func TestBadInterfaceHidesNothingElse(t *testing.T) {
	bomb := []byte("a0: &a0 [x, x]\n")
	for i := range 40 {
		bomb = fmt.Appendf(bomb, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	s := serve(t, map[string]string{
		"/ad":   ad("A", `"/bomb"`, `"/deep"`, `"/page"`, `"/old"`, `"/gone"`, `"/api"`, `"/rpc"`, `{"url":"file:///api.yaml"}`, `{"content":{"a":1}}`),
		"/bomb": string(bomb), "/deep": strings.Repeat("[", 5000), "/page": "<html>", "/old": `swagger: "2.0"`,
		"/api": `{"openapi":"3.0.0","paths":{"/a":{"get":{"operationId":"good"},"put":{"operationId":"far","requestBody":{"$ref":"ORIGIN/body.json"}}}}}`,
		"/rpc": `{"openrpc":"1.3.2","methods":[{"name":"lost"},{"name":"out","params":[{"name":"a","schema":{"$ref":"/a.json"}}]}]}`,
	})
	found := s.discover(t, "/ad")
	expect(t, found, "A[good far lost out]", "aliases expand", "nested deeper", "web page", "convert", "404",
		`body.json": external`, `a.json": external`, "no http or https server", "neither content", "not OpenAPI")
	if strings.Contains(fmt.Sprint(s.requests()), ".json") || found.Agents[0].Actions[0].Unavailable != "" {
		t.Errorf("got %+v after %q", found.Agents[0].Actions, s.requests())
	}
}

func TestSameActionInSeveralInterfaces(t *testing.T) {
	found := serve(t, map[string]string{"/ad": ad("A",
		`{"content":{"methods":["add"]},"humanAuthorization":"true"}`, `{"protocol":"HTTP","name":"add","url":"/add"}`,
		`{"protocol":"HTTP","name":"add","url":"/add","x-effect":"write"}`, `{"protocol":"REST","name":"add","url":"/plus"}`,
		`{"protocol":"MCP","url":"/mcp"}`,
	)}).discover(t, "/ad")
	expect(t, found, "A[add add-2]", "no http or https server")
	if a := found.Agents[0].Actions[0]; !a.NeedsHuman || a.Unavailable != "" || a.Effect != client.Write || len(found.Agents[0].Links) > 0 {
		t.Errorf("got %+v", found.Agents[0])
	}
}

func TestProof(t *testing.T) {
	agent := testenv.Must(did.Create(did.Template{Location: "example.com/a"}))
	plain := fmt.Sprintf("{\n\"type\":\"AgentDescription\",\n\"name\":\"A\",\"did\":%q}", agent.Document.ID())
	s := serve(t, map[string]string{"/plain": plain})
	prove := func(host string) string {
		return string(testenv.Must(agent.Binding.ProveDescription([]byte(plain), host, time.Now())))
	}
	s.keys, s.files["/proved"], s.files["/copied"] = agent.Document, prove(s.Listener.Addr().String()), prove("example.com")
	s.files["/saved"] = "\ufeff" + strings.ReplaceAll(prove(""), "\n", "\r\n")
	s.files["/changed"] = strings.Replace(prove(""), `"A"`, `"B"`, 1)
	s.files["/claimed"] = strings.Replace(prove(""), "example.com", "other.test", 1)
	for path := range s.files {
		want, problems := client.ProofInvalid, 1
		if path == "/plain" {
			want, problems = client.ProofAbsent, 0
		} else if slices.Contains([]string{"/proved", "/saved"}, path) {
			want, problems = client.ProofValid, 0
		}
		if found := s.discover(t, path); found.Agents[0].Proof != want || len(found.Problems) != problems {
			t.Errorf("%s: got %s with %v", path, found.Agents[0].Proof, found.Problems)
		}
	}
}
