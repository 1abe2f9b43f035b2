package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
)

// newRigOnSmallDisk has its home on a file system of its own. fill uses up each
// block and inode that is free, and empty gives them back.
func newRigOnSmallDisk(t *testing.T) (r *rig, fill, empty func()) {
	disk := testenv.ShortDir(t)
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size=256k,nr_inodes=64"); err != nil {
		t.Skip("this account cannot mount a file system:", err)
	}
	t.Cleanup(func() { testenv.Check(unix.Unmount(disk, unix.MNT_DETACH)) })

	r = newRig(t)
	r.config.Home = filepath.Join(disk, "home")
	r.config.Socket = agentd.SocketIn(r.config.Home)

	ballast := filepath.Join(disk, "ballast")
	testenv.Check(os.Mkdir(ballast, 0o700))

	fill = func() {
		for n := range 64 {
			_ = os.WriteFile(filepath.Join(ballast, fmt.Sprint(n)), make([]byte, 256<<10), 0o600) // it is meant to fail
		}
	}
	empty = func() { testenv.Check(os.RemoveAll(ballast)) }

	return r, fill, empty
}

func TestLockAndRevocationOutlastAFullDiskAndACrash(t *testing.T) {
	r, fill, empty := newRigOnSmallDisk(t)
	ctx := t.Context()
	_, kill := r.spawn(nil)
	r.create("example.com/alice")
	revoked, revokedGuest := r.grant(agentd.Terms{})
	kept, keptGuest := r.grant(agentd.Terms{})

	fill()
	wantCode(t, errOf(r.Create(ctx, agentd.CreateRequest{Location: "example.com/bob"})), agentd.CodeInternal, "no space")
	wantIs(t, r.Revoke(ctx, revoked.ID), nil)
	wantIs(t, r.Lock(ctx), nil)
	r.wantGrants(kept)

	restartAndCheck := func() {
		kill()
		_, kill = r.spawn(nil)

		r.wantGrants(kept)
		wantIs(t, errOf(revokedGuest.Sign(ctx, get)), agentd.ErrNotRunning)
		wantCode(t, errOf(keptGuest.Sign(ctx, get)), agentd.CodeLocked, "")
	}
	restartAndCheck()

	// The same latch serves a second lock.
	wantIs(t, r.Unlock(ctx, ""), nil)
	fill()
	wantIs(t, r.Lock(ctx), nil)
	restartAndCheck()

	empty()
	restartAndCheck()
	restartAndCheck()

	wantIs(t, r.Unlock(ctx, ""), nil)
	wantIs(t, errOf(keptGuest.Sign(ctx, get)), nil)
}
