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
		args = append([]string{program + ".js"}, args...)
		program = testenv.Program(t, "node")
	}

	return exec.CommandContext(t.Context(), program, args...) //nolint:gosec // the tester names it
}

// Serve runs the A2A server until the test ends, and returns its origin and the key of its cards.
func Serve(t testing.TB, sdk SDK) (origin string, key crypto.PublicKey) {
	t.Helper()

	var log bytes.Buffer

	cmd := Command(t, sdk, "server")
	cmd.Stderr = &log

	stdin := testenv.Must(cmd.StdinPipe())
	stdout := testenv.Must(cmd.StdoutPipe())
	testenv.Check(cmd.Start())

	t.Cleanup(func() {
		stdin.Close()
		_ = cmd.Wait() // the test's context has killed it

		if t.Failed() {
			t.Logf("the %s server's log:\n%s", sdk, &log)
		}
	})

	// The server's first line is its origin and its key.
	var encodedKey string
	if _, err := fmt.Fscanln(stdout, &origin, &encodedKey); err != nil {
		t.Fatalf("the %s server did not start: %v", sdk, err)
	}

	der := testenv.Must(base64.StdEncoding.DecodeString(encodedKey))

	return origin, testenv.Must(x509.ParsePKIXPublicKey(der))
}
