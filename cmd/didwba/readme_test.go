package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

// A person waits for a server before typing the next line, and closes it in the end.
const readmePrelude = `set -e
trap 'kill $(jobs -p); wait' EXIT
await() { until (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null; do kill -0 $!; sleep 0.05; done; }
`

// TestReadmeQuickstart runs the shell blocks of that section, changing only the ports.
func TestReadmeQuickstart(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"openssl", "python3"} {
		testenv.Program(t, program)
	}
	_, section, _ := strings.Cut(string(testenv.Must(os.ReadFile("../../README.md"))), "\n## Quickstart\n")
	section, _, _ = strings.Cut(section, "\n## ")
	script := readmePrelude
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		script += block[1] //nolint:modernize // a handful
	}
	script = regexp.MustCompile(`(?m)(8\d{3})(.*(?:\\\n.*)* &)$`).ReplaceAllString(script, "$1$2\nawait $1")
	// In one pass, since a free port such as 38080 holds another.
	script = strings.NewReplacer("8443", testenv.FreePort(), "8080", testenv.FreePort(), "8400", testenv.FreePort(), "8401", testenv.FreePort()).Replace(script)

	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "bash"), "-c", script)
	cmd.Dir, cmd.Stderr = testenv.ShortDir(t), t.Output()
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, newUser(t).env...)
	stdout, err := cmd.Output()
	// The owner, the confined agent, the rotated key and the action each get the page.
	if err != nil || strings.Count(string(stdout), "hello, agent\n") != 4 {
		t.Fatalf("%v after:\n%s", err, stdout)
	}
}
