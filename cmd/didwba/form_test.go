package main

import (
	"bufio"
	"os/exec"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/didwba/didwba/internal/testenv"
)

// scriptDjango runs the script's admin.py, which prints its URL once it listens.
func scriptDjango(ts *testscript.TestScript, _ []string) {
	t := testOf(ts)
	const python = "/usr/bin/python3" // the one that Debian's packages are for
	if exec.Command(python, "-c", "import django").Run() != nil {
		testenv.Absent(t, "python3-django is not installed")
	}
	var log strings.Builder
	cmd := exec.Command(python, "-B", "admin.py")
	cmd.Dir, cmd.Stderr = ts.MkAbs("."), &log
	stdout := testenv.Must(cmd.StdoutPipe())
	ts.Check(cmd.Start())
	url, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		ts.Fatalf("Django ended with %v: %s", cmd.Wait(), &log)
	}
	ts.Defer(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	ts.Setenv("DJANGO", strings.TrimSpace(url))
}
