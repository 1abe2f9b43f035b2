package publish

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

func TestNewRefusesBadConfig(t *testing.T) {
	daemon := new(agentd.Client)

	for name, config := range map[string]Config{
		"no daemon":   {},
		"two targets": {Daemon: daemon, Target: Target{Dir: "site", URL: "https://id.test"}},
		"plain http":  {Daemon: daemon, Target: Target{URL: "http://id.test"}},
		"both execs":  {Daemon: daemon, Target: Target{Exec: "true", ForgetExec: true}},
	} {
		if _, err := New(config); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestTargetMergesWithTheRememberedOne(t *testing.T) {
	remembered := agentd.Publication{Dir: "/site", Exec: "deploy", ExecDir: "/"}

	for target, want := range map[Target]agentd.Publication{
		{}:                              remembered,
		{Dir: "/site"}:                  remembered,
		{Dir: "/other"}:                 {Dir: "/other"},
		{URL: "https://id.test"}:        {URL: "https://id.test"},
		{ForgetExec: true}:              {Dir: "/site"},
		{Exec: "new", execDir: "/here"}: {Dir: "/site", Exec: "new", ExecDir: "/here"},
	} {
		got, err := target.merge(remembered)
		if got != want || err != nil {
			t.Errorf("%+v: got %+v, %v", target, got, err)
		}
	}

	_, err := Target{URL: "https://id.test", Exec: "deploy"}.merge(remembered)
	if !errors.Is(err, ErrNoFolder) {
		t.Errorf("got %v, want %v", err, ErrNoFolder)
	}
}

func TestCallsOnOneIdentityTakeTurns(t *testing.T) {
	r := newRig(t, false)
	identity := r.create(did.E1)
	holder := testenv.Must(r.publisher().begin(t.Context(), identity.Name))

	// The first notice says that the call waits.
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()

	waiter := r.publisher()
	waiter.config.Notify = func(Notice) { interrupt() }

	if _, err := waiter.Rotate(ctx, identity.Name, RotateOptions{Now: true}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want an interrupted wait", err)
	}

	if testenv.Must(r.Identity(t.Context())).Rotation != nil {
		t.Error("a rotation started out of turn")
	}

	holder.unlock()
	testenv.Must(waiter.Rotate(t.Context(), identity.Name, RotateOptions{Now: true}))
}

func TestZeroOptionsEndNoRecoveryKey(t *testing.T) {
	r := newRig(t, false)
	identity := r.create(did.E1)
	publisher := r.publisher()

	options := RecoveryKeyOptions{
		Path:       filepath.Join(t.TempDir(), "recovery.age"),
		Passphrase: func() (string, error) { return passphrase, nil },
	}
	testenv.Must(publisher.SetRecoveryKey(t.Context(), identity.Name, options))
	file := testenv.Must(os.ReadFile(options.Path))
	live := r.live(identity.DID)

	if _, err := publisher.SetRecoveryKey(t.Context(), identity.Name, options); !errors.Is(err, fs.ErrExist) {
		t.Errorf("with no Overwrite: %v", err)
	}

	options.Overwrite = true
	if _, err := publisher.SetRecoveryKey(t.Context(), identity.Name, options); !errors.Is(err, ErrHasRecoveryKey) {
		t.Errorf("with no ConfirmReplace: %v", err)
	}

	if !bytes.Equal(testenv.Must(os.ReadFile(options.Path)), file) || !r.live(identity.DID).Equal(live) {
		t.Error("the key was replaced")
	}
}

func TestAHostAsksForAnInvite(t *testing.T) {
	r := newRig(t, true)
	testenv.Must(r.Create(t.Context(), agentd.CreateRequest{Location: r.site.Host + "/alice"}))

	publisher := r.publisher()
	publisher.config.Invite = nil

	if _, err := publisher.Publish(t.Context(), ""); !errors.Is(err, ErrInviteNeeded) {
		t.Errorf("got %v, want %v", err, ErrInviteNeeded)
	}
}

func TestWhatCannotBeUndoneNeedsTheCurrentDID(t *testing.T) {
	r := newRig(t, false)
	first := r.create(did.E1)
	publisher := r.publisher()
	successor := testenv.Must(r.rotate(publisher, first.Name, agentd.RotateRequest{Binding: true, Now: true}))

	for _, id := range []did.DID{{}, first.DID} {
		if _, err := publisher.Deactivate(t.Context(), id); agentd.CodeOf(err) != agentd.CodeNotFound {
			t.Errorf("deactivating %q: %v", id, err)
		}

		if _, err := publisher.Remove(t.Context(), id); agentd.CodeOf(err) != agentd.CodeNotFound {
			t.Errorf("removing %q: %v", id, err)
		}
	}

	r.wantSigns(successor.Name, "after the refusals")
}

func TestAnInterruptedDeactivationIsUnfinished(t *testing.T) {
	r := newRig(t, false)
	identity := r.create(did.E1)
	ctx := t.Context()

	// The next machine lacks the live version, and so must tell its daemon of that after the deactivation.
	backup := testenv.Must(r.Backup(ctx, agentd.BackupRequest{Passphrase: passphrase}))
	testenv.Must(r.rotate(r.publisher(), identity.Name, agentd.RotateRequest{Now: true}))
	r.newMachine()
	testenv.Must(r.Restore(ctx, agentd.RestoreRequest{File: backup.File, Passphrase: passphrase}))

	interrupted := r.publisher()
	interrupted.config.WrapDaemonCall = func(ctx context.Context, call func(context.Context) error) error {
		if testenv.Must(r.Identity(ctx)).Deactivated {
			return errStaged
		}

		return call(ctx)
	}

	_, err := interrupted.Deactivate(ctx, identity.DID)
	if _, ok := errors.AsType[*UnfinishedError](err); !ok {
		t.Errorf("got %v, want an unfinished change", err)
	}

	testenv.Must(r.publisher().Deactivate(ctx, identity.DID))

	if !r.live(identity.DID).Deactivated() {
		t.Error("the same call did not finish the deactivation")
	}
}

func TestAFileThatAppearsMeanwhileIsNotReplaced(t *testing.T) {
	r := newRig(t, false)
	identity := r.create(did.E1)
	path := filepath.Join(t.TempDir(), "recovery.age")

	const otherKey = "the only copy of another key"

	_, err := r.publisher().SetRecoveryKey(t.Context(), identity.Name, RecoveryKeyOptions{
		Path: path,
		Passphrase: func() (string, error) {
			return passphrase, os.WriteFile(path, []byte(otherKey), 0o600)
		},
	})
	if !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v, want %v", err, fs.ErrExist)
	}

	if string(testenv.Must(os.ReadFile(path))) != otherKey {
		t.Error("the file was replaced")
	}

	if testenv.Must(r.Identity(t.Context())).Document != identity.Document {
		t.Error("the document lists a key that has no file")
	}
}

func TestPublishFinishesAFirstRecoveryKey(t *testing.T) {
	r := newRig(t, false)
	identity := r.create(did.E1)
	path := filepath.Join(t.TempDir(), "recovery.age")

	undeployed := r.publisher()
	undeployed.config.Target.Dir = t.TempDir()

	result, err := undeployed.SetRecoveryKey(t.Context(), identity.Name, RecoveryKeyOptions{
		Path:       path,
		Passphrase: func() (string, error) { return passphrase, nil },
	})
	if !errors.Is(err, ErrNotLive) || result.KeyFile != path {
		t.Fatalf("got %v, with the key in %q", err, result.KeyFile)
	}

	testenv.Must(r.publisher().Publish(t.Context(), identity.Name))

	key := agentd.Recovery{File: testenv.Must(os.ReadFile(path)), Passphrase: passphrase}
	testenv.Must(r.rotate(r.publisher(), identity.Name, agentd.RotateRequest{Recovery: &key, Now: true}))
}
