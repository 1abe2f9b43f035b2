package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A lab is what one row works in. It ends all that the row started.
type lab struct {
	options
	ctx      context.Context
	dir      string
	cleanups []func()
}

// A failure ends a row, by a panic that [inLab] turns back into an error.
type failure struct{ error }

var errAbsent = errors.New("is needed")

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func failf(format string, args ...any) { check(fmt.Errorf(format, args...)) }

// catching returns the failure that ends f, if one does.
func catching(f func()) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case failure:
			err = p.error
		default:
			panic(p)
		}
	}()
	f()
	return nil
}

func inLab(ctx context.Context, o options, f func(*lab)) error {
	return catching(func() {
		l := &lab{options: o, ctx: ctx, dir: must(os.MkdirTemp("", "dwb"))}
		defer os.RemoveAll(l.dir)
		defer func() {
			for _, cleanup := range slices.Backward(l.cleanups) {
				cleanup()
			}
		}()
		f(l)
	})
}

func (l *lab) cleanup(f func()) { l.cleanups = append(l.cleanups, f) }

func (l *lab) file(name string, content []byte) string {
	path := filepath.Join(l.dir, name)
	check(os.WriteFile(path, content, 0o600))
	return path
}

func program(name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		failf("%s %w", name, errAbsent)
	}
	return path
}

// didwba returns the path of the binary, which the first row that needs it builds.
func (l *lab) didwba() string {
	if _, err := os.Stat(l.binary); err != nil {
		if out, err := l.command(nil, "go", "build", "-o", l.binary, "github.com/didwba/didwba/cmd/didwba").CombinedOutput(); err != nil {
			failf("building didwba: %w\n%s", err, out)
		}
	}
	return l.binary
}

// command keeps the user's own didwba settings from a program.
func (l *lab) command(env []string, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(l.ctx, name, args...) //nolint:gosec // the programs that are compared
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(s string) bool { return strings.HasPrefix(s, "DIDWBA_") }), env...)
	return cmd
}

// serve starts a server, and waits until it listens. Its output goes to the
// file that serve returns, as a real server's log would.
func (l *lab) serve(cmd *exec.Cmd, network, address string) *os.File {
	log := must(os.CreateTemp(l.dir, "log"))
	l.cleanup(func() { log.Close() })
	cmd.Stdout, cmd.Stderr = log, log
	check(cmd.Start())
	l.cleanup(func() {
		if cmd.Process.Signal(syscall.SIGTERM) != nil {
			_ = cmd.Process.Kill() // Windows has no signals
		}
		_ = cmd.Wait() // "terminated"
	})
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		check(l.ctx.Err())
		if conn, err := new(net.Dialer).DialContext(l.ctx, network, address); err == nil {
			conn.Close()
			return log
		}
	}
	failf("%s did not start:\n%s", cmd.Path, must(os.ReadFile(log.Name())))
	return nil
}

func (l *lab) listen() net.Listener {
	return must(new(net.ListenConfig).Listen(l.ctx, "tcp", "127.0.0.1:0"))
}

func (l *lab) freeAddress() string {
	listener := l.listen()
	defer listener.Close()
	return listener.Addr().String()
}
