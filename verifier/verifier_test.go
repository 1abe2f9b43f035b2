package verifier

import (
	"context"
	"crypto/tls"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/loopback"
	"github.com/didwba/didwba/resolver"
)

func TestBadConfig(t *testing.T) {
	for want, c := range map[string]Config{
		"Origins":     {Authorize: AnyCaller},
		"Authorize":   {Origins: []string{origin}},
		"MaxBodySize": {Origins: []string{origin}, Authorize: AnyCaller, MaxBodySize: -1},
		"https://":    {Origins: []string{"api.test"}, Authorize: AnyCaller},
		"no path":     {Origins: []string{origin + "/v1"}, Authorize: AnyCaller},
		"plain http":  {Origins: []string{"http://api.test"}, Authorize: AnyCaller},
	} {
		if _, err := New(c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %q", err, want)
		}
	}
}

func TestOrigins(t *testing.T) {
	g := newRig(t, func(_ *rig, c *Config) {
		c.Origins = []string{" HTTPS://API.test:443/ ", "http://localhost:8080", "https://localhost:8080", "https://[::1]:8443"}
	})
	g.expect(draft{}, 200, "")
	g.expect(draft{url: "https://[::1]:8443/"}, 200, "")
	g.expect(draft{url: "http://localhost:8080/"}, 200, "")
	g.expect(draft{url: "https://localhost:8080/", tamper: func(r *http.Request) { r.TLS = &tls.ConnectionState{} }}, 200, "")
}

func TestProfiles(t *testing.T) {
	g := newRig(t, func(_ *rig, c *Config) { c.AllowLegacy = true })
	for _, profile := range []did.Profile{did.E1, did.K1, did.Plain, did.Web} {
		g.alice = must(did.Create(did.Template{Location: "agents.test/alice", Profile: profile}))
		g.expect(draft{body: "a"}, 200, "")
		g.expect(draft{legacy: true}, 200, "")
	}
}

func TestVerify(t *testing.T) {
	g := newRig(t, nil)
	r := g.request(draft{})
	want := Caller{DID: g.alice.Document.ID(), KeyID: g.alice.Request.ID, Via: ViaSignature, BodyChecked: true}
	verified, refusal := g.v.Verify(r)
	if refusal != nil {
		t.Fatal(refusal.Reason())
	}
	if got, ok := CallerFrom(verified.Context()); !ok || got != want {
		t.Errorf("caller %v, want %v", got, want)
	}
	if _, ok := CallerFrom(r.Context()); ok {
		t.Error("the original request has a caller")
	}
	if verified, refusal = g.v.Verify(r); verified != nil || refusal.Code != InvalidNonce || refusal.Claimed.KeyID != want.KeyID {
		t.Errorf("second time: %v, %+v", verified, refusal)
	}
}

func TestOrderOfChecks(t *testing.T) {
	for name, tc := range map[string]struct {
		draft
		stopAt string // the step that fails
		status int
		want   string
	}{
		"another site": {draft{url: "https://other.test/"}, "", 401, ""},
		"too old":      {draft{age: time.Hour}, "", 401, ""},
		"too large":    {draft{tamper: func(r *http.Request) { r.ContentLength = 1 << 30 }}, "", 413, ""},
		"unresolved":   {draft{}, "resolve", 401, "resolve"},
		"forged":       {draft{key: must(did.GenerateKey(did.Ed25519))}, "", 401, "resolve"},
		"forbidden":    {draft{}, "authorize", 403, "resolve authorize"},
		"store down":   {draft{}, "spend", 503, "resolve authorize spend"},
		"admitted":     {draft{}, "", 200, "resolve authorize spend read"},
	} {
		t.Run(name, func(t *testing.T) {
			var steps []string
			step := func(name string) error {
				steps = append(steps, name)
				if name == tc.stopAt {
					return errPrivate
				}
				return nil
			}
			g := newRig(t, func(g *rig, c *Config) {
				c.Resolver = resolveFunc(func(did.DID) (*did.Document, error) { return g.alice.Document, step("resolve") })
				c.Authorize = authorizer(func(Caller) error { return step("authorize") })
				c.Store = storeFunc(func(Charge) error { return step("spend") })
			})
			tc.body = "a"
			r := g.request(tc.draft)
			body := r.Body
			r.Body = io.NopCloser(readFunc(func(p []byte) (int, error) {
				steps = append(steps, "read")
				return body.Read(p)
			}))
			status := g.serve(r).Code
			if got := strings.Join(slices.Compact(steps), " "); status != tc.status || got != tc.want {
				t.Errorf("%d after %q, want %d after %q", status, got, tc.status, tc.want)
			}
		})
	}
}

// A signature dated ahead lives longest, and must be a replay to its last moment.
func TestNonceOutlivesItsSignature(t *testing.T) {
	g := newRig(t, withJournal(new(fakeJournal)))
	start := g.now
	r := g.request(draft{age: -maxLead})
	for elapsed := time.Duration(0); elapsed < 10*time.Minute; elapsed += 900 * time.Millisecond {
		g.now = start.Add(elapsed)
		if admitted := g.serve(r).Code == http.StatusOK; admitted != (elapsed == 0) {
			t.Fatalf("after %s: admitted is %t", elapsed, admitted)
		}
	}
}

func TestSignatureExpiresWhileResolving(t *testing.T) {
	newRig(t, func(g *rig, c *Config) {
		c.Resolver = resolveFunc(func(did.DID) (*did.Document, error) {
			g.now = g.now.Add(10 * time.Second)
			return g.alice.Document, nil
		})
	}).expect(draft{age: 295 * time.Second}, 401, InvalidTimestamp)
}

func TestAuthorizers(t *testing.T) {
	id := func(s string) did.DID { return must(did.Parse("did:wba:" + s)) }
	list, prefix := AllowDIDs(id("a.test:x"), id("b.test")), AllowPrefix(id("a.test"))
	for _, tc := range []struct {
		caller        string
		listed, below bool
	}{
		{"a.test", false, true},
		{"a.test:x", true, true},
		{"a.test:x:y", false, true},
		{"b.test", true, false},
		{"a.test.evil.test", false, false},
		{"a.test%3A8443:x", false, false},
		{"evil.test:a.test", false, false},
	} {
		caller := id(tc.caller)
		if admits(list, caller) != tc.listed || admits(prefix, caller) != tc.below {
			t.Errorf("%s: listed %t, below %t", caller, admits(list, caller), admits(prefix, caller))
		}
		if !admits(AnyCaller, caller) || admits(AllowDIDs(), caller) || admits(AllowPrefix(did.DID{}), caller) {
			t.Errorf("%s: AnyCaller must admit, and empty rules must not", caller)
		}
	}
}

// A hostedRig has alice's document on a TLS host, behind the real resolver.
type hostedRig struct {
	*rig
	location  string
	published atomic.Pointer[did.Document]
	fetches   atomic.Int32
}

func newHostedRig(t *testing.T) *hostedRig {
	h, cert := &hostedRig{}, must(loopback.NewCertificate())
	host := must(cert.Serve(func(string) (http.Handler, error) {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			h.fetches.Add(1)
			if doc := h.published.Load(); doc != nil {
				_, _ = w.Write(doc.JSON())
				return
			}
			http.NotFound(w, r)
		}), nil
	}))
	t.Cleanup(host.Close)
	h.location = host.Host + "/alice"
	h.rig = newRig(t, func(_ *rig, c *Config) {
		c.Resolver = resolver.New(resolver.Config{RootCAs: cert.Pool(), AllowPrivate: []string{"localhost"}, Now: c.Now})
	})
	h.rotate()
	return h
}

// rotate publishes new keys under the same DID.
func (h *hostedRig) rotate() {
	h.alice = must(did.Create(did.Template{Location: h.location, Profile: did.Plain}))
	h.published.Store(h.alice.Document)
}

func (h *hostedRig) wantFetches(n int32) {
	h.Helper()
	if got := h.fetches.Load(); got != n {
		h.Fatalf("%d fetches, want %d", got, n)
	}
}

func TestForcedRefresh(t *testing.T) {
	h := newHostedRig(t)
	h.expect(draft{}, 200, "")
	old := draft{key: h.alice.Request.Key, keyID: h.alice.Request.ID}

	h.rotate()
	h.expect(draft{}, 200, "") // an unknown key
	h.expect(old, 401, InvalidVerificationMethod)
	h.wantFetches(2)

	h.rotate()
	sameID := draft{key: h.alice.Binding.Key, keyID: h.alice.Binding.ID}
	h.expect(sameID, 401, InvalidSignature) // too soon: the cached copy decides
	h.now = h.now.Add(5 * time.Second)
	h.expect(sameID, 200, "")
	h.wantFetches(3)

	h.published.Store(nil)
	h.now = h.now.Add(5 * time.Second)
	h.expect(old, 401, InvalidDID)
	h.expect(draft{}, 401, InvalidDID)
}

func TestDefaultResolverIsGuarded(t *testing.T) {
	h := newHostedRig(t)
	g := newRig(t, func(g *rig, c *Config) { g.alice, c.Resolver = h.alice, nil })
	g.expect(draft{}, 401, InvalidDID)
	h.wantFetches(0)
	if !strings.Contains(g.log.String(), resolver.ErrBlocked.Error()) {
		t.Errorf("log: %s", &g.log)
	}
}

// atOnce serves the requests concurrently, and counts the answers by status.
func (g *rig) atOnce(n int, next func() *http.Request) map[int]int {
	var wg sync.WaitGroup
	start, statuses := make(chan struct{}), make([]int, n)
	for i := range n {
		r := next()
		wg.Go(func() {
			<-start
			statuses[i] = g.serve(r).Code
		})
	}
	close(start)
	wg.Wait()
	counts := map[int]int{}
	for _, status := range statuses {
		counts[status]++
	}
	return counts
}

func TestFirstRequestsShareOneFetch(t *testing.T) {
	h := newHostedRig(t)
	if got := h.atOnce(200, func() *http.Request { return h.request(draft{body: "a"}) }); got[200] != 200 {
		t.Errorf("statuses %v", got)
	}
	h.wantFetches(1)
}

func TestConcurrentCopiesAdmitOne(t *testing.T) {
	g := newRig(t, nil)
	r := g.request(draft{})
	got := g.atOnce(100, func() *http.Request {
		duplicate := r.Clone(context.Background())
		duplicate.Body = http.NoBody
		return duplicate
	})
	if !maps.Equal(got, map[int]int{200: 1, 401: 99}) || strings.Count(g.log.String(), "code=invalid_nonce") != 99 {
		t.Errorf("statuses %v, log %s", got, &g.log)
	}
}
