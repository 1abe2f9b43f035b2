// Package launch starts the daemon in the background. Call [Daemon].
package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/daemon"
	"github.com/didwba/didwba/internal/textfile"
)

const (
	startTimeout = 30 * time.Second
	poll         = 5 * time.Millisecond
)

// Daemon returns once client has a daemon to talk to, starting this program as
// one if there is none.
func Daemon(ctx context.Context, client *agentd.Client) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	home, err := agentd.DefaultHome()
	if err != nil {
		return err
	}
	if err := daemon.MakeHome(home); err != nil {
		return err
	}
	// Commands take turns. The daemon's own lock would also leave just one, but
	// a slow loser could come up after the winner had been stopped.
	turn := flock.New(filepath.Join(home, "start.lock"))
	if _, err := turn.TryLockContext(ctx, poll); err != nil {
		return fmt.Errorf("waiting for another command to start the daemon: %w", err)
	}
	defer turn.Close()
	if _, err := client.Status(ctx); !errors.Is(err, agentd.ErrNotRunning) {
		return err
	}

	logPath := filepath.Join(home, "agentd.log")
	exited, err := spawn(home, logPath)
	if err != nil {
		return fmt.Errorf("starting the daemon: %w", err)
	}
	for gone := false; ; {
		// Asked once more after an exit: it may have lost to a daemon run by hand.
		if _, err := client.Status(ctx); !errors.Is(err, agentd.ErrNotRunning) {
			return err
		}
		if gone {
			return fmt.Errorf("the daemon did not start: %s", lastError(logPath))
		}
		select {
		case <-exited:
			gone = true
		case <-time.After(poll):
		case <-ctx.Done():
			return fmt.Errorf("the daemon did not answer (see %s): %w", logPath, ctx.Err())
		}
	}
}

func spawn(home, logPath string) (exited <-chan struct{}, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}

	log, err := openLog(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(self, "agentd", "run") //nolint:gosec,noctx // this program, meant to outlive the command
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = home, log, detached()
	// One command's choice of store must not become the default of later ones.
	cmd.Env = append(os.Environ(), "DIDWBA_HOME="+home, "DIDWBA_STORE=")
	for _, name := range []string{"DIDWBA_SOCK", "DIDWBA_PASSPHRASE_FILE"} {
		if path := strings.TrimSpace(os.Getenv(name)); path != "" {
			if path, err = filepath.Abs(path); err != nil {
				return nil, err
			}
			cmd.Env = append(cmd.Env, name+"="+path)
		}
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the log says more than the status
		close(done)
	}()
	return done, nil
}

// openLog starts a new log, and keeps that of one earlier run. Where no new file
// can be made it empties the old one, since a lock or a revocation needs a daemon.
func openLog(path string) (*os.File, error) {
	const flags = os.O_CREATE | os.O_WRONLY | os.O_APPEND

	_ = os.Rename(path, path+".1") // there may be none
	if log, err := os.OpenFile(path, flags, 0o600); err == nil {
		return log, nil
	}

	_ = os.Rename(path+".1", path)
	return os.OpenFile(path, flags|os.O_TRUNC, 0o600)
}

func lastError(logPath string) string {
	text, _ := textfile.Read(logPath, 64<<10) // without it, the path will do
	for _, line := range textfile.Lines(text) {
		if cause, ok := strings.CutPrefix(line, "didwba: error: "); ok {
			return cause
		}
	}
	return "see " + logPath
}
