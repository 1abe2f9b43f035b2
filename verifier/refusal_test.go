package verifier

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/resolver"
)

func set(name, value string) func(*http.Request) {
	return func(r *http.Request) { r.Header.Set(name, value) }
}

func only(name, value string) func(*http.Request) {
	return func(r *http.Request) { r.Header = http.Header{name: {value}} }
}

func replace(pattern, with string) func(string) string {
	return func(s string) string { return regexp.MustCompile(pattern).ReplaceAllString(s, with) }
}

// chunked sends a body whose length is not declared.
func chunked(body io.Reader) func(*http.Request) {
	return func(r *http.Request) { r.Body, r.ContentLength = io.NopCloser(body), -1 }
}

func TestRequests(t *testing.T) {
	const limit = 16
	full := strings.Repeat("x", limit)
	minimum := []string{wire.Method, wire.TargetURI}
	stranger := must(did.GenerateKey(did.Ed25519))
	for name, tc := range map[string]struct {
		draft
		status int
		code   Code
	}{
		"no body":            {draft{}, 200, ""},
		"body at the limit":  {draft{body: full}, 200, ""},
		"chunked":            {draft{body: "a", tamper: chunked(strings.NewReader("a"))}, 200, ""},
		"least coverage":     {draft{covers: minimum}, 200, ""},
		"more coverage":      {draft{covers: []string{"@query", "@path", "@scheme", wire.TargetURI, wire.Method}}, 200, ""},
		"oldest":             {draft{age: 300 * time.Second}, 200, ""},
		"furthest ahead":     {draft{age: -60 * time.Second}, 200, ""},
		"no expires":         {draft{params: replace(`;expires=\d+`, "")}, 200, ""},
		"more parameters":    {draft{params: replace(`$`, `;alg="ed25519";tag="x"`)}, 200, ""},
		"host as typed":      {draft{url: "https://API.test:443/"}, 200, ""},
		"raw path":           {draft{url: origin + "/a%2fb//../%7e?q=a+b%20"}, 200, ""},
		"router moved path":  {draft{tamper: func(r *http.Request) { r.URL.Path = "/other" }}, 200, ""},
		"absolute form":      {draft{tamper: func(r *http.Request) { r.RequestURI = target }}, 200, ""},
		"beside an API key":  {draft{tamper: set("Authorization", "Bearer abc")}, 200, ""},
		"unsigned":           {draft{tamper: only("Accept", "*/*")}, 401, InvalidRequest},
		"bearer token":       {draft{tamper: only("Authorization", "bearer abc")}, 401, InvalidAccessToken},
		"legacy is off":      {draft{legacy: true}, 401, InvalidRequest},
		"no Signature":       {draft{tamper: func(r *http.Request) { r.Header.Del("Signature") }}, 401, InvalidRequest},
		"garbled input":      {draft{tamper: set("Signature-Input", `sig1=("`)}, 401, InvalidRequest},
		"huge input":         {draft{nonce: strings.Repeat("n", 9000)}, 401, InvalidRequest},
		"another site":       {draft{url: "https://other.test/"}, 401, InvalidRequest},
		"another port":       {draft{url: "https://api.test:8443/"}, 401, InvalidRequest},
		"method uncovered":   {draft{covers: []string{wire.TargetURI}}, 401, InvalidRequest},
		"target uncovered":   {draft{covers: []string{wire.Method, wire.Authority, "@path"}}, 401, InvalidRequest},
		"body uncovered":     {draft{body: "a", covers: minimum}, 401, InvalidRequest},
		"chunks uncovered":   {draft{tamper: chunked(strings.NewReader("a"))}, 401, InvalidRequest},
		"digest removed":     {draft{body: "a", tamper: func(r *http.Request) { r.Header.Del("Content-Digest") }}, 401, InvalidRequest},
		"no fragment":        {draft{keyID: "did:wba:agents.test"}, 401, InvalidRequest},
		"no nonce":           {draft{params: replace(`;nonce="\w+"`, "")}, 401, InvalidNonce},
		"not a DID":          {draft{keyID: "did:key:abc#k"}, 401, InvalidDID},
		"another's document": {draft{keyID: "did:wba:agents.test:bob#k"}, 401, InvalidDID},
		"too old":            {draft{age: 301 * time.Second}, 401, InvalidTimestamp},
		"too far ahead":      {draft{age: -61 * time.Second}, 401, InvalidTimestamp},
		"absurd time":        {draft{params: replace(`created=\d+`, "created=999999999999999")}, 401, InvalidTimestamp},
		"expired":            {draft{params: replace(`expires=\d+`, "expires=0")}, 401, InvalidTimestamp},
		"unknown key":        {draft{params: replace(`#request`, "#other")}, 401, InvalidVerificationMethod},
		"forged":             {draft{key: stranger}, 401, InvalidSignature},
		"wrong alg":          {draft{params: replace(`$`, `;alg="hmac-sha256"`)}, 401, InvalidSignature},
		"signed for http":    {draft{url: "http://api.test/"}, 401, InvalidSignature},
		"host changed":       {draft{url: "https://other.test/", tamper: func(r *http.Request) { r.Host = "api.test" }}, 401, InvalidSignature},
		"method changed":     {draft{tamper: func(r *http.Request) { r.Method = http.MethodPut }}, 401, InvalidSignature},
		"query changed":      {draft{tamper: func(r *http.Request) { r.RequestURI += `&x="é"` }}, 401, InvalidSignature},
		"digest changed":     {draft{body: "a", tamper: set("Content-Digest", wire.FormatDigest(make([]byte, 32)))}, 401, InvalidSignature},
		"body changed":       {draft{body: "a", tamper: chunked(strings.NewReader("b"))}, 401, InvalidContentDigest},
		"body removed":       {draft{body: "a", tamper: func(r *http.Request) { r.Body, r.ContentLength = http.NoBody, 0 }}, 401, InvalidContentDigest},
		"body breaks off":    {draft{body: "a", tamper: chunked(iotest.ErrReader(io.ErrUnexpectedEOF))}, 400, InvalidRequest},
		"body too large":     {draft{body: full + "x"}, 413, InvalidRequest},
		"chunks too large":   {draft{body: full + "x", tamper: chunked(strings.NewReader(full + "x"))}, 413, InvalidRequest},
	} {
		t.Run(name, func(t *testing.T) {
			newRig(t, func(_ *rig, c *Config) {
				c.MaxBodySize = limit
				c.Journal = new(fakeJournal)
			}).expect(tc.draft, tc.status, tc.code)
		})
	}
}

func TestDefaultBodyLimit(t *testing.T) {
	g, body := newRig(t, nil), strings.Repeat("x", 10<<20)
	g.expect(draft{body: body}, 200, "")
	g.expect(draft{body: body + "x"}, 413, InvalidRequest)
}

func TestRefusalSaysWhatToFix(t *testing.T) {
	g := newRig(t, nil)
	for want, d := range map[string]draft{
		"6m40s old":                {age: 400 * time.Second},
		g.now.Format(time.RFC3339): {age: -time.Hour},
		"POST " + target:           {key: g.alice.Binding.Key},
		"sign for " + origin:       {url: "https://other.test/"},
	} {
		if got := g.serve(g.request(d)).Body.String(); !strings.Contains(got, want) {
			t.Errorf("%s lacks %q", got, want)
		}
	}
}

func TestCausesReachOnlyTheLog(t *testing.T) {
	unresolved := func(kind error) func(*rig, *Config) {
		return func(_ *rig, c *Config) {
			c.Resolver = resolveFunc(func(id did.DID) (*did.Document, error) {
				return nil, &resolver.Error{URL: id.URL(), Kind: kind, Cause: errPrivate}
			})
		}
	}
	for name, tc := range map[string]struct {
		adjust func(*rig, *Config)
		status int
		code   Code
	}{
		"unreachable": {unresolved(resolver.ErrUnreachable), 401, InvalidDID},
		"bad proof":   {unresolved(did.ErrProof), 401, InvalidDID},
		"busy":        {unresolved(resolver.ErrBusy), 503, Unavailable},
		"forbidden":   {func(_ *rig, c *Config) { c.Authorize = authorizer(func(Caller) error { return errPrivate }) }, 403, ForbiddenDID},
		"store down":  {func(_ *rig, c *Config) { c.Store = storeFunc(func(Charge) error { return errPrivate }) }, 503, Unavailable},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, tc.adjust)
			w := g.expect(draft{}, tc.status, tc.code)
			if answer := fmt.Sprint(w.Header(), w.Body); strings.Contains(answer, "10.1.2.3") {
				t.Errorf("the caller learns the cause: %s", answer)
			}
			if log := g.log.String(); !strings.Contains(log, errPrivate.Error()) || !strings.Contains(log, g.alice.Request.ID) {
				t.Errorf("the log lacks the cause or the key: %s", log)
			}
		})
	}
}

func TestNetworkFaultsLookAlike(t *testing.T) {
	var fault error
	g := newRig(t, func(_ *rig, c *Config) {
		c.Resolver = resolveFunc(func(did.DID) (*did.Document, error) { return nil, fault })
	})
	answers := map[string]bool{}
	for _, fault = range []error{
		nil, resolver.ErrNotFound, resolver.ErrRedirect, resolver.ErrStatus, resolver.ErrUnreachable,
		resolver.ErrTLS, resolver.ErrBlocked, resolver.ErrTooLarge, resolver.ErrMalformed, resolver.ErrWrongID,
	} {
		w := g.expect(draft{}, 401, InvalidDID)
		answers[fmt.Sprint(w.Header(), w.Body)] = true
	}
	if len(answers) != 1 {
		t.Errorf("the answers differ: %v", answers)
	}
}

func TestRetiredDID(t *testing.T) {
	var members string
	g := newRig(t, func(g *rig, c *Config) {
		c.Resolver = resolveFunc(func(did.DID) (*did.Document, error) {
			unproved := strings.Replace(string(g.alice.Document.JSON()), `"proof"`, members+`"formerProof"`, 1)
			return must(did.ParseDocument([]byte(unproved))), nil
		})
	})
	members = `"deactivated": true,`
	g.expect(draft{}, 401, InvalidDID)

	next := must(did.Create(did.Template{Location: "agents.test/alice"})).Document.ID().String()
	members += fmt.Sprintf(`"successorDid": %q,`, next)
	var got map[string]string
	if err := json.Unmarshal(g.expect(draft{}, 409, DIDSuperseded).Body.Bytes(), &got); err != nil {
		t.Fatal(err)
	}
	if got["code"] != "did_superseded" || got["requestedDid"] != g.alice.Document.ID().String() ||
		got["currentDid"] != next || got["stableSubjectId"] != "agents.test:alice" {
		t.Errorf("body %v", got)
	}
}

func TestLegacy(t *testing.T) {
	edit := func(pattern, with string) func(*http.Request) {
		return func(r *http.Request) {
			r.Header.Set("Authorization", replace(pattern, with)(r.Header.Get("Authorization")))
		}
	}
	for name, tc := range map[string]struct {
		draft
		status int
		code   Code
	}{
		"good":                   {draft{body: "a"}, 200, ""},
		"replayed":               {draft{nonce: "spent"}, 401, InvalidNonce},
		"too old":                {draft{age: 301 * time.Second}, 401, InvalidTimestamp},
		"no time zone":           {draft{tamper: edit(`Z", v`, `", v`)}, 401, InvalidTimestamp},
		"field missing":          {draft{tamper: edit(`nonce=`, `other=`)}, 401, InvalidRequest},
		"DID URL":                {draft{tamper: edit(`", nonce=`, `#k", nonce=`)}, 401, InvalidDID},
		"forged":                 {draft{key: must(did.GenerateKey(did.Ed25519))}, 401, InvalidSignature},
		"another host":           {draft{url: "https://other.test/", tamper: func(r *http.Request) { r.Host = "api.test" }}, 401, InvalidSignature},
		"beside a bad signature": {draft{tamper: set("Signature", "sig1=:AA==:")}, 401, InvalidRequest},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, func(_ *rig, c *Config) { c.AllowLegacy = true })
			g.expect(draft{nonce: "spent"}, 200, "")
			tc.legacy = true
			g.expect(tc.draft, tc.status, tc.code)
		})
	}
}
