//go:build linux || darwin

package daemon

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Harden turns off core dumps of this process, and its tracing by other
// processes of the same user. Call it before [Start], in a process of its own.
func Harden() error {
	errCore := unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
	errTracing := denyTracing()

	return errors.Join(errCore, errTracing)
}
