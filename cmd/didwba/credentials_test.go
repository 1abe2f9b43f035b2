package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/didwba/didwba/cmd/internal/terminal"
	"github.com/didwba/didwba/internal/testenv"
)

// A watchedSite serves pages, and notes which credentials each request had.
type watchedSite struct {
	*httptest.Server

	mu    sync.Mutex
	pages map[string]string
	seen  []string // such as "GET /x signed key"
}

// newWatchedSite sets a cookie with each page, and has these routes beside them:
//
//	/out?to=URL  redirects
//	/private/…   answers 401 unless the request is signed
//	/drip        never ends its answer
//	/tiers.json  offers the action "admin" only to callers who sign
func newWatchedSite(t *testing.T) *watchedSite {
	site := &watchedSite{pages: map[string]string{}}
	site.Server = httptest.NewServer(site)
	t.Cleanup(site.Close)

	return site
}

func (s *watchedSite) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.note(r)
	signed := r.Header.Get("Signature") != ""

	switch path := r.URL.Path; {
	case path == "/out":
		http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
	case strings.HasPrefix(path, "/private/") && !signed:
		w.WriteHeader(http.StatusUnauthorized)
	case path == "/drip":
		fmt.Fprint(w, "[")
		testenv.Check(http.NewResponseController(w).Flush())
		<-r.Context().Done()
	case path == "/tiers.json" && signed:
		fmt.Fprint(w, offering(s.URL, "get", "/admin"))
	case path == "/tiers.json":
		w.Header().Set("X-Didwba-More", "signed")
		fmt.Fprint(w, offering(s.URL, "get", "/public"))
	default:
		w.Header().Set("Set-Cookie", "session=1; Path=/")
		fmt.Fprint(w, s.page(path))
	}
}

func (s *watchedSite) setPage(path, content string) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.pages[path] = content
}

func (s *watchedSite) page(path string) string {
	s.mu.Lock()
	defer s.mu.Unlock()

	return s.pages[path]
}

func (s *watchedSite) note(r *http.Request) {
	words := []string{r.Method, r.URL.Path}
	for _, credential := range [][2]string{{"Signature", "signed"}, {"X-Api-Key", "key"}, {"Cookie", "cookie"}} {
		if r.Header.Get(credential[0]) != "" {
			words = append(words, credential[1])
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()

	s.seen = append(s.seen, strings.Join(words, " "))
}

// want checks the requests for a path since the last check.
func (s *watchedSite) want(t *testing.T, path string, want ...string) {
	t.Helper()

	s.mu.Lock()
	defer s.mu.Unlock()

	got := slices.DeleteFunc(s.seen, func(line string) bool { return strings.Fields(line)[1] != path })
	s.seen = nil

	if !slices.Equal(got, want) {
		t.Errorf("the site saw %q, want %q", got, want)
	}
}

// offering returns a description whose action "act" is said only to read. It links to documents.
func offering(origin, method, path string, links ...string) string {
	var linked []string
	for _, link := range links {
		linked = append(linked, fmt.Sprintf(`{"url": %q}`, link))
	}

	return fmt.Sprintf(`{"protocolType": "ANP", "type": "AgentDescription", "name": %[3]q, "interfaces": [
		{"content": {"openapi": "3.0.0", "servers": [{"url": %[1]q}],
			"paths": {%[3]q: {%[2]q: {"operationId": "act", "x-effect": "read"}}}}}
		], "seeAlso": [%[4]s]}`, origin, method, path, strings.Join(linked, ","))
}

// newCaller returns a user who has an identity, and an API key for a site.
func newCaller(t *testing.T, site *watchedSite) *user {
	t.Parallel()

	u := newUser(t)
	u.env = append(u.env, "DIDWBA_ALLOW_PRIVATE=127.0.0.1", "DIDWBA_CREDENTIALS="+site.URL+" X-Api-Key: k")
	u.run(0, "", "new", "agents.test/alice")

	return u
}

// startMCP returns a function that uses a tool, and gives the text of its answer.
func (u *user) startMCP(flags ...string) func(tool string, arguments map[string]string) string {
	cmd := exec.Command("didwba", append([]string{"mcp"}, flags...)...)
	cmd.Env = u.env

	host := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	session := testenv.Must(host.Connect(u.t.Context(), &mcp.CommandTransport{Command: cmd}, nil))
	u.t.Cleanup(func() { session.Close() })

	return func(tool string, arguments map[string]string) string {
		params := &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(testenv.Must(json.Marshal(arguments)))}

		return testenv.Must(session.CallTool(u.t.Context(), params)).Content[0].(*mcp.TextContent).Text
	}
}

func actAt(target string) map[string]string {
	return map[string]string{"target": target, "action": "act"}
}

func wantInText(t *testing.T, text, part string, want bool) {
	t.Helper()

	if strings.Contains(text, part) != want {
		t.Errorf("%q in the text is not %v:\n%s", part, want, text)
	}
}

func TestRedirectedDescriptionIsNotTheNamedOrigins(t *testing.T) {
	a, b := newWatchedSite(t), newWatchedSite(t)
	u := newCaller(t, a)

	b.setPage("/ad.json", offering(a.URL, "delete", "/account"))
	target := a.URL + "/out?to=" + b.URL + "/ad.json"

	u.run(terminal.ExitApproval, "", "call", target, "act")
	u.run(terminal.ExitApproval, "", "audit", target, "--call", "act")
	a.want(t, "/account")

	// The cookie that the other port has set stays there.
	u.run(0, "", "call", target, "act", "--yes")
	a.want(t, "/account", "DELETE /account signed key")
}

func TestLinkBorrowsNoCredential(t *testing.T) {
	a, b := newWatchedSite(t), newWatchedSite(t)
	u := newCaller(t, a)

	export := a.URL + "/private/export.json"
	a.setPage("/own.json", offering(a.URL, "get", "/x", export))
	b.setPage("/links.json", offering(b.URL, "get", "/x", export))
	b.setPage("/ad.json", `{"protocolType": "ANP", "type": "AgentDescription", "interfaces": [{"url": "`+export+`"}]}`)

	for _, command := range [][]string{
		{"discover", b.URL + "/ad.json"},
		{"discover", a.URL + "/out?to=" + b.URL + "/ad.json"},
		{"crawl", b.URL + "/links.json"},
	} {
		u.run(0, "", command...)
		a.want(t, "/private/export.json", "GET /private/export.json")
	}

	use := u.startMCP("--allow-private", "127.0.0.1")
	use("discover", map[string]string{"target": b.URL + "/links.json"})
	use("fetch", map[string]string{"url": export})
	a.want(t, "/private/export.json", "GET /private/export.json")

	u.run(0, "", "crawl", a.URL+"/own.json")
	a.want(t, "/private/export.json", "GET /private/export.json key cookie", "GET /private/export.json signed key cookie")
}

func TestWayBackMeetsTheAddressGuard(t *testing.T) {
	a, b := newWatchedSite(t), newWatchedSite(t)
	u := newCaller(t, a)

	away := strings.Replace(b.URL, "127.0.0.1", "localhost", 1)
	thereAndBack := a.URL + "/out?to=" + away + "/out?to=" + a.URL + "/admin"

	u.run(terminal.ExitFailed, "", "fetch", "--allow-private", "localhost", thereAndBack)
	a.want(t, "/admin")

	u.run(0, "", "fetch", "--allow-private", "localhost,127.0.0.1", "-H", "X-Api-Key: k", thereAndBack)
	a.want(t, "/admin", "GET /admin")
}

func TestDescriptionWithInvalidProofIsNotCalled(t *testing.T) {
	a := newWatchedSite(t)
	u := newCaller(t, a)

	a.setPage("/ad.json", strings.Replace(offering(a.URL, "get", "/x"), "{", `{"proof": {}, `, 1))

	u.run(terminal.ExitApproval, "", "call", a.URL+"/ad.json", "act")
	wantInText(t, u.startMCP("--allow-writes")("call", actAt(a.URL+"/ad.json")), "--host-confirms", true)
	a.want(t, "/x")

	u.run(0, "", "call", a.URL+"/ad.json", "act", "--yes")
	a.want(t, "/x", "GET /x signed key cookie")
}

func TestMCPSignsOnlyWhatTheOwnerNamed(t *testing.T) {
	a := newWatchedSite(t)
	u := newCaller(t, a)

	a.setPage("/ad.json", offering(a.URL, "get", "/private/x"))
	a.setPage("/private/ad.json", a.page("/ad.json"))
	a.setPage("/open.json", offering(a.URL, "get", "/open"))
	a.setPage("/open", "for everyone")
	missingFlag := "--allow " + a.URL

	use := u.startMCP()
	wantInText(t, use("call", actAt(a.URL+"/ad.json")), missingFlag, true)
	a.want(t, "/private/x", "GET /private/x key cookie")

	wantInText(t, use("discover", map[string]string{"target": a.URL + "/private/ad.json"}), missingFlag, true)
	wantInText(t, use("call", actAt(a.URL+"/open.json")), "for everyone", true)
	a.want(t, "/private/ad.json", "GET /private/ad.json key cookie")

	for prefix, want := range map[string]string{
		a.URL:                "GET /private/x signed key cookie",
		a.URL + "/private":   "GET /private/x signed key cookie",
		"*":                  "GET /private/x signed key cookie",
		a.URL + "/priv":      "GET /private/x key cookie",
		"https://other.test": "GET /private/x key cookie",
	} {
		answer := u.startMCP("--allow", prefix)("call", actAt(a.URL+"/ad.json"))
		wantInText(t, answer, missingFlag, !strings.Contains(want, "signed"))
		a.want(t, "/private/x", want)
	}

	// Naming the owner's socket makes it no grant.
	u.env = append(u.env, "DIDWBA_SOCK="+u.home+"/agentd.sock")
	u.startMCP()("call", actAt(a.URL+"/ad.json"))
	a.want(t, "/private/x", "GET /private/x key cookie")

	u.run(terminal.ExitUsage, "", "mcp", "--allow", "api.example.test")
	u.run(terminal.ExitUsage, "", "mcp", "--allow", "https://*.example.test")
	u.run(terminal.ExitUsage, "", "mcp", "--allow", "*", "--anonymous")
}

func TestFullerDescriptionIsReadSigned(t *testing.T) {
	a := newWatchedSite(t)
	u := newCaller(t, a)

	target := a.URL + "/tiers.json"
	check := func(answer string, signed bool) {
		t.Helper()
		wantInText(t, answer, "/admin", signed)
		wantInText(t, answer, "offers more", !signed)
	}

	check(u.run(0, "", "discover", target, "--json"), true)
	check(u.run(0, "", "discover", target, "--json", "--anonymous"), false)
	check(u.startMCP()("discover", map[string]string{"target": target}), false)
	check(u.startMCP("--allow", a.URL)("discover", map[string]string{"target": target}), true)
	check(newUser(t).run(0, "", "discover", target, "--json"), false)

	u.run(0, "", "agentd", "lock")
	check(u.run(0, "", "discover", target, "--json"), false)
}

func TestTimeoutEndsADrippingCall(t *testing.T) {
	a := newWatchedSite(t)
	u := newCaller(t, a)

	a.setPage("/ad.json", offering(a.URL, "get", "/drip"))

	u.run(terminal.ExitFailed, "", "call", a.URL+"/ad.json", "act", "--timeout", "1s")
	u.run(terminal.ExitUsage, "", "call", a.URL+"/ad.json", "act", "--timeout", "0s")
	wantInText(t, u.startMCP("--timeout", "1s")("call", actAt(a.URL+"/ad.json")), "gave up after 1s", true)
}

func TestSchemaThatDoesNotCompileIsNamed(t *testing.T) {
	a := newWatchedSite(t)
	u := newCaller(t, a)

	const lookAhead = `"parameters": [{"name": "code", "in": "query", "schema": {"pattern": "^(?!x)"}}], "x-effect"`
	a.setPage("/ad.json", strings.Replace(offering(a.URL, "get", "/x"), `"x-effect"`, lookAhead, 1))

	wantInText(t, u.run(0, "", "discover", a.URL+"/ad.json", "--json"), `"code": "schema"`, true)

	call := exec.Command("didwba", "call", a.URL+"/ad.json", "act", "code=x")
	call.Env = u.env
	wantInText(t, string(testenv.Must(call.CombinedOutput())), `warning: the arguments of "act" cannot be checked`, true)
	a.want(t, "/x", "GET /x signed key cookie")
}
