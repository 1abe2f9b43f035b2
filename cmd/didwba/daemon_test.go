package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/didwba/didwba/agentd"
	"github.com/didwba/didwba/internal/testenv"
)

func crash(ts *testscript.TestScript, _ []string) {
	ctx := testOf(ts).Context()
	client := testenv.Must(agentd.NewClient(agentd.DialConfig{Socket: agentd.SocketIn(ts.Getenv("DIDWBA_HOME"))}))
	ts.Check(testenv.Must(os.FindProcess(testenv.Must(client.Status(ctx)).PID)).Kill())
	eventually(func() bool {
		_, err := client.Status(ctx)
		return errors.Is(err, agentd.ErrNotRunning)
	})
}

// guest opens $SHORT to other accounts, with a copy of the program in it.
func guest(ts *testscript.TestScript, _ []string) {
	if os.Geteuid() != 0 {
		testenv.Absent(testOf(ts), "only root can be another account")
	}
	dir := ts.Getenv("SHORT")
	ts.Check(os.Chmod(dir, 0o755))
	for name, content := range map[string][]byte{
		"didwba":           testenv.Must(os.ReadFile(testenv.Must(os.Executable()))),
		"guest":            []byte("#!/bin/sh\nuid=$1; shift\nexec setpriv --reuid=$uid --regid=$uid --clear-groups \"$SHORT/didwba\" \"$@\"\n"),
		"guest-passphrase": []byte("mine"),
	} {
		ts.Check(os.WriteFile(filepath.Join(dir, name), content, 0o755))
	}
	ts.Defer(func() { os.Remove(filepath.Join(dir, "didwba")) }) // before the folder is searched for panics
	ts.Setenv("GUEST", filepath.Join(dir, "guest"))
}
