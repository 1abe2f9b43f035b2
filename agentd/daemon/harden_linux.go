package daemon

import "golang.org/x/sys/unix"

// denyTracing also closes /proc/PID/mem and /proc/PID/environ to the same user.
func denyTracing() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
