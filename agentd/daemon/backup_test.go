package daemon

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/internal/agefile"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

// backup returns the request that would restore all of r.
func (r *rig) backup() agentd.RestoreRequest {
	return agentd.RestoreRequest{File: testenv.Must(r.Backup(r.t.Context(), agentd.BackupRequest{Passphrase: passphrase})).File, Passphrase: passphrase}
}

func (r *rig) wantRestore(request agentd.RestoreRequest, want agentd.RestoreOutcome, note string) {
	r.t.Helper()
	got, err := r.Restore(r.t.Context(), request)
	if err != nil || got[0].Outcome != want || !strings.Contains(strings.Join(got[0].Notes, "\n"), note) {
		r.t.Fatalf("got %+v, %v; want %s (%s)", got, err, want, note)
	}
}

// wantKeys checks that the first identity has n keys, and that each loads.
func (r *rig) wantKeys(n int) {
	r.t.Helper()
	record := r.daemon.state.get().Identities[0]
	for _, key := range record.Keys {
		wantIs(r.t, errOf(r.daemon.keys.load(r.t.Context(), &record, key)), nil)
	}
	if len(record.Keys) != n {
		r.t.Errorf("%d keys, want %d", len(record.Keys), n)
	}
}

func sealed(text []byte) agentd.RestoreRequest {
	return agentd.RestoreRequest{File: testenv.Must(agefile.Seal(text, passphrase, 2)), Passphrase: passphrase}
}

// edited returns a backup with its last identity changed.
func edited(backup agentd.RestoreRequest, edit func(*backupIdentity)) agentd.RestoreRequest {
	a := testenv.Must(openBackup(backup.File, passphrase))
	edit(&a.Identities[len(a.Identities)-1])
	return sealed(testenv.Must(json.Marshal(a)))
}

func TestBackupMovesBetweenStores(t *testing.T) {
	testenv.Keyring(t).Use()
	r, ctx := newRig(t), t.Context()
	r.config.DefaultStore = agentd.StoreKeyring
	alice := r.start().create("example.com/alice")
	r.publish(&alice, t.TempDir())
	move := func(from, to *rig, store agentd.StoreName, want agentd.RestoreOutcome, note string) {
		backup := from.backup()
		backup.Store, alice.Store = store, store
		to.wantRestore(backup, want, note)
		to.restart()
		if got := testenv.Must(to.Identity(ctx)); !reflect.DeepEqual(got, alice) {
			t.Errorf("got %+v, want %+v", got, alice)
		}
		wantSigns(t, to, alice.Document)
		to.wantKeys(2)
	}
	second, third := newRig(t).start(), newRig(t).start()
	move(r, second, agentd.StoreFile, agentd.RestoreAdded, "")
	move(second, third, agentd.StoreKeyring, agentd.RestoreAdded, "")
	move(r, r, agentd.StoreFile, agentd.RestoreSame, "keeps a copy")
	move(r, r, agentd.StoreKeyring, agentd.RestoreSame, "keeps a copy")

	held := r.daemon.state.get().heldEntries()
	if removed := testenv.Must(r.Remove(ctx, alice.DID)); removed.Problem != "" || len(held) != 6 {
		t.Errorf("%+v, of %d entries", removed, len(held))
	}
	for _, entry := range held {
		wantIs(t, errOf(testenv.Must(r.daemon.keys.store(entry.Store)).Get(ctx, entry.Entry)), keystore.ErrMissing)
	}
	third.wantKeys(2) // on the same keyring
}

func TestRefusedRestoreChangesNothing(t *testing.T) {
	source, r, ctx := newRig(t).start(), newRig(t).start(), t.Context()
	source.create("example.com/alice")
	source.create("example.com")
	r.create("example.com") // the same DID, with other keys
	good, before := source.backup(), r.holdings()
	wantCode(t, errOf(source.Backup(ctx, agentd.BackupRequest{Passphrase: " "})), agentd.CodeBadRequest, "needs a passphrase")
	wantCode(t, errOf(r.Restore(ctx, good)), agentd.CodeExists, "has other keys")
	for want, bad := range map[string]agentd.RestoreRequest{
		"wrong passphrase":    {File: good.File, Passphrase: "wrong"},
		"newer didwba":        sealed([]byte(`{"format":"didwba-backup","version":2,"identities":{"a":1}}`)),
		"not a didwba backup": sealed([]byte(`{"version":1}`)),
		"lacks the key":       edited(good, func(a *backupIdentity) { a.Secrets = nil }),
		"not its own":         edited(good, func(a *backupIdentity) { a.RequestKey = "other" }),
	} {
		wantCode(t, errOf(r.Restore(ctx, bad)), agentd.CodeBadRequest, want)
	}
	for end := len(good.File) - 1; end >= 0; end -= 1 + end/20 {
		wantCode(t, errOf(r.Restore(ctx, agentd.RestoreRequest{File: good.File[:end], Passphrase: passphrase})), agentd.CodeBadRequest, "not a whole backup")
	}
	if !maps.Equal(r.holdings(), before) {
		t.Error("the home changed")
	}
}

func TestNewerRecoveryKeyIsRefused(t *testing.T) {
	newer := sealed([]byte(`{"format":"` + recoveryFormat + `","version":2}`))
	_, err := newRig(t).start().RecoveryDID(t.Context(), agentd.Recovery{File: newer.File, Passphrase: newer.Passphrase})
	wantCode(t, err, agentd.CodeBadRequest, "newer didwba")
}

// rotated returns a backup in which a did:web identity's request key has been
// replaced under the same ID, and the document that says so.
func rotated(backup agentd.RestoreRequest) (_ agentd.RestoreRequest, document string) {
	fresh := testenv.Must(did.Create(did.Template{Location: "example.com/alice", Profile: did.Web}))
	return edited(backup, func(a *backupIdentity) {
		key := fresh.Request.Key
		a.Document = strings.ReplaceAll(string(fresh.Document.JSON()), fresh.Request.ID, a.RequestKey)
		var members map[string]json.RawMessage
		testenv.Check(json.Unmarshal([]byte(a.Document), &members))
		delete(members, "proof")
		document = string(testenv.Must(json.Marshal(members)))
		a.Document, a.Revision, a.Keys[0].Thumbprint = document, 1, key.Public().Thumbprint()
		a.Secrets[a.Keys[0].Thumbprint] = secretKeyOf(key)
	}), document
}

func TestRestoreKeepsTheNewerState(t *testing.T) {
	r, ctx := newRig(t).start(), t.Context()
	testenv.Must(r.Create(ctx, agentd.CreateRequest{Location: "example.com/alice", Profile: did.Web}))
	older, dir := r.backup(), t.TempDir()
	newer, document := rotated(older)
	r.publish(new(testenv.Must(r.Identity(ctx))), dir)
	r.wantRestore(newer, agentd.RestoreUpdated, "")
	before := r.holdings()
	r.wantRestore(older, agentd.RestoreKept, "")
	r.wantRestore(newer, agentd.RestoreSame, "")
	if got := testenv.Must(r.Identity(ctx)); !maps.Equal(r.holdings(), before) || got.Document != document || got.Publication.Dir != dir || got.Live {
		t.Errorf("got %+v", got)
	}
	wantSigns(t, r, document)
	r.wantKeys(3) // none was deleted

	for _, entry := range r.daemon.state.get().heldEntries() {
		testenv.Check(r.daemon.keys.delete(ctx, entry))
	}
	r.wantRestore(older, agentd.RestoreKept, "this backup lacks it too")
	r.wantRestore(newer, agentd.RestoreSame, "put back the lost key")
	wantSigns(t, r, document)
	r.wantKeys(3)
}

func TestRestoreAddsAKeyAndKeepsANameThatIsTaken(t *testing.T) {
	source, r := newRig(t).start(), newRig(t).start()
	alice := source.create("example.com/alice")
	r.wantRestore(edited(source.backup(), func(a *backupIdentity) { a.Keys = a.Keys[:1] }), agentd.RestoreAdded, "")
	r.wantRestore(source.backup(), agentd.RestoreSame, "")
	r.wantKeys(2)

	other := newRig(t).start()
	namesake := other.create("example.org/alice")
	r.wantRestore(other.backup(), agentd.RestoreAdded, "was named alice")
	wantSigns(t, r.as("alice"), alice.Document)
	wantSigns(t, r.as("alice-2"), namesake.Document)
}

func TestRemove(t *testing.T) {
	r, ctx := newRig(t).start(), t.Context()
	bob := r.create("example.com/bob")
	kept, _ := r.grant(agentd.Terms{})
	before := r.holdings()
	alice := r.create("example.com/alice")
	_, guest := r.grant(agentd.Terms{Identity: "alice"})
	testenv.Must(guest.Sign(ctx, get))
	wantCode(t, errOf(r.Remove(ctx, did.DID{})), agentd.CodeBadRequest, "")
	if removed := testenv.Must(r.Remove(ctx, alice.DID)); removed.Problem != "" || !maps.Equal(r.holdings(), before) {
		t.Errorf("%+v; the home has %v", removed, slices.Sorted(maps.Keys(r.holdings())))
	}
	wantCode(t, errOf(r.Remove(ctx, alice.DID)), agentd.CodeNotFound, "")
	r.create("example.com/alice") // a namesake inherits no grant
	wantIs(t, errOf(guest.Sign(ctx, get)), agentd.ErrNotRunning)
	r.wantGrants(kept)
	wantSigns(t, r.as("bob"), bob.Document)
}

func TestRemoveFromALockedKeyringEndsLater(t *testing.T) {
	service := testenv.Keyring(t)
	service.Use()
	r, ctx := newRig(t), t.Context()
	r.config.DefaultStore = agentd.StoreKeyring
	alice := r.start().create("example.com/alice")
	entry := r.daemon.state.get().heldEntries()[0].Entry
	service.Lock()
	if removed := testenv.Must(r.Remove(ctx, alice.DID)); !strings.Contains(removed.Problem, "locked") {
		t.Errorf("got %+v", removed)
	}
	service.Restart()
	r.restart()
	eventually(t, "the sweep", func() bool { return len(r.daemon.state.get().Loose) == 0 })
	wantIs(t, errOf(r.daemon.keys.stores[agentd.StoreKeyring].Get(ctx, entry)), keystore.ErrMissing)
}

// The fixture is what users' backups hold. Add others, and never change it.
func TestVersion1Backup(t *testing.T) {
	r := newRig(t).start()
	r.wantRestore(agentd.RestoreRequest{File: testenv.Must(os.ReadFile("testdata/backup-v1.age")), Passphrase: passphrase}, agentd.RestoreAdded, "")
	for _, want := range testenv.ReadJSON[state]("testdata/home-v1/state.json").Identities {
		if got := testenv.Must(r.as(want.Name).Identity(t.Context())); !reflect.DeepEqual(got, want.public()) {
			t.Errorf("got %+v", got)
		}
		wantSigns(t, r.as(want.Name), want.Document)
	}
	r.wantKeys(2)
}
