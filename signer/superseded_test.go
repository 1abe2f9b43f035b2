package signer_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv/didsite"
	"github.com/didwba/didwba/resolver"
	"github.com/didwba/didwba/signer"
	"github.com/didwba/didwba/verifier"
)

// A succession signs as each identity in turn, and stays with the last.
type succession struct {
	identities []*did.Identity
	signed     int
}

func (s *succession) Sign(ctx context.Context, r signer.Request) (signer.Signed, error) {
	identity := s.identities[min(s.signed, len(s.identities)-1)]
	s.signed++
	return must(signer.New(identity.Request)).Sign(ctx, r)
}

type uncached struct{ *didsite.Site }

func (u uncached) resolver() *resolver.Resolver {
	return resolver.New(resolver.Config{RootCAs: u.Cert.Pool(), AllowPrivate: []string{"localhost"}})
}

func (u uncached) Resolve(ctx context.Context, id did.DID) (*did.Document, error) {
	return u.resolver().Resolve(ctx, id)
}

// A rotation is a stage whose signer's identity is on a real host.
type rotation struct {
	*stage
	uncached
	old  *did.Identity
	keys *succession
	told string
}

func newRotation(t *testing.T) *rotation {
	r := &rotation{stage: newStage(t), uncached: uncached{didsite.New(t)}}
	r.old = r.Create("alice")
	r.keys = &succession{identities: []*did.Identity{r.old}}
	r.transport.Signer, r.transport.Resolver = r.keys, r.resolver()
	r.transport.OnSuperseded = func(old did.DID, chain resolver.Chain, err error) {
		r.told = fmt.Sprint(old == r.old.Document.ID(), len(chain.Hops), " ", chain.Assurance, " ", err != nil)
	}
	return r
}

func (r *rotation) signNextAs(identities ...*did.Identity) {
	r.keys.identities = append(r.keys.identities, identities...)
}

// protected starts a real verifier, which echoes the caller and the body.
func (r *rotation) protected(c verifier.Config) string {
	server := must(r.cert.Serve(func(url string) (http.Handler, error) {
		c.Origins, c.Authorize, c.Resolver, c.Logger = []string{url}, verifier.AnyCaller, r.uncached, slog.New(slog.DiscardHandler)
		return must(verifier.New(c)).Middleware(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			caller, _ := verifier.CallerFrom(req.Context())
			fmt.Fprintf(w, "%s %s %s", caller.DID, caller.Via, must(io.ReadAll(req.Body)))
		})), nil
	}))
	r.Cleanup(server.Close)
	return server.URL
}

func (r *rotation) expect(url, answer string, signatures int, told string) {
	r.Helper()
	if got := r.post(url, ""); !strings.HasPrefix(got, answer) || r.keys.signed != signatures || r.told != told {
		r.Errorf("got %q after %d signatures, and was told %q; want %q, %d and %q", got, r.keys.signed, r.told, answer, signatures, told)
	}
}

func admitted(i *did.Identity, via verifier.Via) string {
	return fmt.Sprintf("200 %s %s payload", i.Document.ID(), via)
}

func TestSignsAgainAsTheSuccessor(t *testing.T) {
	for _, c := range []struct {
		mode       signer.Mode
		server     verifier.Config
		via        verifier.Via
		signatures int
	}{
		{signer.Auto, verifier.Config{}, verifier.ViaSignature, 2},
		{signer.Auto, verifier.Config{ServerNonces: true}, verifier.ViaSignature, 3},
		{signer.LegacyOnly, verifier.Config{AllowLegacy: true}, verifier.ViaLegacy, 2},
	} {
		r := newRotation(t)
		must(r.transport.Resolver.Resolve(t.Context(), r.old.Document.ID())) // a cached copy must not hide the rotation
		second := r.Rotate(r.old, r.old.Binding)
		third := r.Rotate(second, second.Binding)
		r.signNextAs(third)
		r.transport.Mode = c.mode
		r.expect(r.protected(c.server), admitted(third, c.via), c.signatures, "")
	}
}

func TestTheConflictStands(t *testing.T) {
	const conflict = `409 {"code":"did_superseded"`
	t.Run("the signer has not moved on", func(t *testing.T) {
		r := newRotation(t)
		r.Rotate(r.old, r.old.Binding)
		r.expect(r.protected(verifier.Config{}), conflict, 2, "true 1 verified false")
	})
	t.Run("the signer is someone else", func(t *testing.T) {
		r := newRotation(t)
		r.Rotate(r.old, r.old.Binding)
		r.signNextAs(r.Create("alice"))
		r.expect(r.protected(verifier.Config{}), conflict, 2, "true 1 verified false")
	})
	t.Run("the chain is not verified", func(t *testing.T) {
		r := newRotation(t)
		r.signNextAs(r.Rotate(r.old, did.Credential{}))
		r.expect(r.protected(verifier.Config{}), conflict, 1, "true 1 provider_asserted true")
	})
	t.Run("the chain fails", func(t *testing.T) {
		r := newRotation(t)
		r.signNextAs(r.Create("bob"))
		r.Supersede(r.old, r.keys.identities[1].Document.ID(), r.old.Binding)
		r.expect(r.protected(verifier.Config{}), conflict, 1, "true 0 unverified true")
	})
	t.Run("the server lies", func(t *testing.T) {
		r := newRotation(t)
		other := r.Create("alice")
		r.signNextAs(other)
		r.expect(r.serve(script(reply(fmt.Sprintf("409\n"+`{"code":"did_superseded","currentDid":%q}`, other.Document.ID())))), conflict, 1, "true 0 verified false")
		if n := r.Fetches.Load(); n != 1 {
			t.Errorf("%d fetches, want our own document alone", n)
		}
	})
	t.Run("the server insists", func(t *testing.T) {
		r := newRotation(t)
		r.signNextAs(r.Rotate(r.old, r.old.Binding))
		const again = "409\n" + `{"code":"did_superseded"}`
		r.expect(r.serve(script(again, again, again)), conflict, 2, "")
	})
	t.Run("it is the application's", func(t *testing.T) {
		r := newRotation(t)
		url := r.serve(script(issue, "409\nsold out", "409\nsold out"))
		r.expect(url, "200", 1, "")
		r.expect(url, "409 sold out", 1, "") // by token
		r.expect(url, "409 sold out", 2, "")
	})
}

func TestTokenOfASupersededDID(t *testing.T) {
	r := newRotation(t)
	url := r.protected(verifier.Config{TokenLifetime: time.Hour})
	r.expect(url, admitted(r.old, verifier.ViaSignature), 1, "")
	r.expect(url, admitted(r.old, verifier.ViaToken), 1, "")
	next := r.Rotate(r.old, r.old.Binding)
	r.signNextAs(next)
	r.expect(url, admitted(next, verifier.ViaSignature), 2, "")
	r.expect(url, admitted(next, verifier.ViaToken), 2, "")
}
