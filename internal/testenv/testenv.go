// Package testenv finds what tests need from outside the repository. What is
// absent skips the test, or fails it where DIDWBA_TEST_STRICT is set.
package testenv

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/didwba/didwba/internal/loopback"
)

// Data returns a path below the folder of outside test data.
func Data(t testing.TB, path string) string {
	t.Helper()

	root := os.Getenv("DIDWBA_TEST_DATA")
	if root == "" {
		Absent(t, "DIDWBA_TEST_DATA does not name the folder of outside test data")
	}

	return filepath.Join(root, filepath.FromSlash(path))
}

// Program returns the path of an outside program.
func Program(t testing.TB, name string) string {
	t.Helper()

	path, err := exec.LookPath(name)
	if err != nil {
		Absent(t, name+" is not installed")
	}

	return path
}

// Absent ends a test that cannot run here.
func Absent(t testing.TB, why string) {
	t.Helper()

	if os.Getenv("DIDWBA_TEST_STRICT") != "" {
		t.Fatal(why)
	}

	t.Skip(why)
}

// Must returns v, for a step of a test's setup that is not itself under test.
func Must[T any](v T, err error) T {
	Check(err)

	return v
}

// Check is [Must] for a step with no result.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// ReadJSON decodes a file.
func ReadJSON[T any](path string) T {
	text := Must(os.ReadFile(path))

	var value T
	Check(json.Unmarshal(text, &value))

	return value
}

// ShortDir is t.TempDir with a path short enough for a socket.
func ShortDir(t testing.TB) string {
	dir := Must(os.MkdirTemp("", "dw")) //nolint:usetesting // t.TempDir holds the test's name
	t.Cleanup(func() { os.RemoveAll(dir) })

	return dir
}

// Serve serves handler over TLS on loopback until the test ends.
func Serve(t testing.TB, cert *loopback.Certificate, handler http.Handler) *loopback.Server {
	server := Must(cert.Serve(func(string) (http.Handler, error) { return handler, nil }))
	t.Cleanup(server.Close)

	return server
}

// poll calls done until it returns true, and reports whether it did so within half a minute.
func poll(done func() bool) bool {
	deadline := time.Now().Add(30 * time.Second)

	for !done() {
		if time.Now().After(deadline) {
			return false
		}

		time.Sleep(10 * time.Millisecond)
	}

	return true
}
