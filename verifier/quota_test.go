package verifier

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
)

func TestParseRate(t *testing.T) {
	for text, want := range map[string]string{
		"1/second": "1/second", " 20 / Minute ": "20/minute", "5000/HOUR": "5000/hour", //nolint:gocritic // the spaces are the test
		"": "", "5": "", "0/second": "", "-1/hour": "", "1.5/minute": "", "5/day": "", "99999999999/hour": "",
	} {
		if rate, err := ParseRate(text); (err != nil) != (want == "") || err == nil && rate.String() != want {
			t.Errorf("%q: %v, %v; want %q", text, rate, err, want)
		}
	}
}

func TestQuota(t *testing.T) {
	g := newRig(t, func(g *rig, c *Config) {
		withTokens(g, c)
		c.Authorize = func(Caller, *http.Request) (Permit, error) {
			return Permit{Quotas: []Quota{{Rate: Rate{3, time.Minute}}}}, nil
		}
	})
	g.expect(draft{nonce: "once"}, 200, "")
	for range 5 { // neither spends any
		g.expect(draft{nonce: "once"}, 401, InvalidNonce)
		g.expect(draft{key: must(did.GenerateKey(did.Ed25519))}, 401, InvalidSignature)
	}
	g.now = g.now.Add(20 * time.Second)
	token := g.earnToken()
	g.expectToken(token)
	for _, d := range []draft{{nonce: "refused"}, {tamper: bearer(token)}} {
		if w := g.expect(d, 429, QuotaExceeded); w.Header().Get("Retry-After") != "40" || !strings.Contains(w.Body.String(), "3/minute for this DID") {
			t.Errorf("%v %s", w.Header(), w.Body)
		}
	}
	g.now = g.now.Add(40 * time.Second)
	g.expect(draft{nonce: "refused"}, 401, InvalidNonce)
	g.expect(draft{}, 200, "")
}

func TestQuotasAreSpentTogether(t *testing.T) {
	store, now := newMemoryStore(maxNonces()), time.Now()
	quotas := []Quota{{Pool: "domain", Rate: Rate{25, time.Hour}}, {Rate: Rate{20, time.Minute}}}
	admitted := func(name string) int32 {
		var n atomic.Int32
		var wg sync.WaitGroup
		for range 60 {
			wg.Go(func() {
				if store.Spend(t.Context(), Charge{Caller: must(did.Parse("did:wba:agents.test:" + name)), Quotas: quotas, Now: now}) == nil {
					n.Add(1)
				}
			})
		}
		wg.Wait()
		return n.Load()
	}
	if a, b := admitted("a"), admitted("b"); a != 20 || b != 5 {
		t.Errorf("admitted %d and %d, want 20 and 5: a refusal must not drain the pool", a, b)
	}
	err := store.Spend(t.Context(), Charge{Caller: must(did.Parse("did:wba:agents.test:a")), Quotas: quotas, Now: now})
	if over, ok := errors.AsType[*QuotaError](err); !ok || over.RetryAfter != time.Hour {
		t.Errorf("%#v, want the longer wait", err)
	}
}

func TestFullCountersForgetNothing(t *testing.T) {
	store, now := newMemoryStore(maxNonces()), time.Now()
	store.counters.limit = 1
	spend := func(pool string, after time.Duration) error {
		return store.Spend(t.Context(), Charge{Quotas: []Quota{{pool, Rate{2, time.Minute}}}, Now: now.Add(after)})
	}
	if errs := []error{spend("a", 0), spend("b", 0), spend("a", 0), spend("b", time.Minute)}; errs[0] != nil || !errors.Is(errs[1], errWindowsFull) || errs[2] != nil || errs[3] != nil {
		t.Error(errs)
	}
}

func TestOpenLevelAndSkippedBody(t *testing.T) {
	for _, skip := range []bool{false, true} {
		g := newRig(t, func(_ *rig, c *Config) {
			c.InsecureSkipBody = skip
			c.Open = func(r *http.Request) bool { return r.URL.Path == "/health" }
			c.Authorize = func(Caller, *http.Request) (Permit, error) { return Permit{Level: "staff"}, nil }
		})
		for url, want := range map[string]Caller{
			origin + "/health": {},
			target:             {DID: g.alice.Document.ID(), KeyID: g.alice.Request.ID, Via: ViaSignature, Level: "staff", BodyChecked: !skip},
		} {
			verified, refusal := g.v.Verify(g.request(draft{url: url, body: "x"}))
			if refusal != nil {
				t.Fatal(refusal)
			}
			if got, ok := CallerFrom(verified.Context()); got != want || ok == want.DID.IsZero() {
				t.Errorf("%s: %+v, want %+v", url, got, want)
			}
		}
	}
}
