package daemon

import (
	"os"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/did"
	"github.com/didwba/didwba/internal/testenv"
)

// finishRotation takes every document for live.
func (r *rig) finishRotation() agentd.Identity {
	ctx := r.t.Context()
	identity := testenv.Must(r.Identity(ctx))
	for identity.Rotation != nil {
		wantSigns(r.t, r, identity.Document)
		for _, document := range testenv.Must(r.DocumentSet(ctx, "")).Documents {
			testenv.Check(r.Seen(ctx, "", testenv.Must(did.ParseDocument([]byte(document.Document)))))
		}
		identity = testenv.Must(r.Advance(ctx, "", identity.Rotation.Step))
	}
	wantSigns(r.t, r, identity.Document)
	return identity
}

func TestRotationAndRecoveryFixtures(t *testing.T) {
	r := newRig(t)
	testenv.Check(os.CopyFS(r.config.Home, os.DirFS("testdata/home-v1-rotating")))
	stored := testenv.Must(r.start().Identity(t.Context()))
	if after := r.finishRotation(); after.DID != stored.Rotation.To || len(after.Predecessors) != 2 || after.Publication.Exec != "make deploy" {
		t.Errorf("got %+v", after)
	}
	recovery := &agentd.Recovery{File: []byte(read("testdata/recovery-v1.age")), Passphrase: passphrase}
	testenv.Must(r.Rotate(t.Context(), agentd.RotateRequest{Recovery: recovery}))
	if after := r.finishRotation(); len(after.Predecessors) != 3 {
		t.Errorf("got %+v", after)
	}
}

func TestBackupOfARotationFinishesElsewhere(t *testing.T) {
	from, to := newRig(t).start(), newRig(t).start()
	from.create("example.com/alice")
	started := testenv.Must(from.Rotate(t.Context(), agentd.RotateRequest{Binding: true}))
	older := from.backup()
	to.wantRestore(older, agentd.RestoreAdded, "")
	if after := to.finishRotation(); after.DID != started.Rotation.To {
		t.Errorf("got %+v", after)
	}
	to.wantRestore(older, agentd.RestoreKept, "")
	from.wantRestore(to.backup(), agentd.RestoreUpdated, "")
	wantSigns(t, from, testenv.Must(to.Identity(t.Context())).Document)
}
