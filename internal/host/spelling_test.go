package host

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/hosting"
	"github.com/didwba/didwba/internal/testenv"
)

// spelled returns a new identity whose DID has no fingerprint, and is written exactly as name.
func spelled(name string) *did.Identity {
	identity := create("x", did.Plain)
	made := identity.Document.ID().String()

	text := strings.ReplaceAll(string(identity.Document.JSON()), made, name)
	identity.Document = testenv.Must(did.ParseDocument([]byte(text)))
	identity.Binding.ID = strings.Replace(identity.Binding.ID, made, name, 1)

	return identity
}

func TestAnInviteAdmitsOneSpelling(t *testing.T) {
	for _, c := range []struct {
		invited, admitted string
		refused           []string
	}{
		{"guests/bob", "did:wba:id.test:guests:bob", []string{
			"did:wba:id.test:Guests:bob", "did:web:id.test:guests:BOB", "did:wba:ID.test:guests:bob",
			"did:wba:id.test%3A443:guests:bob", "did:web:id.test%3a443:guests:bob",
		}},
		{"guests/bob", "did:web:id.test:guests:bob", nil},
		{"https://ID.test:443/Team/Bob/", "did:wba:id.test:Team:Bob", []string{"did:wba:id.test:team:bob"}},
		{"did:wba:id.test:bob", "did:wba:id.test:bob", []string{"did:web:id.test:bob", "did:wba:id.test:Bob"}},
		{"did:web:ID.test:bob", "did:web:ID.test:bob", []string{"did:wba:ID.test:bob", "did:web:id.test:bob"}},
		{"/", "did:wba:id.test", []string{"did:wba:Id.Test"}},
	} {
		r := openRig(t, t.TempDir())
		invite := r.invite(c.invited)

		for _, name := range c.refused {
			other := spelled(name)
			r.want(codeInvite, first(other, invite))
			r.status(other.Document.ID().URL(), http.StatusNotFound)
		}

		r.want("", first(spelled(c.admitted), invite))
	}
}

func TestNoOtherSpellingGetsInLater(t *testing.T) {
	r := openRig(t, t.TempDir())
	invite := r.invite("Guests/bob")

	r.want(codeInvite, first(create("guests/bob", did.E1), invite))
	r.want(codeDocument, first(spelled("did:web:id.test:%47uests:bob"), invite))

	bob := create("Guests/bob", did.E1)
	r.want("", first(bob, invite))
	r.reopen()

	for _, other := range []*did.Identity{
		create("guests/bob", did.E1), create("Guests/bob", did.Web), spelled("did:wba:ID.test:Guests:bob"),
	} {
		r.want(codeSuccession, signed(other.Document, bob.Binding, 1))
	}

	if items := testenv.Must(List(r.dir)); len(items) != 1 || items[0].Path != "id.test/Guests/bob" {
		t.Errorf("listed %v", items)
	}
}

func TestInviteFormat(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(os.CopyFS(dir, os.DirFS("testdata/v2")))
	r := openRig(t, dir)

	r.want(codeInvite, first(create("team/bob", did.E1), "didwba-invite-path"))
	r.want("", first(create("Team/Bob", did.E1), "didwba-invite-path"))

	r.want(codeInvite, first(create("carol", did.E1), "didwba-invite-did"))
	r.want("", first(create("carol", did.Web), "didwba-invite-did"))
}

func TestAnOlderDocumentIsNotStored(t *testing.T) {
	r := openRig(t, t.TempDir())
	alice, _ := r.join("alice")

	newer := changed(alice)
	for before, _ := alice.Document.Version(); ; newer = changed(alice) {
		if after, _ := newer.Version(); after.Created.After(before.Created) {
			break
		}
		time.Sleep(100 * time.Millisecond) // proofs are dated to the second
	}

	r.want("", signed(newer, alice.Binding, 1))
	r.want(codeOlder, signed(alice.Document, alice.Binding, 2))
	r.serves(newer)

	// To a host whose clock is an hour behind, the stored date is not to be believed.
	r.now = func() time.Time { return time.Now().Add(-time.Hour) }
	r.want("", signed(alice.Document, alice.Binding, 2))
}

func TestAFloodFromTheSameAddressStopsNoMember(t *testing.T) {
	r := openRig(t, t.TempDir())
	now := time.Now()
	r.now = func() time.Time { return now }

	alice, _ := r.join("alice")
	for range attemptsPerMinute {
		r.post(hosting.Upload{})
	}

	update := signed(changed(alice), alice.Binding, 1)
	r.want(codeRate, signed(changed(alice), alice.Request, 1))
	r.want("", update)
	r.want(codeRate, update)

	bob := create("bob", did.E1)
	r.want(codeRate, first(bob, "didwba-invite-guess"))
	r.want("", first(bob, r.invite("bob")))
}
