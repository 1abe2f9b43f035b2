package policy

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	_ "github.com/didwba/didwba/internal/testenv/seeded"
	"github.com/didwba/didwba/verifier"
)

const (
	e1 = "e1_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	k1 = "k1_BBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBB"
)

func TestMain(m *testing.M) {
	testenv.Check(flag.Set("rapid.checks", "2000"))
	m.Run()
}

func compile(file string, allow ...string) *Policy {
	return testenv.Must(New(Config{File: []byte(file), Allow: allow}))
}

// manual returns the example policy of the manual.
func manual() string {
	page := strings.ReplaceAll(string(testenv.Must(os.ReadFile("../../docs/policy.md"))), "\r\n", "\n")
	_, rest, _ := strings.Cut(page, "```yaml\n")
	return before(rest, "```")
}

// decide returns "open", "deny" or the level that was admitted, having checked
// that Explain agrees with Open and Authorize.
func decide(t interface{ Fatalf(string, ...any) }, p *Policy, caller, request string) string {
	var id did.DID
	if caller != "" {
		id = testenv.Must(did.Parse(caller))
	}
	method, target, _ := strings.Cut(request, " ")
	r := &http.Request{Method: method, RequestURI: target}
	permit, err := p.Authorize(verifier.Caller{DID: id}, r)
	outcome, result := OutcomeAllow, permit.Level
	if p.Open(r) {
		outcome, result = OutcomeOpen, "open"
	} else if err != nil {
		outcome, result = OutcomeDeny, "deny"
	}
	if d := p.Explain(id, method, target); d.Outcome != outcome || outcome == OutcomeDeny && d.Reason != err.Error() {
		t.Fatalf("%s %q: explained as %+v, but decided as %s, %v", caller, request, d, outcome, err)
	}
	return result
}

func checkManual(t *testing.T, p *Policy) {
	t.Helper()
	requests := []string{"GET /docs/a%20b/", "POST /echo", "GET /weather", "POST /docs", "POST /orders", "GET /admin"}
	for caller, want := range map[string]string{
		"":                                        "open deny deny deny deny deny",
		"did:wba:example.com:ops:ann:" + e1:       "open admin admin admin admin admin",
		"did:web:eu.example.org":                  "open partner partner partner partner deny",
		"did:wba:example.net:bob":                 "open public public public deny deny",
		"did:wba:agent-did.com:test:public":       "open test deny deny deny deny",
		"did:wba:DIDhost.cc%3A443:test:public":    "open test deny deny deny deny",
		"did:wba:example.com:ops:mallory:" + e1:   "open deny deny deny deny deny",
		"did:web:www.spam.example%3A8443:someone": "open deny deny deny deny deny",
	} {
		var got []string
		for _, request := range requests {
			got = append(got, decide(t, p, caller, request))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %s, want %s", caller, got, want)
		}
	}
	const quotas = "[{ 10/hour} {domain didhost.cc at level test 600/minute}]"
	if d := p.Explain(testenv.Must(did.Parse("did:wba:didhost.cc:test:public")), "GET", "/echo"); fmt.Sprint(d.Quotas) != quotas {
		t.Errorf("a test DID has the quotas %v, want %s", d.Quotas, quotas)
	}
}

func TestManual(t *testing.T) { checkManual(t, compile(manual())) }

func TestMostSpecificPatternWins(t *testing.T) {
	p := compile(`
levels:
  - {name: any, dids: "*"}
  - {name: method, dids: "did:web:*"}
  - {name: subdomain, domains: "*.a.test"}
  - {name: deeper, domains: "*.x.a.test"}
  - {name: domain, domains: [a.test, y.x.a.test]}
  - {name: short, dids: "did:wba:a.test:*"}
  - {name: long, dids: "did:wba:A.test%3a443:team:*"}
  - {name: exact, dids: [did:wba:a.test:team:ann, "did:wba:a.test%3A8443:ann"]}
`, "did:wba:b.test:*", "did:wba:a.test:team:ann")
	for caller, want := range map[string]string{
		"did:wba:a.test:team:ann":       "exact",
		"did:wba:A.TEST%3A443:team:ann": "exact",
		"did:wba:a.test%3a8443:ann":     "exact",
		"did:wba:a.test:team:Ann":       "long",
		"did:wba:a.test:team:ann:" + e1: "long",
		"did:wba:a.test:team":           "long",
		"did:wba:a.test:teams":          "short",
		"did:wba:a.test":                "short",
		"did:web:a.test:team:ann":       "domain",
		"did:wba:a.test%3A4430:team":    "domain",
		"did:wba:y.x.a.test":            "domain",
		"did:wba:z.y.x.a.test":          "deeper",
		"did:web:x.a.test":              "subdomain",
		"did:wba:b.test:bob":            "default",
		"did:web:b.test:bob":            "method",
		"did:wba:aa.test":               "any",
		"did:wba:a.test.evil.test":      "any",
		"did:wba:evil.test:a.test":      "any",
	} {
		if got := decide(t, p, caller, "GET /"); got != want {
			t.Errorf("%s: got %s, want %s", caller, got, want)
		}
	}
}

func TestAllowIsTheDefaultLevel(t *testing.T) {
	const routes = "\nroutes: [{path: /low, level: low}, {path: /own, level: Default}]"
	for _, c := range []struct{ file, caller, request, want string }{
		{"", "did:wba:a.test", "GET /", "default"},
		{"", "did:web:a.test", "GET /", "deny"},
		{"levels: [{name: low}]" + routes, "did:wba:a.test", "GET /low", "deny"},
		{"levels: [{name: low}]" + routes, "did:wba:a.test", "GET /own", "default"},
		{"levels: [{name: default}, {name: low}]" + routes, "did:wba:a.test", "GET /low", "default"},
	} {
		if got := decide(t, compile(c.file, " did:wba:* "), c.caller, c.request); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestDeny(t *testing.T) {
	for _, c := range []struct{ rule, denied, spared string }{
		{"dids: did:wba:a.test", "did:web:A.test%3a443 did:wba:a.test:.well-known did:web:a.test:%2Ewell-known", "did:wba:a.test:x did:wba:a.test%3A444"},
		{"dids: did:web:a.test:.well-known:*", "did:wba:a.test did:wba:a.test:.well-known:x", "did:wba:a.test:x"},
		{"dids: did:wba:a.test:x:" + e1, "did:wba:a.test:x did:wba:a.test:x:" + k1 + " did:web:a.test:%78:" + e1, "did:wba:a.test did:wba:a.test:X did:wba:a.test:x:y"},
		{"dids: did:wba:a.test:x:" + e1 + ":*", "did:wba:a.test:x:" + k1, "did:wba:a.test:x:y"},
		{"dids: did:web:a.test:x%3ay", "did:web:a.test:%78%3Ay", "did:web:a.test:x:y did:web:a.test:x%253ay"},
		{"dids: did:web:a.test:x:*", "did:wba:a.test:x did:wba:a.test:x:y:" + e1, "did:wba:a.test:xy"},
		{"dids: did:web:*", "did:web:a.test", "did:wba:a.test"},
		{"domains: A.test.", "did:web:a.test%3A8443:x", "did:wba:b.a.test"},
		{`domains: "*.a.test"`, "did:wba:c.B.a.test", "did:wba:a.test did:wba:ba.test"},
	} {
		for want, callers := range map[string]string{"deny": c.denied, "default": c.spared} {
			for caller := range strings.FieldsSeq(callers) {
				if got := decide(t, compile("deny:\n  "+c.rule, caller), caller, "GET /"); got != want {
					t.Errorf("with %s, %s: got %s, want %s", c.rule, caller, got, want)
				}
			}
		}
	}
}

const routed = `
levels:
  - {name: admin, dids: did:wba:a.test:admin}
  - {name: user, dids: "*"}
routes:
  - {path: /public/, open: true}
  - {path: /public/drafts, level: admin}
  - {path: /admin, level: admin}
  - {path: /admin/status, methods: get, open: true}
  - {path: /items, level: admin}
  - {path: /items, methods: [GET], level: user}
  - {path: /feed, methods: HEAD, open: true}
  - {path: /feed, methods: GET, level: admin}
  - {path: /jobs, methods: POST, level: admin}
  - {path: /my café, open: true}
`

func TestRoutes(t *testing.T) {
	p := compile(routed)
	for want, requests := range map[string][]string{
		"open": {
			"/public", "/public/", "/public/a%20b/", "/public/README.md", "/public/a/../b", "/public//a;v=1", "/public/100%25",
			"/public/.well-known/x", "/public?next=/../admin", "/public/%C3%A9", "/public/https%3A%2F%2Fa.test%2Fa%2520b%3Fq%3D1",
			"HTTP://a.test/public/x", "HEAD /admin/status", "HEAD /feed", "/my%20caf%C3%A9/menu",
		},
		"user": {
			"/", "/admins", "/publicity", "/PUBLIC", "/%70ublic", "/public/..", "/x/../public", "/items/1", "HEAD /items", "/jobs",
			"OPTIONS *", "http://a.test", "http://a.test?/admin", "/" + strings.Repeat("a/", 1<<18),
		},
		"admin": {
			"/admin", "/admin/", "/admin?x", "/admin#x", "POST /admin/status", "PUT /items", "/feed", "post /jobs", "/public/drafts/1",
			"/public/../admin", "/public/%2e%2e/admin", "/public/.%2E/admin", "/public/..;/admin", "/public/..%3b/admin", "//admin",
			"/%61dmin", "/admin/../public", "/public/..%2fadmin", `/public/..\admin`, "/public/..%5cadmin", "/public/%252e%252e/admin",
			"/public//../admin", "/public/../admin//..", "/public/%2e%2e/admin/a%2f..%2f..%2fpublic", "/public/..%20/admin",
			"/ADMIN", "/adm%C4%B1n", "/ADMIN/ſtatus", "/public/Drafts", "/admin;x/y", "/admin./y", "/admin%00.png", "/admin%3Fx",
			"//a.test/admin", "/%61dmin/%zz", "http://a.test/admin", "http://a.test/public#/../admin",
		},
		"nobody": {
			"CONNECT a.test:443", "http:admin", "http:/admin", "ftp://a.test/public", `http://a.test\admin/public`,
			"/public/%" + strings.Repeat("25", 200), "/public/" + strings.Repeat("%61", 1<<16),
		},
	} {
		for _, request := range requests {
			if method, _, _ := strings.Cut(request, " "); method == request {
				request = "GET " + request
			}
			got := "nobody"
			for _, caller := range []string{"did:wba:a.test:admin", "did:wba:a.test:user", ""} {
				if result := decide(t, p, caller, request); result != "deny" {
					got = result
				}
			}
			if got != want {
				t.Errorf("%.80s: admits %s, want %s", request, got, want)
			}
		}
	}
}

func TestRoutesWithCapitals(t *testing.T) {
	for _, level := range []string{"{path: /Admin, level: admin}", "{path: /admin, level: admin}"} {
		p := compile("levels: [{name: admin}]\nroutes: ["+level+"]", "*")
		for _, target := range []string{"/admin", "/Admin", "/ADMIN/x"} {
			if got := decide(t, p, "did:wba:a.test", "GET "+target); got != "deny" {
				t.Errorf("with %s, %s: got %s", level, target, got)
			}
		}
	}
}

func TestTargetIsWhatArrived(t *testing.T) {
	p := compile(routed)
	rewritten := httptest.NewRequest(http.MethodGet, "/admin?secret", nil)
	rewritten.URL.Path = "/public"
	_, err := p.Authorize(verifier.Caller{DID: testenv.Must(did.Parse("did:wba:a.test"))}, rewritten)
	if p.Open(rewritten) || err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("a rewritten request: open %t, %v", p.Open(rewritten), err)
	}
	for path, want := range map[string]bool{"/admin/status": true, "/public/%2e%2e/admin": false} {
		unsent := testenv.Must(http.NewRequest(http.MethodGet, "https://a.test"+path, nil))
		unsent.Method = ""
		if p.Open(unsent) != want {
			t.Errorf("%s with no RequestURI: want open %t", path, want)
		}
	}
}

func TestQuotas(t *testing.T) {
	const file = `
quotas: {did: 1/second, domain: 2/minute}
levels:
  - {name: own, domains: own.test, quotas: {did: 3/hour, domain: None, level: 4/hour}}
  - {name: free, domains: free.test, quotas: {did: none, domain: none}}
`
	flagged := verifier.Rate{Limit: 9, Per: time.Hour}
	for _, c := range []struct {
		quota        verifier.Rate
		caller, want string
	}{
		{verifier.Rate{}, "did:web:a.B.Example.co.uk%3A8443", "[1/second for this DID 2/minute for domain example.co.uk at level default]"},
		{flagged, "did:wba:localhost", "[9/hour for this DID 2/minute for domain localhost at level default]"},
		{flagged, "did:wba:k12.ca.us", "[9/hour for this DID 2/minute for domain k12.ca.us at level default]"},
		{flagged, "did:wba:own.test", "[3/hour for this DID 4/hour for level own]"},
		{flagged, "did:wba:free.test", "[]"},
	} {
		p := testenv.Must(New(Config{File: []byte(file), Allow: []string{"*"}, Quota: c.quota}))
		permit, err := p.Authorize(verifier.Caller{DID: testenv.Must(did.Parse(c.caller))}, &http.Request{RequestURI: "/"})
		if got := fmt.Sprint(permit.Quotas); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.caller, got, err, c.want)
		}
	}
}

func TestDecisionAsJSON(t *testing.T) {
	p := compile("quotas: {did: 5/hour}\ndeny: {domains: b.test}\nroutes:\n- {path: /a, open: true}\n- {path: /, methods: GET, level: default}", "*")
	for caller, want := range map[string]string{
		"did:wba:a.test": `{"outcome":"allow","level":"default","rules":[{"kind":"level","text":"*","level":"default"},ROUTES],` +
			`"quotas":[{"rate":"5/hour"}],"reason":"the DID has the level default, and the request needs none higher"}`,
		"did:wba:b.test": `{"outcome":"deny","rules":[{"kind":"deny","text":"b.test","line":2},ROUTES],` +
			`"quotas":[],"reason":"the DID is denied by b.test (line 2)"}`,
	} {
		want = strings.Replace(want, "ROUTES", `{"kind":"route","text":"/a","line":4},{"kind":"route","text":"GET /","level":"default","line":5}`, 1)
		if got := testenv.Must(json.Marshal(p.Explain(testenv.Must(did.Parse(caller)), "GET", "/a/.."))); string(got) != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// BenchmarkRequest is what a verifier asks of the policy for each request.
func BenchmarkRequest(b *testing.B) {
	caller := verifier.Caller{DID: testenv.Must(did.Parse("did:wba:example.com:agents:ann:" + e1))}
	for _, patterns := range []int{0, 100_000} {
		allow := []string{"*"}
		for i := range patterns {
			allow = append(allow, fmt.Sprintf("did:wba:example.com:agent%d:*", i))
		}
		for _, c := range []struct{ name, file, target string }{
			{name: "flags"}, {name: "manual", file: manual()}, {"escaped", manual(), "/orders/big%20box"},
		} {
			p := compile(c.file, allow...)
			r := httptest.NewRequest(http.MethodGet, cmp.Or(c.target, "/weather/today?city=Oslo"), nil)
			b.Run(fmt.Sprintf("%s/patterns=%d", c.name, patterns), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, err := p.Authorize(caller, r); p.Open(r) || err != nil {
						b.Fatal("want an admitted caller:", err)
					}
				}
			})
		}
	}
}
