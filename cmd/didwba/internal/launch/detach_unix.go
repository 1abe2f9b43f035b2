//go:build !windows

package launch

import (
	"os"
	"strconv"
	"syscall"
)

// detached returns the attributes that keep the terminal's hangup and interrupt from the daemon.
//
// It also keeps this command's inherited descriptors from the daemon. Whoever waits for
// such a pipe or lock to close would otherwise wait as long as the daemon lives.
func detached() *syscall.SysProcAttr {
	descriptors, _ := os.ReadDir("/dev/fd") // Without the list, the daemon still works.
	for _, descriptor := range descriptors {
		fd, err := strconv.Atoi(descriptor.Name())
		if err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}

	return &syscall.SysProcAttr{Setsid: true}
}
