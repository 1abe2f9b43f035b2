package daemon

import (
	"os"
	"testing"
	"time"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
)

func TestLockOutlastsARestart(t *testing.T) {
	r, ctx := newRig(t).start(), t.Context()
	alice := r.create("example.com/alice")

	testenv.Check(r.Lock(ctx))
	testenv.Check(r.Lock(ctx))
	r.restart()
	wantCode(t, errOf(r.Sign(ctx, get)), agentd.CodeLocked, "agentd unlock")

	// Neither a wrong passphrase nor one for the store alone ends it.
	wantCode(t, r.Unlock(ctx, "wrong"), agentd.CodeWrongPassphrase, "")
	wantCode(t, r.OpenStore(ctx, agentd.OpenStoreRequest{Passphrase: passphrase}), agentd.CodeLocked, "")
	r.restart()
	wantCode(t, errOf(r.Sign(ctx, get)), agentd.CodeLocked, "agentd unlock")

	testenv.Check(r.Unlock(ctx, ""))
	r.restart()
	wantSigns(t, r, alice.Document)
}

func TestIdleLockHoldsAtOnceAndOutlastsARestart(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.config.IdleLock = time.Hour
	alice := r.start().create("example.com/alice")
	wantSigns(t, r, alice.Document)

	r.daemon.keys.usedAt.Store(time.Now().Add(-8 * time.Hour).UnixNano()) // a laptop wakes
	wantCode(t, errOf(r.Sign(ctx, get)), agentd.CodeLocked, "")

	r.restart()
	wantCode(t, errOf(r.Sign(ctx, get)), agentd.CodeLocked, "")
}

// The fixture is what users' homes hold. Add others, and never change it.
func TestVersion1Latches(t *testing.T) {
	r := newRig(t)
	testenv.Check(os.CopyFS(r.config.Home, os.DirFS("testdata/home-v1")))
	testenv.Check(os.CopyFS(r.path("latches-v1"), os.DirFS("testdata/latches-v1")))
	write(r.path("state.json"), r.version1Grants())

	r.start().wantGrants()
	if !testenv.Must(r.Status(t.Context())).Locked {
		t.Error("the daemon is not locked")
	}
}

func TestPassphraseThatJSONHasChangedSealsNothing(t *testing.T) {
	r := newRig(t).start()
	wantCode(t, r.post("unlock", `{"passphrase":"caf\udce9"}`), agentd.CodeNewPassphrase, "not UTF-8")

	r.create("example.com/alice")
	for _, route := range []string{"backup", "recovery/new"} {
		for _, text := range []string{`caf\udce9`, "caf\xe9"} {
			wantCode(t, r.post(route, `{"passphrase":"`+text+`"}`), agentd.CodeBadRequest, "not UTF-8")
		}
	}
}

func TestStoreSealedWithOtherBytesCanBeUnlocked(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	testenv.Check(os.CopyFS(r.path("keys"), os.DirFS("../keystore/testdata/spelled-v1/windows-1252")))
	testenv.Check(r.start().Lock(ctx))

	wantIs(t, r.OpenStore(ctx, agentd.OpenStoreRequest{Passphrase: "caf\xe9 noir", Unlock: true}), nil)
	wantSigns(t, r, r.create("example.com/alice").Document)
}
