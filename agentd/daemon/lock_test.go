package daemon

import (
	"maps"
	"net"
	"testing"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
)

func TestLock(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.config.File.PassphraseFile = ""
	testenv.Check(r.start().Unlock(ctx, passphrase))
	alice := r.create("example.com/alice")
	_, guest := r.grant(agentd.Terms{Legacy: true})
	backup := r.backup()
	wantSigns(t, guest, alice.Document)

	testenv.Check(r.Lock(ctx))
	wantCode(t, r.Unlock(ctx, ""), agentd.CodeNeedPassphrase, "") // so it was forgotten
	wantCode(t, r.Unlock(ctx, "wrong"), agentd.CodeWrongPassphrase, "")
	for _, err := range []error{
		errOf(r.Sign(ctx, get)), errOf(guest.Sign(ctx, get)), errOf(r.Restore(ctx, backup)),
		errOf(r.Create(ctx, agentd.CreateRequest{Location: "example.com/bob"})), errOf(r.Backup(ctx, agentd.BackupRequest{Passphrase: "x"})),
	} {
		wantCode(t, err, agentd.CodeLocked, "agentd unlock")
	}
	testenv.Check(r.Unlock(ctx, passphrase))
	wantSigns(t, guest, alice.Document)

	r.restart()
	wantCode(t, errOf(guest.Sign(ctx, get)), agentd.CodeLocked, "its owner") // a guest is not asked for the passphrase
}

func TestIdleLock(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.config.IdleLock = time.Hour
	alice := r.start().create("example.com/alice")
	idleFor := func(d time.Duration) { r.daemon.keys.usedAt.Store(time.Now().Add(-d).UnixNano()) }
	wantSigns(t, r, alice.Document)
	idleFor(59 * time.Minute)
	wantSigns(t, r, alice.Document)
	if r.daemon.keys.idle() > time.Minute {
		t.Error("signing does not count as use")
	}
	idleFor(time.Hour)
	eventually(t, "the lock", func() bool { return len(r.events(agentd.LogQuery{Action: "lock"})) == 1 })
	wantCode(t, errOf(r.Sign(ctx, get)), agentd.CodeLocked, "")
	if !testenv.Must(r.Status(ctx)).Locked {
		t.Error("the status is not locked")
	}
	testenv.Check(r.Unlock(ctx, ""))
	wantSigns(t, r, alice.Document)
}

func TestUnlockOverALockedKeyring(t *testing.T) {
	service := testenv.Keyring(t)
	service.Use()
	r, ctx := newRig(t), t.Context()
	r.config.DefaultStore = agentd.StoreKeyring
	alice := r.start().create("example.com/alice")
	wantSigns(t, r, alice.Document)
	testenv.Check(r.Lock(ctx))
	service.Lock()
	wantCode(t, r.Unlock(ctx, ""), agentd.CodeStoreLocked, "daemon is unlocked, but")
	wantCode(t, errOf(r.Sign(ctx, get)), agentd.CodeStoreLocked, "") // so the key was dropped
	service.Restart()
	wantSigns(t, r, alice.Document)
}

func TestKeyringThatNeverAnswers(t *testing.T) {
	service := testenv.Keyring(t)
	service.Use()
	r, ctx := newRig(t), t.Context()
	r.config.DefaultStore = agentd.StoreKeyring
	alice, bob := r.start().create("example.com/alice"), r.create("example.com/bob")
	wantSigns(t, r.as("alice"), alice.Document)
	before := r.holdings()

	silent := testenv.Must(net.Listen("unix", r.path("bus")))
	defer silent.Close()
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+r.path("bus"))
	outcomes := make(chan error, 2)
	go func() { outcomes <- errOf(r.as("bob").Sign(ctx, get)) }()
	go func() { outcomes <- errOf(r.Create(ctx, agentd.CreateRequest{Location: "example.com/carol"})) }()
	for range 2 {
		defer testenv.Must(silent.Accept()).Close()
	}
	wantSigns(t, r.as("alice"), alice.Document)
	if len(outcomes) > 0 {
		t.Error("a loaded key waited for the keyring")
	}
	for range 2 {
		wantCode(t, <-outcomes, agentd.CodeStoreUnreachable, "no answer within")
	}
	if !maps.Equal(r.holdings(), before) {
		t.Error("the home changed")
	}
	service.Use()
	wantSigns(t, r.as("bob"), bob.Document)
}
