package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/didwba/didwba/internal/testenv"
)

// eventually polls, for longer than a busy machine needs.
func eventually(done func() bool) bool {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// A process is a didwba server, which ends with the test.
type process struct {
	*os.Process
	port    string
	logFile string
	exited  chan struct{}
	err     error // set before exited is closed
}

var listeningLine = regexp.MustCompile(`msg\W+listening\W+address\W+[^ ,]*:(\d+)`)

// startProcess runs didwba in dir until it logs that it listens. In args,
// <port> stands for a free port.
func startProcess(t testing.TB, dir string, env []string, logFile string, args ...string) *process {
	t.Helper()
	for attempt := 1; ; attempt++ {
		p := spawn(t, dir, env, logFile, args)
		eventually(func() bool {
			if match := listeningLine.FindStringSubmatch(p.log()); match != nil {
				p.port = match[1]
			}
			return p.port != "" || p.ended()
		})
		if p.port != "" {
			return p
		}
		// Another process can take a free port before the server does.
		if attempt == 5 || !strings.Contains(p.log(), "bind: ") {
			t.Fatalf("didwba %q did not listen:\n%s", args, p.log())
		}
	}
}

func spawn(t testing.TB, dir string, env []string, logFile string, args []string) *process {
	port := testenv.FreePort()
	log := testenv.Must(os.Create(logFile))
	defer log.Close()
	cmd := exec.CommandContext(t.Context(), "didwba")
	for _, arg := range args {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, "<port>", port))
	}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env, log, log
	testenv.Check(cmd.Start())
	p := &process{Process: cmd.Process, logFile: logFile, exited: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() { p.finish(t) })
	return p
}

// finish kills the server, and fails the test if its log shows a crash or a race.
func (p *process) finish(t testing.TB) {
	p.kill()
	if log := p.log(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
		t.Errorf("the server's log:\n%s", log)
	}
}

func (p *process) log() string {
	text, _ := os.ReadFile(p.logFile) // a script's folder may be gone
	return string(text)
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) wait() error {
	if !eventually(p.ended) {
		return os.ErrDeadlineExceeded
	}
	return p.err
}

func (p *process) kill() {
	_ = p.Kill() // it may have ended
	<-p.exited
}

type backgroundKey struct{}

// background holds the servers of a script.
type background struct {
	setup   *testscript.Env
	servers map[string]*process
}

// scriptStart gives the server the present values of the script's first settings.
func scriptStart(ts *testscript.TestScript, args []string) {
	b := ts.Value(backgroundKey{}).(background)
	var env []string
	for _, setting := range b.setup.Vars {
		name, _, _ := strings.Cut(setting, "=")
		env = append(env, name+"="+ts.Getenv(name))
	}
	p := startProcess(testOf(ts), ts.MkAbs("."), env, ts.MkAbs(args[0]+".log"), args[1:]...)
	b.servers[args[0]] = p
	ts.Setenv(args[0], "localhost:"+p.port)
	ts.Defer(func() { p.finish(testOf(ts)) }) // while its log is still there
}

func serverOf(ts *testscript.TestScript, name string) *process {
	p := ts.Value(backgroundKey{}).(background).servers[name]
	if p == nil {
		ts.Fatalf("no server %s was started", name)
	}
	return p
}

func scriptSignal(ts *testscript.TestScript, args []string) {
	switch p := serverOf(ts, args[0]); args[1] {
	case "HUP":
		ts.Check(p.Signal(syscall.SIGHUP))
	case "TERM":
		ts.Check(p.Signal(syscall.SIGTERM))
	case "KILL":
		p.kill()
	default:
		ts.Fatalf("want HUP, TERM or KILL")
	}
}

func scriptAwait(ts *testscript.TestScript, args []string) {
	var text []byte
	pattern := regexp.MustCompile("(?m)" + args[0])
	if !eventually(func() bool {
		text, _ = os.ReadFile(ts.MkAbs(args[1])) // it may not exist yet
		return pattern.Match(text)
	}) {
		ts.Fatalf("no match for %#q in %s:\n%s", args[0], args[1], text)
	}
}
