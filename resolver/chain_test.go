package resolver

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv/didsite"
)

// A family is alice's host, with a resolver and its clock.
type family struct {
	*testing.T
	*didsite.Site
	*Resolver
	alice *did.Identity
	id    did.DID
	clock time.Time
}

var noProof did.Credential

func newFamily(t *testing.T) *family {
	f := &family{T: t, Site: didsite.New(t), clock: time.Now()}
	f.alice = f.Create("alice")
	f.id = f.alice.Document.ID()
	f.Resolver = New(Config{RootCAs: f.Cert.Pool(), AllowPrivate: []string{"localhost"}, Now: func() time.Time { return f.clock }})
	return f
}

func (f *family) expire() { f.clock = f.clock.Add(time.Hour) }

// want follows alice past any cache, and checks the end and the assurances: the chain's, then each hop's.
func (f *family) want(end *did.Identity, assurances string, copies ...*did.Document) {
	f.Helper()
	f.expire()
	chain, err := f.FollowTrusting(f.Context(), f.id, copies...)
	if unproved := !chain.Assurance.proved(); unproved != errors.Is(err, ErrUnproved) || !unproved && err != nil {
		f.Fatalf("a chain that is %s ends in %v", chain.Assurance, err)
	}
	if (chain.Current == nil) != (err != nil) {
		f.Fatalf("got the end %v with %v", chain.Current, err)
	}
	got, at := string(chain.Assurance)+":", f.id
	for _, hop := range chain.Hops {
		if hop.From != at {
			f.Errorf("a hop leaves %s, not %s", hop.From, at)
		}
		got, at = got+" "+string(hop.Assurance), hop.To
	}
	if got != assurances || at != end.Document.ID() || err == nil && chain.Current.ID() != at {
		f.Errorf("got %q to %s, want %q to %s", got, at, assurances, end.Document.ID())
	}
}

func (f *family) wantFailure(kind error, copies ...*did.Document) {
	f.Helper()
	f.expire()
	chain, err := f.FollowTrusting(f.Context(), f.id, copies...)
	if e, ok := errors.AsType[*Error](err); !ok || !errors.Is(e.Kind, kind) || chain.Current != nil || chain.Assurance != Unverified {
		f.Errorf("got %+v and %v, want no end and %v", chain, err, kind)
	}
}

func TestChainAssurance(t *testing.T) {
	f := newFamily(t)
	f.want(f.alice, "verified:")
	second := f.Rotate(f.alice, f.alice.Binding)
	f.want(second, "verified: verified")
	third := f.Rotate(second, noProof)
	fourth := f.Rotate(third, third.Binding)
	f.want(fourth, "provider_asserted: verified provider_asserted verified")

	// The host's word counts only if it ends at an e1 document.
	k1 := must(did.Create(did.Template{Location: f.Host + "/alice", Profile: did.K1}))
	f.Supersede(second, f.Publish(k1.Document).ID(), noProof)
	f.want(k1, "unverified: verified unverified")
	last := f.Rotate(k1, k1.Binding)
	f.want(last, "unverified: verified unverified verified")
}

func TestRecovery(t *testing.T) {
	t.Run("from the cache, across an outage", func(t *testing.T) {
		f := newFamily(t)
		key := f.AddRecovery(f.alice)
		f.want(f.alice, "verified:")
		f.Handle(f.id.URL(), http.NotFound)
		f.wantFailure(ErrNotFound)
		next := f.Rotate(f.alice, key)
		f.want(next, "recovery_verified: recovery_verified")
		f.want(f.Rotate(next, next.Binding), "recovery_verified: recovery_verified verified")
	})
	t.Run("from the caller", func(t *testing.T) {
		f := newFamily(t)
		before := f.alice.Document
		next := f.Rotate(f.alice, f.AddRecovery(f.alice))
		f.want(next, "unverified: unverified") // the deactivated document lists the key, which is no evidence
		f.want(next, "unverified: unverified", next.Document, must(f.Resolve(t.Context(), f.id)))
		f.wantFailure(ErrProof, before)
		f.want(next, "recovery_verified: recovery_verified", f.alice.Document)
	})
	t.Run("not by another key under its id", func(t *testing.T) {
		f := newFamily(t)
		bare := *f.alice
		forged := did.Credential{ID: f.AddRecovery(f.alice).ID, Key: must(did.GenerateKey(did.Ed25519))}
		f.want(f.alice, "verified:")
		f.Rotate(&bare, forged)
		f.wantFailure(ErrProof)
	})
	t.Run("not by the request key", func(t *testing.T) {
		f := newFamily(t)
		next := f.Rotate(f.alice, f.alice.Request)
		f.want(next, "unverified: unverified")
		f.wantFailure(ErrProof, f.alice.Document)
	})
	t.Run("not by a key that was removed", func(t *testing.T) {
		f := newFamily(t)
		key := f.AddRecovery(f.alice)
		f.want(f.alice, "verified:")
		f.Publish(must(f.alice.Document.Revise(did.Revision{Remove: []string{key.ID}}, f.alice.Binding)))
		f.want(f.alice, "verified:")
		f.Rotate(f.alice, key)
		f.wantFailure(ErrProof)
	})
	t.Run("not from an unproved k1 document", func(t *testing.T) {
		f := newFamily(t)
		f.alice = must(did.Create(did.Template{Location: f.Host + "/bob", Profile: did.K1}))
		f.id = f.alice.Document.ID()
		key := f.AddRecovery(f.alice)
		f.Put(f.id.URL(), bytes.Replace(f.alice.Document.JSON(), []byte(`"proof"`), []byte(`"x"`), 1))
		f.want(f.alice, "verified:")
		f.want(f.Rotate(f.alice, key), "unverified: unverified")
	})
}

func TestBrokenChains(t *testing.T) {
	name := func(f *family, next did.DID) { f.Supersede(f.alice, next, f.alice.Binding) }
	for title, c := range map[string]struct {
		kind  error
		stage func(*family)
	}{
		"itself": {ErrCycle, func(f *family) { name(f, f.id) }},
		"a cycle": {ErrCycle, func(f *family) {
			next := f.Rotate(f.alice, f.alice.Binding)
			f.Supersede(next, f.id, next.Binding)
		}},
		"another path":   {ErrStablePath, func(f *family) { name(f, f.Create("bob").Document.ID()) }},
		"a deeper path":  {ErrStablePath, func(f *family) { name(f, f.Create("alice/sub").Document.ID()) }},
		"no fingerprint": {ErrStablePath, func(f *family) { name(f, f.id.Stable()) }},
		"from a DID that any key can prove": {ErrStablePath, func(f *family) {
			plain := must(did.Create(did.Template{Location: f.Host + "/alice", Profile: did.Plain}))
			f.id = f.Supersede(plain, f.id, plain.Binding).ID()
		}},
		"an edited successor": {ErrProof, func(f *family) {
			one, other := f.Create("alice").Document.ID(), f.Create("alice").Document.ID()
			text := f.Supersede(f.alice, one, f.alice.Binding).JSON()
			f.Put(f.id.URL(), bytes.ReplaceAll(text, []byte(one.String()), []byte(other.String())))
		}},
		"a missing successor": {ErrNotFound, func(f *family) { name(f, must(f.alice.Document.Succeed()).Document.ID()) }},
		"a retired end": {ErrDeactivated, func(f *family) {
			next := f.Rotate(f.alice, f.alice.Binding)
			f.Supersede(next, did.DID{}, next.Binding)
		}},
		"someone else's successor": {ErrConflict, func(f *family) {
			other := f.Create("alice")
			name(f, f.Rotate(other, other.Binding).Document.ID())
		}},
	} {
		t.Run(title, func(t *testing.T) {
			f := newFamily(t)
			c.stage(f)
			f.wantFailure(c.kind)
			if _, ok := f.provedHops.GetIfPresent(f.id); ok {
				t.Error("a hop of a failed chain is remembered")
			}
		})
	}
}

func TestHopLimit(t *testing.T) {
	f := newFamily(t)
	last, want := f.alice, "verified:"
	for range 8 {
		last, want = f.Rotate(last, last.Binding), want+" verified"
	}
	f.want(last, want)
	f.Rotate(last, last.Binding)
	f.Fetches.Store(0)
	f.wantFailure(ErrTooManyHops)
	if n := f.Fetches.Load(); n != 9 {
		t.Errorf("%d fetches, want 9", n)
	}
}

func TestRememberedHops(t *testing.T) {
	f := newFamily(t)
	f.want(f.Rotate(f.alice, noProof), "provider_asserted: provider_asserted") // not remembered
	next := f.Rotate(f.alice, f.alice.Binding)
	f.want(next, "verified: verified")

	f.Rotate(f.alice, f.alice.Binding)
	f.wantFailure(ErrConflict)
	f.Publish(f.alice.Document)
	f.wantFailure(ErrConflict)
	f.Supersede(f.alice, next.Document.ID(), noProof)
	f.want(next, "verified: verified")
	f.Supersede(f.alice, next.Document.ID(), f.alice.Binding)
	f.want(next, "verified: verified")
}

func TestFollowFresh(t *testing.T) {
	f := newFamily(t)
	f.want(f.alice, "verified:")
	next := f.Rotate(f.alice, f.alice.Binding).Document.ID()
	step := func(want string) func(Chain, error) {
		f.Fetches.Store(0)
		return func(chain Chain, err error) {
			t.Helper()
			if got := fmt.Sprintf("%d hops, %d fetches, %t", len(chain.Hops), f.Fetches.Load(), f.Latest(f.id) == next); err != nil || got != want {
				t.Errorf("got %s and %v, want %s", got, err, want)
			}
		}
	}
	step("0 hops, 0 fetches, false")(f.Follow(t.Context(), f.id))
	step("1 hops, 2 fetches, true")(f.FollowFresh(t.Context(), f.id, next))
	step("1 hops, 0 fetches, true")(f.FollowFresh(t.Context(), f.id, next))
	step("1 hops, 1 fetches, true")(f.FollowFresh(t.Context(), f.id, did.DID{}))
	step("1 hops, 0 fetches, true")(f.FollowFresh(t.Context(), f.id, did.DID{}))
}
