package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/agentd/keystore"
	"github.com/didwba/didwba/internal/testenv"
)

const testPassphrase = "correct horse battery"

// A user is an environment that shares nothing with the one who runs the tests.
type user struct {
	t    testing.TB
	home string
	env  []string
}

// newUser has a file store and no keyring. $SHORT is a folder for further homes
// and for sockets named *.sock; every daemon there is stopped with the test.
func newUser(t testing.TB) *user {
	short := testenv.ShortDir(t)
	home, passphrase := filepath.Join(short, "home"), filepath.Join(short, "passphrase")
	testenv.Check(os.WriteFile(passphrase, []byte(testPassphrase+"\n"), 0o600))
	testenv.Check(keystore.NewFile(keystore.FileConfig{Dir: filepath.Join(home, "keys"), WorkFactor: 2}).Unlock(testPassphrase))
	t.Cleanup(func() {
		stopDaemons(t, short)
		if log := findIn(short, regexp.MustCompile(`DATA RACE|panic`)); log != "" {
			t.Errorf("%s:\n%s", log, testenv.Must(os.ReadFile(log)))
		}
	})
	env := []string{
		"SHORT=" + short,
		"DIDWBA_HOME=" + home,
		"DIDWBA_STORE=file",
		"DIDWBA_PASSPHRASE_FILE=" + passphrase,
		// With no address, the D-Bus library would look for the real session's.
		"DBUS_SESSION_BUS_ADDRESS=unix:path=" + filepath.Join(short, "no-bus"),
		"GORACE=atexit_sleep_ms=0",
	}
	if dir := os.Getenv("GOCOVERDIR"); dir != "" {
		env = append(env, "GOCOVERDIR="+dir)
	}
	return &user{t, home, env}
}

func stopDaemons(t testing.TB, dir string) {
	for _, pattern := range []string{"*.sock", "*/*.sock"} {
		for _, socket := range testenv.Must(filepath.Glob(filepath.Join(dir, pattern))) {
			client := testenv.Must(agentd.NewClient(agentd.DialConfig{Socket: socket}))
			if err := client.Stop(context.Background()); err != nil && !errors.Is(err, agentd.ErrNotRunning) && agentd.CodeOf(err) != agentd.CodeForbidden {
				t.Errorf("stopping the daemon: %v", err)
			}
		}
	}
}

// run runs didwba, which must end with status, and returns its stdout.
func (u *user) run(status int, stdin string, args ...string) string {
	u.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(u.t.Context(), "didwba", args...)
	cmd.Env, cmd.Stdin, cmd.Stderr = u.env, strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if got := exitStatus(err); got != status {
		u.t.Fatalf("didwba %q: exit status %d, want %d\n%s%s", args, got, status, stdout, &stderr)
	}
	return string(stdout)
}

// save writes a file and returns its path.
func (u *user) save(content []byte) string {
	path := filepath.Join(u.t.TempDir(), "file")
	testenv.Check(os.WriteFile(path, content, 0o600))
	return path
}
