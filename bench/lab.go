package main

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const serverStartTimeout = 20 * time.Second

// A lab is the environment of one row: a temporary folder, and the processes and servers that the
// row starts. All of that ends with the row.
type lab struct {
	options
	ctx      context.Context
	dir      string
	cleanups []func()
}

// inLab runs work in a new lab, and returns the failure that ends it, if one does.
func inLab(ctx context.Context, opts options, work func(*lab)) error {
	return catchFailure(func() {
		lab := &lab{options: opts, ctx: ctx, dir: must(os.MkdirTemp("", "dwb"))}
		defer lab.close()

		work(lab)
	})
}

// cleanup has stop called when the row ends. The last to be added is called first.
func (l *lab) cleanup(stop func()) { l.cleanups = append(l.cleanups, stop) }

func (l *lab) close() {
	for _, stop := range slices.Backward(l.cleanups) {
		stop()
	}

	os.RemoveAll(l.dir)
}

// writeFile writes a file in the lab's folder, and returns its path.
func (l *lab) writeFile(name string, content []byte) string {
	path := filepath.Join(l.dir, name)
	check(os.WriteFile(path, content, 0o600))

	return path
}

// findProgram returns the path of an outside program, or skips the row.
func findProgram(name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		skipFor(name)
	}

	return path
}

// didwba returns the path of the binary, which the first row that needs it builds.
func (l *lab) didwba() string {
	if _, err := os.Stat(l.binary); err == nil {
		return l.binary
	}

	build := l.command(nil, "go", "build", "-o", l.binary, "github.com/didwba/didwba/cmd/didwba")

	output, err := build.CombinedOutput()
	if err != nil {
		failf("building didwba: %w\n%s", err, output)
	}

	return l.binary
}

// command returns a command that sees env, and none of the user's own didwba settings.
func (l *lab) command(env []string, name string, args ...string) *exec.Cmd {
	isSetting := func(variable string) bool { return strings.HasPrefix(variable, "DIDWBA_") }

	command := exec.CommandContext(l.ctx, name, args...) //nolint:gosec // the programs that are compared
	command.Env = append(slices.DeleteFunc(os.Environ(), isSetting), env...)

	return command
}

// startServer starts a server's process, and waits until it listens at address. Its output goes
// to the returned file, as a real server's log would.
func (l *lab) startServer(command *exec.Cmd, network, address string) *os.File {
	log := must(os.CreateTemp(l.dir, "log"))
	l.cleanup(func() { log.Close() })

	command.Stdout = log
	command.Stderr = log
	check(command.Start())
	l.cleanup(func() { stopProcess(command) })

	if !l.awaitListener(network, address) {
		failf("%s did not start:\n%s", command.Path, must(os.ReadFile(log.Name())))
	}

	return log
}

// awaitListener reports whether something listens at address within [serverStartTimeout].
func (l *lab) awaitListener(network, address string) bool {
	deadline := time.Now().Add(serverStartTimeout)

	for time.Now().Before(deadline) {
		check(l.ctx.Err())

		conn, err := new(net.Dialer).DialContext(l.ctx, network, address)
		if err == nil {
			conn.Close()
			return true
		}

		time.Sleep(10 * time.Millisecond)
	}

	return false
}

func stopProcess(command *exec.Cmd) {
	if err := command.Process.Signal(syscall.SIGTERM); err != nil {
		_ = command.Process.Kill() // Windows has no signals
	}

	_ = command.Wait() // its error says only that the process was ended
}

func (l *lab) listen() net.Listener {
	return must(new(net.ListenConfig).Listen(l.ctx, "tcp", "127.0.0.1:0"))
}

// freeAddress returns a loopback address for another process to listen at.
func (l *lab) freeAddress() string {
	listener := l.listen()
	defer listener.Close()

	return listener.Addr().String()
}
