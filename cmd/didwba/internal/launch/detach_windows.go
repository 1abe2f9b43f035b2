package launch

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detached returns the attributes that keep the console's close and interrupt from the daemon.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}
