package verifier

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
)

func secrets(names ...string) (list [][]byte) {
	for _, name := range names {
		list = append(list, []byte(strings.Repeat(name, 32)))
	}
	return list
}

func withTokens(_ *rig, c *Config) {
	c.TokenLifetime, c.Secrets, c.AllowLegacy = time.Minute, secrets("a"), true
	c.Origins = append(c.Origins, "https://api.test:8443")
}

func (g *rig) earnToken() string {
	g.Helper()
	w := g.expect(draft{}, 200, "")
	info := must(wire.ParseAuth(w.Header().Get("Authentication-Info")))
	if len(info) != 1 || info[0].Params["token_type"] != "Bearer" || info[0].Params["expires_in"] != "60" || w.Header().Get("Cache-Control") != "no-store" {
		g.Fatalf("headers %v", w.Header())
	}
	return info[0].Params["access_token"]
}

func bearer(token string) func(*http.Request) {
	return func(r *http.Request) { r.Header = http.Header{"Authorization": {"Bearer " + token}} }
}

func (g *rig) expectToken(token string) {
	g.Helper()
	w := g.serve(g.request(draft{body: "x", tamper: bearer(token)}))
	if want := g.alice.Document.ID().String() + " token x"; w.Body.String() != want || w.Header().Get("Authentication-Info") != "" {
		g.Fatalf("%d %s %v, want %s and no new token", w.Code, w.Body, w.Header(), want)
	}
}

func TestTokenIsBoundToOriginAndTime(t *testing.T) {
	g := newRig(t, withTokens)
	token := g.earnToken()
	g.expectToken(token)
	g.expect(draft{url: "https://api.test:8443/", tamper: bearer(token)}, 401, InvalidAccessToken)
	g.now = g.now.Add(59 * time.Second)
	g.expectToken(token)
	g.now = g.now.Add(time.Second)
	g.expect(draft{tamper: bearer(token)}, 401, InvalidAccessToken)
	if strings.Contains(g.log.String(), token[len(token)-20:]) {
		t.Error("the log has the token")
	}
	if w := g.expect(draft{legacy: true}, 200, ""); w.Header().Get("Authentication-Info") != "" {
		t.Error("the legacy header earned a token")
	}
}

func TestForgedTokens(t *testing.T) {
	g := newRig(t, withTokens)
	part := strings.Split(g.earnToken(), ".")
	encode := func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }
	claims := string(must(base64.RawURLEncoding.DecodeString(part[1])))
	for _, token := range []string{
		"", "x", "ey..", claims,
		part[0] + "." + part[1] + ".",
		encode(`{"alg":"none"}`) + "." + part[1] + ".",
		part[0] + "." + encode(strings.Replace(claims, `"exp":`, `"exp":1`, 1)) + "." + part[2],
		`{"protected":"` + part[0] + `","payload":"` + part[1] + `","signature":"` + part[2] + `","x":".."}`,
	} {
		g.expect(draft{tamper: bearer(token)}, 401, InvalidAccessToken)
	}
}

func TestTokenEndsWithItsKeyDIDOrPermit(t *testing.T) {
	var denied error
	g := newRig(t, func(g *rig, c *Config) {
		withTokens(g, c)
		g.alice = must(did.Create(did.Template{Location: "agents.test/alice", Profile: did.Plain}))
		c.Authorize = authorizer(func(Caller) error { return denied })
	})
	token, original := g.earnToken(), g.alice.Document
	edited := func(doc *did.Document, old, replacement string) *did.Document {
		return must(did.ParseDocument([]byte(strings.ReplaceAll(string(doc.JSON()), old, replacement))))
	}
	other := must(did.Create(did.Template{Location: "agents.test/alice", Profile: did.Plain}))
	for _, c := range []struct {
		doc  *did.Document
		code Code
	}{
		{other.Document, InvalidAccessToken},
		{edited(other.Document, other.Request.ID, g.alice.Request.ID), InvalidAccessToken}, // the id, with another key
		{edited(original, `"@context"`, `"deactivated":true,"@context"`), InvalidDID},
	} {
		g.alice.Document = c.doc
		g.expect(draft{tamper: bearer(token)}, 401, c.code)
	}
	g.alice.Document = original
	g.expectToken(token)
	denied = errors.New("no")
	g.expect(draft{tamper: bearer(token)}, 403, ForbiddenDID)
}

func TestSecretsRotate(t *testing.T) {
	g := newRig(t, withTokens)
	replica := newRig(t, func(r *rig, c *Config) { withTokens(r, c); r.alice = g.alice })
	old := g.earnToken()
	replica.expectToken(old)

	must(0, g.v.SetSecrets(secrets("b", "a")))
	g.expectToken(old)
	current := g.earnToken()
	replica.expect(draft{tamper: bearer(current)}, 401, InvalidAccessToken)

	for _, bad := range [][][]byte{nil, {[]byte("short")}} {
		if g.v.SetSecrets(bad) == nil {
			t.Errorf("took %q", bad)
		}
	}
	g.expectToken(old)

	must(0, g.v.SetSecrets(secrets("b")))
	g.expectToken(current)
	g.expect(draft{tamper: bearer(old)}, 401, InvalidAccessToken)
}

func nonceOf(w *httptest.ResponseRecorder) string {
	return wire.Challenges(w.Header())[0].Params["nonce"]
}

func TestRestart(t *testing.T) {
	before := newRig(t, withTokens)
	earlier := before.v.issuer.Load().NewNonce(before.now)
	g := newRig(t, withTokens)
	g.now = g.now.Add(-time.Hour) // the moment of its start

	g.expect(draft{}, 200, "")
	g.expect(draft{age: time.Second, nonce: earlier}, 401, InvalidNonce) // though the secret is the same
	for _, legacy := range []bool{false, true} {
		answer := draft{age: time.Second, legacy: legacy}
		answer.nonce = nonceOf(g.expect(answer, 401, InvalidNonce))
		g.expect(answer, 200, "")
		g.expect(answer, 401, InvalidNonce)
	}

	for _, exempt := range []func(*rig, *Config){
		func(_ *rig, c *Config) { c.Store = newMemoryStore(maxNonces()) },
		func(_ *rig, c *Config) { c.InsecureSkipRestartCheck = true },
	} {
		g := newRig(t, exempt)
		g.now = g.now.Add(-time.Hour)
		g.expect(draft{age: time.Minute}, 200, "")
	}
}

func TestServerNonces(t *testing.T) {
	store := newMemoryStore(maxNonces())
	replicated := func(_ *rig, c *Config) { c.ServerNonces, c.Store, c.Secrets = true, store, secrets("a") }
	g, replica := newRig(t, replicated), newRig(t, replicated)

	nonce := nonceOf(replica.expect(draft{tamper: func(r *http.Request) { r.Header = nil }}, 401, InvalidRequest))
	g.expect(draft{nonce: nonce}, 200, "")
	g.expect(draft{nonce: strings.ToUpper(nonce)}, 401, InvalidNonce)
	g.expect(draft{nonce: strings.Repeat("z", len(nonce))}, 401, InvalidNonce)
	g.expect(draft{}, 401, InvalidNonce)

	next := nonceOf(g.expect(draft{nonce: nonce}, 401, InvalidNonce))
	g.now = g.now.Add(maxAge + time.Second)
	g.expect(draft{nonce: nonceOf(g.expect(draft{nonce: next}, 401, InvalidNonce))}, 200, "")
}
