// Package peers runs our test programs that are built on other people's SDKs. Call
// [Command] or [Serve]; testvectors/peers/README.md says how to build them.
package peers

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/didwba/didwba/internal/testenv"
)

// An SDK is the folder that a peer's source is in.
type SDK string

// The SDKs.
const (
	Go SDK = "go"
	JS SDK = "js"
)

// Command returns the command for a peer, which ends with the test at the latest.
func Command(t testing.TB, sdk SDK, name string, args ...string) *exec.Cmd {
	t.Helper()
	root := os.Getenv("DIDWBA_TEST_PEERS")
	if root == "" {
		testenv.Absent(t, "DIDWBA_TEST_PEERS does not name the built peers; see testvectors/peers/README.md")
	}
	program := filepath.Join(root, string(sdk), name)
	if sdk == JS {
		program, args = testenv.Program(t, "node"), append([]string{program + ".js"}, args...)
	}
	return exec.CommandContext(t.Context(), program, args...) //nolint:gosec // the tester names it
}

// Serve runs the A2A server until the test ends, and returns its origin and the key of its cards.
func Serve(t testing.TB, sdk SDK) (origin string, key crypto.PublicKey) {
	t.Helper()
	cmd, log := Command(t, sdk, "server"), &bytes.Buffer{}
	cmd.Stderr = log
	stdin, stdout := testenv.Must(cmd.StdinPipe()), testenv.Must(cmd.StdoutPipe())
	testenv.Check(cmd.Start())
	t.Cleanup(func() {
		stdin.Close()
		if _ = cmd.Wait(); t.Failed() { // the test's context has killed it
			t.Logf("the %s server's log:\n%s", sdk, log)
		}
	})
	var der string
	if _, err := fmt.Fscanln(stdout, &origin, &der); err != nil {
		t.Fatalf("the %s server did not start: %v", sdk, err)
	}
	return origin, testenv.Must(x509.ParsePKIXPublicKey(testenv.Must(base64.StdEncoding.DecodeString(der))))
}
