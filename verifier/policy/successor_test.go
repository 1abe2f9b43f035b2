package policy

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
	"github.com/didwba/didwba/internal/testenv/didsite"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
)

// gate returns what a verifier with this policy makes of a caller: a level or a
// status, and the number of fetches.
func gate(t *testing.T, site *didsite.Site, c Config) func(*did.Identity) string {
	const url = "https://api.test/"
	r := resolver.New(resolver.Config{RootCAs: site.Cert.Pool(), AllowPrivate: []string{"localhost"}})
	if c.Resolver == nil {
		c.Resolver = r
	}
	v := testenv.Must(verifier.New(verifier.Config{
		Origins: []string{url}, Authorize: testenv.Must(New(c)).Authorize, Resolver: r, Logger: slog.New(slog.DiscardHandler),
	}))
	return func(caller *did.Identity) string {
		site.Fetches.Store(0)
		request := httptest.NewRequest(http.MethodGet, url, nil)
		signed := testenv.Must(testenv.Must(signer.New(caller.Request)).Sign(t.Context(), signer.Request{Method: http.MethodGet, URL: url}))
		maps.Copy(request.Header, signed.Header)
		verified, refusal := v.Verify(request)
		if refusal != nil {
			return fmt.Sprint(refusal.Status, site.Fetches.Load())
		}
		admitted, _ := verifier.CallerFrom(verified.Context())
		return fmt.Sprint(admitted.Level, " ", site.Fetches.Load())
	}
}

func same(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestSuccessorInherits(t *testing.T) {
	site := didsite.New(t)
	first := site.Create("alice")
	listed := first.Document.ID().String()
	file := func(format string, args ...any) Config {
		return Config{File: fmt.Appendf([]byte("follow_successors: true\n"), format, args...)}
	}
	on := gate(t, site, Config{Allow: []string{strings.Replace(listed, "localhost", "LocalHost", 1)}, FollowSuccessors: true})
	same(t, "listed", on(first), "default 1")

	second := site.Rotate(first, first.Binding)
	same(t, "at once, though the old document is cached", on(second), "default 2")
	same(t, "again", on(second), "default 0")
	same(t, "the old DID", on(first), "409 0")
	same(t, "a stranger", on(site.Create("mallory")), "403 0")
	same(t, "off", gate(t, site, Config{Allow: []string{listed}})(second), "403 0")
	same(t, "denied", gate(t, site, file("levels: [{name: a, dids: [%q]}]\ndeny: {dids: [%[1]q]}", listed))(second), "403 0")
	same(t, "before a wider pattern", gate(t, site, file(`levels: [{name: a, dids: "*"}, {name: b, dids: %q}]`, listed))(second), "b 2")

	both := file("levels: [{name: a, dids: %q}, {name: b, dids: %q}]", listed, second.Document.ID())
	same(t, "listed itself", gate(t, site, both)(second), "b 1")
	same(t, "the nearest", gate(t, site, both)(site.Rotate(second, second.Binding)), "b 3")
}

func TestOnlyAVerifiedChainInherits(t *testing.T) {
	for title, stage := range map[string]func(*didsite.Site, *did.Identity, did.Credential) *did.Identity{
		"alsoKnownAs alone": func(s *didsite.Site, old *did.Identity, _ did.Credential) *did.Identity {
			next := testenv.Must(old.Document.Succeed())
			s.Publish(next.Document)
			return next
		},
		"another successor": func(s *didsite.Site, old *did.Identity, _ did.Credential) *did.Identity {
			s.Rotate(old, old.Binding)
			return s.Create("alice")
		},
		"the host's word": func(s *didsite.Site, old *did.Identity, _ did.Credential) *did.Identity {
			return s.Rotate(old, did.Credential{})
		},
		"the request key": func(s *didsite.Site, old *did.Identity, _ did.Credential) *did.Identity {
			return s.Rotate(old, old.Request)
		},
		"a recovery key": (*didsite.Site).Rotate,
	} {
		t.Run(title, func(t *testing.T) {
			site := didsite.New(t)
			old := site.Create("alice")
			recovery := site.AddRecovery(old)
			file := fmt.Appendf(nil, `levels: [{name: admin, dids: %q}, {name: public, dids: "*"}]`, old.Document.ID())
			decide := gate(t, site, Config{File: file, FollowSuccessors: true})
			same(t, "before", decide(old), "admin 1")
			same(t, "after", before(decide(stage(site, old, recovery)), " "), "public")
		})
	}
}

type busy struct{}

func (busy) FollowFresh(context.Context, did.DID, did.DID) (resolver.Chain, error) {
	return resolver.Chain{}, resolver.ErrBusy
}

func TestSuccessorWithoutAWalk(t *testing.T) {
	site := didsite.New(t)
	old := site.Create("alice")
	next := site.Rotate(old, old.Binding)
	c := Config{Allow: []string{old.Document.ID().String()}, FollowSuccessors: true, Resolver: busy{}}
	same(t, "busy", gate(t, site, c)(next), "503 1")
	d := testenv.Must(New(c)).Explain(next.Document.ID(), http.MethodGet, "/")
	same(t, "explained", fmt.Sprint(d.Outcome, " ", d.Predecessors), fmt.Sprint("deny ", []Rule{{KindLevel, c.Allow[0], "default", 0}}))
}
