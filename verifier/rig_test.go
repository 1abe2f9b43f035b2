package verifier

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/wire"
	"github.com/didwba/didwba/signer"
)

const (
	origin = "https://api.test"
	// secret is in every query, and so must be in no log.
	secret = "hunter2"
	target = origin + "/orders?key=" + secret
)

// A rig is a protected handler with a clock, a log and one known caller.
type rig struct {
	testing.TB
	alice   *did.Identity
	now     time.Time
	log     bytes.Buffer
	v       *Verifier
	handler http.Handler // answers with the caller's DID, its Via and the body
}

// newRig returns a verifier that has been up for an hour. adjust may be nil.
func newRig(tb testing.TB, adjust func(*rig, *Config)) *rig {
	tb.Helper()
	g := &rig{TB: tb, now: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)}
	g.alice = must(did.Create(did.Template{Location: "agents.test/alice"}))
	c := Config{
		Origins:   []string{origin},
		Authorize: AnyCaller,
		Resolver:  resolveFunc(func(did.DID) (*did.Document, error) { return g.alice.Document, nil }),
		Logger:    slog.New(slog.NewTextHandler(&g.log, nil)),
		Now:       func() time.Time { return g.now },
	}
	if adjust != nil {
		adjust(g, &c)
	}
	g.v = must(New(c))
	g.now = g.now.Add(time.Hour)
	g.handler = g.v.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, _ := CallerFrom(r.Context())
		fmt.Fprintf(w, "%s %s %s", caller.DID, caller.Via, must(io.ReadAll(r.Body)))
	}))
	return g
}

// authorizer and admits are the tests' only use of an Authorizer's signature.
func authorizer(decide func(Caller) error) Authorizer {
	return func(c Caller, _ *http.Request) (Permit, error) { return Permit{}, decide(c) }
}

func admits(a Authorizer, id did.DID) bool {
	_, err := a(Caller{DID: id}, httptest.NewRequest(http.MethodGet, target, nil))
	return err == nil
}

// A draft is a request to sign. Its zero value is a good POST from alice.
type draft struct {
	url, body    string
	keyID, nonce string
	key          *did.PrivateKey
	age          time.Duration
	covers       []string
	params       func(string) string // edits the parameters before they are signed
	legacy       bool
	tamper       func(*http.Request) // runs after signing
}

func (g *rig) request(d draft) *http.Request {
	to := must(wire.ParseTarget(cmp.Or(d.url, target)))
	r := httptest.NewRequest(http.MethodPost, to.URI, strings.NewReader(d.body))
	r.Host = to.Host
	key, keyID := cmp.Or(d.key, g.alice.Request.Key), cmp.Or(d.keyID, g.alice.Request.ID)
	nonce, created := cmp.Or(d.nonce, rand.Text()), g.now.Add(-d.age)
	if d.legacy {
		r.Header.Set("Authorization", must(wire.SignLegacy(key, keyID, nonce, to.Origin.Hostname(), created)))
	} else {
		covers := []string{wire.Method, wire.TargetURI, wire.Authority}
		if d.body != "" {
			covers = append(covers, wire.ContentDigest)
			r.Header.Set("Content-Digest", wire.FormatDigest(signer.Digest([]byte(d.body))))
		}
		if d.covers != nil {
			covers = d.covers
		}
		params := wire.FormatSignatureParams(covers, created.Unix(), created.Unix()+3600, nonce, keyID)
		if d.params != nil {
			params = d.params(params)
		}
		m := wire.Message{Method: r.Method, Scheme: to.Origin.Scheme, Host: to.Host, Authority: to.Origin.Host, URI: to.URI, Header: r.Header}
		wire.SetSignature(r.Header, params, must(key.Sign(must(m.AppendBase(nil, covers, params)))))
	}
	if d.tamper != nil {
		d.tamper(r)
	}
	return r
}

func (g *rig) serve(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	g.handler.ServeHTTP(w, r)
	return w
}

// expect sends d, and checks all that an answer with that status must have.
func (g *rig) expect(d draft, status int, code Code) *httptest.ResponseRecorder {
	g.Helper()
	w := g.serve(g.request(d))
	if w.Code != status {
		g.Fatalf("status %d, want %d: %s", w.Code, status, w.Body)
	}
	if status == http.StatusOK {
		via := map[bool]Via{false: ViaSignature, true: ViaLegacy}[d.legacy]
		if want := fmt.Sprintf("%s %s %s", g.alice.Document.ID(), via, d.body); w.Body.String() != want {
			g.Errorf("the handler saw %.200q, want %.200q", w.Body, want)
		}
		return w
	}
	var body struct{ Error Code }
	if err := json.Unmarshal(w.Body.Bytes(), &body); err != nil || body.Error != code {
		g.Errorf("body %s (%v), want the error %s", w.Body, err, code)
	}
	want := map[string]string{
		"Content-Type": "application/json", "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store",
		"Accept-Signature": "", "Retry-After": "",
	}
	switch status {
	case http.StatusUnauthorized:
		want["Accept-Signature"] = `sig1=("@method" "@target-uri" "@authority" "content-digest");created;expires;nonce;keyid`
		c := wire.Challenges(w.Header())
		if len(c) != 1 || c[0].Scheme != "DIDWba" || c[0].Params["realm"] != "api.test" ||
			c[0].Params["error"] != string(code) || c[0].Params["error_description"] == "" {
			g.Errorf("challenge %q", w.Header().Values("WWW-Authenticate"))
		}
	case http.StatusTooManyRequests:
		delete(want, "Retry-After") // it varies, so each test checks it
	case http.StatusServiceUnavailable:
		want["Retry-After"] = "1"
	}
	if status != http.StatusUnauthorized {
		want["WWW-Authenticate"] = "" // signing again would not help
	}
	for name, value := range want {
		if got := w.Header().Get(name); got != value {
			g.Errorf("%s: %q, want %q", name, got, value)
		}
	}
	if log := g.log.String(); !strings.Contains(log, "code="+string(code)) || strings.Contains(log, secret) {
		g.Errorf("the log must have the code and no query: %s", log)
	}
	return w
}

type resolveFunc func(did.DID) (*did.Document, error)

func (f resolveFunc) Resolve(_ context.Context, id did.DID) (*did.Document, error) { return f(id) }

type storeFunc func(Charge) error

func (f storeFunc) Spend(_ context.Context, c Charge) error { return f(c) }

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

var errPrivate = errors.New("dial tcp 10.1.2.3:443: connection refused")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
