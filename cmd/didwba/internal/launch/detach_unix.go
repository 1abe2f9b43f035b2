//go:build !windows

package launch

import "syscall"

// detached keeps the terminal's hangup and interrupt from the daemon.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
