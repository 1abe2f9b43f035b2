package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/didwba/didwba/cmd/didwba/internal/gateway/upstream"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/verifier/verifiertest"
)

const (
	interfacePath = "/.well-known/didwba/openapi.json"

	// Each word that must not leak starts with "staffonly" or "excluded".
	tieredAPI = `openapi: 3.1.0
info: {title: Shop}
tags: [{name: parcels}, {name: staffonlyTag}, {name: excludedTag}]
paths:
  /parcels/{id}:
    get: {operationId: track, tags: [parcels]}
    delete: {operationId: staffonlyDelete}
  /parcels/export:
    get: {operationId: staffonlyExport}
  /admin/notes:
    post:
      operationId: staffonlyNote
      tags: [staffonlyTag]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/staffonlyBody"}}}}
  /refunds:
    post:
      operationId: excludedRefund
      tags: [excludedTag]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/excludedBody"}}}}
components:
  schemas:
    staffonlyBody: {required: [staffonlyText], properties: {staffonlyText: {type: string}}}
    excludedBody: {properties: {excludedAmount: {type: integer}}}
`
	tieredPolicy = testPolicy + `  - {path: /admin, level: staff}
  - {path: /parcels, methods: DELETE, level: staff}
  - {path: /parcels/export, level: staff}
`
)

// listingPaths are those of the pages that list actions.
func listingPaths() []string {
	return []string{
		interfacePath, "/.well-known/ai-actions.json", "/.well-known/agent-card.json", "/.well-known/agent.json",
		"/llms.txt", "/",
	}
}

func pagePaths() []string {
	return append(listingPaths(), "/.well-known/agent-descriptions", "/.well-known/didwba/ad.json")
}

// withService replaces the rig's service, which has a page at every path.
func withService(handler http.Handler) func(*rig, *Config) {
	return func(r *rig, c *Config) {
		server := httptest.NewServer(handler)
		r.Cleanup(server.Close)
		c.Upstream = testenv.Must(upstream.Parse(server.URL))
	}
}

func withRules(text string) func(*rig, *Config) {
	return func(_ *rig, c *Config) { save(c.Policy.File, text) }
}

func newTieredRig(t *testing.T, service http.Handler) *rig {
	return newRig(t, withService(service), withRules(tieredPolicy), withAgent(func(c *agentSetup) {
		c.File = []byte(tieredAPI)
		c.Exclude = []string{"excludedRefund"}
		c.FreeForm = "staffonlyNote"
	}))
}

// readPage sends a GET, with any headers as name and value.
func (r *rig) readPage(agent *verifiertest.Agent, path string, status int, headers ...string) (http.Header, string) {
	r.Helper()

	request := signedRequest(agent, http.MethodGet, path, "")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}

	answer := httptest.NewRecorder()
	r.gateway.ServeHTTP(answer, request)
	if answer.Code != status {
		r.Errorf("%s: got %d %s, want %d", path, answer.Code, answer.Body, status)
	}

	return answer.Header(), answer.Body.String()
}

func (r *rig) lacks(text string, parts ...string) {
	r.Helper()

	for _, part := range parts {
		if strings.Contains(text, part) {
			r.Errorf("%q is in %q", part, text)
		}
	}
}

func TestPublicPagesHaveOnlyTheLowestLevelsActions(t *testing.T) {
	r := newTieredRig(t, http.NotFoundHandler())

	for _, path := range pagePaths() {
		header, text := r.readPage(nil, path, 200)

		r.lacks(text, "staffonly", "excluded", "/admin", "/refunds")
		r.contains(text, "Some callers are offered more")
		r.equal("X-Didwba-More", header.Get("X-Didwba-More"), "signed")
		r.contains(header.Get("Vary"), "Signature", "Authorization")
		r.contains(header.Get("Cache-Control"), "public")
	}

	for _, path := range listingPaths() {
		_, text := r.readPage(nil, path, 200)
		r.contains(text, "track")
	}
}

func TestSignedReadersGetTheirOwnLevel(t *testing.T) {
	r := newTieredRig(t, http.NotFoundHandler())

	for _, path := range listingPaths() {
		header, text := r.readPage(r.staff, path, 200)
		r.contains(text, "track", "staffonlyDelete", "staffonlyNote")
		r.lacks(text, "excluded")
		r.contains(header.Get("Cache-Control"), "private")
		r.equal("X-Didwba-More", header.Get("X-Didwba-More"), "")

		// The guest's quota is one request.
		header, text = r.readPage(r.guest, path, 200)
		r.contains(text, "track")
		r.lacks(text, "staffonly")
		r.contains(header.Get("Cache-Control"), "private")

		_, public := r.readPage(nil, path, 200)
		_, text = r.readPage(r.denied, path, 200)
		r.equal("a denied caller's page", text, public)

		r.readPage(r.staff, path, 401, "Signature", "sig1=:AAAA:")
	}

	r.readPage(r.guest, "/parcels/7", 404)
	r.readPage(r.guest, "/parcels/7", 429)
	r.readPage(r.guest, interfacePath, 200)
}

func TestOtherCredentialsReadAsStrangers(t *testing.T) {
	r := newTieredRig(t, http.NotFoundHandler())
	_, public := r.readPage(nil, interfacePath, 200)

	_, text := r.readPage(nil, interfacePath, 200, "Authorization", "Bearer a-key-of-the-service")
	r.equal("the page for a key", text, public)

	crawler := `sig1=("@authority");created=1;keyid="thumbprint";tag="web-bot-auth"`
	_, text = r.readPage(nil, interfacePath, 200, "Signature-Input", crawler, "Signature", "sig1=:AAAA:")
	r.equal("the page for a crawler", text, public)

	header, _ := r.readPage(r.staff, "/parcels/7", 404)
	name, token, _ := strings.Cut(r.bearer(header), ": ")
	_, text = r.readPage(nil, interfacePath, 200, name, token)
	r.contains(text, "staffonlyNote")
}

func TestDescriptionsFollowAReload(t *testing.T) {
	r := newTieredRig(t, http.NotFoundHandler())
	reload := func(text string) {
		save(r.gateway.config.Policy.File, text)
		testenv.Check(r.gateway.Reload())
	}
	r.readPage(r.guest, interfacePath, 200)

	reload(testPolicy)
	header, text := r.readPage(nil, interfacePath, 200)
	r.contains(text, "staffonlyNote")
	r.lacks(text, "Some callers", "excluded")
	r.equal("X-Didwba-More", header.Get("X-Didwba-More"), "")

	// An open root does not keep a caller from being known.
	reload(testPolicy + "  - {path: /, open: true}\n  - {path: /parcels, level: staff}\n")
	_, text = r.readPage(r.guest, interfacePath, 200)
	r.lacks(text, "track")
	_, text = r.readPage(r.staff, interfacePath, 200)
	r.contains(text, "track")

	// Nor does a reserved root keep the lowest level from reading.
	reload(testPolicy + "  - {path: /, level: staff}\n")
	for _, path := range listingPaths() {
		_, text = r.readPage(r.guest, path, 200)
		r.lacks(text, "track", "null")
	}
}

func TestAnswersNameNoHiddenAction(t *testing.T) {
	unlimited := strings.Replace(tieredPolicy, ", quotas: {did: 1/hour}", "", 1)
	r := newTieredRig(t, http.NotFoundHandler())
	save(r.gateway.config.Policy.File, unlimited)
	testenv.Check(r.gateway.Reload())

	r.call(r.guest, "POST", inboxPath, `{"action":"nope"}`, 400, `"available_actions":["track"]`)
	r.call(r.guest, "POST", inboxPath, `{"subject":"hello"}`, 200, `"available_actions":["track"]`)
	r.call(r.staff, "POST", inboxPath, `{"action":"nope"}`, 400, `"staffonlyNote"]`)

	for _, arguments := range []string{``, `"other":1`, `"staffonlyText":"a"`} {
		for path, body := range callsTo("staffonlyNote", arguments) {
			r.lacks(r.call(r.guest, "POST", path, body, 403, "does not allow"), "staffonly")
		}
	}

	body := callsTo("track", `"id":"export"`)[inboxPath]
	r.lacks(r.call(r.guest, "POST", inboxPath, body, 400, "another operation"), "staffonly")
}

func TestNoCacheKeepsAnEndpointsAnswer(t *testing.T) {
	r := newRig(t, withAgent(nil), func(_ *rig, c *Config) { c.Verifier.TokenLifetime = 0 })
	r.routes.HandleFunc("/do/200", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "public, max-age=60")
		w.Header().Set("Surrogate-Control", "max-age=60")
	})

	send := func(method, path, body string) string {
		answer := httptest.NewRecorder()
		r.gateway.ServeHTTP(answer, signedRequest(r.staff, method, path, body))
		r.equal(path, answer.Header().Get("Cache-Control")+answer.Header().Get("Surrogate-Control"), "no-store")
		return answer.Body.String()
	}

	for path, body := range callsTo("fail", `"status":200`) {
		text := send("POST", path, body)
		if path == inboxPath {
			r.contains(send("GET", inboxPath+"/"+testenv.Must(decode[struct{ ID string }](text)).ID, ""), "responded")
		}
	}
}

// textPages is a service with these pages, and other for any other path.
func textPages(pages map[string]string, other http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, found := pages[r.URL.Path]
		if !found {
			other.ServeHTTP(w, r)
			return
		}

		w.Header().Set("Set-Cookie", "session=1")
		fmt.Fprint(w, text)
	})
}

func TestServicesOwnPagesAreNotReplaced(t *testing.T) {
	public := map[string]string{
		"/robots.txt":               "# caf\xe9\r\nUser-agent: *\r\nDisallow: /\r\n",
		"/.well-known/security.txt": "Contact: mailto:security@api.test\n",
	}
	protected := map[string]string{
		"/":                       "<h1>Private</h1>",
		"/llms.txt":               "# Private",
		"/.well-known/other.json": `{"private":1}`,
		"/agent/manifest.json":    `{"private":2}`,
	}
	r := newTieredRig(t, textPages(public, textPages(protected, http.NotFoundHandler())))

	for path, want := range public {
		for _, agent := range []*verifiertest.Agent{nil, r.staff, r.denied} {
			header, text := r.readPage(agent, path, 200)
			r.equal(path, text, want)
			r.equal("the cookie", header.Get("Set-Cookie"), "")
		}
	}

	for path, want := range protected {
		header, _ := r.readPage(nil, path, 401)
		r.contains(header.Get("WWW-Authenticate"), "DIDWba")
		r.readPage(r.denied, path, 403)

		_, text := r.readPage(r.staff, path, 200)
		r.equal(path, text, want)
	}

	r.readPage(nil, "/.well-known/absent", 404)
	r.readPage(nil, "/parcels/7", 401)
}

func TestStrangersAnswersSuitTheService(t *testing.T) {
	paths := []string{
		"/", "/llms.txt", "/robots.txt", "/.well-known/security.txt", "/agent/manifest.json", "/.well-known/x",
	}
	var count atomic.Int64

	for name, test := range map[string]struct {
		service http.HandlerFunc
		want    []int
	}{
		"with no pages": {http.NotFound, []int{200, 200, 200, 404, 404, 404}},
		"with one application for all paths": {func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "<html>\nAllow: secret ", strings.Repeat("z", int(count.Add(1))))
		}, []int{401, 200, 200, 404, 404, 404}},
		"that echoes": {func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, "secret ", r.URL.Path, " ", count.Add(1))
		}, []int{401, 200, 200, 404, 404, 404}},
		"that sends all to a login": {func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/login?next="+r.URL.Path, http.StatusFound)
		}, []int{401, 200, 200, 404, 404, 404}},
		"that has moved": {func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "https://www.api.test"+r.URL.Path, http.StatusMovedPermanently)
		}, []int{401, 200, 301, 301, 404, 404}},
		"that refuses strangers": {func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "secret", http.StatusForbidden)
		}, []int{401, 401, 401, 401, 404, 404}},
		"that is failing": {func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "secret", http.StatusServiceUnavailable)
		}, []int{502, 502, 502, 502, 502, 502}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newTieredRig(t, test.service)

			for i, path := range paths {
				_, text := r.readPage(nil, path, test.want[i])
				r.lacks(text, "secret")
			}
		})
	}
}

func TestAPageForCallersAloneIsNotReplaced(t *testing.T) {
	r := newTieredRig(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header[headerDID] == nil || req.URL.Path != "/" {
			http.NotFound(w, req)
			return
		}
		fmt.Fprint(w, "welcome, ", req.Header.Get(headerDID))
	}))

	r.readPage(r.staff, "/", 401, "Signature", "sig1=:AAAA:")
	_, text := r.readPage(r.staff, "/", 200)
	r.equal("the home page", text, "welcome, "+r.staff.DID.String())

	r.readPage(nil, "/", 401)
	r.readPage(r.guest, "/", 200)
	r.readPage(r.guest, "/", 429)
}

func TestStrangersRunNoOperation(t *testing.T) {
	const api = `openapi: 3.1.0
paths:
  /: {get: {operationId: index}}
  /{name}: {get: {operationId: trigger, x-effect: write}}
  /.well-known/jobs: {get: {operationId: jobs}}
  /a/b: {get: {operationId: other}}
`
	r := newRig(t, withRules(testPolicy+"  - {path: /.well-known/inner, level: staff}\n"),
		withAgent(func(c *agentSetup) {
			c.File = []byte(api)
			c.Exclude = []string{"index", "jobs"}
		}))

	for _, path := range []string{
		"/", "/robots.txt", "/llms.txt", "/.well-known/jobs", "/.well-known/inner/x", "/.well-known/x?run=1",
		"/.well-known/../a/b", "/.well-known/%2e%2e/a/b", "/.well-known/..;/a/b", "/.well-known//x", "/.well-known%2Fx",
	} {
		r.readPage(nil, path, 401)
	}

	if len(r.arrivals) > 0 {
		t.Errorf("the service got %s", (<-r.arrivals).RequestURI)
	}
}

func TestOneSenderCannotDropOthersResults(t *testing.T) {
	// Among these, some share a bucket with the flood.
	agents := verifiertest.Agents{verifiertest.NewAgent("flood.test/a")}
	for i := range 150 {
		agents = append(agents, verifiertest.NewAgent(fmt.Sprint("other", i, ".test")))
	}

	r := newRig(t, withAgent(nil), withRules(`levels: [{name: all, dids: "*"}]`), func(_ *rig, c *Config) {
		c.Verifier.Resolver = agents
	})
	r.routes.HandleFunc("/do/200", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, strings.Repeat("a", 900<<10))
	})

	ids := map[*verifiertest.Agent]string{}
	for _, agent := range agents[1:] {
		answer := r.call(agent, "POST", inboxPath, `{"subject":"hello"}`, 200, "")
		ids[agent] = testenv.Must(decode[struct{ ID string }](answer)).ID
	}
	for range 6 {
		r.call(agents[0], "POST", inboxPath, callsTo("fail", `"status":200`)[inboxPath], 200, "")
	}

	for agent, id := range ids {
		r.call(agent, "GET", inboxPath+"/"+id, "", 200, "responded")
	}
}

func TestAnArgumentCannotAskForAReservedMethod(t *testing.T) {
	const api = `openapi: 3.1.0
paths:
  /parcels/{id}:
    post:
      operationId: edit
      requestBody: {content: {application/x-www-form-urlencoded: {schema: {type: object}}}}
`
	unlimited := strings.Replace(tieredPolicy, ", quotas: {did: 1/hour}", "", 1)
	r := newRig(t, withRules(unlimited), withAgent(func(c *agentSetup) { c.File = []byte(api) }))

	for path, body := range callsTo("edit", `"id":"7","_method":"DELETE"`) {
		r.call(r.guest, "POST", path, body, 403, "_method")
		if len(r.arrivals) > 0 {
			t.Fatalf("%s: the service got %q", path, (<-r.arrivals).body)
		}

		r.call(r.staff, "POST", path, body, 200, "")
		r.equal("the body", (<-r.arrivals).body, "_method=DELETE")
	}
}
