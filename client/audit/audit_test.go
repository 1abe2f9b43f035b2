package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/didwba/didwba/client"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/webagent"
	"github.com/didwba/didwba/webagent/openapi"
)

const (
	adPath  = "/.well-known/didwba/ad.json"
	apiPath = "/.well-known/didwba/openapi.json"

	shopAPI = `{"openapi":"3.1.0","info":{"title":"Shop"},"paths":{"/find":{"get":{"operationId":"find","summary":"Find a hat",
		"parameters":[{"name":"colour","in":"query","required":true,"schema":{"type":"string"}}]}}}}`
)

// A fakeSite is its own network and resolver.
type fakeSite struct {
	origin   string
	files    map[string]string
	header   http.Header
	other    http.HandlerFunc
	document *did.Document
	trial    *Trial

	mu       sync.Mutex
	requests []*http.Request
}

func (s *fakeSite) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	w := httptest.NewRecorder()
	if body, ok := s.files[r.URL.Path]; ok {
		maps.Copy(w.Header(), s.header)
		fmt.Fprint(w, body)
	} else {
		s.other(w, r)
	}
	return w.Result(), nil
}

func (s *fakeSite) Resolve(_ context.Context, id did.DID) (*did.Document, error) {
	if s.document == nil {
		return nil, &resolver.Error{URL: id.URL(), Kind: resolver.ErrNotFound}
	}
	return s.document, nil
}

func (*fakeSite) ResolveHandle(context.Context, did.Handle) (resolver.Binding, error) {
	return resolver.Binding{}, resolver.ErrNotFound
}

func (s *fakeSite) survey(t *testing.T) *Site {
	config := client.Config{HTTP: &http.Client{Transport: s}, Resolver: s}

	return testenv.Must(Survey(t.Context(), config, testenv.Must(client.ParseTarget(s.origin))))
}

func (s *fakeSite) report(t *testing.T) *Report {
	return s.survey(t).Report(s.trial)
}

// replace edits the files with these paths, or with none, all.
func (s *fakeSite) replace(old, with string, paths ...string) {
	for path, text := range s.files {
		if paths == nil || slices.Contains(paths, path) {
			s.files[path] = strings.ReplaceAll(text, old, with)
		}
	}
}

func (s *fakeSite) remove(paths ...string) {
	maps.DeleteFunc(s.files, func(path, _ string) bool { return slices.Contains(paths, path) })
}

// goodSite has what the gateway serves, and a signed description.
func goodSite() *fakeSite {
	s := &fakeSite{
		origin: "https://shop.test", files: map[string]string{}, trial: &Trial{Result: &client.Result{State: client.Done}},
		header: http.Header{"Content-Type": {"application/json"}, "Access-Control-Allow-Origin": {"*"}, "Cache-Control": {"max-age=60"}, "Etag": {`"1"`}},
		other: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("WWW-Authenticate", `DIDWba realm="shop.test"`)
			w.WriteHeader(http.StatusUnauthorized)
		},
	}
	service := testenv.Must(openapi.Load(openapi.Config{File: []byte(shopAPI), Origin: s.origin}))
	config := service.AgentConfig()
	config.Authorize = verifier.AnyCaller
	config.Routes = service
	agent := testenv.Must(webagent.New(config, service.Actions(nil)...))
	for _, path := range []string{"/", collectionPath, adPath, apiPath, cardPath, manifestPath, agentJSONPath, llmsPath, robotsPath} {
		w := httptest.NewRecorder()
		agent.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		s.files[path] = w.Body.String()
	}
	identity := testenv.Must(did.Create(did.Template{Location: "shop.test/agent"}))
	s.document = identity.Document
	named := fmt.Sprintf(`{"did":%q,%s`, s.document.ID(), s.files[adPath][1:])
	s.files[adPath] = string(testenv.Must(identity.Binding.ProveDescription([]byte(named), "shop.test", time.Now())))
	return s
}

func isEndpoint(path string) bool {
	kind := webagent.KindOf(path)
	return kind == webagent.EndpointPath || kind == webagent.PollPath
}

func withNative(s *fakeSite) {
	s.files[nativePath] = `{"protocol":"agent-resource-web","protocol_version":"0.1","endpoints":{"capabilities":"/c","actions":"/a","commits":"/commits"}}`
	s.files["/a"] = `{"actions":[{"name":"find","available":true,"input_schema":{"type":"object"}}]}`
	s.files["/c"] = `{"capabilities":[],` + s.files["/a"][1:]
}

// A signalCase has the edits of the good site that make one signal pass and fail. Most need none to pass.
type signalCase struct{ pass, fail func(*fakeSite) }

func signalCases() map[string]signalCase {
	return map[string]signalCase{
		"anp.present":        {fail: func(s *fakeSite) { s.remove(collectionPath, adPath) }},
		"anp.valid":          {fail: func(s *fakeSite) { s.files[apiPath] = "{" }},
		"a2a.present":        {fail: func(s *fakeSite) { s.remove(cardPath) }},
		"a2a.valid":          {fail: func(s *fakeSite) { s.replace("JSONRPC", "PIGEON", cardPath) }},
		"a2a.version":        {fail: func(s *fakeSite) { s.replace(`"protocolVersion"`, `"v"`, cardPath) }},
		"awas.present":       {fail: func(s *fakeSite) { s.remove(manifestPath) }},
		"awas.valid":         {fail: func(s *fakeSite) { s.replace(`"endpoint"`, `"e"`, manifestPath) }},
		"agent-json.present": {fail: func(s *fakeSite) { s.files[agentJSONPath] = s.files[cardPath] }},
		"agent-json.valid":   {fail: func(s *fakeSite) { s.files[agentJSONPath] = `{"message_endpoint":"/in","actions":[]}` }},
		"agent-native.valid": {withNative, func(s *fakeSite) { withNative(s); s.files["/a"], s.files["/c"] = "{", "{" }},
		"actions.callable":   {fail: func(s *fakeSite) { s.remove(apiPath, cardPath, manifestPath, agentJSONPath) }},
		"actions.described":  {fail: func(s *fakeSite) { s.replace("Find a hat", "find") }},
		"actions.effect": {fail: func(s *fakeSite) {
			s.remove(adPath, manifestPath, agentJSONPath)
			s.replace(`"read"`, `"other"`)
		}},
		"actions.endpoints": {fail: func(s *fakeSite) {
			s.remove(adPath, manifestPath)
			s.replace("https://shop.test", "http://localhost:1", cardPath, agentJSONPath)
		}},
		"actions.live":         {fail: func(s *fakeSite) { s.trial = &Trial{Refusal: &client.Error{Status: 500}} }},
		"consistent.name":      {fail: func(s *fakeSite) { s.replace("Shop", "Store", cardPath) }},
		"consistent.actions":   {fail: func(s *fakeSite) { s.replace(`"find"`, `"search"`, cardPath) }},
		"consistent.arguments": {fail: func(s *fakeSite) { s.replace("colour", "size", cardPath) }},
		"didwba.declared":      {fail: func(s *fakeSite) { s.replace(`"didwba"`, `"key"`); s.replace(`"DIDWba"`, `"Bearer"`) }},
		"didwba.challenge": {fail: func(s *fakeSite) {
			s.other = func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }
		}},
		"didwba.did":      {fail: func(s *fakeSite) { s.document = nil }},
		"didwba.proof":    {func(s *fakeSite) { s.remove(cardPath) }, func(s *fakeSite) { s.replace("Shop", "Store", adPath) }},
		"llms.present":    {fail: func(s *fakeSite) { s.files[llmsPath] = "<?xml?>" }},
		"llms.links":      {fail: func(s *fakeSite) { s.files[llmsPath] = "# Shop" }},
		"home.links":      {fail: func(s *fakeSite) { s.files["/"] = "<p>Hats" }},
		"robots.present":  {fail: func(s *fakeSite) { s.remove(robotsPath) }},
		"robots.agents":   {fail: func(s *fakeSite) { s.files[robotsPath] = "User-agent: *\nDisallow: /" }},
		"http.https":      {fail: func(s *fakeSite) { s.origin = "http://shop.test" }},
		"http.cors":       {fail: func(s *fakeSite) { s.header.Del("Access-Control-Allow-Origin") }},
		"http.caching":    {fail: func(s *fakeSite) { s.header.Set("Cache-Control", "no-store") }},
		"http.media-type": {fail: func(s *fakeSite) { s.header.Set("Content-Type", "text/plain") }},
	}
}

func TestEachSignalPassesAndFails(t *testing.T) {
	cases := signalCases()
	for i, rule := range Rules() {
		for want, change := range map[Status]func(*fakeSite){Pass: cases[rule.ID].pass, Fail: cases[rule.ID].fail} {
			s := goodSite()
			if change != nil {
				change(s)
			}
			if got := s.report(t).Signals[i]; got.Status != want || got.Evidence == "" {
				t.Errorf("%s is %s, want %s: %s", rule.ID, got.Status, want, got.Evidence)
			}
		}
	}
}

func TestEmptySitesEarnNothing(t *testing.T) {
	for name, other := range map[string]http.HandlerFunc{
		"not found": http.NotFound,
		"a page":    func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "<html>", r.URL.Path) },
		"text":      func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "# Hats\nUser-agent: *\nAllow: /\n") },
		"a card":    func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, goodSite().files[cardPath]) },
	} {
		if r := (&fakeSite{origin: "https://shop.test", other: other}).report(t); r.Score > 20 || r.Counts.Pass != 1 {
			t.Errorf("%s: the score is %d, with %+v", name, r.Score, r.Counts)
		}
	}
}

func TestSurveyIsPassiveAndSteady(t *testing.T) {
	s := goodSite()
	s.files[collectionPath] = strings.Replace(s.files[collectionPath], `"items":[`, `"items":[{"@id":"https://shop.test/FIND?colour=red"},`, 1)
	first := testenv.Must(json.Marshal(s.report(t)))
	for path, text := range s.files {
		s.files[path] = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	}
	for range 5 {
		if again := testenv.Must(json.Marshal(s.report(t))); !bytes.Equal(first, again) {
			t.Fatalf("two reports:\n%s\n%s", first, again)
		}
	}
	for _, r := range s.requests {
		if path := strings.ToLower(r.URL.Path); r.Method != http.MethodGet || path == "/find" || isEndpoint(path) || r.Header.Get("Authorization") != "" {
			t.Errorf("sent %s %s", r.Method, r.URL)
		}
	}
}

func TestSiteTextStaysText(t *testing.T) {
	s := goodSite()
	s.replace("Shop", `<script>\u001b[2J</script><img src=x>`)
	var page strings.Builder
	testenv.Check(s.report(t).WriteHTML(&page))
	if text := page.String(); strings.Contains(text, "<script") || strings.Contains(text, "<img") || strings.Contains(text, "\x1b") || !strings.Contains(text, "&lt;script&gt;") {
		t.Error(text)
	}
}

func TestVersion1Baseline(t *testing.T) {
	earlier := testenv.Must(ParseReport([]byte(`{"version":1,"target":"https://shop.test","score":40,
		"signals":[{"id":"http.cors","status":"fail"},{"id":"llms.present","status":"pass"},{"id":"retired","status":"na"}]}`)))
	r := goodSite().report(t)
	r.Signals = slices.DeleteFunc(r.Signals, func(s Signal) bool { return s.ID != "http.cors" && s.ID != "llms.present" })
	r.Compare(earlier)
	if !reflect.DeepEqual(r.Baseline.Changes, []Change{{"http.cors", Fail, Pass}, {"retired", NA, ""}}) {
		t.Errorf("got %+v", r.Baseline)
	}
	for text, want := range map[string]string{`{"version":2}`: "newer", `{}`: "no score", `<html>`: "not the JSON"} {
		if _, err := ParseReport([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
