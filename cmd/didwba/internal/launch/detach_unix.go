//go:build !windows

package launch

import (
	"os"
	"strconv"
	"syscall"
)

// detached keeps the terminal's hangup and interrupt from the daemon, and also
// the descriptors that this command inherited: whoever waits for the end of
// such a pipe or lock would wait as long as the daemon lives.
func detached() *syscall.SysProcAttr {
	open, _ := os.ReadDir("/dev/fd") // the daemon works without this
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	return &syscall.SysProcAttr{Setsid: true}
}
