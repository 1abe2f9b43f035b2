//go:build linux || darwin

package daemon

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Harden turns off core dumps of this process, and its tracing by other
// processes of the same user. Call it before [Start], in a process of its own.
func Harden() error {
	return errors.Join(unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}), denyTracing())
}
