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
	pollInterval = 5 * time.Millisecond

	// maxLogSize bounds what is read of the log of a daemon that failed to start.
	maxLogSize = 64 << 10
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

	// One command at a time may start a daemon. The daemon's own lock would also leave
	// just one running, but a slow second daemon could come up after the first was stopped.
	startLock := flock.New(filepath.Join(home, "start.lock"))
	if _, err := startLock.TryLockContext(ctx, pollInterval); err != nil {
		return fmt.Errorf("waiting for another command to start the daemon: %w", err)
	}
	defer startLock.Close()

	_, err = client.Status(ctx)
	if !errors.Is(err, agentd.ErrNotRunning) {
		return err
	}

	logPath := filepath.Join(home, "agentd.log")
	exited, err := spawn(home, logPath)
	if err != nil {
		return fmt.Errorf("starting the daemon: %w", err)
	}

	return awaitDaemon(ctx, client, exited, logPath)
}

// awaitDaemon polls until a daemon answers, or until the process that was started has exited.
func awaitDaemon(ctx context.Context, client *agentd.Client, exited <-chan struct{}, logPath string) error {
	hasExited := false
	for {
		// This runs once more after an exit, since the process may have lost to a daemon that was run by hand.
		_, err := client.Status(ctx)
		if !errors.Is(err, agentd.ErrNotRunning) {
			return err
		}
		if hasExited {
			return fmt.Errorf("the daemon did not start: %s", loggedError(logPath))
		}

		select {
		case <-exited:
			hasExited = true
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return fmt.Errorf("the daemon did not answer (see %s): %w", logPath, ctx.Err())
		}
	}
}

// spawn starts this program as the daemon. It returns a channel that is closed when the process exits.
func spawn(home, logPath string) (<-chan struct{}, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}

	log, err := openLog(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	env, err := daemonEnvironment(home)
	if err != nil {
		return nil, err
	}

	cmd := exec.Command(self, "agentd", "run") //nolint:gosec,noctx // this program, meant to outlive the command
	cmd.Dir = home
	cmd.Env = env
	cmd.Stderr = log
	cmd.SysProcAttr = detached()
	if err := cmd.Start(); err != nil {
		return nil, err
	}

	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // The log says more than the exit status.
		close(exited)
	}()

	return exited, nil
}

// daemonEnvironment returns this process's environment, with paths that are valid in another folder.
func daemonEnvironment(home string) ([]string, error) {
	// One command's choice of store must not become the default of later commands.
	env := append(os.Environ(), "DIDWBA_HOME="+home, "DIDWBA_STORE=")

	for _, name := range []string{"DIDWBA_SOCK", "DIDWBA_PASSPHRASE_FILE"} {
		path := strings.TrimSpace(os.Getenv(name))
		if path == "" {
			continue
		}

		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}

		env = append(env, name+"="+absolute)
	}

	return env, nil
}

// openLog starts a new log, and keeps the log of one earlier run. On a full disk it empties
// the old log instead, since the owner needs a daemon in order to lock it or to revoke a grant.
func openLog(path string) (*os.File, error) {
	const flags = os.O_CREATE | os.O_WRONLY | os.O_APPEND
	earlier := path + ".1"

	_ = os.Rename(path, earlier) // There may be no log yet.
	log, err := os.OpenFile(path, flags, 0o600)
	if err == nil {
		return log, nil
	}

	_ = os.Rename(earlier, path)

	return os.OpenFile(path, flags|os.O_TRUNC, 0o600)
}

// loggedError returns the error that the daemon printed as it exited, or else where its log is.
func loggedError(logPath string) string {
	text, _ := textfile.Read(logPath, maxLogSize)
	for _, line := range textfile.Lines(text) {
		if cause, ok := strings.CutPrefix(line, "didwba: error: "); ok {
			return cause
		}
	}

	return "see " + logPath
}
