package daemon

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

func TestCreateListShowSign(t *testing.T) {
	for _, store := range []agentd.StoreName{agentd.StoreKeyring, agentd.StoreFile} {
		t.Run(string(store), func(t *testing.T) {
			if store == agentd.StoreKeyring {
				testenv.Keyring(t).Use()
			}
			r, ctx := newRig(t).start(), t.Context()
			var made []agentd.Identity
			for _, profile := range []did.Profile{did.E1, did.K1, did.Plain, did.Web} {
				made = append(made, testenv.Must(r.Create(ctx, agentd.CreateRequest{Location: "https://Example.com/" + string(profile) + "/Al/", Profile: profile, Store: store})))
				if got := made[len(made)-1]; got.DID.Profile() != profile || got.Store != store {
					t.Errorf("%s: got %+v", profile, got)
				}
			}
			r.publish(&made[1], t.TempDir())
			r.restart()
			list := testenv.Must(r.List(ctx))
			for i, name := range []string{"AL", "al-2", " al-3 ", made[3].DID.String()} {
				want := made[i]
				if got := testenv.Must(r.as(name).Identity(ctx)); !reflect.DeepEqual(got, want) {
					t.Errorf("shown as %+v, want %+v", got, want)
				}
				wantSigns(t, r.as(name), want.Document)
				want.Document = ""
				if !reflect.DeepEqual(list[i], want) {
					t.Errorf("listed as %+v, want %+v", list[i], want)
				}
			}
			wantCode(t, errOf(r.Sign(ctx, get)), agentd.CodeAmbiguous, "al, al-2")
			wantCode(t, errOf(r.as("bob").Sign(ctx, get)), agentd.CodeNotFound, `"bob"`)
		})
	}
}

func TestRefusedCreateChangesNothing(t *testing.T) {
	r := newRig(t).start()
	r.create("example.com/alice")
	r.create("example.com")
	before := r.holdings()
	for request, code := range map[agentd.CreateRequest]agentd.Code{
		{Location: "EXAMPLE.com/alice/"}:                           agentd.CodeExists,
		{Location: "example.com/bob", Name: "Alice"}:               agentd.CodeExists,
		{Location: "example.com", Name: "b", Profile: did.Web}:     agentd.CodeExists,
		{Location: "example.com/bob", Name: "../bob"}:              agentd.CodeBadRequest,
		{Location: "example.com/bob", Name: "-b"}:                  agentd.CodeBadRequest,
		{Location: "example.com/b", Name: strings.Repeat("b", 65)}: agentd.CodeBadRequest,
		{Location: "example.com/bob", Store: "plain"}:              agentd.CodeBadRequest,
		{Location: "example.com/bob", Profile: "x1"}:               agentd.CodeBadRequest,
		{}: agentd.CodeBadRequest,
	} {
		wantCode(t, errOf(r.Create(t.Context(), request)), code, "")
	}
	if !maps.Equal(r.holdings(), before) {
		t.Error("the home changed")
	}
}

func TestKeyringTrouble(t *testing.T) {
	service := testenv.Keyring(t)
	service.Use()
	r, ctx := newRig(t), t.Context()
	r.config.DefaultStore = ""
	alice := r.start().create("example.com/alice")
	for code, trouble := range map[agentd.Code]func(){agentd.CodeStoreLocked: service.Lock, agentd.CodeStoreUnreachable: service.Stop} {
		r.restart()
		trouble()
		wantCode(t, errOf(r.Sign(ctx, get)), code, "alice")
		wantCode(t, errOf(r.Create(ctx, agentd.CreateRequest{Location: "example.com/bob"})), code, "keyring")
		service.Restart()
		wantSigns(t, r, alice.Document)
		trouble()
		wantSigns(t, r, alice.Document) // a key is loaded once
		service.Restart()
	}
	if _, err := os.Stat(r.path("keys")); err == nil {
		t.Error("the daemon fell back to the file store")
	}
}

func TestFileStoreTrouble(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.config.File.PassphraseFile = ""
	r.start()
	wantCode(t, errOf(r.Create(ctx, agentd.CreateRequest{Location: "example.com/alice"})), agentd.CodeNewPassphrase, "")
	if r.Unlock(ctx, "caf\xe9") == nil {
		t.Fatal("the store was made with a passphrase that JSON had changed")
	}
	testenv.Check(r.Unlock(ctx, passphrase))
	alice := r.create("example.com/alice")
	r.restart()
	wantCode(t, errOf(r.Sign(ctx, get)), agentd.CodeNeedPassphrase, "")
	wantCode(t, r.Unlock(ctx, "wrong"), agentd.CodeWrongPassphrase, "")
	testenv.Check(r.Unlock(ctx, passphrase))

	keys := r.daemon.state.get().Identities[0].Keys
	request, binding := r.path("keys/"+keys[0].Entry+".key.age"), r.path("keys/"+keys[1].Entry+".key.age")
	sealed := read(request)
	testenv.Check(os.Remove(request))
	wantCode(t, errOf(r.Sign(ctx, get)), agentd.CodeKeyMissing, "alice")
	write(request, read(binding))
	wantCode(t, errOf(r.Sign(ctx, get)), agentd.CodeKeyMissing, "another key")
	write(request, sealed)
	wantSigns(t, r, alice.Document)
}

func TestFailedSaveLeavesNoIdentityAndNoKey(t *testing.T) {
	r := newRig(t).start()
	testenv.Check(os.Mkdir(r.path("state.json"), 0o700))
	wantCode(t, errOf(r.Create(t.Context(), agentd.CreateRequest{Location: "example.com/a"})), agentd.CodeInternal, "saving the state")
	wantCode(t, errOf(r.Identity(t.Context())), agentd.CodeNotFound, "didwba new")
	if n := len(files(r.path("keys"))); n != 1 {
		t.Errorf("%d files are left, want the master file alone", n)
	}
}

func TestConcurrentClients(t *testing.T) {
	r := newRig(t).start()
	alice, shared := r.create("example.com/alice"), r.as("alice")
	var group sync.WaitGroup
	var made atomic.Int32
	for i := range 64 {
		group.Go(func() { wantSigns(t, shared, alice.Document) })
		group.Go(func() {
			if _, err := r.Create(t.Context(), agentd.CreateRequest{Location: fmt.Sprint("example.com/n", i%8)}); err == nil {
				made.Add(1)
			} else {
				wantCode(t, err, agentd.CodeExists, "")
			}
		})
	}
	group.Wait()
	shared.Close()
	r.Close()
	r.restart()
	testenv.Check(r.daemon.sweep(t.Context())) // the daemon's own may be under way
	listed, keys := len(testenv.Must(r.List(t.Context()))), len(files(r.path("keys")))-1
	if made.Load() != 8 || listed != 9 || keys != 2*9 {
		t.Errorf("%d made, %d listed, %d keys", made.Load(), listed, keys)
	}
}

// The fixture is what users' homes hold. Add others, and never change it.
func TestVersion1Home(t *testing.T) {
	r := newRig(t)
	testenv.Check(os.CopyFS(r.config.Home, os.DirFS("testdata/home-v1")))
	r.start()
	for _, profile := range []did.Profile{did.E1, did.K1} {
		c := r.as(string(profile))
		identity := testenv.Must(c.Identity(t.Context()))
		if identity.DID.Profile() != profile || identity.Created.IsZero() || identity.Live != (profile == did.E1) {
			t.Errorf("got %+v", identity)
		}
		wantSigns(t, c, identity.Document)
	}
	for _, record := range r.daemon.state.get().Identities {
		for _, key := range record.Keys { // binding keys too
			wantIs(t, errOf(r.daemon.keys.load(t.Context(), &record, key)), nil)
		}
	}
}
