package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/didwba/didwba/internal/unixsock"
)

const (
	stateFileName = "state.json"
	lockFileName  = "agentd.lock"

	// homeLockTimeout outlasts a daemon that is stopping, which holds the lock while it drains.
	homeLockTimeout  = ownerDrainTimeout + time.Second
	homeLockInterval = 20 * time.Millisecond
)

// ErrRunning means that another daemon has this home.
var ErrRunning = errors.New("a daemon is already running for this home")

// MakeHome makes a state folder, or makes an existing one private.
func MakeHome(home string) error {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return err
	}

	info, err := os.Stat(home)
	if err != nil {
		return err
	}
	if info.Mode()&fs.ModeSticky != 0 {
		return fmt.Errorf("%s is a shared folder: give didwba one of its own", home)
	}

	return os.Chmod(home, 0o700) //nolint:gosec // a folder needs its x bit
}

// lockHome takes the file lock that gives a home one daemon. It waits for a daemon
// that is starting or stopping, but not for one that listens.
func lockHome(ctx context.Context, config Config) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(config.Home, lockFileName))
	deadline := time.Now().Add(homeLockTimeout)

	for time.Now().Before(deadline) && ctx.Err() == nil {
		locked, err := lock.TryLock()
		if err != nil {
			return nil, err
		}
		if locked {
			return lock, nil
		}

		if isListening(ctx, config.Socket) {
			break
		}
		time.Sleep(homeLockInterval)
	}

	return nil, fmt.Errorf("%w, %s", ErrRunning, config.Home)
}

func isListening(ctx context.Context, socket string) bool {
	conn, err := unixsock.Dial(ctx, socket)
	if err != nil {
		return false
	}
	conn.Close()

	return true
}

// removeHalfWritten deletes the temporary files of writes that a crash cut short.
// Such a file could hold a key, which would then outlive its identity.
func removeHalfWritten(dir, pattern string) {
	names, _ := fs.Glob(os.DirFS(dir), "."+pattern+".*.tmp")
	for _, name := range names {
		_ = os.Remove(filepath.Join(dir, name)) // The next start tries again.
	}
}
