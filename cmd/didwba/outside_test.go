package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/didwba/didwba/internal/testenv"
)

// scriptGoBuild runs "gobuild DIR". It makes the folder a module of its own that requires this
// one, so the compiler refuses any internal package, and builds it as DIR/program.
func scriptGoBuild(ts *testscript.TestScript, args []string) {
	const module = "github.com/didwba/didwba"

	t := testOf(ts)
	dir := ts.MkAbs(args[0])
	root := testenv.Must(filepath.Abs(repositoryRoot))

	// With our own requirements and checksums, nothing has to be downloaded.
	goMod := string(testenv.Must(os.ReadFile(filepath.Join(root, "go.mod"))))
	goMod = strings.Replace(goMod, "module "+module, "module outside.test/program", 1)
	goMod += "\nrequire " + module + " v0.0.0\nreplace " + module + " => " + strconv.Quote(root) + "\n"
	goSum := testenv.Must(os.ReadFile(filepath.Join(root, "go.sum")))

	ts.Check(os.WriteFile(filepath.Join(dir, "go.mod"), []byte(goMod), 0o600))
	ts.Check(os.WriteFile(filepath.Join(dir, "go.sum"), goSum, 0o600))

	build := exec.CommandContext(t.Context(), testenv.Program(t, "go"), "build", "-buildvcs=false", "-o", "program")
	build.Dir = dir

	if output, err := build.CombinedOutput(); err != nil {
		ts.Fatalf("%v:\n%s", err, output)
	}
}

// scriptReplace runs "replace FILE OLD NEW".
func scriptReplace(ts *testscript.TestScript, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s does not have %q", args[0], args[1])
	}

	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o600))
}
